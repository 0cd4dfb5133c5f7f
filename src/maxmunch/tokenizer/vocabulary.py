"""From ids back to tokens and text."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from operator import index, itemgetter
from typing import Any

import numpy as np

from maxmunch.checks import check_collection, check_integer, check_text
from maxmunch.formats.description import (
    Decoder,
    Description,
    Fuse,
    SentencePieceDecoder,
)
from maxmunch.formats.numbering import entries_of, ids_by_token
from maxmunch.tokenizer.decoders import BYTE_TOKEN, Surface, reads_bytes, run_decoder

_MAX_OPENINGS = 1 << 14


class Vocabulary:
    """A model's tokens with its added tokens. Each table is built when it is first needed.

    `normalize` is the model's normalizer. With it, a `normalized` added token is spelled in its
    normalized form, as the tokenizers library spells it.
    """

    def __init__(
        self, description: Description, normalize: Callable[[str], str] | None = None
    ) -> None:
        self._description = description
        self._normalize = normalize
        self._fragments: dict[bool, list[Any]] = {}
        self._openings: dict[tuple[int, ...], str] = {}

    @property
    def size(self) -> int:
        """One more than the highest id."""
        return len(self._tokens)

    def token_to_id(self, token: str) -> int | None:
        return self._ids.get(check_text(token, str, "token"))

    def id_to_token(self, id: int) -> str | None:
        if not isinstance(id, int | np.integer):
            raise TypeError(f"an id must be an int, not {type(id).__name__}")
        return self._tokens[id] if 0 <= id < len(self._tokens) else None

    def tokens(self, ids: Iterable[int]) -> list[str]:
        return self._look_up(self._as_list(ids))

    def decode(self, ids: Iterable[int], skip_special_tokens: bool = True) -> str:
        """The text that the model's decoders make of `ids`.

        Past the start of the text, most tokens decode alike wherever they stand. Those fragments
        are remembered by id, so that a call is little more than one join.
        """
        ids, skip = self._as_list(ids), bool(skip_special_tokens)
        by_token, after_fusing = self._stages
        count = 2 if skip and ids and index(ids[0]) in self._dropped else 1
        while not (start := self._opening(ids[:count], skip)) and count < len(ids):
            count *= 2
        rest = self._join_fragments(ids[count:], skip)
        text = "".join(self._apply(by_token, ids, skip)) if rest is None else start + rest
        for decoder in after_fusing:
            text = "".join(run_decoder(decoder, [text]))
        return text

    def warm_up(self) -> None:
        """Work out every fragment now, which is quicker than a few on each call."""
        plain = [id for id, token in enumerate(self._tokens) if token and token[:3] != "<0x"]
        self._join_fragments(plain, True)

    def _opening(self, ids: list[int], skip: bool) -> str:
        """The text of the first ids. Short openings recur, so some are remembered."""
        text = self._openings.get(key := (skip, *map(index, ids)))
        if text is None:
            text = "".join(self._apply(self._stages[0], ids, skip))
            if len(ids) <= 2 and len(self._openings) < _MAX_OPENINGS:
                self._openings[key] = text
        return text

    def _join_fragments(self, ids: list[int], skip: bool) -> str | None:
        """The text of ids that follow some text, or None if they hold byte tokens."""
        if not ids:
            return ""
        if skip not in self._fragments:
            self._fragments[skip] = [None] * self.size
        fragments = self._fragments[skip]
        pick = itemgetter(*ids)
        try:
            known = pick(fragments) if len(ids) > 1 else [pick(fragments)]
        except IndexError:
            raise self._unknown(ids) from None
        try:
            return "".join(known)
        except TypeError:  # Some are still None.
            new = [index(id) for id, found in zip(ids, known, strict=True) if found is None]
        if skip:
            for id in self._dropped.intersection(new):
                fragments[id] = ""
            new = [id for id in new if id not in self._dropped]
        tokens = ["start", *self._spell(new, skip)]
        for decoder in self._stages[0]:
            if reads_bytes(decoder) and any(map(BYTE_TOKEN.fullmatch, tokens)):
                return None
            tokens = run_decoder(decoder, tokens)
        for id, fragment in zip(new, tokens[1:], strict=True):
            fragments[id] = fragment
        return "".join(pick(fragments))

    def _apply(self, decoders: Sequence[Decoder | None], ids: list[int], skip: bool) -> list[str]:
        ids = list(map(index, ids))
        tokens = self._spell([id for id in ids if id not in self._dropped] if skip else ids, skip)
        for decoder in decoders:
            tokens = run_decoder(decoder, tokens)
        return tokens

    def _spell(self, ids: list[int], skip: bool) -> list[str]:
        tokens = self._look_up(ids)
        if skip and self._surfaces:
            return list(map(self._surfaces.get, ids, tokens))
        return tokens

    def _look_up(self, ids: list[int]) -> list[str]:
        with suppress(IndexError):
            tokens: list[Any] = list(map(self._tokens.__getitem__, ids))
            if all(tokens) or None not in tokens:
                return tokens
        raise self._unknown(ids)

    def _as_list(self, ids: Any) -> list[int]:
        """`ids` as a list, if none is negative.

        The items may be a tensor's scalars, which can index a list but do not hash as ints do.
        """
        if type(ids) is not list:
            if getattr(ids, "ndim", 1) != 1:
                raise TypeError(f"ids must have one dimension, not the shape {tuple(ids.shape)}")
            ids = ids.tolist() if hasattr(ids, "tolist") else check_collection("ids", ids)
        try:
            array("I", ids)  # The quickest check of both.
        except (TypeError, OverflowError):
            raise self._unknown(ids) from None
        listed: list[int] = ids
        return listed

    def _unknown(self, ids: list[Any]) -> ValueError:
        numbers = (check_integer("an id", id, least=0) for id in ids)
        misfit = next(id for id in numbers if self.id_to_token(id) is None)
        return ValueError(f"the id {misfit} is not in the vocabulary")

    @cached_property
    def _added(self) -> dict[int, str]:
        normalize = self._normalize or str
        return {
            token.id: normalize(token.content) if token.normalized else token.content
            for token in self._description.added_tokens
            if token.id is not None
        }

    @cached_property
    def _tokens(self) -> list[str | None]:
        """By id. None marks an id that the model leaves out."""
        entries = entries_of(self._description.model)
        tokens: list[str | None]
        if isinstance(entries, dict):
            tokens = [None] * (max(entries.values()) + 1)
            for token, id in entries.items():
                tokens[id] = token
        else:
            tokens = list(entries)
        tokens += [None] * (max(self._added, default=0) + 1 - len(tokens))
        for id, spelling in self._added.items():
            tokens[id] = spelling
        return tokens

    @cached_property
    def _ids(self) -> dict[str, int]:
        ids = ids_by_token(entries_of(self._description.model))
        ids.update((token, id) for id, token in reversed(self._added.items()))
        for token in self._description.added_tokens:
            if token.id is not None:
                ids[token.content] = token.id
        return ids

    @cached_property
    def _special(self) -> set[int]:
        added = self._description.added_tokens
        return {token.id for token in added if token.special and token.id is not None}

    @cached_property
    def _surfaces(self) -> dict[int, str]:
        """What sentencepiece writes for special tokens. An empty one still ends a run of bytes."""
        match self._description.decoders:
            case [SentencePieceDecoder(unk_id, unk_surface)]:
                return dict.fromkeys(self._special, "") | {unk_id: Surface(unk_surface)}
        return {}

    @cached_property
    def _dropped(self) -> set[int]:
        return self._special - self._surfaces.keys()

    @cached_property
    def _stages(self) -> tuple[Sequence[Decoder | None], Sequence[Decoder]]:
        """The decoders that see tokens, and those that see them fused. None stands for none."""
        decoders = self._description.decoders
        cut = decoders.index(Fuse()) if Fuse() in decoders else len(decoders)
        return decoders[:cut] if decoders else [None], decoders[cut + 1 :]
