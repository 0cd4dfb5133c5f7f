"""The public face of added tokens."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from maxmunch.added.flags import tokens_by_pass
from maxmunch.added.passes import NormalizedPass, Pass
from maxmunch.added.stream import TokenStream
from maxmunch.backends import Backend
from maxmunch.blocks import Block, check_match_count, concatenate
from maxmunch.checks import check_collection, check_ids, check_text
from maxmunch.formats import AddedToken, download, read_added_tokens
from maxmunch.formats import description as spec
from maxmunch.formats.files import StrPath
from maxmunch.kernel.lists import Listed
from maxmunch.normalize import make_normalizer
from maxmunch.results import ListedMatches, Matches
from maxmunch.streams import Stream


class AddedTokens:
    """Finds added and special tokens in text, as the tokenizers library does.

    `tokens` are strings or `AddedToken`s (without an id, their position), or a mapping to ids.

    >>> AddedTokens(["<s>", "</s>"]).split("<s>Hi</s>")
    [('<s>', 0), ('Hi', None), ('</s>', 1)]
    """

    def __init__(
        self,
        tokens: Iterable[str | AddedToken] | Mapping[str, int] | Mapping[AddedToken, int],
        *,
        backend: Backend = "auto",
        _normalizers: tuple[spec.Normalizer, ...] = (),
    ) -> None:
        self._options: dict[str, Any] = {"backend": backend, "_normalizers": _normalizers}
        self.tokens = tuple(_with_ids(tokens))
        by_id = (
            sorted(self.tokens, key=lambda token: token.id or 0) if _normalizers else self.tokens
        )
        raw, late = self._by_pass = tokens_by_pass(by_id, make_normalizer(_normalizers, False))
        if not raw and not _normalizers:  # One pass will do.
            raw, late = late, raw
        self._raw = Pass(raw, backend)
        self._normalized: Pass | None = None
        if late and _normalizers:
            self._normalized = NormalizedPass(late, backend, _normalizers)
        elif late:
            self._normalized = Pass(late, backend)
        self._short = (self._normalized or self._raw).short
        if backend == "compiled":
            self._listed("")
            self._find("")

    @classmethod
    def from_file(cls, path: StrPath, *, backend: Backend = "auto") -> Self:
        """The added tokens of a tokenizer.json, or of the one in a folder."""
        tokens, normalizers = read_added_tokens(path)
        return cls(tokens, backend=backend, _normalizers=normalizers)

    @classmethod
    def from_pretrained(
        cls, name: str, *, revision: str | None = None, backend: Backend = "auto"
    ) -> Self:
        """The added tokens of a model on the Hugging Face Hub."""
        return cls.from_file(download(name, revision), backend=backend)

    def find(self, text: str) -> Matches:
        """The tokens in `text`. A span includes the whitespace that its token strips."""
        listed = self._listed(text)
        return Matches(*self._find(text)) if listed is None else ListedMatches(listed)

    def stream(self) -> Stream:
        """A search of text that arrives in chunks."""
        return TokenStream(self._find, *self._by_pass, self._options["_normalizers"])

    def _listed(self, text: str) -> Listed | None:
        """The short way, for a short text."""
        if type(text) is not str:
            check_text(text, str)
        found = self._raw.listed(text, 0, len(text)) if len(text) <= self._short else None
        if found is None or self._normalized is None:
            return found
        merged: Listed = []
        begin = 0
        for token in [*found, (len(text), 0, 0)]:
            if (late := self._normalized.listed(text, begin, token[0])) is None:
                return None
            merged += *late, token
            begin = token[1]
        return merged[:-1]

    def _find(self, text: str) -> Block:
        found = self._raw.find(text, np.array((0, len(text)), np.int64))
        if self._normalized:
            stretches = np.concatenate([[0], np.stack(found[:2], 1).ravel(), [len(text)]])
            late = self._normalized.find(text, stretches)
            check_match_count(len(found[0]) + len(late[0]))
            starts, ends, ids = concatenate([found, late])
            order = np.argsort(starts, kind="stable")
            found = starts[order], ends[order], ids[order]
        return found

    def split(self, text: str) -> list[tuple[str, int | None]]:
        """The text in parts that join back to it: tokens with their ids, the rest with None."""
        parts: list[tuple[str, int | None]] = []
        position, listed = 0, self._listed(text)
        for start, end, token in Matches(*self._find(text)).tolist() if listed is None else listed:
            if start > position:
                parts += (text[position:start], None), (text[start:end], token)
            else:  # Two tokens share a character if it normalizes to both. It goes to the first.
                parts.append((text[position:end], token))
            position = end
        if position < len(text):
            parts.append((text[position:], None))
        return parts

    def with_backend(self, backend: Backend) -> Self:
        """The same tokens, and the same normalizer, on another backend."""
        return type(self)(self.tokens, backend=backend, _normalizers=self._options["_normalizers"])

    @property
    def nbytes(self) -> int:
        """Bytes in the current backend's tables."""
        return sum(one.engine.nbytes for one in (self._raw, self._normalized) if one)

    def __repr__(self) -> str:
        return f"<AddedTokens of {len(self.tokens)} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self.tokens,)


def _with_ids(tokens: Any) -> Iterator[AddedToken]:
    for position, given in enumerate(check_collection("tokens", tokens)):
        token = given if isinstance(given, AddedToken) else AddedToken(given)
        if not token.content:
            raise ValueError(f"tokens must not be empty, but number {position} is")
        if isinstance(tokens, Mapping):
            yield replace(token, id=check_ids([tokens[given]]).item())
        else:
            yield replace(token, id=position) if token.id is None else token
