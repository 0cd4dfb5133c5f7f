"""Stages that follow Unicode tables: case, accents, normal forms and BERT's cleaning."""

import numpy as np

from maxmunch import unicode
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, UInt16s, kernel
from maxmunch.normalize.tape import Tape
from maxmunch.unicode import CHINESE, COMPOSES, CONTROL, WHITESPACE

SPACE = 0x20


class Replacements(Struct):
    """A `unicode.Mapping`."""

    slots: Int32s
    pool: Int32s


class Marks(Struct):
    combining_classes: UInt8s
    pairs: Int64s  # Sorted: the first character << 21 | the second.
    composites: Int32s


NO_REPLACEMENTS = Replacements(np.empty(0, np.int32), np.empty(0, np.int32))
NO_MARKS = Marks(np.empty(0, np.uint8), np.empty(0, np.int64), np.empty(0, np.int32))


def load_marks() -> Marks:
    return Marks(unicode.combining_classes(), *unicode.compositions())


@kernel
def clean(classes: UInt16s, wanted: int, tape: Tape, low: int, high: int, top: int) -> int:
    """Of the `wanted` classes: drop CONTROL, make WHITESPACE a space, space out CHINESE."""
    for place in range(low, high):
        character, origin = tape.characters[place], tape.origins[place]
        found = classes[character] & wanted
        if found & CHINESE:
            top = tape.put(tape.put(tape.put(top, SPACE, origin), character, origin), SPACE, origin)
        elif not found & CONTROL:
            top = tape.put(top, SPACE if found & WHITESPACE else character, origin)
    return top


@kernel
def drop(classes: UInt16s, unwanted: int, tape: Tape, low: int, high: int, top: int) -> int:
    for place in range(low, high):
        if not classes[tape.characters[place]] & unwanted:
            top = tape.put(top, tape.characters[place], tape.origins[place])
    return top


@kernel
def replace_each(table: Replacements, tape: Tape, low: int, high: int, top: int) -> int:
    for place in range(low, high):
        character, origin = tape.characters[place], tape.origins[place]
        slot = table.slots[character] if character < len(table.slots) else 0
        if slot:
            top = tape.put_all(top, table.pool, slot >> 5, (slot >> 5) + (slot & 31), origin)
        else:
            top = tape.put(top, character, origin)
    return top


@kernel
def reorder(marks: Marks, tape: Tape, low: int, high: int, top: int) -> None:
    """Sort each run of marks by combining class, in place.

    Origins stay in order: a mark that came out of the character before it shares the origin of
    whatever is now before it, and the others take theirs in turn.
    """
    characters, origins, ranks = tape.characters, tape.origins, marks.combining_classes
    place = low + 1
    while place < high:
        if not 0 < ranks[characters[place]] < ranks[characters[place - 1]]:
            place += 1
            continue
        first = place - 1
        while first > low and ranks[characters[first - 1]]:
            first -= 1
        while place < high and ranks[characters[place]]:
            place += 1
        # A pass for each class that occurs, of which there are under 60: linear in any run.
        end, rank = tape.copy(first, place, top), 0
        before = origins[first - 1] if first > low else -1
        origin, turn = before, top
        while first < place:
            following = 256
            for source in range(top, end):
                found = ranks[characters[source]]
                if found == rank:
                    if origins[source] != (origins[source - 1] if source > top else before):
                        while turn < end - 1 and origins[turn] == origin:
                            turn += 1
                        origin = origins[turn]
                    characters[first] = characters[source]
                    origins[first] = origin if origin >= 0 else origins[top]
                    first += 1
                elif found > rank:
                    following = min(following, found)
            rank = following


@kernel
def compose(marks: Marks, classes: UInt16s, tape: Tape, low: int, high: int, top: int) -> int:
    """Canonical composition of decomposed, ordered text. A composite has its base's origin."""
    base, last_rank = -1, 0
    for place in range(low, high):
        character = tape.characters[place]
        rank = marks.combining_classes[character]
        if base >= 0 and classes[character] & COMPOSES and (top == base + 1 or last_rank < rank):
            composite = _composite(marks, tape.characters[base] << 21 | character)
            if composite:
                tape.characters[base] = composite
                continue
        base, last_rank = base if rank else top, rank
        top = tape.put(top, character, tape.origins[place])
    return top


@kernel
def _composite(marks: Marks, pair: int) -> int:
    low, high = 0, len(marks.pairs) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if marks.pairs[middle] < pair else (low, middle)
    return marks.composites[low] if marks.pairs[low] == pair else 0
