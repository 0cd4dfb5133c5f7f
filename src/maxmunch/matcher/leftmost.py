"""The choice of leftmost matches that do not overlap."""

import numpy as np

from maxmunch.backends import NONE, Index, Keys
from maxmunch.kernel import Int32s, Int64s, Struct, kernel
from maxmunch.text import Text


class Preference(Struct):
    """By key; both are empty when the longest key always wins."""

    lengths: Int32s
    earliest: Int32s  # The first listed of the keys that begin this one, itself included.


def make_preference(keys: Keys, first: bool) -> Preference:
    if not first:
        return Preference(keys.lengths[:0], keys.lengths[:0])
    earliest, shorter = list(range(len(keys.strings))), keys.shorter.tolist()
    for key in np.argsort(keys.lengths).tolist():
        if shorter[key] != NONE:
            earliest[key] = min(key, earliest[shorter[key]])
    return Preference(keys.lengths, np.array(earliest, np.int32))


@kernel
def find_leftmost(
    index: Index,
    preference: Preference,
    text: Text,
    position: int,
    starts: Int64s,
    ends: Int64s,
    keys: Int32s,
) -> tuple[int, int]:
    """Write matches until the text or the buffers end. Returns their count, and where to resume."""
    count = 0
    while count < len(keys):
        position = index.next_start(text, position, len(text))
        if position >= len(text):
            break
        key, stop = index.longest(text, position, len(text))
        if stop == position:
            position += 1
            continue
        if len(preference.earliest):
            key = preference.earliest[key]
            stop = position + preference.lengths[key]
        starts[count], ends[count], keys[count] = position, stop, key
        count += 1
        position = stop
    return count, position
