"""SentencePiece's character map: the longest rule at each position, from a trie over UTF-8."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from maxmunch import unicode
from maxmunch.backends import Index, Keys
from maxmunch.backends.standalone import standalone_index
from maxmunch.formats.charsmap import changeable_characters, parse_charsmap
from maxmunch.formats.description import Precompiled
from maxmunch.kernel import Int32s, Struct, UInt16s, UInt32s, inlined, kernel
from maxmunch.normalize.tape import Tape

_DEAD = -1
# In a normalizer's own table of classes, this bit marks what the character map may change.
MAPPED = unicode.PYTHON_SPACE


class Rules(Struct):
    """A `Charsmap`."""

    units: UInt32s
    replacements: Int32s
    starts: Int32s
    protects: bool
    protected: Index  # Strings that pass unchanged.


@lru_cache(maxsize=4)
def classes_for(step: Precompiled | None) -> NDArray[np.uint16]:
    if step is None:
        return unicode.classes()
    if step.protected:  # Any character may begin a string that shields others.
        return unicode.classes() | np.uint16(MAPPED)
    classes = unicode.classes() & ~np.uint16(MAPPED)
    classes[changeable_characters(step.charsmap)] |= MAPPED
    return classes


def make_rules(step: Precompiled | None, compiled: bool) -> Rules:
    protected = Keys(list(dict.fromkeys(step.protected)) if step else [])
    index = standalone_index(protected, compiled)
    if step is None:
        return Rules(np.empty(0, np.uint32), protected.values, protected.values, False, index)
    units, replacements, starts, _ = parse_charsmap(step.charsmap)
    return Rules(units, replacements, starts, bool(step.protected), index)


@kernel
def _children(unit: int) -> int:
    return unit >> 10 << (unit >> 9 & 1) * 8


@inlined
def _follow_byte(units: UInt32s, node: int, byte: int) -> int:
    """A node is the position of its unit."""
    child = node ^ _children(units[node]) ^ byte
    return child if byte and units[child] & 0x800000FF == byte else _DEAD


@kernel
def utf8_size(character: int) -> int:
    return 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000)


@kernel
def utf8_byte(character: int, size: int, number: int) -> int:
    bits = character >> 6 * (size - 1 - number)
    if number:
        return 0x80 | bits & 0x3F
    return bits if size == 1 else 0xFF00 >> size & 0xFF | bits


@inlined
def follow(units: UInt32s, node: int, character: int) -> int:
    size = utf8_size(character)
    for number in range(size):
        node = _follow_byte(units, node, utf8_byte(character, size, number))
        if node == _DEAD:
            break
    return node


@kernel
def apply_rules(rules: Rules, classes: UInt16s, tape: Tape, low: int, high: int, top: int) -> int:
    """The nth character of a replacement has the origin of the nth replaced, or of the last."""
    units = rules.units
    while low < high:
        character = tape.characters[low]
        if not (classes[character] | classes[tape.characters[min(low + 1, high - 1)]]) & MAPPED:
            top, low = tape.put(top, character, tape.origins[low]), low + 1
            continue
        if rules.protects:
            _, stop = rules.protected.longest(tape.characters, low, high)
            if stop > low:
                top, low = tape.copy(low, stop, top), stop
                continue
        node, rule, stop = 0, _DEAD, low + 1
        for place in range(low, high):
            node = follow(units, node, tape.characters[place])
            if node == _DEAD:
                break
            if units[node] & 0x100:
                rule, stop = node, place + 1
        if rule == _DEAD:
            top = tape.put(top, tape.characters[low], tape.origins[low])
        else:
            place = rules.starts[units[rule ^ _children(units[rule])] & 0x7FFFFFFF]
            while rules.replacements[place]:
                top = tape.put(top, rules.replacements[place], tape.origins[low])
                low = min(low + 1, stop - 1)
                place += 1
        low = stop
    return top
