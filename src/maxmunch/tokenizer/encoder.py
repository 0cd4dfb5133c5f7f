"""Builds the kernels' tables from a description, and runs them on pooled workers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from maxmunch.added.flags import make_flags, tokens_by_pass
from maxmunch.backends import NONE, Keys
from maxmunch.backends.standalone import standalone_index
from maxmunch.errors import LimitError
from maxmunch.formats import description as spec
from maxmunch.kernel import OutOfRoom, Runner, compiled, interpreted
from maxmunch.normalize import make_normalizer
from maxmunch.normalize.tape import MAX_TEXT, span
from maxmunch.rows import ONE_ROW, SLICE
from maxmunch.text import from_units, size_in_utf8
from maxmunch.tokenizer.cache import IDS, encode_rows
from maxmunch.tokenizer.chunks import plan_cuts
from maxmunch.tokenizer.models import Pieces, Sampler, Speller, Unencodable, make_model
from maxmunch.tokenizer.pipeline import BY_TEXT, Pipeline
from maxmunch.tokenizer.splitter import make_splitter
from maxmunch.tokenizer.worker import SLOTS, OutputFull, Worker, make_cache, make_worker
from maxmunch.unicode import WHITESPACE, classes

Result = TypeVar("Result")
Method = Literal["best", "sample", "spell"]

_USUAL_TOKENS, _USUAL_CHARACTERS = 2 * SLICE, 1 << 15
_MAX_CHARACTERS = 2**31 - 2
_MAX_ENCODERS = 8


class Tables:
    """A model made ready for the interpreter or for compiled code."""

    def __init__(self, description: spec.Description, keys: Keys, is_compiled: bool) -> None:
        self.description, self.is_compiled = description, is_compiled
        self.run: Runner = compiled if is_compiled else interpreted
        self.plain_normalizer = make_normalizer(description.normalizers, False)
        self.normalizer = make_normalizer(description.normalizers, is_compiled)
        self.model = make_model(description, keys, is_compiled)
        markers = [getattr(splitter, "marker", "") for splitter in description.splitters]
        self.marker = max(markers, default="") or "▁"
        found = [
            key
            for key in np.flatnonzero(keys.lengths == 1).tolist()
            if keys.strings[key] == self.marker
        ]
        is_used = any(markers) or isinstance(self.model, Pieces)
        self.marker_id = keys.values.item(found[0]) if found and is_used else NONE
        self.trims = _spaces_to_trim(description, keys)
        self._encoders: dict[frozenset[str], Encoder] = {}
        self._pools: dict[tuple[int | None, ...], list[Worker]] = {}
        self.default = Encoder(self, frozenset())

    def encoder(self, allowed: frozenset[str]) -> Encoder:
        """The encoder that matches these special tokens."""
        if not allowed:
            return self.default
        encoder = self._encoders.get(allowed)
        if encoder is None:
            if len(self._encoders) >= _MAX_ENCODERS:
                self._encoders, self._pools = {}, {}
            encoder = self._encoders[allowed] = Encoder(self, allowed)
        return encoder

    def pool(self, normalized_ids: tuple[int | None, ...]) -> list[Worker]:
        """Idle workers. What they have cached depends on the normalized tokens in force."""
        return self._pools.setdefault(normalized_ids, [])


def _spaces_to_trim(description: spec.Description, keys: Keys) -> NDArray[np.int64]:
    """By id, as a span: how many spaces begin and end a piece. Empty if none are to be trimmed."""
    model, trims = description.model, {}
    if description.template.trim_offsets:
        # RobertaProcessing also takes the byte-level spelling of a space for one.
        spaces = "Ġ" + from_units(np.flatnonzero(classes() & WHITESPACE).astype(np.int32))
        for piece, number in zip(keys.strings, keys.values.tolist(), strict=True):
            if piece[0] in spaces or piece[-1] in spaces:
                kept = len(piece.lstrip(spaces)), len(piece.rstrip(spaces))
                trims[number] = span(len(piece) - kept[0], len(piece) - kept[1])
        if isinstance(model, spec.UnigramModel) and model.unk_id is not None:
            trims[model.unk_id] = BY_TEXT
    table = np.zeros(max(trims, default=-1) + 1, np.int64)
    table[list(trims)] = list(trims.values())
    return table


class Encoder:
    def __init__(self, tables: Tables, allowed: frozenset[str]) -> None:
        description, self.tables = tables.description, tables
        active = [
            token
            for token in description.added_tokens
            if not token.special or token.content in allowed
        ]
        active.sort(key=lambda token: token.id or 0)
        raw, normalized = tokens_by_pass(active, tables.plain_normalizer)
        self._pipeline = Pipeline(
            raw_index=standalone_index(Keys(list(raw)), tables.is_compiled),
            raw_flags=make_flags(list(raw.values())),
            normalizer=tables.normalizer,
            normalized_index=standalone_index(Keys(list(normalized)), tables.is_compiled),
            normalized_flags=make_flags(list(normalized.values())),
            splitter=make_splitter(description.splitters),
            cuts=plan_cuts(description, tables.plain_normalizer, normalized, len(tables.trims) > 0),
            marker=ord(tables.marker),
            marker_id=tables.marker_id,
            marks_deleted_text=description.splitters[:1]
            == (spec.SentencePieceSpaces(tables.marker, True, False),),
            trims=tables.trims,
            trim_offsets=description.template.trim_offsets,
            keep_first_space=description.template.add_prefix_space,
        )
        self._model = tables.model
        # Popping from a list and appending to it are atomic, so threads need no lock.
        self._idle = tables.pool(tuple(token.id for token in normalized.values()))

    @cached_property
    def _encode(self) -> Callable[..., int]:
        return self.tables.run(encode_rows, type(self._model))

    def ids(self, text: str, most: int) -> list[int]:
        """The first `most` ids of one text: the short way that `Tokenizer.encode` takes."""
        if len(text) < SLICE:
            worker = self._take()
            output: Any = worker.output
            try:
                count = self._encode(
                    self._pipeline, self._model, worker, text, ONE_ROW, IDS, most, 0, ONE_ROW
                )
                return output[: count if count < most else most].tolist()  # type: ignore[no-any-return]
            except (OutOfRoom, Unencodable):
                pass
            finally:
                self._idle.append(worker)

        def finish(worker: Any, bounds: NDArray[np.int64]) -> list[int]:
            found: list[int] = worker.output[: min(bounds[-1], most)].tolist()
            return found

        return self.encode(text, np.array((0, len(text)), np.int64), IDS, most, finish)

    def encode(
        self,
        text: str,
        bounds: Any,
        need: int,
        most: int,
        finish: Callable[[Worker, NDArray[np.int64]], Result],
        method: Method = "best",
        alpha: float = 1.0,
        key: int = 0,
    ) -> Result:
        """Encode rows, and give `finish` the worker, whose output it must copy, and the bounds."""
        if len(text) > MAX_TEXT and (longest := np.diff(bounds).max()) > MAX_TEXT:
            raise LimitError(f"a text of {longest:,} characters is past the limit of {MAX_TEXT:,}")
        model: Any = self._model
        model = Sampler(model) if method == "sample" else Speller() if method == "spell" else model
        run = self.tables.run(encode_rows, type(model))
        id_bounds = np.zeros(len(bounds), np.int64)
        worker = usual = self._take()
        tokens, characters = _USUAL_TOKENS, _USUAL_CHARACTERS
        try:
            if min(len(text), (len(bounds) - 1) * most) > 2 * tokens:
                # Nearly always enough, so that a long text is not encoded twice.
                tokens = int(min(0.65 * size_in_utf8(text), 1.1 * len(text)))
                worker = make_worker(usual.cache, tokens, characters, need != IDS)
            while True:
                try:
                    worker.alpha[0] = alpha
                    run(self._pipeline, model, worker, text, bounds, need, most, key, id_bounds)
                    return finish(worker, id_bounds)
                except OutputFull:
                    tokens *= 2
                except OutOfRoom:
                    if characters == _MAX_CHARACTERS:
                        raise LimitError("a word is too long for the tokenizer's buffers") from None
                    characters = min(4 * characters, _MAX_CHARACTERS)
                del worker
                worker = make_worker(usual.cache, tokens, characters, need != IDS)
        except Unencodable:
            raise ValueError(
                "the text has a character that no piece covers, and the model has no unk_id"
            ) from None
        finally:
            self._idle.append(usual)  # A larger worker is let go.

    def _take(self) -> Worker:
        try:
            return self._idle.pop()
        except IndexError:
            cache = make_cache(SLOTS if self.tables.is_compiled else 0)
            return make_worker(cache, _USUAL_TOKENS, _USUAL_CHARACTERS)
