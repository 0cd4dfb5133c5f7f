"""Texts as strings of units: code points in a str, bytes in a bytes."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch import unicode

Text = str | bytes


def as_str(text: Text) -> str:
    """A str with the same units."""
    return text if isinstance(text, str) else text.decode("latin-1")


def to_units(text: str) -> NDArray[np.int32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def from_units(units: Any) -> str:
    return str(units, "utf-32-le", "surrogatepass")


@cache
def unit_classes(kind: type | None) -> NDArray[np.uint16]:
    """The class bits of every unit that a text of this kind can hold. Bytes follow ASCII."""
    if kind is bytes:
        return np.pad(unicode.classes()[:128], (0, 128))
    return unicode.classes()
