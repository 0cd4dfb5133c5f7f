"""A short text's matches as a list, from one call of compiled code."""

from collections.abc import Callable
from functools import cached_property

from maxmunch.backends import Index
from maxmunch.backends.compiled import CompiledSearcher, TooDeep
from maxmunch.backends.compiled.automaton import ROOT
from maxmunch.backends.compiled.links import Linked, find_overlapping
from maxmunch.kernel import Int32s, Int64s, Struct, UInt8s, compiled, kernel, listing
from maxmunch.kernel.lists import FEW, SHORT, Listed, few_int32s, few_int64s, list_matches
from maxmunch.matcher.edges import sift
from maxmunch.matcher.leftmost import Preference, find_leftmost
from maxmunch.matcher.patterns import Patterns
from maxmunch.matcher.view import NO_SEAMS, fold_in_place
from maxmunch.text import Text


class _Tables(Struct):
    index: Index
    preference: Preference
    ids: Int32s  # By key.
    no_seams: UInt8s


class ShortSearch:
    """Its methods give None for a text that is too long, or has too many matches."""

    def __init__(
        self, searcher: CompiledSearcher, patterns: Patterns, preference: Preference, folds: bool
    ) -> None:
        self._searcher, self._folds, self._has_repeats = searcher, folds, patterns.has_repeats
        self._tables = _Tables(searcher.automaton, preference, patterns.first_ids, NO_SEAMS)
        # A failed try is wasted, so texts of that length are not tried again for a while.
        self._reach = SHORT
        self._leftmost: Callable[..., Listed | None] = compiled(_list_leftmost)

    def leftmost(self, text: Text, most: int = FEW) -> Listed | None:
        return self.window(text, 0, len(text), 0, most)

    def window(
        self, text: Text, begin: int, limit: int, offset: int, most: int = FEW
    ) -> Listed | None:
        """The leftmost matches that start from `begin` to `limit`, moved on by `offset`."""
        if len(text) > (self._reach if most == FEW else SHORT):
            self._reach += self._reach < SHORT
            return None
        if (searched := fold_in_place(text) if self._folds else text) is None:
            return None
        try:
            listed = self._leftmost(self._tables, searched, begin, limit, offset, most)
        except TooDeep:
            listed = None
        if listed is None:
            self._reach = len(text) // 2
        return listed

    def overlapping(self, text: Text) -> Listed | None:
        if len(text) > SHORT or self._has_repeats:
            return None
        if (searched := fold_in_place(text) if self._folds else text) is None:
            return None
        return self._overlapping(self._tables, self._searcher.linked, searched)

    @cached_property
    def _overlapping(self) -> Callable[..., Listed | None]:
        return compiled(_list_overlapping)


@listing
def _list_leftmost(
    tables: _Tables, text: Text, begin: int, limit: int, offset: int, most: int
) -> Listed | None:
    starts, ends, keys = few_int64s(most), few_int64s(most), few_int32s(most)
    count, _ = find_leftmost(
        tables.index, tables.preference, text, tables.no_seams, limit, begin, starts, ends, keys
    )
    for number in range(count):
        starts[number], ends[number] = starts[number] + offset, ends[number] + offset
    return _with_ids(tables, starts, ends, keys, count if count < FEW else -1)


@listing
def _list_overlapping(tables: _Tables, linked: Linked, text: Text) -> Listed | None:
    starts, ends, keys = few_int64s(FEW), few_int64s(FEW), few_int32s(FEW)
    count = find_overlapping(linked, text, 0, ROOT, ROOT, starts, ends, keys)[0]
    kept = sift(tables.preference.edges, text, tables.no_seams, count, starts, ends, keys)
    return _with_ids(tables, starts, ends, keys, kept if count < FEW else -1)


@kernel
def _with_ids(
    tables: _Tables, starts: Int64s, ends: Int64s, keys: Int32s, count: int
) -> Listed | None:
    for number in range(count):
        keys[number] = tables.ids[keys[number]]
    return list_matches(starts, ends, keys, count)
