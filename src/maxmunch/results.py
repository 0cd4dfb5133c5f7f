"""What searches return."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from maxmunch.arrow import to_lists
from maxmunch.checks import check_row

Scalar = TypeVar("Scalar", bound=np.generic)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    array.setflags(write=False)
    return array


def all_read_only(state: dict[str, Any]) -> dict[str, Any]:
    """Arrays come out of a pickle writable."""
    return {k: read_only(v) if isinstance(v, np.ndarray) else v for k, v in state.items()}


class Match(NamedTuple):
    """A pattern's id and its half-open span: code points in a str, bytes in a bytes."""

    start: int
    end: int
    id: int


class Matches(Sequence[Match]):
    """Matches, held as three read-only NumPy columns."""

    __slots__ = ("_ends", "_ids", "_starts")

    def __init__(
        self, starts: NDArray[np.int64], ends: NDArray[np.int64], ids: NDArray[np.int32]
    ) -> None:
        self._starts, self._ends, self._ids = starts, ends, ids

    @property
    def starts(self) -> NDArray[np.int64]:
        return read_only(self._starts)

    @property
    def ends(self) -> NDArray[np.int64]:
        return read_only(self._ends)

    @property
    def ids(self) -> NDArray[np.int32]:
        return read_only(self._ids)

    def tolist(self) -> list[tuple[int, int, int]]:
        """Plain (start, end, id) tuples."""
        return list(self._rows())

    def _rows(self) -> Iterator[tuple[int, int, int]]:
        # Zipping memoryviews makes each int once, with no lists in between.
        return zip(self._starts.data, self._ends.data, self._ids.data, strict=False)

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[Match]:
        return map(tuple.__new__, repeat(Match), self._rows())  # Twice as fast as Match._make.

    @overload
    def __getitem__(self, index: int) -> Match: ...
    @overload
    def __getitem__(self, index: slice) -> Matches: ...
    def __getitem__(self, index: int | slice) -> Match | Matches:
        if isinstance(index, slice):
            return Matches(self._starts[index], self._ends[index], self._ids[index])
        return Match(self._starts.item(index), self._ends.item(index), self._ids.item(index))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Matches):
            return all(map(np.array_equal, self.__reduce__()[1], other.__reduce__()[1]))
        if isinstance(other, list | tuple):
            return self.tolist() == list(other)
        return NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Matches, (self._starts, self._ends, self._ids)

    def __repr__(self) -> str:
        shown = [repr(match) for match in self[:8]]
        if len(self) > 8:
            shown.append(f"... {len(self) - 8} more")
        return f"Matches([{', '.join(shown)}])"


class ListedMatches(Matches):
    """A few matches, held as tuples until something needs the columns."""

    __slots__ = ("_listed",)

    def __init__(self, listed: list[tuple[int, int, int]]) -> None:
        self._listed = listed

    def __getattr__(self, name: str) -> Any:
        if name not in Matches.__slots__:
            raise AttributeError(f"'Matches' object has no attribute {name!r}")
        starts, ends, ids = np.array(self._listed, np.int64).reshape(-1, 3).T.copy()
        super().__init__(starts, ends, ids.astype(np.int32))
        return getattr(self, name)

    def tolist(self) -> list[tuple[int, int, int]]:
        return self._listed.copy()

    def _rows(self) -> Iterator[tuple[int, int, int]]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __getitem__(self, index: Any) -> Any:
        found = self._listed[index]
        return ListedMatches(found) if isinstance(found, list) else tuple.__new__(Match, found)


class MatchRows(Sequence[Matches]):
    """The matches of each text in a batch. Row `i` is `matches[bounds[i]:bounds[i + 1]]`.

    `nulls`, if a column had any, marks their rows, which read as None.
    """

    def __init__(
        self, matches: Matches, bounds: NDArray[np.int64], nulls: NDArray[np.bool_] | None = None
    ) -> None:
        self.matches = matches
        self.bounds = read_only(bounds)
        self.nulls = None if nulls is None else read_only(nulls)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Matches: ...
    @overload
    def __getitem__(self, index: slice) -> list[Matches]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = check_row(index, len(self))
        if self.nulls is not None and self.nulls[row]:
            return None
        return self.matches[self.bounds[row] : self.bounds[row + 1]]

    def tolist(self) -> list[list[tuple[int, int, int]] | Any]:
        """For each text, plain (start, end, id) tuples; None for a null."""
        found = self.matches.tolist()
        rows: list[Any] = [found[low:high] for low, high in pairwise(self.bounds.data)]
        for row in () if self.nulls is None else np.flatnonzero(self.nulls):
            rows[row] = None
        return rows

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(all_read_only(state))

    def to_arrow(self) -> Any:
        """A pyarrow large list array of (start, end, id) structs that shares this memory."""
        columns = self.matches.starts, self.matches.ends, self.matches.ids
        return to_lists(self.bounds, dict(zip(Match._fields, columns, strict=True)), self.nulls)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Sequence) else NotImplemented

    def __repr__(self) -> str:
        return f"<{len(self.matches)} matches in {len(self)} texts>"
