"""Writing a text out with its matches replaced."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.checks import check_text, check_texts
from maxmunch.kernel import Int32s, Int64s, compiled, inlined, kernel, numba_is_running
from maxmunch.kernel.bits import WIDE_BYTES, load_wide, store_wide
from maxmunch.results import Match, Matches
from maxmunch.rows import running_total
from maxmunch.text import Text, as_str, from_units, to_units

Replacement = Text | Mapping[int, str] | Mapping[int, bytes] | Callable[[Match], Text]
_MATCHES_AT_A_TIME = 1 << 18
_SLOTS = 1 << 20
# With so many matches, and less than so much text to each, copying every unit costs less than a
# Python string for every piece.
_MANY, _DENSE = 100, 64
_STRIDE = WIDE_BYTES // 4


def splice(text: Any, matches: Matches, replacement: Replacement, origin: int = 0) -> Any:
    """`text`, which begins at the position `origin`, with each match replaced."""
    kind = str if isinstance(text, str) else bytes
    if type(replacement) is not kind and not (
        isinstance(replacement, Mapping) or callable(replacement)
    ):
        replacement = check_text(replacement, kind, "a replacement that is no mapping or function")
    if len(matches) < _MANY:
        return _join(text, matches, _each(matches, replacement, kind), origin)
    parts, done = [], origin
    for first in range(0, len(matches), _MATCHES_AT_A_TIME):
        some = matches[first : first + _MATCHES_AT_A_TIME]
        stretch = text[done - origin : some[-1].end - origin]
        choices, chosen = _distinct(some, replacement, kind)
        sizes = np.fromiter(map(len, choices), np.int64, len(choices))
        room = len(stretch) + int(sizes.take(chosen).sum())
        if room < _DENSE * len(some) and numba_is_running():
            parts.append(_gather(stretch, some, done, choices, sizes, chosen, room))
        else:
            parts.append(_join(stretch, some, map(choices.__getitem__, chosen.data), done))
        done += len(stretch)
    return text[:0].join([*parts, text[done - origin :]])


def _each(matches: Matches, replacement: Any, kind: type) -> list[Any]:
    """The replacement of each match."""
    if isinstance(replacement, kind):
        return [replacement] * len(matches)
    if isinstance(replacement, Mapping):
        ids = matches.ids.data if len(matches) > _MANY else [id for _, _, id in matches.tolist()]
        try:
            found = list(map(replacement.__getitem__, ids))
        except KeyError as error:
            raise KeyError(f"the mapping has no replacement for the id {error}") from None
    else:
        found = list(map(replacement, matches))
    return check_texts(found, kind, "a replacement")


def _distinct(matches: Matches, replacement: Any, kind: type) -> tuple[list[Any], NDArray[Any]]:
    """Replacements, and which of them each match gets."""
    if isinstance(replacement, kind):
        return [replacement], np.zeros(len(matches), np.int64)
    if not isinstance(replacement, Mapping):
        return _each(matches, replacement, kind), np.arange(len(matches), dtype=np.int64)
    # One match stands for all those of its id. A table finds it many times faster than sorting.
    ids, numbers = matches.ids, np.arange(len(matches))
    slots = ids & _SLOTS - 1
    table = np.empty(slots.max() + 1, np.int32)
    table[slots[::-1]] = numbers[::-1]  # The first wins, so the mapping is asked in text order.
    stand_ins = table.take(slots)
    stand_ins = np.where(ids.take(stand_ins) == ids, stand_ins, numbers)
    firsts = np.flatnonzero(stand_ins == numbers)
    numbers[firsts] = np.arange(len(firsts))
    examples = Matches(matches.starts[firsts], matches.ends[firsts], matches.ids[firsts])
    return _each(examples, replacement, kind), numbers.take(stand_ins)


def _join(text: Any, matches: Matches, replacements: Iterable[Any], origin: int) -> Any:
    pieces: list[Any] = []
    done = 0
    for (start, end, _), replacement in zip(matches.tolist(), replacements, strict=True):
        pieces += text[done : start - origin], replacement
        done = end - origin
    pieces.append(text[done:])
    return text[:0].join(pieces)


def _gather(
    text: Any,
    matches: Matches,
    origin: int,
    choices: list[Any],
    sizes: NDArray[np.int64],
    chosen: NDArray[Any],
    room: int,
) -> Any:
    """`_join` in compiled code, for a text that ends with its last match."""
    starts, ends = matches.starts - origin, matches.ends - origin
    units = np.empty(room + _STRIDE, np.int32)
    spare = (" " if isinstance(text, str) else b" ") * _STRIDE
    source = to_units(as_str(text[:0].join([text, *choices, spare])))
    bounds = len(text) + running_total(sizes)
    written = units[: compiled(copy_pieces)(source, starts, ends, bounds, chosen, units)]
    return from_units(written) if isinstance(text, str) else written.astype(np.uint8).tobytes()


@kernel
def copy_pieces(
    source: Int32s, starts: Int64s, ends: Int64s, bounds: Int64s, chosen: Int64s, units: Int32s
) -> int:
    """Write the text before each match, then its replacement. Returns the length.

    Both lie in `source`. Each buffer needs `_STRIDE` units to spare.
    """
    length = done = 0
    for match in range(len(starts)):
        length = _copy(source, done, starts[match], units, length)
        length = _copy(source, bounds[chosen[match]], bounds[chosen[match] + 1], units, length)
        done = ends[match]
    return length


@inlined
def _copy(source: Int32s, low: int, high: int, units: Int32s, length: int) -> int:
    """Copying too many is cheaper than a loop whose length cannot be predicted."""
    for step in range(0, max(1, high - low), _STRIDE):
        store_wide(units, length + step, load_wide(source, low + step))
    return length + high - low
