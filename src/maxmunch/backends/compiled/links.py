"""Failure links, which find every match in one pass over the text."""

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends.compiled.automaton import BASE, PARENT, ROOT, ROW, VALUE, Automaton
from maxmunch.backends.interface import NONE
from maxmunch.kernel import Int32s, Int64s, Struct, compiled, inlined, kernel, unit
from maxmunch.text import Text

# A state's links, at the same place as its row. FAILURE is the state of its longest proper suffix,
# and NEXT that of the longest key among those suffixes, or ROOT.
FAILURE, NEXT, DEPTH = range(ROW)


class Linked(Struct):
    automaton: Automaton
    links: Int32s

    @inlined
    def step(self, state: int, code: int) -> int:
        """The state of the longest suffix that can be followed by `code`, after following it."""
        rows = self.automaton.rows
        if code == 0:
            return ROOT
        while True:
            child = rows[state + BASE] + code
            if rows[child + PARENT] == state:
                return child
            if state == ROOT:
                return ROOT
            state = self.links[state + FAILURE]

    @inlined
    def output(self, state: int) -> int:
        """The state of the longest key that this state ends with, or ROOT."""
        inherited = self.links[state + NEXT]
        return inherited if self.automaton.rows[state + VALUE] == NONE else state


def link(automaton: Automaton, depths: NDArray[np.int32]) -> Linked:
    links = np.zeros((len(depths), ROW), np.int32)
    links[:, DEPTH] = depths
    # The narrowest type lets NumPy use a radix sort.
    order = np.argsort(depths.astype(np.min_scalar_type(depths.max())), kind="stable")
    linked = Linked(automaton, links.ravel())
    compiled(_fill_links)(
        linked, ROW * order[len(depths) - np.count_nonzero(depths) :].astype(np.int64)
    )
    return linked


@kernel
def _fill_links(linked: Linked, by_depth: Int64s) -> None:
    rows, links = linked.automaton.rows, linked.links
    for rank in range(len(by_depth)):
        state = by_depth[rank]
        parent = rows[state + PARENT]
        failure = ROOT
        if parent != ROOT:
            code = state - rows[parent + BASE]
            failure = linked.step(links[parent + FAILURE], code)
        links[state + FAILURE] = failure
        links[state + NEXT] = linked.output(failure)


@kernel
def find_overlapping(
    linked: Linked,
    text: Text,
    position: int,
    state: int,
    output: int,
    starts: Int64s,
    ends: Int64s,
    values: Int32s,
) -> tuple[int, int, int, int]:
    """Write matches until the text or the buffers end. Returns their count, and where to resume."""
    automaton, links = linked.automaton, linked.links
    count = 0
    while True:
        while output != ROOT:
            if count == len(values):
                return count, position, state, output
            starts[count] = position - links[output + DEPTH]
            ends[count] = position
            values[count] = automaton.rows[output + VALUE]
            count += 1
            output = links[output + NEXT]
        if len(automaton.firsts) and state == ROOT:
            position = automaton.next_start(text, position, len(text))
        if position == len(text):
            return count, position, state, output
        state = linked.step(state, automaton.code(unit(text, position)))
        output = linked.output(state)
        position += 1


@kernel
def find_longest_everywhere(backwards: Linked, text: Text, longest: Int32s) -> None:
    """The longest key at each start, from the reversed keys' automaton read right to left."""
    automaton = backwards.automaton
    state = ROOT
    for position in range(len(text) - 1, -1, -1):
        state = backwards.step(state, automaton.code(unit(text, position)))
        longest[position] = automaton.rows[backwards.output(state) + VALUE]
