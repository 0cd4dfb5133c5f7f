"""A trie in flat arrays, and the forward walk over it."""

from typing import Any

from maxmunch.backends.chains import Chains
from maxmunch.backends.compiled.guesses import Guesses
from maxmunch.backends.interface import NONE, Index
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, implements, inlined, unit
from maxmunch.kernel.bits import LANES, lanes_between, low_bytes, trailing_zeros

ROOT = 0
# A state is the place of its row. Its child by a code is BASE + code, if that row's PARENT is this
# state; a leaf's BASE is 0. Codes are multiples of ROW, so a step waits for no multiplication.
BASE, PARENT, VALUE = range(3)
ROW = 3


class TooDeep(Exception):
    """A walk passed the depth limit, so walking from every start may not be linear."""


@implements(Index)
class Automaton(Struct):
    """Walks the text's own memory, a character at a step, so nothing is encoded or converted."""

    # By code point: ROW times its rank by frequency in the keys, which keeps siblings close.
    # 0 is in no key; the last entry is 0 and stands for all higher code points.
    codes: Int32s
    # Padded so that every base plus every code is a row.
    rows: Int32s
    # The low bytes of the keys' first and second units; empty where there are too many.
    firsts: UInt8s
    seconds: UInt8s
    guesses: Guesses
    depth_limit: int
    # Usually empty: the number of the longest key at each position of one text, or NONE.
    known: Int32s
    chains: Chains

    @inlined
    def code(self, character: int) -> int:
        return self.codes[min(character, len(self.codes) - 1)]

    @inlined
    def longest(self, text: Any, start: int, end: int) -> tuple[int, int]:
        if len(self.known):
            return self.chains.longest_from(self.known[start], start, end)
        value, stop = self.guesses.guess(text, start, end)
        if stop > start:
            return value, stop
        rows, value = self.rows, NONE
        state, position, limit = ROOT, start, min(end, start + self.depth_limit)
        while position < limit:
            child = rows[state + BASE] + self.code(unit(text, position))
            if rows[child + PARENT] != state:
                return value, stop
            state = child
            position += 1
            found = rows[state + VALUE]
            if rows[state + BASE] == 0:
                # Not only a step saved: the CPU can start on the next match before this one ends.
                return found, position
            value = found if found >= 0 else value
            stop = position if found >= 0 else stop
        if limit < end:
            raise TooDeep
        return value, stop

    @inlined
    def prefixes(
        self, text: Any, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        if len(self.known):
            return self.chains.prefixes_from(
                self.known[start], start, end, starts, ends, ids, count
            )
        rows = self.rows
        state, position, limit = ROOT, start, min(end, start + self.depth_limit)
        while position < limit:
            child = rows[state + BASE] + self.code(unit(text, position))
            if rows[child + PARENT] != state:
                return count
            state = child
            position += 1
            # Written either way and kept if a key ends here: a branch would be mispredicted.
            value = rows[state + VALUE]
            starts[count], ends[count], ids[count] = start, position, value
            count += value >= 0
        if limit < end:
            raise TooDeep
        return count

    @inlined
    def next_start(self, text: Any, start: int, end: int) -> int:
        """Skips `LANES` units at a time where no key's first two units occur."""
        if len(self.firsts) == 0:
            return start
        while start < end and start + LANES <= len(text):
            lanes = low_bytes(text, start)
            candidates = _lanes_among(lanes, self.firsts)
            if candidates and len(self.seconds):
                # The last lane's second unit is not in this vector, so it always passes.
                candidates &= _lanes_among(lanes, self.seconds) >> 1 | -1 << (LANES - 1)
            if candidates:
                return min(start + trailing_zeros(candidates), end)
            start += LANES
        return min(start, end)


@inlined
def _lanes_among(lanes: bytes, wanted: UInt8s) -> int:
    mask = 0
    for rank in range(len(wanted)):
        mask |= lanes_between(lanes, wanted[rank], wanted[rank])
    return mask
