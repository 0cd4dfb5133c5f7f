"""Writing a text out with its matches replaced."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.checks import check_text
from maxmunch.results import Match, Matches
from maxmunch.rows import running_total
from maxmunch.text import Text, as_str, from_units, to_units

Replacement = Text | Mapping[int, str] | Mapping[int, bytes] | Callable[[Match], Text]
_MATCHES_AT_A_TIME = 1 << 14
# With so many matches, and less than so much text to each, an array operation on every unit
# costs less than a Python string for every piece.
_MANY, _DENSE = 200, 32


def splice(text: Any, matches: Matches, replacement: Replacement, origin: int = 0) -> Any:
    """`text`, which begins at the position `origin`, with each match replaced."""
    kind = str if isinstance(text, str) else bytes
    if type(replacement) is not kind and not (
        isinstance(replacement, Mapping) or callable(replacement)
    ):
        replacement = check_text(replacement, kind, "replacement")
    if len(matches) < _MANY:
        return _join(text, matches, _each(matches, replacement, kind), origin)
    parts, done = [], origin
    for first in range(0, len(matches), _MATCHES_AT_A_TIME):
        some = matches[first : first + _MATCHES_AT_A_TIME]
        stretch = text[done - origin : some[-1].end - origin]
        choices, chosen = _distinct(some, replacement, kind)
        if len(stretch) / len(some) + max(map(len, choices)) < _DENSE:
            parts.append(_gather(stretch, some.starts - done, some.ends - done, choices, chosen))
        else:
            parts.append(_join(stretch, some, map(choices.__getitem__, chosen.data), done))
        done += len(stretch)
    return text[:0].join([*parts, text[done - origin :]])


def _each(matches: Matches, replacement: Any, kind: type) -> list[Any]:
    """The replacement of each match."""
    if isinstance(replacement, kind):
        return [replacement] * len(matches)
    if isinstance(replacement, Mapping):
        try:
            found = [replacement[id] for _, _, id in matches.tolist()]
        except KeyError as error:
            raise KeyError(f"the mapping has no replacement for the id {error}") from None
    else:
        found = list(map(replacement, matches))
    return [one if type(one) is kind else check_text(one, kind, "a replacement") for one in found]


def _distinct(matches: Matches, replacement: Any, kind: type) -> tuple[list[Any], NDArray[Any]]:
    """Replacements, and which of them each match gets."""
    if isinstance(replacement, kind):
        return [replacement], np.zeros(len(matches), np.intp)
    if not isinstance(replacement, Mapping):
        return _each(matches, replacement, kind), np.arange(len(matches))
    # Sorting the ids with their places groups them faster than np.unique does.
    ranked = np.sort(matches.ids.astype(np.int64) << 32 | np.arange(len(matches)))
    is_new, places = np.append(True, ranked[1:] >> 32 != ranked[:-1] >> 32), ranked & 0xFFFFFFFF
    chosen = np.empty(len(matches), np.intp)
    chosen[places] = np.cumsum(is_new) - 1
    firsts = places[is_new]
    examples = Matches(matches.starts[firsts], matches.ends[firsts], matches.ids[firsts])
    return _each(examples, replacement, kind), chosen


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
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    choices: list[Any],
    chosen: NDArray[Any],
) -> Any:
    source = to_units(as_str(text[:0].join([text, *choices])))
    bounds = len(text) + running_total(np.fromiter(map(len, choices), np.int64, len(choices)))
    lows = np.stack([np.append(0, ends[:-1]), bounds.take(chosen)], 1).ravel()
    sizes = np.stack([starts, bounds.take(chosen + 1)], 1).ravel() - lows
    places = running_total(sizes)
    units = source.take(np.repeat(lows - places[:-1], sizes) + np.arange(places[-1]))
    return from_units(units) if isinstance(text, str) else units.astype(np.uint8).tobytes()
