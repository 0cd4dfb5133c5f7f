"""Three ways to answer "what matches here", and the choice between them."""

from maxmunch.backends.engine import BACKENDS, Backend, Engine
from maxmunch.backends.interface import NONE, Index, Keys, Searcher

__all__ = ["BACKENDS", "NONE", "Backend", "Engine", "Index", "Keys", "Searcher"]
