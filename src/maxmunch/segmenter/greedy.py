"""The one segmenter: a kernel that takes the longest piece at each step, and its rules."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch import unicode
from maxmunch.backends import NONE, Index, Keys
from maxmunch.kernel import (
    Int32s,
    Int64s,
    Struct,
    UInt16s,
    inlined,
    kernel,
    listing,
    unit,
)
from maxmunch.kernel.lists import FEW, few_int32s, few_int64s, list_items
from maxmunch.text import Text, by_unit

NO_LIMIT = sys.maxsize // 2


class Rules(Struct):
    wordpiece: bool
    has_unknown: bool
    unknown_id: int
    max_word_length: int
    classes: UInt16s
    separator: int  # The class of units between words.
    no_stops: Int32s


@inlined
def segment(
    heads: Index,
    tails: Index,
    rules: Rules,
    text: Any,
    start: int,
    end: int,
    ids: Int32s,
    stops: Int32s,
    count: int,
) -> int:
    """Append the longest-match pieces of `text[start:end]` to `ids`, and their ends to `stops`.

    The first piece comes from `heads`, later ones from `tails`. The buffers need room for a
    piece per unit, or `stops` is empty. Returns the new count; if an unknown id is needed and
    there is none, the complement (~) of the position.
    """
    first, position = count, start
    while position < end:
        value, stop = NONE, position
        if end - start <= rules.max_word_length:
            index = heads if position == start else tails
            value, stop = index.longest(text, position, end)
        if stop == position:
            if not rules.has_unknown:
                return ~position
            value, stop = rules.unknown_id, position + 1
            if rules.wordpiece:
                count, stop = first, end
        ids[count] = value
        if len(stops):
            stops[count] = stop
        count += 1
        position = stop
    return count


@kernel
def segment_rows(
    heads: Index,
    tails: Index,
    rules: Rules,
    text: Text,
    bounds: Int64s,
    ids: Int32s,
    id_bounds: Int64s,
) -> int:
    """`segment` each row of the text, word by word for WordPiece. Returns what `segment` does."""
    count = 0
    for row in range(len(bounds) - 1):
        start, end = bounds[row], bounds[row + 1]
        while start < end:
            stop = end
            if rules.wordpiece:
                stop = start
                while stop < end and not rules.classes[unit(text, stop)] & rules.separator:
                    stop += 1
            count = segment(heads, tails, rules, text, start, stop, ids, rules.no_stops, count)
            if count < 0:
                return count
            start = stop + 1
        id_bounds[row + 1] = count
    return count


@listing
def list_ids(heads: Index, tails: Index, rules: Rules, text: Text) -> list[int] | None:
    """The ids of a text of at most `FEW` units; None if it cannot be covered."""
    bounds, ids, id_bounds = few_int64s(2), few_int32s(FEW), few_int64s(2)
    bounds[0], bounds[1] = 0, len(text)
    return list_items(ids, segment_rows(heads, tails, rules, text, bounds, ids, id_bounds))


def make_rules(
    kind: type | None, wordpiece: bool, unknown_id: int | None, max_word_length: int | None = None
) -> Rules:
    return Rules(
        wordpiece=bool(wordpiece),
        has_unknown=unknown_id is not None,
        unknown_id=unknown_id or 0,
        max_word_length=NO_LIMIT if max_word_length is None else min(max_word_length, NO_LIMIT),
        classes=by_unit(unicode.classes(), kind),
        separator=unicode.WHITESPACE if kind is bytes else unicode.PYTHON_SPACE,
        no_stops=np.empty(0, np.int32),
    )


def continuations(strings: list[str], ids: NDArray[np.int32], prefix: str) -> Keys:
    """The entries that continue a word, without their prefix."""
    size = len(prefix)
    numbers = [n for n, key in enumerate(strings) if key.startswith(prefix) and len(key) > size]
    return Keys([strings[number][size:] for number in numbers], ids[numbers])


def check_vocabulary(vocab: object) -> None:
    if not isinstance(vocab, Mapping):
        raise TypeError(f"vocab must be a mapping from token to id, not {type(vocab).__name__}")


def find_unknown(vocab: Mapping[Any, int], unk_token: Text) -> int:
    if unk_token not in vocab:
        raise ValueError(f"the unk_token {unk_token!r} is not in the vocabulary")
    return vocab[unk_token]
