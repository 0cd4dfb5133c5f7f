"""Splitters: stages that mark where words begin. Each works within the words left so far."""

from collections.abc import Sequence
from itertools import pairwise
from typing import assert_never

import numpy as np

from maxmunch import unicode
from maxmunch.formats import description as spec
from maxmunch.kernel import Int64s, Struct, UInt16s, kernel
from maxmunch.normalize.forms import SPACE
from maxmunch.normalize.tape import BEGINS, Tape
from maxmunch.unicode import WHITESPACE

SPLIT, METASPACE, SPACES = range(3)
STEP = 5  # A stage and four arguments.
NO_CHARACTER = -1
NEVER, FIRST, ALWAYS = range(3)
# Whether a word begins between two characters, as a truth table: bit 2 * (the one before is a
# delimiter) + (the one after is).
_CUTS = {
    "Isolated": 0b1110,
    "MergedWithPrevious": 0b1100,
    "MergedWithNext": 0b1010,
    "Contiguous": 0b0110,
    "Removed": 0,
}


class Splitter(Struct):
    steps: Int64s
    classes: UInt16s

    @kernel
    def split(self, tape: Tape, low: int, high: int, top: int, opens: bool) -> tuple[int, int]:
        """Returns where the words lie. `opens`: these are the first characters of the text."""
        steps, classes = self.steps, self.classes
        tape.origins[low] |= BEGINS
        for step in range(0, len(steps), STEP):
            one, two, three = steps[step + 1], steps[step + 2], steps[step + 3]
            if steps[step] == SPLIT:
                end = _split(classes, one, two, three, steps[step + 4], tape, low, high, top)
            elif steps[step] == METASPACE:
                opens = opens and (step == 0 or tape.origins[low] & BEGINS - 1 == 0)
                end = _mark_spaces(
                    classes, one, two, three, steps[step + 4], opens, tape, low, high, top
                )
            else:
                end = _escape_spaces(one, two, three, tape, low, high, top)
            low, high, top = top, end, end
            if low == high:
                break
        return low, high


@kernel
def _split(
    classes: UInt16s,
    dropped: int,
    delimiters: int,
    delimiter: int,
    cuts: int,
    tape: Tape,
    low: int,
    high: int,
    top: int,
) -> int:
    """Drop the class `dropped`; cut beside the class `delimiters` and the character `delimiter`.

    With no `cuts`, delimiters are dropped too.
    """
    begins, history = 0, 0
    for place in range(low, high):
        character = tape.characters[place]
        found = classes[character]
        is_delimiter = (found & delimiters != 0) | (character == delimiter)
        if found & dropped or (cuts == 0 and is_delimiter):
            begins = BEGINS
        else:
            history = history << 1 & 2 | is_delimiter
            begins |= (cuts >> history & 1) * BEGINS
            top, begins = tape.put(top, character, tape.origins[place] | begins), 0
    return top


@kernel
def _mark_spaces(
    classes: UInt16s,
    marker: int,
    prepend: int,
    any_whitespace: int,
    cut: int,
    opens: bool,
    tape: Tape,
    low: int,
    high: int,
    top: int,
) -> int:
    """Metaspace. A marker that is added has the origin of the character after it.

    `cut` is BEGINS if each marker begins a word, and otherwise 0.
    """
    begins, owed = 0, False
    first = top
    for place in range(low, high):
        character, origin = tape.characters[place], tape.origins[place]
        if origin & BEGINS:
            begins, first = BEGINS, top
            owed = prepend == ALWAYS or (prepend == FIRST and opens and place == low)
            origin ^= BEGINS
        if any_whitespace and classes[character] & WHITESPACE:
            owed = owed or top > first
            continue
        character = marker if character == SPACE else character
        if owed and character != marker:
            top, begins = tape.put(top, marker, origin | begins | cut), 0
        begins |= cut if character == marker else 0
        top, begins, owed = tape.put(top, character, origin | begins), 0, False
    return top


@kernel
def _escape_spaces(
    marker: int, prefix: int, collapse: int, tape: Tape, low: int, high: int, top: int
) -> int:
    """SentencePiece's own handling of spaces."""
    first, owed = top, prefix != 0
    for place in range(low, high):
        character, origin = tape.characters[place], tape.origins[place] & ~BEGINS
        if character == SPACE and collapse:
            owed = owed or top > first
            continue
        if owed:
            top = tape.put(top, marker, origin)
        top, owed = tape.put(top, marker if character == SPACE else character, origin), False
    while collapse and top > first and tape.characters[top - 1] == marker:
        top -= 1
    if top > first:
        tape.origins[first] |= BEGINS
    return top


def _step_of(splitter: spec.Splitter) -> tuple[int, ...]:
    match splitter:
        case spec.BertSplit():
            return SPLIT, WHITESPACE, unicode.PUNCTUATION, NO_CHARACTER, _CUTS["Isolated"]
        case spec.Whitespace():
            return SPLIT, WHITESPACE, unicode.SPLIT_WORD, NO_CHARACTER, _CUTS["Contiguous"]
        case spec.WhitespaceSplit():
            return SPLIT, WHITESPACE, 0, NO_CHARACTER, 0
        case spec.Punctuation(behavior):
            older = behavior not in ("Isolated", "Removed")
            table = unicode.OLD_PUNCTUATION if older else unicode.PUNCTUATION
            return SPLIT, 0, table, NO_CHARACTER, _CUTS[behavior]
        case spec.Digits(individual):
            cuts = _CUTS["Isolated" if individual else "Contiguous"]
            return SPLIT, 0, unicode.DIGIT, NO_CHARACTER, cuts
        case spec.Split(delimiter, behavior):
            return SPLIT, 0, 0, ord(delimiter), _CUTS[behavior]
        case spec.Metaspace(marker, prepend, any_whitespace):
            scheme = {"never": NEVER, "first": FIRST, "always": ALWAYS}[prepend]
            return METASPACE, ord(marker), scheme, any_whitespace, 0
        case spec.SentencePieceSpaces(marker, prefix, collapse):
            return SPACES, ord(marker), prefix, collapse, 0
        case _:
            assert_never(splitter)


def make_splitter(splitters: Sequence[spec.Splitter]) -> Splitter:
    steps: list[tuple[int, ...]] = []
    for before, splitter in pairwise([None, *splitters]):
        if isinstance(before, spec.Metaspace) and splitter == spec.Split(
            before.marker, "MergedWithNext"
        ):
            steps[-1] = *steps[-1][:-1], BEGINS  # The usual pair takes one pass.
        elif splitter:
            steps.append(_step_of(splitter))
    return Splitter(np.array(steps, np.int64).ravel(), unicode.classes())
