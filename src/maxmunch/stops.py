"""Stop strings in text that is generated a token at a time.

A chunk is a few characters, so calling any backend would cost more than the work. The scanner
steps through a small automaton of dicts, which scanners with the same stops share.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, AnyStr, Generic, NamedTuple

from maxmunch.checks import check_collection, check_text
from maxmunch.matcher.patterns import Patterns
from maxmunch.results import Match

# In a long chunk, `find` for each of a few stops is quicker than stepping.
_LONG, _FEW_STOPS = 128, 100


class _Automaton(NamedTuple):
    """By state, where 0 is the root. A state stands for the longest suffix that begins a stop."""

    kind: type | None
    firsts: frozenset[Any]
    listed: tuple[Any, ...]
    edges: list[dict[Any, int]]
    failures: list[int]
    depths: list[int]
    stops: list[tuple[int, int] | None]  # The length and id of the longest stop that ends there.


@lru_cache(maxsize=128)
def _build(listed: tuple[Any, ...], ids: tuple[int, ...] | None) -> _Automaton:
    kind = Patterns(listed if ids is None else dict(zip(listed, ids, strict=True)), "stops").kind
    edges: list[dict[Any, int]] = [{}]
    stops: list[tuple[int, int] | None] = [None]
    for number, stop in enumerate(listed):
        state = 0
        for unit in stop:
            state = edges[state].setdefault(unit, len(edges))
            if state == len(edges):
                edges.append({})
                stops.append(None)
        stops[state] = stops[state] or (len(stop), int(ids[number]) if ids else number)
    failures, depths, by_depth = [0] * len(edges), [0] * len(edges), [0]
    for state in by_depth:
        for unit, child in edges[state].items():
            failure = failures[state]
            while failure and unit not in edges[failure]:
                failure = failures[failure]
            failures[child] = edges[failure].get(unit, 0) if state else 0
            depths[child], stops[child] = depths[state] + 1, stops[child] or stops[failures[child]]
            by_depth.append(child)
    return _Automaton(kind, frozenset(edges[0]), listed, edges, failures, depths, stops)


def _free_of_stops(text: Any, stops: tuple[Any, ...]) -> int:
    """A position before which no stop starts, whatever follows the text."""
    free = max(0, len(text) + 1 - max(map(len, stops), default=1))
    for stop in stops:
        # Looking for one unit is many times faster than looking for a string.
        if (start := text.find(stop[0], 0, free)) >= 0 and stop[-1] in text:
            start = text.find(stop, start, free + len(stop))
            free = free if start < 0 else start
    return free


class StopScanner(Generic[AnyStr]):
    """Passes text through until a stop string, holding back only what could still begin one.

    The stop that ends first wins, and the longest on a tie. It is then in `match`.

    >>> scanner = StopScanner(["<done>"])
    >>> [scanner.feed(chunk) for chunk in ["ok <d", "one> more"]], scanner.match
    (['ok ', ''], Match(start=3, end=9, id=0))
    """

    __slots__ = ("_automaton", "_firsts", "_flushed", "_held", "_kind", "_seen", "_state", "match")

    def __init__(self, stops: Iterable[AnyStr] | Mapping[AnyStr, int]) -> None:
        listed = tuple(check_collection("stops", stops))
        ids = tuple(stops.values()) if isinstance(stops, Mapping) else None
        try:
            self._automaton = _build(listed, ids)
        except TypeError:  # The cache may have refused them before they were checked.
            self._automaton = _build.__wrapped__(listed, ids)
        self._kind, self._firsts = self._automaton[:2]
        self._held: Any = (self._kind or str)()
        self._seen = self._state = 0  # The state is -1 once nothing more is to be scanned.
        self._flushed = False
        self.match: Match | None = None

    def feed(self, chunk: AnyStr) -> AnyStr:
        """The text that is now safe to show. After a stop it is empty."""
        if type(chunk) is not self._kind:
            chunk = check_text(chunk, self._kind, "chunk")
            self._held = self._held or chunk[:0]
        state = self._state
        size = len(chunk)
        if not state and size < _LONG and self._firsts.isdisjoint(chunk):
            self._seen += size
            return chunk
        if state < 0:
            if self._flushed:
                raise ValueError("the scanner is finished: flush() was called")
            return chunk[:0]
        _, _, listed, edges, failures, depths, stops = self._automaton
        text: AnyStr = self._held + chunk
        end, rest = self._seen, chunk
        if size >= _LONG and len(listed) <= _FEW_STOPS and size > len(self._held):
            skipped = _free_of_stops(text, listed)
            state, end, rest = 0, end - len(self._held) + skipped, text[skipped:]
        for unit in rest:
            end += 1
            while state and unit not in edges[state]:
                state = failures[state]
            state = edges[state].get(unit, 0)
            if stop := stops[state]:
                self.match = Match(end - stop[0], end, stop[1])
                shown = len(self._held) + self.match.start - self._seen
                self._state, self._held = -1, chunk[:0]
                return text[:shown]
        shown = len(text) - depths[state]
        self._state, self._seen, self._held = state, end, text[shown:]
        return text[:shown]

    def flush(self) -> AnyStr:
        """End the text, and return what was held back."""
        held: AnyStr = self._held
        self._state, self._flushed, self._held = -1, True, held[:0]
        return held
