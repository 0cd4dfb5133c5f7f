"""Results made a block at a time, and joined.

Blocks stay in the CPU's cache while they are worked on, and counting them needs no memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.errors import LimitError

MAX_MATCHES = 100_000_000
BLOCK = 1 << 14

# Starts, ends, and the values that the index holds.
Block = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32]]
_INT64, _INT32 = np.dtype(np.int64), np.dtype(np.int32)


def new_block(size: int) -> Block:
    return np.empty(size, _INT64), np.empty(size, _INT64), np.empty(size, _INT32)


def concatenate(blocks: Iterable[Block]) -> Block:
    starts, ends, values = map(np.concatenate, zip(new_block(0), *blocks, strict=True))
    return starts, ends, values


def fill_blocks(
    fill: Callable[..., tuple[int, ...]], arguments: tuple[Any, ...], cursor: list[int], size: int
) -> Iterator[Block]:
    """Call `fill(*arguments, *cursor, *block)` until it leaves a block unfilled.

    It returns how many matches it wrote and its new cursor, which is kept in `cursor`.
    """
    while True:
        starts, ends, values = block = new_block(size)
        count, *cursor[:] = fill(*arguments, *cursor, starts, ends, values)
        if count < size:
            if count:
                starts.resize(count, refcheck=False)
                ends.resize(count, refcheck=False)
                values.resize(count, refcheck=False)
                yield block
            return
        yield block
        size = min(4 * size, BLOCK)


class Columns:
    """Arrays of one length that grow together, to a size foreseen from the progress so far."""

    def __init__(self, first: Sequence[NDArray[Any]]) -> None:
        self._arrays = list(first)
        self._first = first
        self.count = len(first[0])

    def append(self, block: Sequence[NDArray[Any]], progress: float) -> None:
        """Add a block, after which the share `progress` of the input is done."""
        start, end = self.count, self.count + len(block[0])
        if end > len(self._arrays[0]):
            # Pages that are never written cost nothing, but a short sample is not trusted far.
            foreseen = min(1.2 * end / max(progress, 1e-9), 256 * end)
            size = int(max(foreseen, 1.2 * end))
            for column, old in enumerate(self._arrays):
                self._arrays[column] = np.empty((size, *old.shape[1:]), old.dtype)
                self._arrays[column][:start] = old[:start]
        for array, part in zip(self._arrays, block, strict=True):
            array[start:end] = part
        self.count = end

    def finish(self) -> list[NDArray[Any]]:
        for array, first in zip(self._arrays, self._first, strict=True):
            if array is not first:
                array.resize((self.count, *array.shape[1:]), refcheck=False)
        return self._arrays


def check_match_count(count: int) -> None:
    if count > MAX_MATCHES:
        raise LimitError(
            f"the result is past the limit of {MAX_MATCHES:,} matches (100 million); "
            "count them, or search the text in parts"
        )


def count_blocks(blocks: Iterable[Block], total: int = 0) -> int:
    """`total` plus the number of matches, if that is within the limit."""
    for starts, _, _ in blocks:
        total += len(starts)
        check_match_count(total)
    return total


class Guard:
    """Refuses a result past the limit before it takes any memory.

    `count_all` raises if the `units` of the whole job have too many matches. It is called only
    when some part is so dense that they might.
    """

    def __init__(self, count_all: Callable[[], object], units: int) -> None:
        self._count_all, self._units = count_all, units
        self._counted = False

    def check(self, matches: int, units: int) -> None:
        if matches * self._units > MAX_MATCHES * units and not self._counted:
            self._count_all()
            self._counted = True


def join_blocks(
    make: Callable[[], Iterable[Block]], length: int, guard: Guard | None = None
) -> Block:
    """All the blocks that `make()` yields for a text of `length` units, as one."""
    blocks = iter(make())
    first = next(blocks, None)
    if first is None:
        return new_block(0)
    if guard:
        guard.check(len(first[0]), length)
    columns = None
    for block in blocks:
        columns = columns or Columns(first)
        guard = guard or Guard(lambda: count_blocks(make()), length)
        guard.check(columns.count + len(block[0]), reached := block[1].item(-1))
        columns.append(block, reached / length)
    if columns is None:
        return first
    starts, ends, values = columns.finish()
    return starts, ends, values
