"""What batch encoding returns."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from maxmunch.arrow import to_lists
from maxmunch.checks import check_choice, check_ids, check_integer, check_row
from maxmunch.errors import LimitError
from maxmunch.formats.description import Padding
from maxmunch.results import all_read_only, read_only
from maxmunch.rows import ranges, running_total

MAX_PADDED = 100_000_000


class Batch:
    """The ids of many texts in one flat array. Row `i` is `ids[bounds[i]:bounds[i + 1]]`.

    `offsets`, if they were asked for, has a start and an end beside each id. `nulls`, if a column
    had any, marks their rows: those hold no ids, and read as None.
    """

    def __init__(
        self,
        ids: NDArray[np.int32],
        bounds: NDArray[np.int64],
        *,
        offsets: NDArray[np.int32] | None = None,
        type_ids: NDArray[np.uint8] | None = None,
        padding: Padding | None = None,
        nulls: NDArray[np.bool_] | None = None,
    ) -> None:
        self.ids = read_only(ids)
        self.bounds = read_only(bounds)
        self.offsets = None if offsets is None else read_only(offsets)
        self.nulls = None if nulls is None else read_only(nulls)
        self._type_ids, self._padding = type_ids, padding

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, index: int) -> list[int] | Any: ...  # None only for a null in a column.
    @overload
    def __getitem__(self, index: slice) -> Batch: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._take(np.arange(*index.indices(len(self))))
        if isinstance(index, str):
            raise TypeError(f"a Batch has numbered rows; for {index!r}, see its padded()")
        row = check_row(index, len(self))
        if self.nulls is not None and self.nulls[row]:
            return None
        return self.ids.data[self.bounds[row] : self.bounds[row + 1]].tolist()

    def _take(self, rows: NDArray[np.int64]) -> Batch:
        sizes = self.bounds[rows + 1] - self.bounds[rows]
        places = ranges(self.bounds[rows], sizes)
        return Batch(
            self.ids[places],
            running_total(sizes),
            offsets=None if self.offsets is None else self.offsets[places],
            type_ids=None if self._type_ids is None else self._type_ids[places],
            padding=self._padding,
            nulls=self.nulls[rows] if self.nulls is not None and self.nulls[rows].any() else None,
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Batch):
            return self.tolist() == other if isinstance(other, list) else NotImplemented
        names = "bounds", "ids", "offsets", "nulls", "_type_ids"
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(all_read_only(state))

    def __iter__(self) -> Iterator[list[int] | Any]:
        if self.nulls is not None:
            return map(self.__getitem__, range(len(self)))
        ids = self.ids.data
        return (ids[start:end].tolist() for start, end in pairwise(self.bounds.data))

    def tolist(self) -> list[list[int] | Any]:
        return list(self)

    def to_arrow(self, column: Literal["ids", "offsets"] = "ids") -> Any:
        """A pyarrow large list array that shares this batch's memory."""
        check_choice("column", column, ("ids", "offsets"))
        if column == "offsets" and self.offsets is None:
            raise ValueError("this batch has no offsets: encode with offsets=True")
        return to_lists(self.bounds, getattr(self, column), self.nulls)

    def padded(
        self,
        length: int | None = None,
        *,
        multiple_of: int = 1,
        side: Literal["left", "right"] | None = None,
        pad_id: int | None = None,
    ) -> dict[str, NDArray[np.int64]]:
        """`input_ids`, `attention_mask` and `token_type_ids`, a row for each text.

        `length` defaults to the longest row, and never cuts one. `side` and `pad_id` default to
        the model's.
        """
        if pad_id is None and self._padding is None:
            raise ValueError("the model names no padding token: pass pad_id")
        padding = self._padding or Padding()
        pad_id = padding.id if pad_id is None else check_ids([pad_id]).item()
        check_choice("side", side := side or padding.side, ("left", "right"))
        sizes = self.bounds[1:] - self.bounds[:-1]
        longest = int(sizes.max(initial=0))
        length = longest if length is None else check_integer("length", length, least=0)
        if length < longest:
            raise ValueError(
                f"length is {length}, but a row has {longest} ids; to cut, encode with max_length"
            )
        length += -length % check_integer("multiple_of", multiple_of, least=1)
        if max(1, len(self)) * length > MAX_PADDED:
            raise LimitError(
                f"{len(self):,} rows of {length:,} ids are past the limit of {MAX_PADDED:,}; "
                "pad smaller batches, or encode with max_length"
            )
        mask = np.arange(length)[:: 1 if side == "right" else -1] < sizes[:, None]
        ids = np.full(mask.shape, pad_id, np.int64)
        ids[mask] = self.ids
        type_ids = np.full(mask.shape, padding.type_id, np.int64)
        type_ids[mask] = 0 if self._type_ids is None else self._type_ids
        return {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": type_ids,
        }

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} rows, {len(self.ids)} ids>"
