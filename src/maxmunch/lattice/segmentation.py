"""One path through a lattice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.blocks import Block


class Segmentation:
    """Pieces that cover a text. Each unknown character is a piece of its own."""

    def __init__(
        self, text: str, edges: Block, scores: NDArray[np.float64], path: NDArray[np.int32]
    ) -> None:
        self._text, self._edges, self._scores, self._path = text, edges, scores, path

    @property
    def ids(self) -> list[int]:
        ids: list[int] = self._edges[2].take(self._path).tolist()
        return ids

    @property
    def spans(self) -> list[tuple[int, int]]:
        starts, ends, _ = self._edges
        return list(zip(starts.take(self._path).data, ends.take(self._path).data, strict=True))

    @property
    def pieces(self) -> list[str]:
        return [self._text[start:end] for start, end in self.spans]

    @property
    def score(self) -> float:
        """The sum of the pieces' scores, added from left to right as the search adds them."""
        return self._scores.take(self._path).cumsum().item(-1) if len(self._path) else 0.0

    def __len__(self) -> int:
        return len(self._path)

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, Segmentation):
            return NotImplemented
        return (self.ids, self.pieces, self.score) == (other.ids, other.pieces, other.score)

    def __hash__(self) -> int:
        return hash(tuple(self.pieces))

    def __reduce__(self) -> tuple[Any, ...]:
        edges = tuple(column.take(self._path) for column in self._edges)
        path = np.arange(len(self._path), dtype=np.int32)
        return Segmentation, (self._text, edges, self._scores.take(self._path), path)

    def __repr__(self) -> str:
        return f"Segmentation(pieces={self.pieces}, score={self.score:.6g})"
