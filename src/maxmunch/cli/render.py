"""Matches as JSON Lines, and as highlighted lines of text."""

import os
from collections.abc import Iterator
from functools import lru_cache

import click
import numpy as np

from maxmunch import Matches
from maxmunch.cli.escaping import harmless, json_string

_MATCHES_PER_CHUNK = 4096
# A vocabulary's matches repeat, and quoting one costs more than the rest of its line.
_cached_json_string = lru_cache(maxsize=1 << 16)(json_string)


def json_lines(name: str, text: str, matches: Matches) -> Iterator[str]:
    """Yield one JSON object for each match, many lines at a time."""
    opening = f'{{"file": {json_string(name)}, "start": '
    for first in range(0, len(matches), _MATCHES_PER_CHUNK):
        rows = slice(first, first + _MATCHES_PER_CHUNK)
        columns = (column[rows].tolist() for column in (matches.starts, matches.ends, matches.ids))
        yield "".join(
            [
                f'{opening}{start}, "end": {end}, "id": {identifier}, '
                f'"text": {_cached_json_string(text[start:end])}}}\n'
                for start, end, identifier in zip(*columns, strict=True)
            ]
        )


def highlighted_lines(name: str | None, text: str, matches: Matches) -> Iterator[str]:
    """Yield, in pieces, each line that a match touches, after `name` and its line number."""
    # Two styles take turns, so that neighbouring matches can be told apart.
    if os.environ.get("NO_COLOR"):
        styles = ["\x1b[7m", "\x1b[1;4m"]
    else:
        styles = [click.style("", fg=hue, bold=True, reset=False) for hue in ("red", "cyan")]
    label = "" if name is None else f"{harmless(name)}:"
    line_number = 1
    line_start = line_end = written = 0
    for index, (start, end) in enumerate(_disjoint_spans(matches)):
        while start < end:
            if start >= line_end:
                if line_end:
                    yield _rest_of_line(text[written:line_end])
                line_number += text.count("\n", line_start, start)
                line_start = written = text.rfind("\n", 0, start) + 1
                line_end = text.find("\n", start) + 1 or len(text)
                yield f"{label}{line_number}:"
            stop = min(end, line_end)
            before, matched = harmless(text[written:start]), harmless(text[start:stop])
            yield f"{before}{styles[index % 2]}{matched}\x1b[0m"
            start = written = stop
    if line_end:
        yield _rest_of_line(text[written:line_end])


def _disjoint_spans(matches: Matches) -> Iterator[tuple[int, int]]:
    """By start, longest first, the part of each match that earlier ones leave uncovered."""
    covered = 0
    order = np.lexsort((matches.starts.astype(np.int64) - matches.ends, matches.starts))
    for start, end in zip(matches.starts[order].data, matches.ends[order].data, strict=True):
        if end > covered:
            yield max(start, covered), end
            covered = end


def _rest_of_line(rest: str) -> str:
    return harmless(rest.removesuffix("\r\n").removesuffix("\n")) + "\n"
