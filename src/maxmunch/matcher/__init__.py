"""Many patterns, found in one pass."""

from maxmunch.matcher.matcher import Matcher

__all__ = ["Matcher"]
