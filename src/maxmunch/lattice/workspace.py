"""Lattices that are searched as soon as they are listed, in buffers that are used again."""

from typing import Any

import numpy as np

from maxmunch.backends import Index
from maxmunch.kernel import Float64s, Int32s, Int64s, OutOfRoom, Struct, inlined, kernel
from maxmunch.kernel.bits import prefetch
from maxmunch.lattice.best import viterbi
from maxmunch.lattice.edges import edges_at


class Scoring(Struct):
    reach: int  # The longest piece's length.
    scores: Float64s  # By id; the unknown id has the score of an unknown edge.
    unk_id: int


class Workspace(Struct):
    # By edge,
    starts: Int64s
    ends: Int64s
    pieces: Int32s
    scores: Float64s
    choices: Float64s
    # and by position in the text.
    totals: Float64s
    factors: Float64s
    back: Int32s
    path: Int32s

    @inlined
    def list_edges(self, index: Index, scoring: Scoring, text: Any, low: int, high: int) -> int:
        """Write the edges of `text[low:high]`. Returns their number."""
        starts, ends, pieces = self.starts, self.ends, self.pieces
        edges, unk_id = 0, scoring.unk_id
        if high >= len(self.totals):
            raise OutOfRoom
        for position in range(low, high):
            if edges + min(scoring.reach, high - position) >= len(pieces):
                raise OutOfRoom
            edges = edges_at(index, unk_id, text, position, high, starts, ends, pieces, edges)
            if edges > 1:  # Long pieces are rare, so their scores are not in the CPU's cache.
                prefetch(scoring.scores, pieces[edges - 1])
                prefetch(scoring.scores, pieces[edges - 2])
        for edge in range(edges):
            self.scores[edge] = scoring.scores[pieces[edge]]
        return edges

    @inlined
    def best_path(self, edges: int, low: int, high: int) -> int:
        """`viterbi` over the first `edges`."""
        return viterbi(
            self.starts, self.ends, self.scores, edges, low, high, self.totals, self.back, self.path
        )


def make_workspace(size: int) -> Workspace:
    """For up to `size` edges, over a text of up to `size` characters."""
    return Workspace(
        starts=np.empty(size, np.int64),
        ends=np.empty(size, np.int64),
        pieces=np.empty(size, np.int32),
        scores=np.empty(size),
        choices=np.empty(size),
        totals=np.empty(size + 1),
        factors=np.empty(size + 1),
        back=np.empty(size + 1, np.int32),
        path=np.empty(size, np.int32),
    )


@kernel
def encode_window(
    index: Index, scoring: Scoring, space: Workspace, text: str, more: bool, score: float, last: int
) -> tuple[int, int, float]:
    """Turn `space.path` into the ids of the best path, with runs of unknowns fused.

    If `more` text follows, the path stops at the last position that no edge crosses, where the
    whole text's best path must pass too. The path so far has this `score` and `last` id.
    Returns the number of ids (or what `viterbi` does on failure), that position, and the score.
    """
    edges = kept = space.list_edges(index, scoring, text, 0, len(text))
    cut = len(text)
    if more:
        kept = cut = furthest = 0
        for edge in range(edges):
            if furthest <= space.starts[edge] <= len(text) - scoring.reach:
                kept, cut = edge, space.starts[edge]
            furthest = max(furthest, space.ends[edge])
    edge = 0
    while edge < kept and space.starts[edge] == 0:
        space.scores[edge] += score  # So that sums round as they do in one long lattice.
        edge += 1
    length = space.best_path(kept, 0, cut)
    count = min(length, 0)
    for step in range(length):
        piece = space.path[count] = space.pieces[space.path[step]]
        count += piece != scoring.unk_id or piece != last
        last = piece
    return count, cut, space.totals[cut] if cut else score
