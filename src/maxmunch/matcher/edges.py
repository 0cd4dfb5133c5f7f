"""Where a match may start and end: not inside a folded character, nor against a word."""

import numpy as np

from maxmunch import unicode
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, inlined, kernel, unit
from maxmunch.text import Text, by_unit


class Edges(Struct):
    """The methods take the `seams` of the text's `View`."""

    whole_words: bool
    # By unit. Case folding keeps word characters what they are, so the folded text can be asked.
    is_word: UInt8s

    @inlined
    def may_start(self, text: Text, seams: UInt8s, position: int) -> bool:
        if self.whole_words:  # A seam has word characters on both sides.
            return position == 0 or self.is_word[unit(text, position - 1)] == 0
        return len(seams) == 0 or seams[position] == 0

    @inlined
    def may_end(self, text: Text, seams: UInt8s, position: int) -> bool:
        if self.whole_words:
            return position == len(text) or self.is_word[unit(text, position)] == 0
        return len(seams) == 0 or seams[position] == 0


def make_edges(kind: type | None, whole_words: bool) -> Edges:
    if not whole_words:
        return Edges(False, np.empty(0, np.uint8))
    return Edges(True, by_unit(unicode.word_characters(), kind))


@kernel
def sift(
    edges: Edges, text: Text, seams: UInt8s, count: int, starts: Int64s, ends: Int64s, keys: Int32s
) -> int:
    """Of `count` matches, move those with allowed edges to the front. Returns their number."""
    kept = 0
    for number in range(count):
        start, end = starts[number], ends[number]
        if edges.may_start(text, seams, start) and edges.may_end(text, seams, end):
            starts[kept], ends[kept], keys[kept] = start, end, keys[number]
            kept += 1
    return kept
