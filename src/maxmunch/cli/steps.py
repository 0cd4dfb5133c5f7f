"""Searching an input a step at a time, keeping only the text that may still be needed."""

from collections.abc import Iterator
from typing import NamedTuple

from maxmunch import Matches
from maxmunch.cli.errors import blame
from maxmunch.cli.inputs import display_name, read_chunks
from maxmunch.cli.query import Query, Searcher

_MATCHES_PER_STEP = 1 << 19


class Step(NamedTuple):
    """New matches, and the text from `origin` that holds them. Positions are the input's.

    No later match starts before `settled`, which is the next step's `origin`.
    """

    text: str
    origin: int
    settled: int
    matches: Matches


def search_steps(query: Query, searcher: Searcher, path: str) -> Iterator[Step]:
    """Yield a step whenever some of the input has arrived, and one at its end."""
    stream = query.stream(searcher)
    width = max(1, _MATCHES_PER_STEP // query.density)
    text, origin = "", 0
    with blame(display_name(path)):
        for chunk in read_chunks(path):
            for first in range(0, len(chunk), width):
                piece = chunk[first : first + width]
                text += piece
                matches = stream.feed(piece)
                yield Step(text, origin, stream.settled, matches)
                text, origin = text[stream.settled - origin :], stream.settled
        yield Step(text, origin, origin + len(text), stream.finish())
