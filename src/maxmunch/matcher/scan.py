"""Searches one window of a text. A stream is a run of windows, and so is a long folded text."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from maxmunch.backends import Engine, Searcher
from maxmunch.blocks import BLOCK, Block, fill_blocks
from maxmunch.matcher.edges import make_edges, sift
from maxmunch.matcher.leftmost import find_leftmost, make_preference
from maxmunch.matcher.patterns import Patterns
from maxmunch.matcher.short import ShortSearch
from maxmunch.matcher.view import View, fold
from maxmunch.text import Text, as_str

Result = TypeVar("Result")
_WINDOW = 1 << 16  # Units that are folded at a time, so that the copies stay in cache.


class Scan:
    """A window comes with `begin`: the matches that start before it are known already or, if
    they may overlap, those that end by it.
    """

    def __init__(
        self, patterns: Patterns, engine: Engine, first: bool, ignore_case: bool, whole_words: bool
    ) -> None:
        self._patterns, self._longest = patterns, patterns.keys.longest
        self._folds, self._whole_words = bool(ignore_case), bool(whole_words)
        edges = make_edges(patterns.kind, whole_words)
        self._preference = make_preference(patterns.keys, first, edges, ignore_case or whole_words)
        self._engine = engine
        self.short: ShortSearch | None = None  # There once compiled code has run.

    def run(self, job: Callable[..., Result], text: Text, *arguments: Any) -> Result:
        """`Engine.run`."""
        if self._engine.compiled and not self.short:
            (searcher,) = self._engine.compiled
            self.short = ShortSearch(searcher, self._patterns, self._preference, self._folds)
        return self._engine.run(job, text, *arguments)

    def whole(
        self, text: Text, overlapping: bool, searcher: Searcher, size: int = BLOCK
    ) -> Iterator[Block]:
        """The matches of a complete text. `size` is that of the first block."""
        if self._folds:
            return self._by_windows(text, overlapping, searcher, size)
        return self.window(text, 0, len(text), overlapping, searcher, size)

    def _by_windows(
        self, text: Text, overlapping: bool, searcher: Searcher, size: int
    ) -> Iterator[Block]:
        offset = begin = 0
        width = _WINDOW if size == BLOCK else 256  # A search for one match begins small.
        while True:
            end = offset + begin + width + 4 * self._longest
            window = text[offset:end]
            limit = self.limit(window, begin, overlapping, end >= len(text))
            reached = limit
            for starts, ends, ids in self.window(window, begin, limit, overlapping, searcher, size):
                reached = max(limit, ends.item(-1))
                yield (starts + offset, ends + offset, ids) if offset else (starts, ends, ids)
            if end >= len(text):
                return
            keep = self.context(reached, overlapping)
            offset, begin, width = offset + keep, reached - keep, min(2 * width, _WINDOW)

    def limit(self, window: Text, begin: int, overlapping: bool, final: bool) -> int:
        """What `begin` can move on to: more text cannot change the matches up to there."""
        if final or self.ends_settled(window):
            return len(window)
        if overlapping:
            return max(begin, len(window) - self._whole_words)
        limit = max(begin, len(window) - self._longest + (not self._whole_words))
        # If nothing after it can begin a match, the next chunk need not be copied to join it.
        is_idle = self._patterns.keys.initials.isdisjoint(self._searched(window[limit:]))
        return len(window) if is_idle else limit

    def _searched(self, text: Text) -> str:
        return as_str(fold(text).text if self._folds else text)

    def ends_settled(self, window: Text) -> bool:
        """A unit that is in no pattern, such as a line's end, settles all that comes before it."""
        return not window or not self._patterns.keys.alphabet.issuperset(
            self._searched(window[-1:])
        )

    def context(self, begin: int, overlapping: bool) -> int:
        """Where the next window has to start, if it is to have this `begin`."""
        return max(0, begin - (self._longest if overlapping else 0) - self._whole_words)

    def window(
        self,
        window: Text,
        begin: int,
        limit: int,
        overlapping: bool,
        searcher: Searcher,
        size: int = BLOCK,
    ) -> Iterator[Block]:
        """The matches from `begin` to `limit`, with the patterns' ids."""
        text, seams, places, origins = view = fold(window) if self._folds else View(window)
        if places is not None:
            begin, limit = places.item(begin), places.item(limit)
        blocks: Iterator[Block]
        if overlapping:
            blocks = searcher.overlapping(text)
            if begin or limit < len(text) or self._whole_words or len(seams):
                blocks = self._sifted(blocks, view, begin, limit, searcher)
            blocks = chain.from_iterable(map(self._patterns.under_each_id, blocks))
        else:
            arguments = searcher.index(text), self._preference, text, seams, limit
            size = min(len(text) + 1, size)
            blocks = fill_blocks(searcher.run(find_leftmost), arguments, [begin], size)
            blocks = map(self._patterns.under_first_id, blocks)
        if origins is not None:
            return ((origins[starts], origins[ends], ids) for starts, ends, ids in blocks)
        return blocks

    def _sifted(
        self, blocks: Iterator[Block], view: View, begin: int, limit: int, searcher: Searcher
    ) -> Iterator[Block]:
        for block in blocks:
            new = slice(*np.searchsorted(block[1], (begin, limit), "right"))
            starts, ends, keys = block[0][new], block[1][new], block[2][new]
            kept = len(keys)
            if self._whole_words or len(view.seams):
                arguments = self._preference.edges, view.text, view.seams, kept
                kept = searcher.run(sift)(*arguments, starts, ends, keys)
            if kept:
                yield starts[:kept], ends[:kept], keys[:kept]
