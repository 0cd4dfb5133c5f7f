"""The memory that one thread encodes with."""

import numpy as np

from maxmunch.kernel import Float64s, Int32s, Int64s, OutOfRoom, Struct, UInt8s, UInt16s, kernel
from maxmunch.kernel.bits import LANES
from maxmunch.normalize import Tape, make_tape

WINDOW = 1024  # Units that the cache reads ahead.
SLOT = 8  # 64-bit words in a slot of the cache: one line of the CPU's cache.
SLOTS = 1 << 17


class Cache(Struct):
    """The tokens of short chunks, in 8 MB, and the buffers that lookups use."""

    slots: Int64s
    units: UInt16s
    kinds: UInt8s
    cuts: Int32s
    places: Int32s
    masks: Int64s  # By a chunk's length, the four words that keep just its units.


def make_cache(slots: int) -> Cache:
    memory = np.zeros(SLOT * (slots + 2), np.int64)
    aligned = -memory.ctypes.data % (16 * SLOT) // 8
    return Cache(
        slots=memory[aligned : aligned + SLOT * slots],
        units=np.zeros(WINDOW + LANES, np.uint16),
        kinds=np.zeros(WINDOW + LANES, np.uint8),
        cuts=np.zeros(WINDOW + LANES, np.int32),
        places=np.zeros(WINDOW + LANES, np.int32),
        masks=(np.tri(17, 16, -1, np.uint16) * np.uint16(0xFFFF)).view(np.int64).ravel(),
    )


class Worker(Struct):
    cache: Cache
    tape: Tape
    # The tokens so far, and their origins.
    ids: Int32s
    spans: Int64s
    stops: Int32s  # Where each WordPiece token ends on the tape.
    # The lattice of a word: by edge,
    starts: Int64s
    ends: Int64s
    pieces: Int32s
    scores: Float64s
    choices: Float64s
    # and by position on the tape.
    totals: Float64s
    back: Int32s
    path: Int32s
    random: Int64s  # One word: the state of the row's random numbers.
    alpha: Float64s  # One number.

    @kernel
    def emit(self, count: int, token: int, origin: int) -> int:
        if count == len(self.ids):
            raise OutOfRoom
        self.ids[count], self.spans[count] = token, origin
        return count + 1


def make_worker(cache: Cache, tokens: int, characters: int) -> Worker:
    """Memory that is never written costs nothing, so every model gets all the buffers."""
    return Worker(
        cache=cache,
        tape=make_tape(characters),
        ids=np.empty(tokens, np.int32),
        spans=np.empty(tokens, np.int64),
        stops=np.empty(tokens, np.int32),
        starts=np.empty(characters, np.int64),
        ends=np.empty(characters, np.int64),
        pieces=np.empty(characters, np.int32),
        scores=np.empty(characters),
        choices=np.empty(characters),
        totals=np.empty(characters + 1),
        back=np.empty(characters + 1, np.int32),
        path=np.empty(characters, np.int32),
        random=np.zeros(1, np.int64),
        alpha=np.ones(1),
    )
