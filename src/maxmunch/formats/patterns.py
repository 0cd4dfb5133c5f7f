"""The regular expressions of Replace steps."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from maxmunch.errors import LimitError, ModelError

if TYPE_CHECKING:
    import regex

# What real files use, and no engine is needed for: (any whitespace or only spaces, shortest run).
RUN_PATTERNS = {" {2,}": (False, 2), " +": (False, 1), r"\s+": (True, 1), r"\s{2,}": (True, 2)}

MAX_SECONDS = 10.0  # For a search, with a second more for each 100,000 characters.
_MAX_REPEATS = 100_000  # The engine writes counted repeats out when it compiles.
_COUNT = re.compile(r"(?<!\\[xo])\{0*([1-9]\d{0,9})")
# Recursion and \K can loop for ever, and (?r) yields matches from the right.
_REFUSED = re.compile(r"\\K|\(\?(?:[R&\d]|[+-]\d|P>|[a-zA-Z]*r[a-zA-Z]*[:)])")


class Pattern:
    """A regular expression that gives up, where backtracking would seem to hang.

    `^` and `$` match at each line, as in Oniguruma, for which the patterns are written.
    """

    def __init__(self, source: str) -> None:
        import regex

        self._name = f"the Replace pattern {source!r}"
        try:
            if found := _REFUSED.search(re.sub(r"\\[^K]", "_", source)):
                raise ValueError(f"it uses {found[0]}")
            if math.prod(map(int, _COUNT.findall(source))) > _MAX_REPEATS:
                raise ValueError(f"its counted repeats multiply to over {_MAX_REPEATS}")
            self._compiled = regex.compile(source, regex.MULTILINE)
        except (regex.error, ValueError, OverflowError, KeyError) as error:
            raise ModelError(f"{self._name} is not supported: {error}") from None

    def finditer(self, text: str) -> Iterator[regex.Match[str]]:
        with self._time_limit(text) as seconds:
            yield from self._compiled.finditer(text, timeout=seconds)

    def sub(self, replacement: Callable[[regex.Match[str]], str], text: str) -> str:
        with self._time_limit(text) as seconds:
            return self._compiled.sub(replacement, text, timeout=seconds)

    @contextmanager
    def _time_limit(self, text: str) -> Iterator[float]:
        seconds = MAX_SECONDS + len(text) / 100_000
        try:
            yield seconds
        except TimeoutError:
            raise LimitError(f"{self._name} took over {seconds:.0f} s on one text") from None


compile_pattern = lru_cache(maxsize=32)(Pattern)
