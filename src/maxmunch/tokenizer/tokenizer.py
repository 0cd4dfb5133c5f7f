"""The public face of tokenizers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends.engine import Budget, Outgrown
from maxmunch.batch import Batch
from maxmunch.checks import check_choice, check_collection, check_integer, check_text, check_texts
from maxmunch.formats import AddedToken, download, number_tokens, read_model
from maxmunch.formats.description import Description, UnigramModel
from maxmunch.formats.files import StrPath
from maxmunch.kernel import numba_is_running
from maxmunch.lattice import Lattice
from maxmunch.lattice.distribution import Seed, advance, check_alpha, random_key
from maxmunch.normalize import make_normalizer, normalize_text
from maxmunch.normalize.normalizer import needs_interpreter
from maxmunch.rows import PairedRows, Rows, map_rows
from maxmunch.segmenter.greedy import NO_LIMIT
from maxmunch.tokenizer.cache import AFRESH, IDS, SPANS
from maxmunch.tokenizer.encoder import Encoder, Tables
from maxmunch.tokenizer.encoding import Encoding, Part
from maxmunch.tokenizer.lattices import Lattices
from maxmunch.tokenizer.models import matchable_keys
from maxmunch.tokenizer.sides import Side, WordsSide, window_starts
from maxmunch.tokenizer.template import NO_SPANS, Layout, Tokens, kept_tokens
from maxmunch.tokenizer.vocabulary import Vocabulary
from maxmunch.tokenizer.worker import Worker

Mode = Literal["auto", "interpreted", "compiled"]
Allowed = bool | Collection[str]
_UNIT_COST = 12_000  # Nanoseconds that the interpreter spends on a character.
_BOOLS = bool, np.bool_
_NONE_ALLOWED: frozenset[str] = frozenset()


class Tokenizer:
    """A WordPiece or Unigram tokenizer. Load one with `from_file` or `from_pretrained`.

    No part of a text becomes a special id, the unknown id aside, unless `allow_special` is True
    or names that token. `max_length` counts the template's tokens, and cuts the longer of a
    pair first.

    `backend="auto"` runs small jobs in the interpreter and moves to compiled code when the
    work repays it; "compiled" does so at load, so that no later call waits.
    """

    def __init__(self, description: Description, *, backend: Mode = "auto") -> None:
        if not isinstance(description, Description):
            raise TypeError("load a Tokenizer with Tokenizer.from_file or from_pretrained")
        check_choice("backend", backend, get_args(Mode))
        self._description, self._backend = description, backend
        self._vocabulary = Vocabulary(
            description, partial(normalize_text, make_normalizer(description.normalizers, False))
        )
        self._names = self._vocabulary.tokens
        self._keys = matchable_keys(description)
        self._special = frozenset(
            token.content for token in description.added_tokens if token.special
        )
        template = description.template
        self._single = Layout(template.single, False), Layout(template.single, True)
        self._pair = Layout(template.pair, False), Layout(template.pair, True)
        can_compile = backend != "interpreted" and not needs_interpreter(description.normalizers)
        now = can_compile and (backend == "compiled" or numba_is_running())
        self._budget = Budget() if can_compile and not now else None
        self._tables = Tables(description, self._keys, now)
        if now:
            self.encode_batch([""])
        if backend == "compiled":
            self._vocabulary.warm_up()

    @classmethod
    def from_file(
        cls, path: StrPath, *, lowercase: bool | None = None, backend: Mode = "auto"
    ) -> Self:
        """From a tokenizer.json, a vocab.txt, a SentencePiece .model, or a folder with one.

        A vocab.txt does not say whether text is lowercased: `lowercase` does, or a
        tokenizer_config.json beside it.
        """
        return cls(read_model(path, lowercase=lowercase), backend=backend)

    @classmethod
    def from_pretrained(
        cls, name: str, *, revision: str | None = None, backend: Mode = "auto"
    ) -> Self:
        """From a model on the Hugging Face Hub."""
        return cls.from_file(download(name, revision), backend=backend)

    def with_added_tokens(self, tokens: Iterable[str | AddedToken]) -> Self:
        """A new tokenizer that also has these tokens. A mapping gives their ids.

        A plain string is normalized and not special; if it was added before, it keeps its flags.
        """
        known = {token.content: token for token in self._description.added_tokens}
        new: list[AddedToken] = []
        for given in check_collection("tokens", tokens):
            token = given if isinstance(given, AddedToken) else AddedToken(given, normalized=True)
            if not token.content:
                raise ValueError(f"tokens must not be empty, but number {len(new)} is")
            token = known.get(given, token)
            new.append(replace(token, id=tokens[given]) if isinstance(tokens, Mapping) else token)
        added = number_tokens(self._description, new)
        return type(self)(replace(self._description, added_tokens=added), backend=self._backend)

    def encode(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        allow_special: Allowed = False,
        max_length: int | None = None,
    ) -> Encoding:
        """Encode one text, or a pair."""
        if type(text) is not str:
            if isinstance(text, list):
                raise TypeError("text must be str, not list; see encode_batch and encode_words")
            check_text(text, str)
        if pair is not None:
            texts = text, check_text(pair, str, "pair")
            layout = self._pair[bool(add_special_tokens)]
            room = layout.room(max_length)
            encoder = self._encoder(allow_special, len(text) + len(pair))
            ids = [encoder.ids(one, NO_LIMIT) for one in texts]
            return self._cut(layout, room, ids, [(encoder, one) for one in texts])
        layout = self._single[1 if add_special_tokens else 0]
        room = NO_LIMIT if max_length is None else layout.room(max_length)
        if self._budget is None and allow_special is False:
            encoder = self._tables.default
        else:
            encoder = self._encoder(allow_special, len(text))
        found = encoder.ids(text, room)
        parts: list[Part] = [((encoder, text, room), 0, len(found))]
        found[:0] = layout.before
        found += layout.after
        return Encoding(found, (self._names, layout, parts))

    def encode_words(
        self,
        words: Iterable[str],
        pair: Iterable[str] | None = None,
        *,
        add_special_tokens: bool = True,
        allow_special: Allowed = False,
        max_length: int | None = None,
    ) -> Encoding:
        """Encode text that is already split. Word ids count `words`; offsets are within a word."""
        given = [("words", words)] if pair is None else [("words", words), ("pair", pair)]
        texts = [check_texts(check_collection(*side), str, "a word") for side in given]
        layout = self._layout(pair, add_special_tokens)
        room = layout.room(max_length)
        encoder = self._encoder(allow_special, sum(sum(map(len, side)) for side in texts))
        sides = [WordsSide(encoder, side) for side in texts]
        return self._cut(layout, room, [side.ids for side in sides], sides)

    def windows(
        self,
        text: str,
        pair: str | None = None,
        *,
        max_length: int,
        stride: int = 0,
        add_special_tokens: bool = True,
        allow_special: Allowed = False,
    ) -> list[Encoding]:
        """Encodings of at most `max_length` that cover the text, overlapping by `stride` tokens.

        With a pair, each holds all of `text` and a window of `pair`.
        """
        texts = [check_text(text, str)] + ([] if pair is None else [check_text(pair, str, "pair")])
        layout = self._layout(pair, add_special_tokens)
        room = layout.room(check_integer("max_length", max_length, least=1))
        stride = check_integer("stride", stride, least=0)
        encoder = self._encoder(allow_special, sum(map(len, texts)))
        *repeated, ids = (encoder.ids(one, NO_LIMIT) for one in texts)
        *first, side = (Side(encoder, one) for one in texts)
        taken = sum(map(len, repeated))
        whole: list[Part] = [(one, 0, taken) for one in first]
        windows = []
        for low in window_starts(len(ids), taken, room, stride):
            high = min(low + room - taken, len(ids))
            source = self._names, layout, [*whole, (side, low, high)]
            windows.append(Encoding(layout.arrange([*repeated, ids[low:high]]), source))
        return windows

    def encode_batch(
        self,
        texts: Iterable[str],
        pairs: Iterable[str] | None = None,
        *,
        add_special_tokens: bool = True,
        allow_special: Allowed = False,
        max_length: int | None = None,
        offsets: bool = False,
        threads: int | None = None,
    ) -> Batch:
        """Encode many texts. `threads` defaults to the cores that this process may use."""
        options = add_special_tokens, allow_special, max_length, offsets, threads
        return self._batch(texts, pairs, *options, None)

    def sample_batch(
        self,
        texts: Iterable[str],
        pairs: Iterable[str] | None = None,
        *,
        alpha: float,
        seed: Seed = None,
        add_special_tokens: bool = True,
        allow_special: Allowed = False,
        max_length: int | None = None,
        offsets: bool = False,
        threads: int | None = None,
    ) -> Batch:
        """`encode_batch` with each path drawn from its lattice. Unigram only."""
        self._unigram("sample_batch")
        options = add_special_tokens, allow_special, max_length, offsets, threads
        return self._batch(texts, pairs, *options, (check_alpha(alpha), random_key(seed)))

    def lattice(self, text: str, *, allow_special: Allowed = False) -> Lattice:
        """The lattice over the normalized text, with its word markers. Unigram only."""
        lattices = self._lattices
        encoder = self._encoder(allow_special, len(check_text(text, str)))
        return lattices.of(text, encoder, self._vocabulary)

    def decode(self, ids: Iterable[int], *, skip_special_tokens: bool = True) -> str:
        return self._vocabulary.decode(ids, skip_special_tokens)

    def token_to_id(self, token: str) -> int | None:
        return self._vocabulary.token_to_id(token)

    def id_to_token(self, id: int) -> str | None:
        return self._vocabulary.id_to_token(id)

    @property
    def vocab_size(self) -> int:
        """With the added tokens."""
        return self._vocabulary.size

    def __repr__(self) -> str:
        kind = "Unigram" if isinstance(self._description.model, UnigramModel) else "WordPiece"
        return f"<{kind} Tokenizer of {self.vocab_size} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), backend=self._backend), (self._description,)

    def _unigram(self, method: str) -> UnigramModel:
        if not isinstance(self._description.model, UnigramModel):
            raise ValueError(f"{method} needs a Unigram model, and this one is WordPiece")
        return self._description.model

    @cached_property
    def _lattices(self) -> Lattices:
        backend: Any = "trie" if self._backend == "interpreted" else self._backend
        return Lattices(self._unigram("lattice"), self._keys, backend)

    def _cut(
        self, layout: Layout, room: int, ids: list[list[int]], sides: Sequence[Any]
    ) -> Encoding:
        """The encoding of one text or two, cut to fit."""
        sizes = kept_tokens(len(ids[0]), len(ids[1]) if len(ids) > 1 else 0, room)
        parts: list[Part] = []
        for side, found, size in zip(sides, ids, sizes, strict=False):
            del found[size:]
            parts.append((side, 0, size))
        return Encoding(layout.arrange(ids), (self._names, layout, parts))

    def _layout(self, pair: object, special: bool) -> Layout:
        return (self._single if pair is None else self._pair)[bool(special)]

    def _encoder(self, allow_special: Allowed, units: int) -> Encoder:
        """The encoder for a job of this size."""
        if isinstance(allow_special, _BOOLS):
            allowed = self._special if allow_special else _NONE_ALLOWED
        elif isinstance(allow_special, str) or not isinstance(allow_special, Iterable):
            raise TypeError(f"allow_special must be a bool or a collection, not {allow_special!r}")
        else:
            allowed = frozenset(check_collection("allow_special", allow_special))
            for name in allowed - self._special:
                raise ValueError(f"allow_special names {name!r}, which is not a special token")
        if budget := self._budget:
            try:
                budget.spend(_UNIT_COST * (units + 10))
            except Outgrown:
                self._tables = Tables(self._description, self._keys, True)
                self._budget = None
        return self._tables.encoder(allowed)

    def _batch(
        self,
        texts: Iterable[str],
        pairs: Iterable[str] | None,
        special: bool,
        allow_special: Allowed,
        max_length: int | None,
        offsets: bool,
        threads: int | None,
        sampling: tuple[float, int] | None,
    ) -> Batch:
        rows = Rows(texts, str) if pairs is None else PairedRows(texts, pairs)
        layout = self._layout(pairs, special)
        room = layout.room(max_length)
        encoder = self._encoder(allow_special, int(rows.bounds[-1]) + len(rows))

        # Which text of a pair is cut depends on both lengths, so only a single one can stop early.
        most = room if pairs is None else NO_LIMIT

        def finish(worker: Worker, id_bounds: NDArray[np.int64]) -> Tokens:
            spans: Any = worker.output_spans if offsets else NO_SPANS
            return layout.apply(encoder.tables.run, worker.output, spans, id_bounds, room)

        def work(first: int, last: int) -> tuple[NDArray[np.int64], Sequence[NDArray[Any]]]:
            text, bounds = rows.slice(first, last)
            if sampling:
                how = sampling[0], advance(sampling[1], first * layout.texts)
                tokens = encoder.encode(text, bounds, AFRESH, most, finish, "sample", *how)
            else:
                tokens = encoder.encode(text, bounds, SPANS if offsets else IDS, most, finish)
            if rows.nulls is not None:
                tokens = tokens.without(rows.nulls[first:last])
            columns: Any = [
                tokens.ids,
                *[tokens.spans] * bool(offsets),
                *[tokens.type_ids] * layout.typed,
            ]
            return tokens.bounds, columns

        bounds, columns = map_rows(work, rows.bounds, threads)
        return Batch(
            columns[0],
            bounds,
            offsets=columns[1].view(np.int32).reshape(-1, 2) if offsets else None,
            type_ids=columns[-1] if layout.typed else None,
            padding=self._description.padding,
            nulls=rows.nulls,
        )
