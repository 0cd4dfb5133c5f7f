"""What every backend is given, and what it offers."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from maxmunch.blocks import Block
from maxmunch.kernel import Int32s, Int64s, Runner
from maxmunch.text import Text

NONE = -1


class Keys:
    """Distinct non-empty strings. Each has a value that is not negative: by default its number."""

    def __init__(self, strings: list[str], values: NDArray[np.int32] | None = None) -> None:
        self.strings = strings
        self.values = np.arange(len(strings), dtype=np.int32) if values is None else values
        self.lengths = np.fromiter(map(len, strings), np.int32, len(strings))
        self.longest = int(self.lengths.max(initial=0))

    @classmethod
    def from_mapping(cls, values: Mapping[str, int]) -> Self:
        return cls(list(values), np.fromiter(values.values(), np.int32, len(values)))

    @cached_property
    def shorter(self) -> NDArray[np.int32]:
        """For each key, the number of the longest other key that begins it, or NONE."""
        strings = self.strings
        shorter = [NONE] * len(strings)
        previous = NONE
        for key in sorted(range(len(strings)), key=strings.__getitem__):
            while previous != NONE and not strings[key].startswith(strings[previous]):
                previous = shorter[previous]
            shorter[key], previous = previous, key
        return np.array(shorter, np.int32)

    @cached_property
    def initials(self) -> frozenset[str]:
        return frozenset(string[0] for string in self.strings)

    @cached_property
    def alphabet(self) -> frozenset[str]:
        return frozenset("".join(self.strings))


class Index(Protocol):
    """The questions that kernels ask about a text."""

    def longest(self, text: Any, start: int, end: int) -> tuple[int, int]:
        """The value and the end of the longest key at `start` that stops by `end`.

        Without such a key, the end is `start`.
        """

    def prefixes(
        self, text: Any, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        """Append every key at `start` that stops by `end`, shortest first. Returns the new count.

        The buffers need room for as many keys as there could be.
        """

    def next_start(self, text: Any, start: int, end: int) -> int:
        """A position from `start` to `end`, with no key starting between `start` and it."""


class Searcher(Protocol):
    """One backend's tables for one set of keys."""

    keys: Keys

    @property
    def run(self) -> Runner:
        """How kernels run over this backend's index."""

    @property
    def nbytes(self) -> int: ...

    def index(self, text: Text) -> Index:
        """An index for one call on `text`."""

    def overlapping(self, text: Text) -> Iterator[Block]:
        """Every match, by end and then start, in blocks that are not empty."""
