"""The public face of matching."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, AnyStr, Literal

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends import Backend, Engine, Searcher
from maxmunch.blocks import Block, Guard, concatenate, count_blocks, join_blocks
from maxmunch.checks import check_choice, check_text
from maxmunch.kernel import compiled
from maxmunch.matcher.edges import sift
from maxmunch.matcher.patterns import Patterns
from maxmunch.matcher.replacing import Replacement, copy_pieces, splice
from maxmunch.matcher.scan import Scan
from maxmunch.matcher.stream import MatchStream
from maxmunch.results import ListedMatches, Match, Matches, MatchRows
from maxmunch.rows import Rows, cut_rows, map_rows, running_total
from maxmunch.streams import Stream
from maxmunch.text import Text


class Matcher:
    """Finds many patterns at once: all str or all bytes, as an iterable or a mapping to ids.

    Where several start at one place, `prefer` picks the "longest" or the "first" listed.
    `ignore_case` compares whole characters after full case folding, and `whole_words` allows no
    word character on either side of a match. For bytes, both follow ASCII.

    >>> Matcher(["he", "hers", "she"]).find("ushers he").tolist()
    [(1, 4, 2), (7, 9, 0)]
    """

    def __init__(
        self,
        patterns: Iterable[str] | Iterable[bytes] | Mapping[str, int] | Mapping[bytes, int],
        *,
        prefer: Literal["longest", "first"] = "longest",
        ignore_case: bool = False,
        whole_words: bool = False,
        backend: Backend = "auto",
    ) -> None:
        check_choice("prefer", prefer, ("longest", "first"))
        self._options: dict[str, Any] = {
            "prefer": prefer,
            "ignore_case": ignore_case,
            "whole_words": whole_words,
            "backend": backend,
        }
        self._patterns = Patterns(patterns, ignore_case=ignore_case)
        self._kind = self._patterns.kind
        self._engine = Engine(backend, self._patterns.keys)
        self._scan = Scan(self._patterns, self._engine, prefer == "first", ignore_case, whole_words)
        if backend == "compiled":
            self._warm_up()

    def _warm_up(self) -> None:
        """Load all the code that a call can need."""
        nothing = (self._kind or str)()
        for overlapping in (False, True):
            self._scan.run(self._find, nothing, overlapping, None)
        self.find_overlapping(nothing)
        for function in (sift, copy_pieces):
            compiled(function)

    def find(self, text: Text) -> Matches:
        """The leftmost matches that do not overlap."""
        if type(text) is not self._kind:
            text = check_text(text, self._kind)
        if (short := self._scan.short) and (listed := short.leftmost(text)) is not None:
            return ListedMatches(listed)
        return Matches(*self._scan.run(self._find, text, False, None))

    def find_overlapping(self, text: Text) -> Matches:
        """Every match, by end and then start."""
        text = check_text(text, self._kind)
        if (short := self._scan.short) and (listed := short.overlapping(text)) is not None:
            return ListedMatches(listed)
        return Matches(*self._scan.run(self._find, text, True, None))

    def search(self, text: Text) -> Match | None:
        """The first match of `find`, without scanning the rest of the text."""
        text = check_text(text, self._kind)
        if (short := self._scan.short) and (listed := short.leftmost(text, 1)) is not None:
            return tuple.__new__(Match, listed[0]) if listed else None
        return self._scan.run(self._search, text)

    def count(self, text: Text, *, overlapping: bool = False) -> int:
        """How many matches there are. They are not stored, so there is no limit."""
        text = check_text(text, self._kind)
        if short := self._scan.short:
            listed = short.overlapping(text) if overlapping else short.leftmost(text)
            if listed is not None:
                return len(listed)
        return self._scan.run(self._count, text, overlapping)

    def find_batch(
        self, texts: Iterable[Text], *, overlapping: bool = False, threads: int | None = None
    ) -> MatchRows:
        """The matches of each text. `threads` defaults to the cores that this process may use."""
        rows = Rows(texts, self._kind)
        self._engine.foresee(int(rows.bounds[-1]))
        guard = Guard(
            partial(self._count_rows, rows, overlapping), rows.bounds.item(-1) + len(rows)
        )
        work = partial(self._find_rows, rows, overlapping, guard)
        bounds, columns = map_rows(work, rows.bounds, threads)
        return MatchRows(Matches(*columns), bounds, rows.nulls)

    def replace(self, text: AnyStr, replacement: Replacement) -> AnyStr:
        """`text` with the matches of `find` replaced: by a string, by a mapping from their ids,
        or by a function of each `Match`.
        """
        text = check_text(text, self._kind)
        replaced: AnyStr = splice(text, self.find(text), replacement)
        return replaced

    def stream(self, *, overlapping: bool = False) -> Stream:
        """A search of text that arrives in chunks."""
        return MatchStream(self._scan, self._kind, overlapping)

    @property
    def nbytes(self) -> int:
        """Bytes in the current backend's tables."""
        return self._engine.nbytes

    def __repr__(self) -> str:
        return f"<Matcher of {len(self._patterns.given)} patterns>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self._patterns.given,)

    def _find(
        self, text: Text, overlapping: bool, guard: Guard | None, searcher: Searcher
    ) -> Block:
        return join_blocks(partial(self._scan.whole, text, overlapping, searcher), len(text), guard)

    def _search(self, text: Text, searcher: Searcher) -> Match | None:
        block = next(self._scan.whole(text, False, searcher, size=1), None)
        return block and Matches(*block)[0]

    def _count(self, text: Text, overlapping: bool, searcher: Searcher) -> int:
        return sum(len(block[0]) for block in self._scan.whole(text, overlapping, searcher))

    @cached_property
    def _separator(self) -> str:
        """A control character that is in no pattern, or "" if the patterns use them all."""
        return min({*map(chr, range(32))} - self._patterns.keys.alphabet, default="")

    def _count_rows(self, rows: Rows, overlapping: bool) -> None:
        """Raise if the rows have too many matches in all."""

        def add(text: Text, total: int, searcher: Searcher) -> int:
            return count_blocks(self._scan.whole(text, overlapping, searcher), total)

        total = 0
        for first, last in pairwise(
            cut_rows(rows.bounds) if self._separator else range(len(rows) + 1)
        ):
            total = self._engine.run(add, rows.slice(first, last, self._separator).text, total)

    def _find_rows(
        self, rows: Rows, overlapping: bool, guard: Guard, first: int, last: int
    ) -> tuple[NDArray[np.int64], Block]:
        if not self._separator:
            found = [
                self._engine.run(self._find, rows.slice(row, row + 1).text, overlapping, guard)
                for row in range(first, last)
            ]
            return running_total(np.array([len(row[0]) for row in found], int)), concatenate(found)
        # No match crosses the separator, so the rows are searched as one text.
        text, text_bounds = rows.slice(first, last, self._separator)
        starts, ends, ids = self._engine.run(self._find, text, overlapping, guard)
        bounds = ends.searchsorted(text_bounds)
        origins = text_bounds[:-1].repeat(bounds[1:] - bounds[:-1])
        return bounds, (starts - origins, ends - origins, ids)
