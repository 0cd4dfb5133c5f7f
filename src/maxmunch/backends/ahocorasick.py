"""The backend with no warm-up: pyahocorasick lists all matches in one pass.

Only its `iter` over a whole string is used. `iter_long` loses matches, `iter`'s start and
end are not checked, and `set` corrupts the heap.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, Self

import ahocorasick
import numpy as np

from maxmunch.backends.chains import Chains, make_chains
from maxmunch.backends.interface import NONE, Index, Keys
from maxmunch.blocks import Block
from maxmunch.kernel import Int32s, Int64s, interpreted
from maxmunch.text import Text, as_str

# pyahocorasick frees a key by recursion, a frame per character, and walks a chain as deep as
# the key at every position. Longer keys are found with `str.find`.
MAX_KEY = 256
# Units scanned at a time: pyahocorasick copies its input, and the copy should stay in cache.
_WINDOW = 1 << 15


class AhoCorasickSearcher:
    """`spend` is told what each job is about to cost, in nanoseconds, and may raise."""

    run = staticmethod(interpreted)

    def __init__(self, keys: Keys, spend: Callable[[float], None] = lambda cost: None) -> None:
        self.keys = keys
        self.spend = spend
        self._long_keys = np.flatnonzero(keys.lengths > MAX_KEY).tolist()
        self._reach = min(keys.longest, MAX_KEY)

    @cached_property
    def automaton(self) -> Any:
        automaton = ahocorasick.Automaton()
        for key, string in enumerate(self.keys.strings):
            if len(string) <= MAX_KEY:
                automaton.add_word(string, key)
        automaton.make_automaton()
        return automaton

    @cached_property
    def chains(self) -> Chains:
        return make_chains(self.keys)

    def built(self) -> Self:
        """Build the automaton now, not on first use."""
        _ = self.automaton
        return self

    @property
    def nbytes(self) -> int:
        return int(self.automaton.get_stats()["total_size"])

    @cached_property
    def unit_cost(self) -> float:
        """Nanoseconds to scan a unit, at worst. A node's children are searched one by one."""
        fan_out = len(self.keys.initials)
        return 0.3 * fan_out + 2 * self._reach + 2 * int(self.keys.lengths[self._long_keys].sum())

    def index(self, text: Text) -> Index:
        return _Collected(self)

    def overlapping(self, text: Text) -> Iterator[Block]:
        text = as_str(text)
        for start in range(0, len(text), _WINDOW):
            before = max(0, start - self.keys.longest + 1)
            window = text[before : start + _WINDOW]
            pairs = np.fromiter(chain.from_iterable(self.scan(window)), np.int64)
            if len(pairs):
                self.spend(50 * len(pairs))
                first = 2 * int(np.searchsorted(pairs[::2], start - before)) if start else 0
                ends, keys = pairs[first::2] + (before + 1), pairs[first + 1 :: 2]
                if len(ends):
                    yield ends - self.keys.lengths[keys], ends, self.keys.values[keys]

    def scan(self, text: str) -> Iterator[tuple[int, int]]:
        """The last position and the number of every key in `text`, by end, longest first."""
        found = self.automaton.iter(text) if len(self.automaton) else iter(())
        if not self._long_keys:
            return found
        strings = self.keys.strings
        matches = [*found]
        for key in self._long_keys:
            start = -1
            while (start := text.find(strings[key], start + 1)) >= 0:
                matches.append((start + len(strings[key]) - 1, key))
        return iter(sorted(matches, key=lambda match: (match[0], -len(strings[match[1]]))))


class _Collected:
    """The longest key at each start, collected for a window of the text at a time.

    Windows begin small and double, so a search that ends early has scanned little.
    """

    def __init__(self, searcher: AhoCorasickSearcher) -> None:
        self._searcher = searcher
        self._lengths, self._values = searcher.keys.lengths.data, searcher.keys.values.data
        self._size = 512
        self._begin = self._end = 0
        self._keys: dict[int, int] = {}
        self._starts: list[int] | None = None

    def _collect(self, text: str, begin: int) -> None:
        searcher, lengths = self._searcher, self._lengths
        self._begin, self._end = begin, begin + self._size
        self._size = min(2 * self._size, _WINDOW)
        matches = list(searcher.scan(text[begin : self._end + searcher.keys.longest]))
        # Of two matches with one start the longer comes later, so it is the one that stays.
        self._keys = {last + begin + 1 - lengths[key]: key for last, key in matches}
        self._starts = None
        searcher.spend(150 * len(matches) + 500 * len(self._keys))

    def _key_at(self, text: str, start: int) -> int:
        if not self._begin <= start < self._end:
            self._collect(text, start)
        return self._keys.get(start, NONE)

    def longest(self, text: str, start: int, end: int) -> tuple[int, int]:
        key = self._key_at(text, start)
        if key == NONE:
            return NONE, start
        if (stop := start + self._lengths[key]) <= end:
            return self._values[key], stop
        return self._searcher.chains.longest_from(key, start, end)

    def prefixes(
        self, text: str, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        key = self._key_at(text, start)
        return self._searcher.chains.prefixes_from(key, start, end, starts, ends, ids, count)

    def next_start(self, text: str, start: int, end: int) -> int:
        while start < end:
            if self._key_at(text, start) != NONE:
                return start
            if self._starts is None:
                self._starts = [*sorted(self._keys), self._end + len(text)]
            following = self._starts[bisect_left(self._starts, start)]
            if following < self._end:
                return min(following, end)
            start = self._end
        return end
