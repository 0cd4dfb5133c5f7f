"""A text as `ignore_case` and `whole_words` need it: folded, with the places a match may use."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmunch import unicode
from maxmunch.rows import running_total
from maxmunch.text import Text, as_str, from_units, to_units, unit_classes

MAY_START, MAY_END = 1, 2
ANYWHERE = np.empty(0, np.uint8)
# A unit's entry in the table: what it folds to, and in the top byte two flags.
_UNIT, _OUTSIDE_WORDS, _EXPANDS = 2**24 - 1, 1 << 24, 1 << 25


class View(NamedTuple):
    text: Any
    edges: NDArray[np.uint8] = ANYWHERE  # By position, MAY_START and MAY_END; or empty.
    # If folding lengthened the text: where each original position is in it, and the way back.
    places: NDArray[np.int64] | None = None
    origins: NDArray[np.int64] | None = None


@cache
def _table(kind: type) -> NDArray[np.int32]:
    classes = unit_classes(kind)
    table = np.arange(len(classes), dtype=np.int32)
    slots, pool = unicode.mapping("fold")
    changed = np.flatnonzero(slots[:128] if kind is bytes else slots)
    table[changed] = pool[slots[changed] >> 5] | np.where(slots[changed] & 31 > 1, _EXPANDS, 0)
    # Each of the two classes lacks some letters or marks that the other has.
    table[classes & (unicode.WORD | unicode.SPLIT_WORD) == 0] |= _OUTSIDE_WORDS
    return table


def make_view(text: Text, ignore_case: bool, whole_words: bool) -> View:
    is_ascii = isinstance(text, bytes) or text.isascii()
    searched: Any = text.lower() if ignore_case and is_ascii else text
    if not whole_words and (is_ascii or not ignore_case):
        return View(searched)
    units = to_units(as_str(text))
    entries = _table(bytes if is_ascii else str).take(units)
    edges = ANYWHERE
    if whole_words:
        outside = np.ones(len(units) + 2, np.uint8)
        np.bitwise_and(entries.view(np.uint8)[3::4], 1, out=outside[1:-1])
        edges = outside[:-1] * MAY_START + outside[1:] * MAY_END
    if is_ascii or not ignore_case:
        return View(searched, edges)
    if entries.max() < _EXPANDS:
        return View(from_units(entries & _UNIT), edges)
    return _expand(units, entries, edges)


def _expand(units: NDArray[np.int32], entries: NDArray[np.int32], edges: NDArray[np.uint8]) -> View:
    """For a text in which some character folds to several. A match takes all of them or none."""
    slots, pool = unicode.mapping("fold")
    expanding = np.flatnonzero(entries >= _EXPANDS)
    found = slots[units[expanding]]
    sizes = np.ones(len(units) + 1, np.int64)
    sizes[expanding] = found & 31
    places = running_total(sizes[:-1])
    folded = np.repeat(entries & _UNIT, sizes[:-1])
    for number in range(1, sizes.max()):
        longer = found & 31 > number
        folded[places[expanding[longer]] + number] = pool[(found[longer] >> 5) + number]
    spread = np.zeros(len(folded) + 1, np.uint8)
    spread[places] = edges if len(edges) else MAY_START | MAY_END
    return View(from_units(folded), spread, places, np.repeat(np.arange(len(sizes)), sizes))


def fold_all(strings: list[str], kind: type | None) -> list[str]:
    """Case-fold patterns. Those that stand for bytes follow ASCII."""
    joined = "".join(strings)
    view = make_view(joined.encode("latin-1") if kind is bytes else joined, True, False)
    bounds = running_total(np.fromiter(map(len, strings), np.int64, len(strings)))
    cuts = (bounds if view.places is None else view.places[bounds]).tolist()
    return list(map(as_str(view.text).__getitem__, map(slice, cuts, cuts[1:])))
