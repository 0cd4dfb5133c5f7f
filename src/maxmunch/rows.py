"""Batches of texts, cut into slices and spread over threads."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from maxmunch.arrow import Column, is_column
from maxmunch.blocks import Columns
from maxmunch.checks import check_collection, check_integer, check_text

Result = TypeVar("Result")

# Units in a slice: few enough that its text and its results stay in the CPU's cache.
SLICE = 1 << 17


# In place of bounds, for a kernel that is given a single row.
ONE_ROW = np.empty(0, np.int64).data


class Slice(NamedTuple):
    """Neighbouring rows as one text. Row `i` starts at `bounds[i]`."""

    text: Any
    bounds: NDArray[np.int64]


def running_total(sizes: NDArray[Any]) -> NDArray[np.int64]:
    """The bounds of consecutive rows of these sizes."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=bounds[1:])  # np.cumsum takes longer to call.
    return bounds


def ranges(firsts: NDArray[Any], sizes: NDArray[Any]) -> NDArray[np.int64]:
    """The numbers from each of `firsts`, as many as its size, end to end."""
    bounds = running_total(sizes)
    numbers: NDArray[np.int64] = np.repeat(firsts - bounds[:-1], sizes) + np.arange(bounds[-1])
    return numbers


class _Listed:
    """Python objects, with the interface of an Arrow `Column`."""

    def __init__(self, texts: Any, kind: type | None, name: str) -> None:
        if type(texts) is not list and isinstance(texts, Mapping):
            raise TypeError(f"{name} must be the texts themselves, not a {type(texts).__name__}")
        items = check_collection(name, texts)
        self.kind = kind or (bytes if items and isinstance(items[0], bytes | bytearray) else str)
        self.nulls: NDArray[np.bool_] | None = None
        if set(map(type, items)) - {self.kind}:
            items = [self._check(text, f"{name}[{row}]") for row, text in enumerate(items)]
        self._items = items
        self.lengths: NDArray[Any] = np.fromiter(map(len, items), np.int64, len(items))

    def _check(self, text: Any, name: str) -> Any:
        try:
            return check_text(text, self.kind, name)
        except TypeError as error:
            if text is None or isinstance(text, float):
                raise TypeError(f"{error}; nulls need a column, and pyarrow installed") from None
            raise

    def joined(self, first: int, last: int, separator: str) -> Any:
        glue: Any = separator if self.kind is str else separator.encode()
        return glue.join(self._items[first:last])

    def texts(self, first: int, last: int) -> list[Any]:
        return self._items[first:last]


class Rows:
    """The texts of a batch, all str or all bytes. A null is an empty text, marked in `nulls`."""

    def __init__(self, texts: Any, kind: type | None, name: str = "texts") -> None:
        self.source = Column(texts, kind, name) if is_column(texts) else _Listed(texts, kind, name)
        self.nulls = self.source.nulls
        self.bounds = running_total(self.source.lengths)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def slice(self, first: int, last: int, separator: str = "") -> Slice:
        """Rows `first` to `last`, with `separator` (one ASCII character or none) between them."""
        bounds = self.bounds[first : last + 1]
        if first:
            bounds = bounds - bounds[0]
        if separator:
            bounds = bounds + np.arange(len(bounds))
        return Slice(self.source.joined(first, last, separator), bounds)


class PairedRows:
    """Rows of two texts each. In a slice they alternate, so it has two bounds to a row."""

    def __init__(self, texts: Any, pairs: Any) -> None:
        firsts, seconds = Rows(texts, str), Rows(pairs, str, "pairs")
        if len(firsts) != len(seconds):
            raise ValueError(f"there are {len(firsts)} texts but {len(seconds)} pairs")
        self._sides = firsts.source, seconds.source
        self.bounds = firsts.bounds + seconds.bounds
        nulls = [side.nulls for side in self._sides if side.nulls is not None]
        self.nulls: NDArray[np.bool_] | None = nulls[0] | nulls[-1] if nulls else None

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def slice(self, first: int, last: int) -> Slice:
        one, other = self._sides
        if isinstance(one, Column) and isinstance(other, Column):
            text = one.joined(first, last, "", other)
        else:
            rows = zip(one.texts(first, last), other.texts(first, last), strict=True)
            text = "".join(chain.from_iterable(rows))
        sizes = np.stack([one.lengths[first:last], other.lengths[first:last]], 1)
        return Slice(text, running_total(sizes.ravel()))


def cut_rows(bounds: NDArray[np.int64]) -> list[int]:
    """The row numbers at which slices begin, and the number of rows. There is always a slice."""
    rows = len(bounds) - 1
    if bounds.item(-1) + rows <= SLICE:
        return [0, rows]
    load = bounds + np.arange(rows + 1)  # Empty rows take room in the result too.
    cuts = np.searchsorted(load, np.arange(0, load[-1], SLICE))
    return sorted({*cuts.tolist(), rows})


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return check_integer("threads", threads, least=1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_slices(
    work: Callable[[int, int], Result], cuts: list[int], threads: int | None
) -> Iterator[Result]:
    """`work(first, last)` for each slice, in order, with few results waiting at any time."""
    workers = min(thread_count(threads), len(cuts) - 1)
    if workers == 1:
        yield from (work(first, last) for first, last in pairwise(cuts))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    # A pool per call: one kept from before a fork would never run anything in the child.
    with ThreadPoolExecutor(workers) as pool:
        waiting: deque[Future[Result]] = deque()
        for first, last in pairwise(cuts):
            waiting.append(pool.submit(work, first, last))
            if len(waiting) > 3 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def map_rows(
    work: Callable[[int, int], tuple[NDArray[np.int64], Sequence[NDArray[Any]]]],
    bounds: NDArray[np.int64],
    threads: int | None,
) -> tuple[NDArray[np.int64], list[NDArray[Any]]]:
    """Run `work` on slices of the rows with these bounds, and join its (bounds, columns)."""
    cuts = cut_rows(bounds)
    if len(cuts) == 2:  # One slice needs no threads, and nothing joined.
        if threads is not None:
            thread_count(threads)
        only_bounds, only_columns = work(*cuts)
        return only_bounds, list(only_columns)
    results = map_slices(work, cuts, threads)
    first_bounds, first_columns = next(results)
    columns, parts = Columns(first_columns), [first_bounds]
    for (part, block), last in zip(results, cuts[2:], strict=True):
        parts.append(part[1:] + columns.count)
        columns.append(block, (bounds[last] + last) / (bounds[-1] + cuts[-1]))
    return np.concatenate(parts), columns.finish()
