"""The unit in which a corpus is read, encoded and written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from maxmunch.cli.errors import CommandError

CHUNK_BYTES = 1 << 21


@dataclass(frozen=True)
class Chunk:
    """Neighbouring documents of one input: about `CHUNK_BYTES`, or more if one is long."""

    name: str
    unit: str  # What `numbers` counts: "line" or "row".
    numbers: Sequence[int]
    texts: Any  # A list of strings and None, or an Arrow array.
    size: int  # Bytes of text.
    progress: int  # Bytes of the input.


def bad_row(name: str, unit: str, number: int, cause: str) -> CommandError:
    """An error that names a line or row of an input, counting from 1."""
    return CommandError(f"{name}: {unit} {number}: {cause}")


def no_field(field: str, present: Sequence[str]) -> str:
    """Say that a field is missing, and which there are."""
    names = ", ".join(repr(name[:40]) for name in present[:10]) or "none"
    return f"no field {field!r} (it has {names}{', ...' * (len(present) > 10)}); see --field"
