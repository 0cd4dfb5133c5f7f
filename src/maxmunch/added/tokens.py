"""The public face of added tokens."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from maxmunch.added.flags import find_tokens, make_flags
from maxmunch.backends import Backend, Engine, Keys, Searcher
from maxmunch.backends.ahocorasick import AhoCorasickSearcher
from maxmunch.blocks import BLOCK, Block, check_match_count, concatenate, fill_blocks, join_blocks
from maxmunch.checks import check_collection, check_ids, check_text
from maxmunch.formats import AddedToken, download, read_added_tokens
from maxmunch.formats.files import StrPath
from maxmunch.results import Matches


class _Pass:
    """One search, for tokens given by the text that they match."""

    def __init__(self, tokens: dict[str, AddedToken], backend: Backend) -> None:
        self.flags = make_flags(list(tokens.values()))
        self.engine = Engine(backend, Keys(list(tokens)))

    def find(self, text: str, stretches: NDArray[np.int64]) -> Block:
        return self.engine.run(self._find, text, stretches)

    def _find(self, text: str, stretches: NDArray[np.int64], searcher: Searcher) -> Block:
        whole = len(stretches) == 2 and stretches[1] - stretches[0] == len(text)
        if whole and len(text) > 2000 and isinstance(searcher, AhoCorasickSearcher):
            plain = self._find_plain(text, searcher)
            if plain is not None:
                return plain
        return join_blocks(partial(self._blocks, text, stretches, searcher), len(text))

    def _blocks(
        self, text: str, stretches: NDArray[np.int64], searcher: Searcher
    ) -> Iterator[Block]:
        arguments = searcher.index(text), self.flags, text, stretches
        return fill_blocks(searcher.run(find_tokens), arguments, [0, 0], min(len(text) + 1, BLOCK))

    def _find_plain(self, text: str, searcher: Searcher) -> Block | None:
        """All the matches, if none overlaps another or has flags: there is nothing to decide.

        That is the usual case, and it spares the interpreter a turn for every token.
        """
        blocks, count = [], 0
        for block in searcher.overlapping(text):
            blocks.append(block)
            count += len(block[0])
            if count > len(text) // 4:
                return None
        starts, ends, keys = concatenate(blocks)
        if (starts[1:] < ends[:-1]).any() or np.asarray(self.flags.bits)[keys].any():
            return None
        return starts, ends, np.asarray(self.flags.ids)[keys]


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
    ) -> None:
        self._backend = backend
        self.tokens = tuple(_with_ids(tokens))
        raw = {token.content: token for token in reversed(self.tokens) if not token.normalized}
        late = {token.content: token for token in reversed(self.tokens) if token.normalized}
        self._raw = _Pass(raw, backend)
        self._normalized = _Pass(late, backend) if late else None
        if backend == "compiled":
            self.find("")

    @classmethod
    def from_file(cls, path: StrPath, *, backend: Backend = "auto") -> Self:
        """The added tokens of a tokenizer.json, or of the one in a folder."""
        return cls(read_added_tokens(path), backend=backend)

    @classmethod
    def from_pretrained(
        cls, name: str, *, revision: str | None = None, backend: Backend = "auto"
    ) -> Self:
        """The added tokens of a model on the Hugging Face Hub."""
        return cls.from_file(download(name, revision), backend=backend)

    def find(self, text: str) -> Matches:
        """The tokens in `text`. A span includes the whitespace that its token strips."""
        check_text(text, str)
        found = self._raw.find(text, np.array((0, len(text)), np.int64))
        if self._normalized:
            stretches = np.concatenate([[0], np.stack(found[:2], 1).ravel(), [len(text)]])
            late = self._normalized.find(text, stretches)
            check_match_count(len(found[0]) + len(late[0]))
            starts, ends, ids = concatenate([found, late])
            order = np.argsort(starts, kind="stable")
            found = starts[order], ends[order], ids[order]
        return Matches(*found)

    def split(self, text: str) -> list[tuple[str, int | None]]:
        """The text in parts that join back to it: tokens with their ids, the rest with None."""
        parts: list[tuple[str, int | None]] = []
        position = 0
        for start, end, token in self.find(text).tolist():
            if start > position:
                parts.append((text[position:start], None))
            parts.append((text[start:end], token))
            position = end
        if position < len(text):
            parts.append((text[position:], None))
        return parts

    @property
    def nbytes(self) -> int:
        """Bytes in the current backend's tables."""
        return sum(one.engine.nbytes for one in (self._raw, self._normalized) if one)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), backend=self._backend), (self.tokens,)


def _with_ids(tokens: Any) -> Iterator[AddedToken]:
    for position, given in enumerate(check_collection("tokens", tokens)):
        token = given if isinstance(given, AddedToken) else AddedToken(given)
        if not token.content:
            raise ValueError(f"tokens must not be empty, but number {position} is")
        if isinstance(tokens, Mapping):
            yield replace(token, id=check_ids([tokens[given]]).item())
        else:
            yield replace(token, id=position) if token.id is None else token
