"""Lays keys out as a double array."""

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends.chains import Chains
from maxmunch.backends.compiled.automaton import BASE, PARENT, ROOT, ROW, VALUE, Automaton
from maxmunch.backends.compiled.guesses import make_guesses
from maxmunch.backends.interface import NONE, Keys
from maxmunch.errors import LimitError
from maxmunch.kernel import Int32s, Int64s, OutOfRoom, Struct, UInt32s, compiled, kernel
from maxmunch.kernel.bits import trailing_zeros
from maxmunch.text import to_units

# States are numbered in 32 bits, with room for the gaps between them.
MAX_KEY_UNITS = 200_000_000
# More distinct first or second units than this, and the prefilter costs more than it saves.
_PREFILTER_SET = 8
_WORD = 32
_FULL = 2**_WORD - 1
_SIZE_CLASSES = 64
_NOTHING = np.empty(0, np.int32)
_NO_CHAINS = Chains(_NOTHING, _NOTHING, _NOTHING)


class _Layout(Struct):
    codes: Int32s  # The keys, one after another.
    bounds: Int64s
    values: Int32s
    alphabet: int
    order: Int32s  # The keys' numbers. Those under one state are always neighbours.
    spare: Int32s
    labels: Int32s  # The distinct codes that leave the current state.
    tallies: Int32s  # By code; all zero between states.
    stack: Int32s
    rows: Int32s
    depths: Int32s
    taken: UInt32s  # A bit per row.
    cursors: Int64s  # By number of children: the word of `taken` where the last search ended.


def build(keys: Keys, depth_limit: int) -> tuple[Automaton, NDArray[np.int32]]:
    """The automaton of the keys, and the depth of each state (0 for an unused row)."""
    count = len(keys.strings)
    bounds = np.concatenate([[0], np.cumsum(keys.lengths, dtype=np.int64)])
    if bounds[-1] > MAX_KEY_UNITS:
        raise LimitError(f"the patterns are past the limit of {MAX_KEY_UNITS:,} characters in all")
    units = to_units("".join(keys.strings))
    frequencies = np.bincount(units)
    used = np.flatnonzero(frequencies)
    codes = np.zeros(len(frequencies) + 1, np.int32)
    codes[used[np.argsort(-frequencies[used], kind="stable")]] = np.arange(1, len(used) + 1)
    alphabet = len(used) + 1
    capacity = len(units) + 2 * alphabet + 4 * _WORD
    while True:
        rows, depths = np.empty(ROW * capacity, np.int32), np.zeros(capacity, np.int32)
        layout = _Layout(
            codes=codes[units],
            bounds=bounds,
            values=keys.values,
            alphabet=alphabet,
            order=np.arange(count, dtype=np.int32),
            spare=np.empty(count, np.int32),
            labels=np.empty(alphabet, np.int32),
            tallies=np.zeros(alphabet, np.int32),
            stack=np.empty(3 * count + 3, np.int32),
            rows=rows,
            depths=depths,
            taken=np.zeros(capacity // _WORD + 2, np.uint32),
            cursors=np.zeros(_SIZE_CLASSES, np.int64),
        )
        try:
            size = compiled(_lay_out)(layout)
            break
        except OutOfRoom:
            capacity *= 2
    starts = bounds[:-1]
    firsts = _few_low_bytes(units[starts])
    seconds = _few_low_bytes(units[starts + 1] if (keys.lengths > 1).all() else _NOTHING)
    rows = rows[: ROW * size].copy()
    for row_numbers in (codes, rows[BASE::ROW], rows[PARENT::ROW]):
        row_numbers *= ROW
    guesses = make_guesses(keys, worthwhile=len(seconds) > 0)
    automaton = Automaton(codes, rows, firsts, seconds, guesses, depth_limit, _NOTHING, _NO_CHAINS)
    return automaton, depths[:size].copy()


def _few_low_bytes(units: NDArray[np.int32]) -> NDArray[np.uint8]:
    distinct = np.flatnonzero(np.bincount(units & 0xFF)).astype(np.uint8)
    return distinct if len(distinct) <= _PREFILTER_SET else distinct[:0]


@kernel
def _lay_out(layout: _Layout) -> int:
    """Place every state, depth first so that a key's tail lies together. Returns the row count.

    Here states, bases and codes count rows; `build` scales them to places.
    """
    rows, stack, labels, tallies = layout.rows, layout.stack, layout.labels, layout.tallies
    size = _clear_rows(rows, 0, layout.alphabet)
    layout.taken[0] = 1
    stack[0], stack[1], stack[2] = ROOT, 0, len(layout.order)
    top = 3
    while top:
        top -= 3
        state, low, high = stack[top], stack[top + 1], stack[top + 2]
        low, children = _group(layout, state, low, high)
        if children == 0:
            continue
        base = _find_base(layout, children)
        size = _clear_rows(rows, size, base + layout.alphabet)
        rows[ROW * state + BASE] = base
        for rank in range(children):
            child = base + labels[rank]
            layout.taken[child // _WORD] |= 1 << child % _WORD
            rows[ROW * child + PARENT] = state
            layout.depths[child] = layout.depths[state] + 1
            stack[top], stack[top + 1], stack[top + 2] = child, low, tallies[labels[rank]]
            low = tallies[labels[rank]]
            tallies[labels[rank]] = 0
            top += 3
    return size


@kernel
def _clear_rows(rows: Int32s, size: int, needed: int) -> int:
    for state in range(size, needed):
        rows[ROW * state + BASE] = 0
        rows[ROW * state + PARENT] = NONE
        rows[ROW * state + VALUE] = NONE
    return max(size, needed)


@kernel
def _group(layout: _Layout, state: int, low: int, high: int) -> tuple[int, int]:
    """Counting-sort the keys under a state by their next code, after the one that ends there.

    Returns where the groups begin and their number; `tallies` has where each label's ends.
    """
    order, labels, tallies, bounds = layout.order, layout.labels, layout.tallies, layout.bounds
    depth = layout.depths[state]
    children, begin = 0, low
    for rank in range(low, high):
        key = order[rank]
        layout.spare[rank] = key
        if bounds[key] + depth == bounds[key + 1]:
            layout.rows[ROW * state + VALUE] = layout.values[key]
            begin += 1
        else:
            code = layout.codes[bounds[key] + depth]
            if tallies[code] == 0:
                labels[children] = code
                children += 1
            tallies[code] += 1
    place = begin
    for rank in range(children):
        place, tallies[labels[rank]] = place + tallies[labels[rank]], place
    for rank in range(low, high):
        key = layout.spare[rank]
        if bounds[key] + depth < bounds[key + 1]:
            code = layout.codes[bounds[key] + depth]
            order[tallies[code]] = key
            tallies[code] += 1
    return begin, children


@kernel
def _find_base(layout: _Layout, children: int) -> int:
    """A base that has a free row for every label, trying `_WORD` bases at a step.

    The search resumes where the last one for as many children ended, so all the searches
    together cross the table a bounded number of times. Smaller families fill the gaps.
    """
    taken, labels = layout.taken, layout.labels
    size_class = min(children, _SIZE_CLASSES - 1)
    lowest = labels[0]
    for rank in range(children):
        lowest = min(lowest, labels[rank])
    word = max(layout.cursors[size_class], lowest // _WORD + 1)
    while True:
        base = word * _WORD - lowest
        if base + _WORD + layout.alphabet > len(layout.depths):
            raise OutOfRoom
        clashes, rank = 0, 0
        while rank < children and clashes != _FULL:
            row = base + labels[rank]
            pair = taken[row // _WORD] | taken[row // _WORD + 1] << _WORD
            clashes |= pair >> row % _WORD & _FULL
            rank += 1
        if clashes != _FULL:
            layout.cursors[size_class] = word
            return base + trailing_zeros(~clashes)
        word += 1
