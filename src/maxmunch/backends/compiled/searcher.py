"""The compiled backend's tables for one set of keys."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from maxmunch.backends.chains import make_chains
from maxmunch.backends.compiled.automaton import ROOT
from maxmunch.backends.compiled.build import build
from maxmunch.backends.compiled.links import Linked, find_longest_everywhere, find_overlapping, link
from maxmunch.backends.interface import Index, Keys
from maxmunch.blocks import BLOCK, Block, fill_blocks
from maxmunch.kernel import compiled
from maxmunch.text import Text

# Walking from every start costs at most this many steps a unit before `LinearSearcher` takes over.
DEPTH_LIMIT = 64


class CompiledSearcher:
    run = staticmethod(compiled)

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.automaton, self._depths = build(keys, DEPTH_LIMIT + 1)

    @cached_property
    def linked(self) -> Linked:
        return link(self.automaton, self._depths)

    @cached_property
    def backwards(self) -> Linked:
        return CompiledSearcher(Keys([string[::-1] for string in self.keys.strings])).linked

    @property
    def nbytes(self) -> int:
        tables: list[Any] = [self.automaton.codes, self.automaton.rows, self._depths]
        if "linked" in vars(self):
            tables.append(self.linked.links)
        return sum(table.nbytes for table in tables)

    def warm_up(self) -> None:
        """Load the code that only a deep match needs, if the keys allow one."""
        if self.keys.longest > DEPTH_LIMIT:
            LinearSearcher(self).index("")

    def index(self, text: Text) -> Index:
        return self.automaton

    def overlapping(self, text: Text) -> Iterator[Block]:
        size = min(4 * len(text) + 1, BLOCK)
        return fill_blocks(compiled(find_overlapping), (self.linked, text), [0, ROOT, ROOT], size)


class LinearSearcher:
    """Answers from one backward pass, in time that does not depend on the keys' length."""

    run = staticmethod(compiled)

    def __init__(self, forward: Any) -> None:
        self._forward: CompiledSearcher = forward
        self.keys, self.nbytes = forward.keys, forward.nbytes

    def index(self, text: Text) -> Index:
        longest = np.empty(len(text), np.int32)
        compiled(find_longest_everywhere)(self._forward.backwards, text, longest)
        return replace(self._forward.automaton, known=longest, chains=make_chains(self.keys))

    def overlapping(self, text: Text) -> Iterator[Block]:
        return self._forward.overlapping(text)
