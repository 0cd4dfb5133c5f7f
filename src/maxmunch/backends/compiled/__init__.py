"""The fast backend: a double-array automaton over code points, run by compiled kernels."""

from maxmunch.backends.compiled.automaton import TooDeep
from maxmunch.backends.compiled.searcher import CompiledSearcher, LinearSearcher

__all__ = ["CompiledSearcher", "LinearSearcher", "TooDeep"]
