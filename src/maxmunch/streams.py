"""Searching a text that arrives in chunks."""

from abc import ABC, abstractmethod
from typing import Any

from maxmunch.blocks import Block
from maxmunch.checks import check_text
from maxmunch.results import ListedMatches, Matches
from maxmunch.text import Text


class Stream(ABC):
    """However the text is cut, the matches are those of one pass, with spans from its start."""

    def __init__(self, kind: type | None) -> None:
        self._kind = kind
        self._tail: Any = None  # The text that is still needed,
        self._offset = 0  # and where it begins.
        self._finished = False
        self._waiting: list[Any] = []  # Chunks that follow the tail, not yet searched.
        self._patience = 0  # How many more units a search may wait for.

    @property
    def settled(self) -> int:
        """No match that is still to come starts before this position."""
        return self._offset

    def feed(self, chunk: Text) -> Matches:
        """The matches that this chunk settles."""
        self._check_open()
        chunk = check_text(chunk, self._kind, "chunk")
        if len(chunk) < self._patience:
            self._waiting.append(chunk)
            self._patience -= len(chunk)
            return ListedMatches([])
        matches = self._step(chunk, False)
        self._kind = str if isinstance(chunk, str) else bytes
        return matches

    def finish(self) -> Matches:
        """The matches that were waiting for the end of the text."""
        self._check_open()
        matches = self._step(self._tail[:0], True) if self._tail else ListedMatches([])
        self._finished = True
        return matches

    def _check_open(self) -> None:
        if self._finished:
            raise ValueError("the stream is finished; start another for more text")

    def _step(self, chunk: Any, final: bool) -> Matches:
        text = chunk[:0].join([self._tail, *self._waiting, chunk]) if self._tail else chunk
        matches, keep = self._search(text, final)
        self._tail, self._offset = text[keep:], self._offset + keep
        self._waiting.clear()
        return matches

    def _absolute(self, block: Block) -> Matches:
        starts, ends, ids = block
        if len(ids):
            starts += self._offset
            ends += self._offset
        return Matches(starts, ends, ids)

    @abstractmethod
    def _search(self, text: Any, final: bool) -> tuple[Matches, int]:
        """The new matches in `text`, and the position from which the text must be kept."""
