"""Added and special tokens."""

from maxmunch.added.tokens import AddedTokens

__all__ = ["AddedTokens"]
