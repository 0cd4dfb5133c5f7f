"""Every segmentation of a text at once."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends import Engine, Keys
from maxmunch.blocks import Block
from maxmunch.checks import check_integer
from maxmunch.errors import LimitError
from maxmunch.kernel import Runner
from maxmunch.lattice import best, distribution
from maxmunch.lattice.distribution import Seed, check_alpha, random_key
from maxmunch.lattice.segmentation import Paths, Segmentation
from maxmunch.results import Matches, read_only

MAX_PARTIAL_PATHS = 100_000_000
_FEW_SLOTS = 1 << 14
_EDGE_COST = 500  # Nanoseconds that the interpreter spends on an edge.


class Uncovered(ValueError):
    """No path crosses the text. `args[1]` is the furthest position that one reaches."""

    def __init__(self, text: str, position: int, where: str = "") -> None:
        super().__init__(text[position], position, where)

    def __str__(self) -> str:
        character, position, where = self.args
        return (
            f"no pieces cover the text at position {position}{where} ({character!r}), "
            "and there is no unk_id"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueError, (str(self),)


class Lattice:
    """The pieces that occur in `text`, as edges between positions. Made by `Unigram.lattice`.

    A path's probability is proportional to exp(alpha * its score).
    """

    def __init__(
        self, text: str, edges: Block, scores: NDArray[np.float64], engine: Engine | None = None
    ) -> None:
        self._text = text
        self._edges, self._scores = edges, scores
        self._engine = engine or Engine("auto", Keys([]))
        self._graph = edges[0], edges[1], scores, len(scores), 0, len(text)

    @property
    def text(self) -> str:
        return self._text

    @property
    def edges(self) -> Matches:
        """By start and then end."""
        return Matches(*self._edges)

    @property
    def scores(self) -> NDArray[np.float64]:
        """The score of each edge."""
        return read_only(self._scores)

    def viterbi(self) -> Segmentation:
        """The path with the highest score."""
        return self._search(best.viterbi)

    def fewest(self) -> Segmentation:
        """The path with the fewest pieces; of several, the one with the highest score."""
        return self._search(best.fewest)

    def nbest(self, n: int) -> list[Segmentation]:
        """The `n` best paths, best first; all of them if there are fewer."""
        n = check_integer("n", n, least=0)
        starts, ends, _ = self._edges
        nodes = len(self._text) + 1
        width, ring, scored = n, -1, nodes
        if n * nodes > _FEW_SLOTS:  # Then it pays to find out how little memory will do.
            counts = np.zeros(nodes, np.int64)
            most = min(n, MAX_PARTIAL_PATHS + 1)
            longest = self._runner()(best.count_paths)(starts, ends, most, counts)
            width, ring = counts.item(-1), 2 ** longest.bit_length() - 1
            scored = min(nodes, ring + 1)
        if width == 0:
            return []
        if width * nodes > MAX_PARTIAL_PATHS:
            raise LimitError(
                f"the {n:,} best paths of {nodes - 1:,} characters are past the limit of "
                f"{MAX_PARTIAL_PATHS:,} partial paths (100 million)"
            )
        slots = width * nodes
        rankings = np.zeros(nodes, np.int32), np.empty(width * scored), np.empty(slots, np.int64)
        paths, bounds = np.empty(slots, np.int32), np.empty(width + 1, np.int64)
        search = self._runner(width)(best.nbest)
        found = search(starts, ends, self._scores, width, ring, *rankings, paths, bounds)
        places = bounds[: found + 1].tolist()
        shared = self._paths(paths[: places[-1]])
        return [Segmentation(shared, low, high) for low, high in pairwise(places)]

    def sample(self, *, alpha: float = 1.0, seed: Seed = None) -> Segmentation:
        """A path drawn from the exact distribution. `seed` is an int or a NumPy generator."""
        choices = self._choices(alpha)[1]
        starts, ends, _ = self._edges
        path = np.empty(len(self._text), np.int32)
        draw = self._runner()(distribution.draw_path)
        length = draw(starts, ends, choices, len(choices), 0, random_key(seed), path)
        return Segmentation(self._paths(path[:length]), 0, length)

    def marginals(self, *, alpha: float = 1.0) -> NDArray[np.float64]:
        """For each edge, the probability that the path uses it."""
        return self._spread(self._choices(alpha)[1])

    def entropy(self, *, alpha: float = 1.0) -> float:
        """The entropy of the distribution over paths, in nats."""
        choices = self._choices(alpha)[1]
        marginals = self._spread(choices)
        np.log(choices, out=choices, where=choices > 0)
        return abs(float((marginals * choices).sum()))

    def log_partition(self, *, alpha: float = 1.0) -> float:
        """The log of the sum of exp(alpha * score) over all paths."""
        return self._choices(alpha)[0]

    def to_svg(self) -> str:
        """A picture: arcs weighted by their marginals, with the best path picked out."""
        from maxmunch.lattice.picture import draw

        return draw(self._text, self.edges, self.marginals(), self.viterbi().spans)

    def _repr_svg_(self) -> str | None:
        try:
            return self.to_svg()
        except LimitError:  # A notebook then shows the repr.
            return None

    def __repr__(self) -> str:
        return f"<Lattice of {len(self._scores)} edges over {len(self._text)} characters>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Lattice, (self._text, self._edges, self._scores)

    def _runner(self, passes: int = 1) -> Runner:
        return self._engine.runner(_EDGE_COST * passes * len(self._scores))

    def _paths(self, steps: NDArray[np.int32]) -> Paths:
        return self._text, self._edges, self._scores, steps, self._edges[2].take(steps).data

    def _search(self, algorithm: Callable[..., int]) -> Segmentation:
        nodes = len(self._text) + 1
        path = np.empty(nodes, np.int32)
        scratch = np.empty(nodes), np.empty(nodes, np.int32)
        length = self._runner()(algorithm)(*self._graph, *scratch, path)
        if length < 0:
            raise Uncovered(self._text, ~length)
        return Segmentation(self._paths(path[:length]), 0, length)

    def _choices(self, alpha: float) -> tuple[float, NDArray[np.float64]]:
        nodes, choices = len(self._text) + 1, np.empty(len(self._scores))
        scratch = np.empty(nodes), np.empty(nodes)
        weigh = self._runner()(distribution.weigh_choices)
        return weigh(*self._graph, check_alpha(alpha), *scratch, choices), choices

    def _spread(self, choices: NDArray[np.float64]) -> NDArray[np.float64]:
        visits, marginals = np.zeros(len(self._text) + 1), np.empty(len(choices))
        self._runner()(distribution.spread)(*self._edges[:2], choices, visits, marginals)
        return marginals
