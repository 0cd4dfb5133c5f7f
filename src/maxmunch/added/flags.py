"""What an added token's flags do to a match."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxmunch.backends import NONE, Index
from maxmunch.formats import AddedToken
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, UInt16s, inlined, kernel, listing, unit
from maxmunch.kernel.lists import FEW, Listed, few_int32s, few_int64s, list_matches
from maxmunch.normalize import Normalizer, normalize_text
from maxmunch.unicode import WHITESPACE, WORD, classes

LSTRIP, RSTRIP, SINGLE_WORD = 1, 2, 4


class Flags(Struct):
    """The tokens of one pass, by key."""

    ids: Int32s
    bits: UInt8s
    classes: UInt16s


def make_flags(tokens: Sequence[AddedToken]) -> Flags:
    bits = [
        LSTRIP * bool(token.lstrip)
        | RSTRIP * bool(token.rstrip)
        | SINGLE_WORD * bool(token.single_word)
        for token in tokens
    ]
    ids = np.array([token.id for token in tokens], np.int32)
    return Flags(ids, np.array(bits, np.uint8), classes())


def tokens_by_pass(
    tokens: Sequence[AddedToken], normalizer: Normalizer
) -> tuple[dict[str, AddedToken], dict[str, AddedToken]]:
    """The tokens of the raw and of the normalized pass, by the text that they match.

    Of two that match the same text, the first wins.
    """
    raw: dict[str, AddedToken] = {}
    normalized: dict[str, AddedToken] = {}
    for token in tokens:
        if not token.normalized:
            raw.setdefault(token.content, token)
        elif content := normalize_text(normalizer, token.content):
            normalized.setdefault(content, token)
    return raw, normalized


@inlined
def next_token(
    index: Index, flags: Flags, text: Any, begin: int, end: int, floor: int
) -> tuple[int, int, int]:
    """The span and id of the first token from `floor` in the stretch `text[begin:end]`.

    Without one, the span is empty, at `end`. No shorter token stands in for a refused one.
    """
    classes = flags.classes
    start = index.next_start(text, floor, end)
    while start < end:
        key, stop = index.longest(text, start, end)
        if stop > start:
            bits = flags.bits[key]
            if not bits & SINGLE_WORD or not (
                (start > begin and classes[unit(text, start - 1)] & WORD)
                or (stop < end and classes[unit(text, stop)] & WORD)
            ):
                while (
                    bits & LSTRIP and start > floor and classes[unit(text, start - 1)] & WHITESPACE
                ):
                    start -= 1
                while bits & RSTRIP and stop < end and classes[unit(text, stop)] & WHITESPACE:
                    stop += 1
                return start, stop, flags.ids[key]
        start = index.next_start(text, start + 1, end)
    return end, end, NONE


@kernel
def find_tokens(
    index: Index,
    flags: Flags,
    text: str,
    stretches: Int64s,
    stretch: int,
    position: int,
    starts: Int64s,
    ends: Int64s,
    ids: Int32s,
) -> tuple[int, int, int]:
    """Write the tokens of each stretch, given as begin and end, until the buffers are full.

    Returns their count, and where to resume.
    """
    count = 0
    while count < len(ids) and stretch < len(stretches):
        begin, end = stretches[stretch], stretches[stretch + 1]
        start, position, token = next_token(index, flags, text, begin, end, max(begin, position))
        if start == end:
            stretch += 2
        else:
            starts[count], ends[count], ids[count] = start, position, token
            count += 1
    return count, stretch, position


@listing
def list_tokens(index: Index, flags: Flags, text: str, begin: int, end: int) -> Listed | None:
    """The tokens of one stretch, if they are few."""
    stretch, starts, ends, ids = few_int64s(2), few_int64s(FEW), few_int64s(FEW), few_int32s(FEW)
    stretch[0], stretch[1] = begin, end
    count = find_tokens(index, flags, text, stretch, 0, 0, starts, ends, ids)[0]
    return list_matches(starts, ends, ids, count if count < FEW else -1)
