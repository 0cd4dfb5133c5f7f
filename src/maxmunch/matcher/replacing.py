"""Writing a text out with its matches replaced."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

from maxmunch.checks import check_text
from maxmunch.results import Match, Matches
from maxmunch.text import Text

Replacement = Text | Mapping[int, str] | Mapping[int, bytes] | Callable[[Match], Text]
_MATCHES_AT_A_TIME = 1 << 13  # The pieces between them are many small objects.


def splice(text: Any, matches: Matches, replacement: Replacement, origin: int = 0) -> Any:
    """`text`, which begins at the position `origin`, with each match replaced."""
    kind = str if isinstance(text, str) else bytes
    if not isinstance(replacement, Mapping) and not callable(replacement):
        replacement = check_text(replacement, kind, "replacement")
    parts, done = [], 0
    for first in range(0, len(matches), _MATCHES_AT_A_TIME):
        some = matches[first : first + _MATCHES_AT_A_TIME]
        starts, ends = (some.starts - origin).data, (some.ends - origin).data
        kept = [text[end:start] for end, start in zip(chain([done], ends), starts, strict=False)]
        done = ends[-1]
        if isinstance(replacement, str | bytes):
            parts.append(replacement.join([*kept, text[:0]]))
            continue
        pieces = kept * 2
        pieces[::2], pieces[1::2] = kept, _replacements(some, replacement)
        try:
            parts.append(text[:0].join(pieces))
        except TypeError:
            for piece in pieces:
                check_text(piece, kind, "a replacement")
            raise
    return text[:0].join([*parts, text[done:]])


def _replacements(matches: Matches, replacement: Any) -> Iterable[Any]:
    if not isinstance(replacement, Mapping):
        return map(replacement, matches)
    try:
        return list(map(replacement.__getitem__, matches.ids.data))
    except KeyError as error:
        raise KeyError(f"the mapping has no replacement for the id {error}") from None
