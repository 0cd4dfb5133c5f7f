"""SentencePiece's precompiled character map: a double array of rules, and their replacements.

A walk starts at the base `step(units[0])`, where `step(u) = (u >> 10) << (8 if u & 512 else 0)`.
A byte leads to `position = base ^ byte` if the unit there has `unit & 0x800000FF == byte`, and the
next base is `position ^ step(unit)`. If `unit & 256`, a rule ends: the low 31 bits of the unit at
that next base are the byte offset of its replacement.
"""

import sys
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmunch.errors import ModelError

MAX_RULE_BYTES = 256
_BLOCK = 256  # A base and everything that it can probe lie in one aligned block.
_UNREACHED = -1

# How many continuation bytes follow a first byte of UTF-8; negative for any other byte.
_FOLLOWERS = np.repeat(np.array([0, -1, 1, 2, 3, -1], np.int8), [0x80, 0x42, 0x1E, 0x10, 5, 11])
_IS_WHITESPACE = np.isin(np.arange(256), list(b" \t\n\r"))


class Charsmap(NamedTuple):
    """A checked map. Its arrays are shared: never write to them."""

    units: NDArray[np.uint32]  # No walk with bytes from 1 to 255 leaves this array.
    replacements: NDArray[np.int32]  # Code points. A 0 follows each replacement.
    starts: NDArray[np.int32]  # From a replacement's byte offset to its index in `replacements`.
    joins_whitespace: bool  # A rule of several characters holds a space, tab, LF or CR.


@lru_cache(maxsize=4)
def parse_charsmap(data: bytes) -> Charsmap:
    """The map in `data`, or a `ModelError` if a walk through it could go wrong."""
    size = int.from_bytes(data[:4], "little")
    if size == 0 or size % 4 or 4 + size > len(data):
        raise ModelError("the character map is cut short, or states a wrong size")
    units = np.zeros(-(-size // 4 // _BLOCK) * _BLOCK, np.uint32)
    units[: size // 4] = np.frombuffer(data, "<u4", size // 4, 4)
    pool = data[4 + size :]
    try:
        replacements = np.frombuffer(pool.decode().encode("utf-32-le"), "<i4").astype(np.int32)
    except UnicodeDecodeError:
        raise ModelError("the character map holds a replacement that is not UTF-8") from None
    begins_character = np.frombuffer(pool, np.uint8) & 0xC0 != 0x80

    offsets, joins_whitespace = _walk(units, size // 4)
    if (offsets > pool.rfind(0)).any():
        raise ModelError("the character map points outside its replacements")
    if not begins_character[offsets].all():
        raise ModelError("the character map points into the middle of a UTF-8 character")
    starts = np.cumsum(begins_character, dtype=np.int32) - np.int32(1)
    return Charsmap(units, replacements, starts, joins_whitespace)


def _edges(units: NDArray[np.uint32]) -> tuple[NDArray[Any], ...]:
    """The root's base; then by edge its base, byte and next base, and whether a rule ends."""
    wide = units.astype(np.int64)
    steps = (wide >> 10) << ((wide & 512) >> 6)
    positions = np.flatnonzero((wide >> 31 == 0) & (wide & 255 != 0))
    labels = wide[positions] & 255
    sources, targets = positions ^ labels, positions ^ steps[positions]
    ends_rule = wide[positions] & 256 != 0
    return steps[:1], sources, labels, targets, ends_rule


@lru_cache(maxsize=4)
def changeable_characters(data: bytes) -> NDArray[np.int64]:
    """The code points that are a whole rule or continue one. Text without them is not changed."""
    root, sources, labels, targets, ends_rule = _edges(parse_charsmap(data).units)
    by_source = np.argsort(sources)
    sources = sources[by_source]
    found = [root[:0]]
    # A walk is its base << 32 | its character so far << 8 | the bytes owed << 1 | past the first.
    walks = root << 32
    while len(walks):
        lows, highs = (np.searchsorted(sources, walks >> 32, side) for side in ("left", "right"))
        counts = highs - lows
        edges = by_source[np.arange(counts.sum()) + np.repeat(highs - np.cumsum(counts), counts)]
        walks, label = np.repeat(walks, counts), labels[edges]
        inside, later = walks >> 1 & 3 != 0, walks & 1
        owed = np.where(inside, (walks >> 1 & 3) - 1, _FOLLOWERS[label])
        character = np.where(
            inside, (walks >> 8 & 0xFFFFFF) << 6 | label & 0x3F, label & 0x7F >> owed
        )
        whole = owed == 0
        found.append(character[whole & (ends_rule[edges] | (later == 1))])
        walks = np.sort(
            targets[edges] << 32 | np.where(whole, 1, character << 8 | owed << 1 | later)
        )
        walks = walks[np.diff(walks, prepend=-1) != 0]
    characters = np.concatenate(found)
    return characters[characters <= sys.maxunicode]


def _walk(units: NDArray[np.uint32], stored: int) -> tuple[NDArray[np.int64], bool]:
    """The replacement offsets of all rules, and whether a rule joins whitespace.

    Rules share their endings, so this follows all walks at once, one byte of depth at a time.
    """
    root, sources, labels, targets, ends_rule = _edges(units)
    bases, owed = root, np.zeros(1, np.int8)  # `owed`: bytes left of the current character.
    offsets, joins_whitespace = [root[:0]], False
    for depth in range(MAX_RULE_BYTES + 1):
        if (bases >= len(units)).any():
            raise ModelError("the character map points outside itself")
        owed_at = np.full(len(units), _UNREACHED, np.int8)
        owed_at[bases] = owed
        consistent = (owed_at[bases] == owed).all()
        edges = np.flatnonzero(owed_at[sources] != _UNREACHED)
        if consistent and not len(edges):
            return np.concatenate(offsets), joins_whitespace

        label, before, bases = labels[edges], owed_at[sources[edges]], targets[edges]
        owed = np.where(before == 0, _FOLLOWERS[label], np.where(label >> 6 == 2, before - 1, -1))
        if not consistent or (owed < 0).any() or owed[ends_rule[edges]].any():
            raise ModelError("the character map holds a rule that is not UTF-8")
        values = bases[ends_rule[edges]]
        if (values >= stored).any():
            raise ModelError("the character map points outside itself")
        offsets.append(units[values].astype(np.int64) & 0x7FFFFFFF)
        after_whitespace = bases[_IS_WHITESPACE[label]]
        if len(after_whitespace) and (depth or np.isin(sources, after_whitespace).any()):
            joins_whitespace = True
    raise ModelError(f"the character map has a cycle, or a rule of over {MAX_RULE_BYTES} bytes")
