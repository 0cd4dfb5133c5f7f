"""A shortcut for special tokens: guess the key from its first bytes, and check it in one step.

Only keys that begin no other key are guessed, so one that checks out is the longest.
"""

from typing import Any

import numpy as np

from maxmunch.backends.interface import NONE, Keys
from maxmunch.kernel import Int32s, Struct, UInt8s, inlined, kernel
from maxmunch.kernel.bits import WIDE_BYTES, clamped_bytes, load_wide, word_of, wrap

_MAX_KEYS = 4096
_SLOT_BITS = 7


class Guesses(Struct):
    mask: int  # Keeps the first bytes of a word: as many as the shortest key has.
    # By slot: the key's bytes and a mask of them; its length (0 if there is none) and value.
    patterns: UInt8s
    lengths: Int32s
    values: Int32s

    @inlined
    def guess(self, text: Any, start: int, end: int) -> tuple[int, int]:
        """The value and end of the longest key at `start`, or the end `start` if unsure."""
        if len(self.lengths) and start + WIDE_BYTES <= len(text):
            ahead = clamped_bytes(text, start)
            slot = _slot(word_of(ahead, 0) & self.mask)
            place, stop = 2 * WIDE_BYTES * slot, start + self.lengths[slot]
            masked = ahead & load_wide(self.patterns, place + WIDE_BYTES)
            if masked == load_wide(self.patterns, place) and stop <= end:
                return self.values[slot], stop
        return NONE, start


@kernel
def _slot(word: int) -> int:
    return wrap(word * 0x2545F4914F6CDD1D) >> 64 - _SLOT_BITS & (1 << _SLOT_BITS) - 1


def make_guesses(keys: Keys, worthwhile: bool) -> Guesses:
    """Of the keys that share a slot, the first listed gets it."""
    slots = 2**_SLOT_BITS if worthwhile and 0 < len(keys.strings) <= _MAX_KEYS else 0
    patterns = np.zeros((slots, 2, WIDE_BYTES), np.uint8)
    lengths, values = np.zeros(slots, np.int32), np.zeros(slots, np.int32)
    mask = wrap(256 ** int(keys.lengths.min(initial=8)) - 1)
    begin_others = set(keys.shorter.tolist()) if slots else set()
    for key, string in enumerate(keys.strings if slots else ()):
        if key not in begin_others and len(string) <= WIDE_BYTES and max(string) < "\xff":
            spelling = string.encode("latin-1")
            slot = _slot(int.from_bytes(spelling[:8], "little") & mask)
            if not lengths[slot]:
                patterns[slot, :, : len(string)] = [*spelling], [0xFF] * len(string)
                lengths[slot], values[slot] = len(string), keys.values[key]
    return Guesses(mask, patterns.ravel(), lengths, values)
