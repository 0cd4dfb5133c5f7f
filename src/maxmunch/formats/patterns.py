"""The regular expressions of Replace steps."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from maxmunch.errors import ModelError

if TYPE_CHECKING:
    import regex

# What real files use. Loading them needs no regular expression engine.
WHITESPACE_PATTERNS = (" {2,}", " +", r"\s+")


@lru_cache(maxsize=32)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """`^` and `$` match at each line, as in Oniguruma, for which the patterns are written."""
    import regex

    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, ValueError, OverflowError, KeyError) as error:
        raise ModelError(f"the Replace pattern {pattern!r} is not supported: {error}") from None
