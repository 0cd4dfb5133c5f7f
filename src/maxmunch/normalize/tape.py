"""The scratch space that normalizers and splitters work on.

A stage reads the characters from `low` to `high` and writes its result from `top`, past
everything still needed. It returns the new top.
"""

from typing import Any

import numpy as np

from maxmunch.kernel import Int32s, Int64s, OutOfRoom, Struct, inlined, kernel, unit

# An origin is a span of the original text in one word: the start in the low half and the end in
# the high half. The low half's top bit marks a character that begins a word.
BEGINS = 1 << 31
START = BEGINS - 1
END = -1 << 32
MAX_TEXT = 1_000_000_000


@kernel
def span(start: int, end: int) -> int:
    return start | end << 32


class Tape(Struct):
    characters: Int32s
    origins: Int64s

    @inlined
    def put(self, top: int, character: int, origin: int) -> int:
        if top == len(self.characters):
            raise OutOfRoom
        self.characters[top], self.origins[top] = character, origin
        return top + 1

    @kernel
    def put_all(self, top: int, source: Int32s, low: int, high: int, origin: int) -> int:
        for place in range(low, high):
            top = self.put(top, source[place], origin)
        return top

    @kernel
    def copy(self, low: int, high: int, top: int) -> int:
        for place in range(low, high):
            top = self.put(top, self.characters[place], self.origins[place])
        return top

    @kernel
    def load(self, text: Any, start: int, end: int, zero: int, top: int) -> int:
        """Write `text[start:end]`, with origins counted from the position `zero`."""
        if top + end - start >= len(self.characters):
            raise OutOfRoom
        for position in range(start, end):
            self.characters[top] = unit(text, position)
            self.origins[top] = span(position - zero, position - zero + 1)
            top += 1
        return top

    @kernel
    def origin_of(self, low: int, high: int) -> int:
        """The span that some characters came from, marked if the first begins a word."""
        return self.origins[low] & ~END | self.origins[high - 1] & END


def make_tape(size: int) -> Tape:
    return Tape(np.empty(size, np.int32), np.empty(size, np.int64))
