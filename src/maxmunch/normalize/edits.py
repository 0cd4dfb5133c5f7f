"""Stages that replace strings. As in tokenizers, a replacement has its last character's origin."""

from typing import Any

import numpy as np

from maxmunch.kernel import Int32s, UInt16s, kernel
from maxmunch.normalize.forms import SPACE
from maxmunch.normalize.tape import Tape
from maxmunch.text import from_units
from maxmunch.unicode import WHITESPACE


@kernel
def put_literal(literals: Int32s, literal: int, tape: Tape, top: int, origin: int) -> int:
    """Write one of `literals`, where each is its length followed by its characters."""
    return tape.put_all(top, literals, literal + 1, literal + 1 + literals[literal], origin)


@kernel
def replace_literal(
    literals: Int32s, pattern: int, content: int, tape: Tape, low: int, high: int, top: int
) -> int:
    length = literals[pattern]
    while low < high:
        same = 0
        while same < min(length, high - low) and (
            tape.characters[low + same] == literals[pattern + 1 + same]
        ):
            same += 1
        if same == length:
            low += length
            top = put_literal(literals, content, tape, top, tape.origins[low - 1])
        else:
            top = tape.put(top, tape.characters[low], tape.origins[low])
            low += 1
    return top


@kernel
def end_of_run(classes: UInt16s, any_whitespace: int, tape: Tape, low: int, high: int) -> int:
    """Where the spaces, or the whitespace, from `low` end."""
    while low < high and (
        tape.characters[low] == SPACE
        or (any_whitespace and classes[tape.characters[low]] & WHITESPACE)
    ):
        low += 1
    return low


def replace_matches(pattern: Any, content: str, tape: Tape, low: int, high: int, top: int) -> int:
    """For the interpreter only: replace the matches of a compiled regular expression."""
    characters = [*map(ord, content)]
    done = low
    for match in pattern.finditer(from_units(np.asarray(tape.characters)[low:high])):
        top = tape.copy(done, low + match.start(), top)
        done = low + match.end()
        top = tape.put_all(top, characters, 0, len(characters), tape.origins[max(low, done - 1)])
    return tape.copy(done, high, top)
