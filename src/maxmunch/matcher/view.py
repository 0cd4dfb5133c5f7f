"""A text as `ignore_case` needs it: folded, with the way back to its own positions."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmunch import unicode
from maxmunch.rows import running_total
from maxmunch.text import Text, as_str, from_units, to_units

NO_SEAMS = np.empty(0, np.uint8)
_EXPANDS = -1  # Not a code point, so decoding stops at it.


class View(NamedTuple):
    """The arrays are there only if folding lengthened the text."""

    text: Any
    seams: NDArray[np.uint8] = NO_SEAMS  # By position: whether it lies inside one character.
    places: NDArray[np.int64] | None = None  # Where each original position is,
    origins: NDArray[np.int64] | None = None  # and the way back.


@cache
def _table() -> NDArray[np.int32]:
    table = np.arange(len(unicode.classes()), dtype=np.int32)
    slots, pool = unicode.mapping("fold")
    changed = np.flatnonzero(slots)
    table[changed] = np.where(slots[changed] & 31 > 1, _EXPANDS, pool[slots[changed] >> 5])
    return table


def fold_in_place(text: Text) -> Text | None:
    """The folded text, unless some character folds to several."""
    if isinstance(text, bytes) or text.isascii():
        return text.lower()
    try:
        return from_units(_table().take(to_units(text)))
    except UnicodeDecodeError:
        return None


def fold(text: Text) -> View:
    folded = fold_in_place(text)
    return _expand(to_units(as_str(text))) if folded is None else View(folded)


def _expand(units: NDArray[np.int32]) -> View:
    slots, pool = unicode.mapping("fold")
    entries = _table().take(units)
    expanding = np.flatnonzero(entries == _EXPANDS)
    found = slots[units[expanding]]
    sizes = np.ones(len(units) + 1, np.int64)
    sizes[expanding] = found & 31
    places = running_total(sizes[:-1])
    origins = np.repeat(np.arange(len(sizes)), sizes)
    folded, seams = entries.take(origins[:-1]), np.zeros(len(origins), np.uint8)
    for number in range((found & 31).max()):
        longer = found & 31 > number
        at = places[expanding[longer]] + number
        folded[at], seams[at] = pool[(found[longer] >> 5) + number], number > 0
    return View(from_units(folded), seams, places, origins)


def fold_all(strings: list[str], kind: type | None) -> list[str]:
    """Case-fold patterns. Those that stand for bytes follow ASCII."""
    joined = "".join(strings)
    view = fold(joined.encode("latin-1") if kind is bytes else joined)
    bounds = running_total(np.fromiter(map(len, strings), np.int64, len(strings)))
    cuts = (bounds if view.places is None else view.places[bounds]).tolist()
    return list(map(as_str(view.text).__getitem__, map(slice, cuts, cuts[1:])))
