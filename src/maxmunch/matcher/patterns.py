"""From the patterns that a user lists to distinct keys, and back to their ids."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from maxmunch.backends import Keys
from maxmunch.blocks import Block
from maxmunch.checks import check_collection, check_ids, check_strings
from maxmunch.matcher.view import fold_all
from maxmunch.rows import ranges, running_total


class Patterns:
    """Keys are numbered in the order of their first listing, and their numbers are their values."""

    def __init__(self, patterns: Any, name: str = "patterns", *, ignore_case: bool = False) -> None:
        listed = check_collection(name, patterns)
        strings, self.kind = check_strings(name, listed)
        self.given: Any = listed
        self._ids = np.arange(len(listed), dtype=np.int32)
        if isinstance(patterns, Mapping):
            self.given = dict(patterns)
            self._ids = check_ids(list(patterns.values()))
        if ignore_case:
            strings = fold_all(strings, self.kind)
        distinct = dict.fromkeys(strings)
        if "" in distinct:
            raise ValueError(f"{name} must not be empty, but number {strings.index('')} is")
        self.keys = Keys(list(distinct))
        self.first_ids = self._ids
        self.has_repeats = len(distinct) < len(strings)
        if self.has_repeats:
            numbers = {string: key for key, string in enumerate(distinct)}
            keys = np.fromiter(map(numbers.__getitem__, strings), np.int64, len(strings))
            self._ids = self._ids[np.argsort(keys, kind="stable")]
            self._repeats = np.bincount(keys)
            self._step = max(1, (1 << 20) // int(self._repeats.max()))  # Bounds a block's size.
            self._groups = running_total(self._repeats)
            self.first_ids = self._ids[self._groups[:-1]]
        self._numbered = np.array_equal(self.first_ids, self.keys.values)

    def under_first_id(self, block: Block) -> Block:
        return block if self._numbered else (block[0], block[1], self.first_ids.take(block[2]))

    def under_each_id(self, block: Block) -> Iterator[Block]:
        if not self.has_repeats:
            yield self.under_first_id(block)
            return
        for first in range(0, len(block[0]), self._step):
            starts, ends, keys = (column[first : first + self._step] for column in block)
            repeats = self._repeats[keys]
            ranks = ranges(self._groups[keys], repeats)
            yield np.repeat(starts, repeats), np.repeat(ends, repeats), self._ids[ranks]
