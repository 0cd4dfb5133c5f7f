"""Argument checks that the public classes share."""

import operator
from array import array
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_ID = 2**31 - 1


def check_integer(name: str, value: Any, *, least: int) -> int:
    """`value` as an int that is at least `least`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an int, not {type(value).__name__}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def check_real(name: str, value: Any) -> float:
    """`value` as a float so far from overflow that sums and products of such stay finite."""
    if type(value) is not float and not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not -1e100 <= (value if isinstance(value, int) else float(value)) <= 1e100:
        raise ValueError(f"{name} must be finite and at most 1e100 in size, not {value}")
    return float(value)


def check_ids(ids: Collection[Any]) -> NDArray[np.int32]:
    """`ids` as an array, if each is an int that fits."""
    try:
        numbers = np.frombuffer(array("i", ids), np.int32)
        if numbers.min(initial=0) >= 0:
            return numbers
    except (TypeError, OverflowError):
        pass
    misfit = next(value for value in ids if check_integer("an id", value, least=0) > MAX_ID)
    raise ValueError(f"the id {misfit} does not fit: ids go from 0 to {MAX_ID}")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_collection(name: str, items: Any) -> list[Any]:
    """The items of an iterable. One bare string is refused: it would iterate by character.

    So is a table, which would iterate by column.
    """
    if isinstance(items, str | bytes | bytearray):
        raise TypeError(f"{name} must be a collection, not one {type(items).__name__}")
    if hasattr(items, "columns"):
        raise TypeError(f"{name} must be one column, not a whole {type(items).__name__}")
    try:
        iterator = iter(items)
    except TypeError:
        raise TypeError(f"{name} must be a collection, not {type(items).__name__}") from None
    return list(iterator)


def check_text(text: Any, kind: type | None, name: str = "text") -> Any:
    """`text` if it is of `kind`: str, bytes, or None for either."""
    if isinstance(text, kind or str | bytes):
        return text
    if kind is not str and isinstance(text, bytearray | memoryview):
        return bytes(text)  # A kernel runs without the GIL, so its text must not change.
    wanted = kind.__name__ if kind else "str or bytes"
    raise TypeError(f"{name} must be {wanted}, not {type(text).__name__}")


def check_texts(texts: list[Any], kind: type, name: str) -> list[Any]:
    """`check_text` of each, at the cost of one pass over their types if all is well."""
    if set(map(type, texts)) - {kind}:
        return [check_text(text, kind, name) for text in texts]
    return texts


def check_row(index: Any, rows: int) -> int:
    """A row's number, which may count from the end."""
    if not -rows <= (row := operator.index(index)) < rows:
        raise IndexError(f"there is no row {row} in a batch of {rows}")
    return row % rows


def check_strings(name: str, items: list[Any]) -> tuple[list[str], type | None]:
    """The items as str (a byte becomes one character) and their kind, None if there are none."""
    kinds: set[type] = set()
    for found in set(map(type, items)):
        if not issubclass(found, str | bytes):
            raise TypeError(f"{name} must be str or bytes, not {found.__name__}")
        kinds.add(str if issubclass(found, str) else bytes)
    if len(kinds) > 1:
        raise TypeError(f"{name} must be all str or all bytes, not a mix of str and bytes")
    if bytes in kinds:
        return [item.decode("latin-1") for item in items], bytes
    return items, str if items else None
