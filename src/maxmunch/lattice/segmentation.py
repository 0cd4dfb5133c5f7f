"""One path through a lattice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.blocks import Block

# A lattice's text, edges and scores; then the steps of some paths, as edge numbers and as ids.
Paths = tuple[str, Block, NDArray[np.float64], NDArray[np.int32], memoryview]


class Segmentation:
    """Pieces that cover a text. Each unknown character is a piece of its own."""

    __slots__ = ("_high", "_low", "_paths")

    def __init__(self, paths: Paths, low: int, high: int) -> None:
        self._paths, self._low, self._high = paths, low, high

    def _along(self, column: NDArray[Any]) -> NDArray[Any]:
        return column.take(self._paths[3][self._low : self._high])

    @property
    def ids(self) -> list[int]:
        return self._paths[4][self._low : self._high].tolist()

    @property
    def spans(self) -> list[tuple[int, int]]:
        starts, ends, _ = self._paths[1]
        return list(zip(self._along(starts).data, self._along(ends).data, strict=True))

    @property
    def pieces(self) -> list[str]:
        return [self._paths[0][start:end] for start, end in self.spans]

    @property
    def score(self) -> float:
        """The sum of the pieces' scores, added from left to right as the search adds them."""
        return float(self._along(self._paths[2]).cumsum()[-1]) if len(self) else 0.0

    def __len__(self) -> int:
        return self._high - self._low

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, Segmentation):
            return NotImplemented
        return (self.ids, self.pieces, self.score) == (other.ids, other.pieces, other.score)

    def __hash__(self) -> int:
        return hash(tuple(self.pieces))

    def __reduce__(self) -> tuple[Any, ...]:
        text, (starts, ends, ids), scores, *_ = self._paths
        return _whole_path, (
            text,
            (self._along(starts), self._along(ends), self._along(ids)),
            self._along(scores),
        )

    def __repr__(self) -> str:
        return f"Segmentation(pieces={self.pieces}, score={self.score:.6g})"


def _whole_path(text: str, edges: Block, scores: NDArray[np.float64]) -> Segmentation:
    steps = np.arange(len(scores), dtype=np.int32)
    return Segmentation((text, edges, scores, steps, edges[2].data), 0, len(steps))
