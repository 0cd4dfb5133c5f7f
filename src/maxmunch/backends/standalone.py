"""Indexes that serve every text, and buffers of code points too, for kernels that hold several."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from maxmunch.backends.compiled.build import build
from maxmunch.backends.interface import Index, Keys
from maxmunch.backends.probing import ProbingIndex
from maxmunch.kernel import Int32s, Int64s


def standalone_index(keys: Keys, compiled: bool) -> Index:
    """A walk here is bounded by the keys' length alone: there is no linear fallback."""
    return build(keys, sys.maxsize // 2)[0] if compiled else _UnitProbe(keys)


class _UnitProbe:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys

    @cached_property
    def _probe(self) -> ProbingIndex:
        keys = self._keys
        vocabulary = dict(zip(keys.strings, keys.values.tolist(), strict=True))
        return ProbingIndex(vocabulary, np.flatnonzero(np.bincount(keys.lengths)).tolist())

    def _window(self, text: Any, start: int, end: int) -> str:
        window = text[start : min(end, start + self._keys.longest)]
        return window if isinstance(window, str) else "".join(map(chr, window))

    def longest(self, text: Any, start: int, end: int) -> tuple[int, int]:
        window = self._window(text, start, end)
        value, length = self._probe.longest(window, 0, len(window))
        return value, start + length

    def prefixes(
        self, text: Any, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        window = self._window(text, start, end)
        last = self._probe.prefixes(window, 0, len(window), starts, ends, ids, count)
        for edge in range(count, last):
            starts[edge], ends[edge] = start, start + ends[edge]
        return last

    def next_start(self, text: Any, start: int, end: int) -> int:
        return start
