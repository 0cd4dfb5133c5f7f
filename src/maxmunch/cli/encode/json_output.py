"""Batches as JSON Lines."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec
from numpy.typing import NDArray

from maxmunch import Batch

# A Python integer is ten times the size of an id, so only this many exist at once.
_PIECE = 1 << 16
_encode = msgspec.json.Encoder().encode


def json_rows(batch: Batch) -> Iterator[bytearray]:
    """Yield an object a line, in pieces of bounded size."""
    columns = [(b'{"ids":', batch.ids)]
    if batch.offsets is not None:
        columns.append((b',"offsets":', batch.offsets))
    nulls = None if batch.nulls is None else batch.nulls.data
    pending = bytearray()
    for row, (start, end) in enumerate(pairwise(batch.bounds.data)):
        for key, values in columns:
            pending += key
            if nulls is not None and nulls[row]:
                pending += b"null"
            elif end - start <= _PIECE:
                pending += _array(values[start:end])
            else:
                for low in range(start, end, _PIECE):
                    pending += b"[" if low == start else b","
                    pending += _array(values[low : min(low + _PIECE, end)])[1:-1]
                    yield pending
                    pending = bytearray()
                pending += b"]"
        pending += b"}\n"
        if len(pending) > 16 * _PIECE:
            yield pending
            pending = bytearray()
    yield pending


def _array(values: NDArray[Any]) -> bytes:
    if values.ndim == 1:
        return _encode(values.tolist())
    numbers = iter(values.ravel().tolist())  # Tuples are made faster than NumPy's nested lists.
    return _encode(list(zip(numbers, numbers, strict=True)))
