"""The memory that one thread encodes with."""

import numpy as np

from maxmunch.kernel import (
    Float64s,
    Int32s,
    Int64s,
    OutOfRoom,
    Struct,
    UInt8s,
    UInt16s,
    UInt32s,
    kernel,
)
from maxmunch.kernel.bits import LANES
from maxmunch.lattice.workspace import Workspace, make_workspace
from maxmunch.normalize import Tape, make_tape
from maxmunch.normalize.tape import BEGINS

WINDOW = 1024  # Units that the cache reads ahead.
SLOT = 16  # 32-bit words in a slot of the cache: one line of the CPU's cache.
ID_MASK = 2**24 - 1
MAX_UNITS = 15
SLOTS = 1 << 17


class OutputFull(OutOfRoom):
    """It is the output that is too small, not the scratch space."""


class Cache(Struct):
    """The tokens of short chunks, in 8 MB, and the buffers that lookups use."""

    slots: UInt32s
    units: UInt16s
    kinds: UInt8s
    cuts: Int32s
    firsts: Int32s  # Where each chunk's key starts.
    places: Int32s
    # Wide values: for each length of chunk a mask that keeps its units, and the length in the
    # last unit; then a mask that keeps the ids of a slot.
    masks: UInt16s


def make_cache(slots: int) -> Cache:
    memory = np.full(SLOT * (slots + 2), 0, np.uint32)  # Written now, so no call waits for pages.
    aligned = -memory.ctypes.data % (8 * SLOT) // 4
    masks = np.zeros((MAX_UNITS + 3, 2, 16), np.uint16)
    masks[:, 0] = np.tri(len(masks), 16, -1) * 0xFFFF
    masks[:, 0, -1], masks[:, 1, -1] = 0, range(len(masks))
    masks[-1, 0].view(np.uint32)[:] = ID_MASK
    return Cache(
        slots=memory[aligned : aligned + SLOT * slots],
        units=np.zeros(WINDOW + LANES, np.uint16),
        kinds=np.zeros(WINDOW + LANES, np.uint8),
        cuts=np.zeros(WINDOW + LANES, np.int32),
        firsts=np.zeros(WINDOW + LANES, np.int32),
        places=np.zeros(WINDOW + LANES, np.int32),
        masks=masks.ravel(),
    )


class Worker(Struct):
    cache: Cache
    tape: Tape
    # The tokens of the rows so far; their spans only if a caller needs them.
    output: Int32s
    output_spans: Int64s
    output_begins: UInt8s  # Beside the spans: whether the token begins a word.
    # The tokens of one chunk, and their origins.
    ids: Int32s
    spans: Int64s
    stops: Int32s  # Where each WordPiece token ends on the tape.
    lattice: Workspace  # For one word; its positions are those of the tape.
    random: Int64s  # One word: the state of the row's random numbers.
    alpha: Float64s  # One number.

    @kernel
    def emit(self, count: int, token: int, origin: int) -> int:
        if count == len(self.ids):
            raise OutOfRoom
        self.ids[count], self.spans[count] = token, origin
        return count + 1

    @kernel
    def keep(self, tokens: int, with_spans: bool, count: int) -> int:
        """Append the chunk's tokens to the `count` in the output. Returns the new count."""
        if count + tokens > len(self.output):
            raise OutputFull
        for token in range(tokens):
            self.output[count + token] = self.ids[token]
            if with_spans:
                self.output_spans[count + token] = self.spans[token] & ~BEGINS
                self.output_begins[count + token] = self.spans[token] & BEGINS != 0
        return count + tokens


def make_worker(cache: Cache, tokens: int, characters: int, with_spans: bool = True) -> Worker:
    """Memory that is never written costs nothing, so every model gets all the buffers."""
    return Worker(
        cache=cache,
        tape=make_tape(characters),
        output=np.empty(tokens, np.int32),
        output_spans=np.empty(tokens if with_spans else 1, np.int64),
        output_begins=np.empty(tokens if with_spans else 1, np.uint8),
        ids=np.empty(characters, np.int32),
        spans=np.empty(characters, np.int64),
        stops=np.empty(characters, np.int32),
        lattice=make_workspace(characters),
        random=np.zeros(1, np.int64),
        alpha=np.ones(1),
    )
