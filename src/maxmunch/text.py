"""Texts as strings of units: code points in a str, bytes in a bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Text = str | bytes


def as_str(text: Text) -> str:
    """A str with the same units."""
    return text if isinstance(text, str) else text.decode("latin-1")


def to_units(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def from_units(units: Any) -> str:
    return str(units, "utf-32-le", "surrogatepass")


def by_unit(table: NDArray[Any], kind: type | None) -> NDArray[Any]:
    """A table by code point, for the units of this kind of text. Bytes follow ASCII."""
    return np.pad(table[:128], (0, 128)) if kind is bytes else table


def size_in_utf8(text: Text) -> float:
    """Estimated from a sample."""
    if isinstance(text, bytes) or text.isascii():
        return len(text)
    sample = text[:: 1 + len(text) // 256]
    return len(sample.encode("utf-8", "surrogatepass")) * len(text) / len(sample)
