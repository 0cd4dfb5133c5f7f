"""Runs jobs on the backend that was asked for, and makes the choice for `auto`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, get_args

from maxmunch.backends.ahocorasick import AhoCorasickSearcher
from maxmunch.backends.compiled import CompiledSearcher, LinearSearcher, TooDeep
from maxmunch.backends.interface import Keys, Searcher
from maxmunch.backends.trie import TrieSearcher
from maxmunch.checks import check_choice
from maxmunch.kernel import Runner, numba_is_running
from maxmunch.text import Text, size_in_utf8

Backend = Literal["auto", "trie", "ahocorasick", "compiled"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)
Result = TypeVar("Result")

# What the move to compiled code costs, in nanoseconds, with and without Numba's start-up.
_COLD_START, _WARM_START = 5e8, 2e7
# The least that a byte is charged, so that any object has moved by the time it has seen 10 MB.
_BYTE_COST = 60
_CALL_COST = 8000  # What compiled code saves on a call, however short its text.


class Outgrown(Exception):
    """The work done and in hand now repays the move to compiled code."""


class Budget:
    """Adds up what slow work costs. The figures are estimates, so runs are repeatable."""

    def __init__(self) -> None:
        self._spent = 0.0

    def spend(self, nanoseconds: float) -> None:
        self._spent += nanoseconds
        if self._spent > (_WARM_START if numba_is_running() else _COLD_START):
            raise Outgrown


class Engine:
    """A searcher for each set of keys, all on one backend."""

    def __init__(self, backend: Backend, *key_sets: Keys, begin_on_trie: bool = False) -> None:
        check_choice("backend", backend, BACKENDS)
        self._key_sets = key_sets
        self._budget: Budget | None = None
        self.searchers: Sequence[Searcher]
        self.compiled: Sequence[CompiledSearcher] = ()  # The searchers, once they are compiled.
        if backend == "compiled":
            for searcher in self._compile():
                searcher.warm_up()
        elif backend == "trie":
            self.searchers = [TrieSearcher(keys).built() for keys in key_sets]
        elif backend == "ahocorasick":
            self.searchers = [AhoCorasickSearcher(keys).built() for keys in key_sets]
        else:
            self._budget = budget = Budget()
            self._first = [
                TrieSearcher(keys) if begin_on_trie else AhoCorasickSearcher(keys, budget.spend)
                for keys in key_sets
            ]
            self.searchers = self._first

    @property
    def nbytes(self) -> int:
        return sum(searcher.nbytes for searcher in self.searchers)

    def _compile(self) -> list[CompiledSearcher]:
        searchers = [CompiledSearcher(keys) for keys in self._key_sets]
        self.searchers = self.compiled = searchers
        self._budget = None
        self._first = []
        return searchers

    def foresee(self, units: int, size: float = 0, overhead: float = 0) -> None:
        """Charge `auto` for a job of so many units, `size` bytes and `overhead` ns a unit."""
        if self._budget:
            scanning = overhead + sum(searcher.unit_cost for searcher in self._first)
            self.runner(_CALL_COST + max(units * scanning, max(size, units) * _BYTE_COST))

    def runner(self, nanoseconds: float) -> Runner:
        """How to run a kernel that would take the interpreter this long."""
        if budget := self._budget:
            try:
                budget.spend(nanoseconds)
            except Outgrown:
                self._compile()
        return self.searchers[0].run

    def run(self, job: Callable[..., Result], text: Text, *arguments: Any) -> Result:
        """`job(text, *arguments, *searchers)`. It may be cut short and run again from the top."""
        if self._budget:
            self.foresee(len(text), size_in_utf8(text))
        searchers = self.searchers
        try:
            return job(text, *arguments, *searchers)
        except Outgrown:
            if self._budget:
                self._compile()
        except TooDeep:
            return job(text, *arguments, *map(LinearSearcher, searchers))
        return self.run(job, text, *arguments)
