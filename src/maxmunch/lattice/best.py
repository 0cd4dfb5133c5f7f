"""The best paths through a lattice.

Edges are sorted by start; nodes are positions, from `begin` to `end`. A path is a list of edge
numbers. A candidate wins only if it is strictly better, so of two equal paths the one with the
longer last piece stays, as in sentencepiece and tokenizers.
"""

import math

from maxmunch.backends import NONE
from maxmunch.kernel import Float64s, Int32s, Int64s, inlined, kernel


@kernel
def viterbi(
    starts: Int64s,
    ends: Int64s,
    scores: Float64s,
    count: int,
    begin: int,
    end: int,
    best: Float64s,
    back: Int32s,
    path: Int32s,
) -> int:
    """Write the path with the highest sum of scores. Returns what `_trace` does."""
    for node in range(begin, end + 1):
        best[node], back[node] = -math.inf, NONE
    best[begin] = 0.0
    for edge in range(count):
        node, candidate = ends[edge], best[starts[edge]] + scores[edge]
        held, held_edge = best[node], back[node]
        # Selects, not branches: which one wins cannot be predicted.
        back[node] = edge if candidate > held else held_edge
        best[node] = candidate if candidate > held else held
    return _trace(starts, begin, end, back, path)


@kernel
def fewest(
    starts: Int64s,
    ends: Int64s,
    scores: Float64s,
    count: int,
    begin: int,
    end: int,
    best: Float64s,
    back: Int32s,
    path: Int32s,
) -> int:
    """Write the best of the paths with the fewest edges. Until then `path` holds their counts."""
    for node in range(begin, end + 1):
        best[node], back[node], path[node] = -math.inf, NONE, end + 1
    best[begin], path[begin] = 0.0, 0
    for edge in range(count):
        node, pieces = ends[edge], path[starts[edge]] + 1
        candidate = best[starts[edge]] + scores[edge]
        if pieces < path[node] or (pieces == path[node] and candidate > best[node]):
            best[node], back[node], path[node] = candidate, edge, pieces
    return _trace(starts, begin, end, back, path)


@kernel
def _trace(starts: Int64s, begin: int, end: int, back: Int32s, path: Int32s) -> int:
    """Follow the edges in `back`. Returns the path's length, or ~ the last node that is reached."""
    node = end
    while node > begin and back[node] == NONE:
        node -= 1
    if node < end:
        return ~node
    length = 0
    while node > begin:
        path[length] = back[node]
        node = starts[back[node]]
        length += 1
    _reverse(path, 0, length)
    return length


@kernel
def _reverse(path: Int32s, low: int, high: int) -> None:
    for step in range((high - low) // 2):
        path[low + step], path[high - 1 - step] = path[high - 1 - step], path[low + step]


@kernel
def count_paths(starts: Int64s, ends: Int64s, most: int, counts: Int64s) -> int:
    """Count the paths to each node, up to `most`, in zeroed `counts`. Returns the longest edge."""
    counts[0], longest = 1, 0
    for edge in range(len(starts)):
        counts[ends[edge]] = min(most, counts[ends[edge]] + counts[starts[edge]])
        longest = max(longest, ends[edge] - starts[edge])
    return longest


@kernel
def nbest(
    starts: Int64s,
    ends: Int64s,
    edge_scores: Float64s,
    width: int,
    ring: int,
    sizes: Int32s,
    scores: Float64s,
    links: Int64s,
    paths: Int32s,
    path_bounds: Int64s,
) -> int:
    """Write up to `width` best paths, one after another. Returns their number.

    Each node ranks its best partial paths in `width` slots of `scores` and `links`; `sizes`,
    which arrives zeroed, counts them. A link holds the path's last edge in its high half, and
    in its low half the rank of the rest at that edge's start. Scores are not needed behind the
    search, so a node's are kept at `node & ring`.
    """
    sizes[0], scores[0] = 1, 0.0
    for edge in range(len(starts)):
        _merge(width, ring, sizes, scores, links, starts[edge], ends[edge], edge, edge_scores[edge])
    _trace_all(starts, width, len(sizes), sizes[len(sizes) - 1], links, paths, path_bounds)
    return sizes[len(sizes) - 1]


@kernel
def _trace_all(
    starts: Int64s, width: int, nodes: int, count: int, links: Int64s, paths: Int32s, bounds: Int64s
) -> None:
    """Follow `count` paths back side by side: they mostly coincide, so memory is read once.

    Until they are packed, each has `nodes` places in `paths`, and in `bounds` its next slot or
    the complement of its length.
    """
    for number in range(count):
        bounds[number + 1] = (nodes - 1) * width + number
    unfinished, step = count, 0
    while unfinished:
        for number in range(count):
            slot = bounds[number + 1]
            if slot >= width:
                link = links[slot]
                paths[number * nodes + step] = link >> 32
                bounds[number + 1] = starts[link >> 32] * width + (link & 0xFFFFFFFF)
            elif slot >= 0:
                bounds[number + 1], unfinished = ~step, unfinished - 1
        step += 1
    bounds[0] = 0
    for number in range(count):
        low, length = bounds[number], ~bounds[number + 1]
        for step in range(length):
            paths[low + step] = paths[number * nodes + step]
        _reverse(paths, low, low + length)
        bounds[number + 1] = low + length


@inlined
def _merge(
    width: int,
    ring: int,
    sizes: Int32s,
    scores: Float64s,
    links: Int64s,
    start: int,
    end: int,
    edge: int,
    score: float,
) -> None:
    """Merge the paths through `edge` into the ranking at its end: in place, from the worst up."""
    source, target, shelf = (start & ring) * width, (end & ring) * width, end * width
    new, old = sizes[start] - 1, sizes[end] - 1
    if new + old + 2 > width:
        # Only so many survive. Counting them takes no unpredictable branch.
        first = max(0, width - 1 - old)
        survivors = first
        for rank in range(first, new + 1):
            survivors += scores[source + rank] + score > scores[target + width - 1 - rank]
        new, old = survivors - 1, width - 1 - survivors
    sizes[end] = new + old + 2
    while new >= 0 and old >= 0:
        candidate, held, held_link = (
            scores[source + new] + score,
            scores[target + old],
            links[shelf + old],
        )
        moves_down, slot = candidate > held, new + old + 1
        scores[target + slot] = held if moves_down else candidate
        links[shelf + slot] = held_link if moves_down else edge << 32 | new
        old, new = old - moves_down, new - 1 + moves_down
    for rank in range(new + 1):
        scores[target + rank], links[shelf + rank] = (
            scores[source + rank] + score,
            edge << 32 | rank,
        )
