"""The choice of leftmost matches that do not overlap."""

import numpy as np

from maxmunch.backends import NONE, Index, Keys
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, kernel
from maxmunch.matcher.view import MAY_END, MAY_START
from maxmunch.text import Text


class Preference(Struct):
    """The tables are by key, and empty where the options never need them."""

    first: bool
    lengths: Int32s
    shorter: Int32s
    earliest: Int32s  # The first listed of the keys that begin this one, itself included.

    @kernel
    def choose(self, key: int, start: int, edges: UInt8s) -> int:
        """The winner among the longest key at `start` and its prefixes, or NONE."""
        if len(edges) == 0:
            return self.earliest[key]
        winner = NONE
        while key != NONE:
            if edges[start + self.lengths[key]] & MAY_END:
                if not self.first:
                    return key
                winner = key if winner == NONE else min(winner, key)
            key = self.shorter[key]
        return winner


def make_preference(keys: Keys, first: bool, has_edges: bool) -> Preference:
    nothing = keys.lengths[:0]
    if not first:
        return Preference(False, keys.lengths, keys.shorter if has_edges else nothing, nothing)
    earliest, shorter = list(range(len(keys.strings))), keys.shorter.tolist()
    for key in np.argsort(keys.lengths).tolist():
        if shorter[key] != NONE:
            earliest[key] = min(key, earliest[shorter[key]])
    return Preference(True, keys.lengths, keys.shorter, np.array(earliest, np.int32))


@kernel
def find_leftmost(
    index: Index,
    preference: Preference,
    text: Text,
    edges: UInt8s,
    limit: int,
    position: int,
    starts: Int64s,
    ends: Int64s,
    keys: Int32s,
) -> tuple[int, int]:
    """Write the matches that start before `limit`, until the buffers are full.

    Returns their count, and where to resume.
    """
    count = 0
    while count < len(keys):
        position = index.next_start(text, position, limit)
        while len(edges) and position < limit and not edges[position] & MAY_START:
            position += 1
        if position >= limit:
            break
        key, stop = index.longest(text, position, len(text))
        if stop > position and (preference.first or (len(edges) and not edges[stop] & MAY_END)):
            key = preference.choose(key, position, edges)
            stop = position if key == NONE else position + preference.lengths[key]
        if stop == position:
            position += 1
            continue
        starts[count], ends[count], keys[count] = position, stop, key
        count += 1
        position = stop
    return count, position
