"""`maxmunch encode`: corpora to token ids."""

from maxmunch.cli.encode.command import encode

__all__ = ["encode"]
