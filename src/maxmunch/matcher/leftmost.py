"""The choice of leftmost matches that do not overlap."""

import numpy as np

from maxmunch.backends import NONE, Index, Keys
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, kernel
from maxmunch.matcher.edges import Edges
from maxmunch.text import Text


class Preference(Struct):
    """The tables are by key, and empty where the options never need them."""

    first: bool
    edges: Edges
    lengths: Int32s
    shorter: Int32s
    earliest: Int32s  # The first listed of the keys that begin this one, itself included.

    @kernel
    def choose(self, key: int, text: Text, seams: UInt8s, start: int) -> int:
        """The winner among the longest key at `start` and its prefixes, or NONE."""
        winner = NONE
        while key != NONE:
            if self.edges.may_end(text, seams, start + self.lengths[key]):
                if not self.first:
                    return key
                winner = key if winner == NONE else min(winner, key)
            key = self.shorter[key]
        return winner


def make_preference(keys: Keys, first: bool, edges: Edges, may_refuse: bool) -> Preference:
    """`may_refuse`: the edges can rule a key out, so that a shorter one must stand in."""
    nothing = keys.lengths[:0]
    shorter = keys.shorter if first or may_refuse else nothing
    earliest = list(range(len(keys.strings) if first else 0))
    if first:
        chain = shorter.tolist()
        for key in np.argsort(keys.lengths).tolist():
            if chain[key] != NONE:
                earliest[key] = min(key, earliest[chain[key]])
    return Preference(first, edges, keys.lengths, shorter, np.array(earliest, np.int32))


@kernel
def find_leftmost(
    index: Index,
    preference: Preference,
    text: Text,
    seams: UInt8s,
    limit: int,
    position: int,
    starts: Int64s,
    ends: Int64s,
    keys: Int32s,
) -> tuple[int, int]:
    """Write the matches that start before `limit`, until the buffers are full.

    Returns their count, and where to resume.
    """
    count, edges = 0, preference.edges
    has_edges = edges.whole_words or len(seams) > 0
    while count < len(keys):
        position = index.next_start(text, position, limit)
        while has_edges and position < limit and not edges.may_start(text, seams, position):
            position += 1
        if position >= limit:
            break
        key, stop = index.longest(text, position, len(text))
        if stop > position and (preference.first or has_edges):
            if not has_edges:
                key = preference.earliest[key]
                stop = position + preference.lengths[key]
            elif preference.first or not edges.may_end(text, seams, stop):
                key = preference.choose(key, text, seams, position)
                stop = position if key == NONE else position + preference.lengths[key]
        # Written either way and kept if a key matched: a branch would be mispredicted.
        starts[count], ends[count], keys[count] = position, stop, key
        count += stop > position
        position = max(stop, position + 1)
    return count, position
