"""Writing a text out with its matches replaced."""

from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.checks import check_text
from maxmunch.results import Match, Matches
from maxmunch.rows import running_total
from maxmunch.text import Text, as_str, from_units, to_units

Replacement = Text | Mapping[int, str] | Mapping[int, bytes] | Callable[[Match], Text]
_MATCHES_AT_A_TIME = 1 << 14
# With less text to a match than this, an array operation on every unit costs less than a Python
# string for every piece.
_DENSE = 16


def splice(text: Any, matches: Matches, replacement: Replacement, origin: int = 0) -> Any:
    """`text`, which begins at the position `origin`, with each match replaced."""
    kind = str if isinstance(text, str) else bytes
    if not isinstance(replacement, Mapping) and not callable(replacement):
        replacement = check_text(replacement, kind, "replacement")
    parts, done = [], 0
    for first in range(0, len(matches), _MATCHES_AT_A_TIME):
        some = matches[first : first + _MATCHES_AT_A_TIME]
        starts, ends = some.starts - (origin + done), some.ends - (origin + done)
        stretch = text[done : done + ends.item(-1)]
        choices, chosen = _choose(some, replacement)
        if set(map(type, choices)) != {kind}:
            choices = [check_text(choice, kind, "a replacement") for choice in choices]
        dense = len(some) > 500 and len(stretch) + len(some) * max(
            map(len, choices)
        ) < 2 * _DENSE * len(some)
        parts.append((_gather if dense else _join)(stretch, starts, ends, choices, chosen))
        done += len(stretch)
    return text[:0].join([*parts, text[done:]])


def _choose(matches: Matches, replacement: Any) -> tuple[list[Any], NDArray[Any]]:
    """Replacements, and which of them each match gets."""
    if isinstance(replacement, str | bytes):
        return [replacement], np.zeros(len(matches), np.intp)
    if not isinstance(replacement, Mapping):
        return list(map(replacement, matches)), np.arange(len(matches))
    # Sorting the ids with their places groups them faster than np.unique does.
    ranked = np.sort(matches.ids.astype(np.int64) << 32 | np.arange(len(matches)))
    is_new = np.append(True, ranked[1:] >> 32 != ranked[:-1] >> 32)
    chosen = np.empty(len(matches), np.intp)
    chosen[ranked & 0xFFFFFFFF] = np.cumsum(is_new) - 1
    try:
        return list(map(replacement.__getitem__, (ranked[is_new] >> 32).tolist())), chosen
    except KeyError as error:
        raise KeyError(f"the mapping has no replacement for the id {error}") from None


def _join(
    text: Any,
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
    choices: list[Any],
    chosen: NDArray[Any],
) -> Any:
    pieces = [
        text[end:start] for end, start in zip(chain([0], ends.data), starts.data, strict=False)
    ] * 2
    pieces[::2], pieces[1::2] = pieces[: len(starts)], map(choices.__getitem__, chosen.data)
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
