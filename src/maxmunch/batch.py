"""What batch encoding returns."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from maxmunch.results import read_only


class Batch:
    """The ids of many texts in one flat array. Row `i` is `ids[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, ids: NDArray[np.int32], bounds: NDArray[np.int64]) -> None:
        self.ids = read_only(ids)
        self.bounds = read_only(bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> list[int]:
        row = range(len(self))[index]
        return self.ids.data[self.bounds[row] : self.bounds[row + 1]].tolist()

    def __iter__(self) -> Iterator[list[int]]:
        ids = self.ids.data
        return (ids[start:end].tolist() for start, end in pairwise(self.bounds.data))

    def tolist(self) -> list[list[int]]:
        return list(self)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} rows, {len(self.ids)} ids>"
