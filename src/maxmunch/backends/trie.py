"""The readable backend: a walk down the pure-Python trie from every position."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from maxmunch.backends.interface import NONE, Index, Keys
from maxmunch.blocks import BLOCK, Block
from maxmunch.kernel import Int32s, Int64s, interpreted
from maxmunch.text import Text, as_str
from maxmunch.trie import Trie


class TrieIndex:
    def __init__(self, trie: Trie) -> None:
        self.trie = trie

    def longest(self, text: str, start: int, end: int) -> tuple[int, int]:
        length, value = self.trie.longest_prefix(text, start)
        if start + length > end:
            length, value = self.trie.longest_prefix(text[start:end])
        return NONE if value is None else value, start + length

    def prefixes(
        self, text: str, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        for length, value in self.trie.prefixes(text, start):
            if start + length <= end:
                starts[count], ends[count], ids[count] = start, start + length, value
                count += 1
        return count

    def next_start(self, text: str, start: int, end: int) -> int:
        return start


class TrieSearcher:
    run = staticmethod(interpreted)

    def __init__(self, keys: Keys) -> None:
        self.keys = keys

    @cached_property
    def trie(self) -> Trie:
        return Trie(zip(self.keys.strings, self.keys.values.tolist(), strict=True))

    @cached_property
    def unit_cost(self) -> float:
        """Nanoseconds that the walk from one position takes, at worst."""
        return 1000 + 50 * self.keys.longest

    def built(self) -> Self:
        """Build the trie now, not on first use."""
        _ = self.trie
        return self

    @cached_property
    def nbytes(self) -> int:
        return sys.getsizeof(self.trie)

    def index(self, text: Text) -> Index:
        return TrieIndex(self.trie)

    def overlapping(self, text: Text) -> Iterator[Block]:
        # The trie lists matches by start. Those that end by the current start are complete.
        waiting: list[tuple[int, int, int]] = []
        threshold = BLOCK
        for match in self.trie.matches(as_str(text)):
            waiting.append(match)
            if len(waiting) >= threshold:
                yield from _by_end([other for other in waiting if other[1] <= match[0]])
                waiting = [other for other in waiting if other[1] > match[0]]
                threshold = BLOCK + 2 * len(waiting)
        yield from _by_end(waiting)


def _by_end(matches: list[tuple[int, int, int]]) -> Iterator[Block]:
    if matches:
        starts, ends, values = np.array(matches, np.int64).T
        order = np.argsort(ends, kind="stable")
        yield starts[order], ends[order], values[order].astype(np.int32)
