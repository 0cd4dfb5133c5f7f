"""Apache Arrow columns in and out. pyarrow is an extra, imported only when one turns up."""

from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PROTOCOLS = "__arrow_c_stream__", "__arrow_c_array__", "__arrow_array__"


def _pyarrow() -> ModuleType:
    try:
        import pyarrow
    except ImportError:
        raise ImportError("to_arrow needs pyarrow: pip install pyarrow") from None
    module: ModuleType = pyarrow
    return module


def is_column(texts: object) -> bool:
    """Whether it offers Arrow data, as pyarrow's arrays and pandas' and Polars' series do."""
    if type(texts) is not list and any(hasattr(texts, name) for name in _PROTOCOLS):
        # Without pyarrow a series is just an iterable. So is a table, which is refused as one.
        return not hasattr(texts, "columns") and find_spec("pyarrow") is not None
    return False


def kind_of(arrow_type: Any) -> type:
    """What a value of this type is in Python: `str`, `bytes`, or `object` for all else."""
    if _pyarrow().types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    name = str(arrow_type).removeprefix("large_").removesuffix("_view")
    return {"string": str, "binary": bytes}.get(name, object)


def _read(texts: Any, name: str) -> Any:
    """A chunked array whose strings, if it has any, are valid UTF-8."""
    pa = _pyarrow()
    try:
        chunks = texts if hasattr(texts, "__arrow_c_stream__") else [pa.array(texts)]
        column = pa.chunked_array(chunks)
        column.validate(full=True)
    except pa.ArrowException as error:
        # pyarrow reports some objects of the wrong type as invalid values.
        mistyped = isinstance(error, TypeError) or "convert" in str(error)
        problem = TypeError if mistyped else ValueError
        raise problem(f"{name} is not a valid column of text: {error}") from None
    return column


class Column:
    """A column of strings or binaries, in which a null counts as an empty text."""

    def __init__(self, texts: Any, kind: type | None, name: str) -> None:
        pa = _pyarrow()
        import pyarrow.compute as pc

        column = _read(texts, name)
        # pandas gives a column without values any type, such as float.
        blank = column.null_count == len(column) and not pa.types.is_nested(column.type)
        self.kind = (kind or str) if blank else kind_of(column.type)
        if self.kind is object or kind not in (None, self.kind):
            wanted = kind.__name__ if kind else "str or bytes"
            raise TypeError(f"{name} must be one column of {wanted}, not of {column.type}")
        self._type = pa.large_string() if self.kind is str else pa.large_binary()
        if blank:
            column = pa.chunked_array([pa.nulls(len(column), self._type)])
        elif pa.types.is_dictionary(column.type):
            # The entries first: pyarrow cannot take from views.
            column = column.cast(pa.dictionary(column.type.index_type, self._type)).cast(self._type)
        elif "view" in str(column.type):
            column = column.cast(self._type)
        self._column = column
        self.nulls: NDArray[np.bool_] | None = None
        if column.null_count:
            self.nulls = column.is_null().to_numpy()
        measure = pc.utf8_length if self.kind is str else pc.binary_length
        self.lengths: NDArray[Any] = measure(self._column).fill_null(0).to_numpy()

    def _rows(self, first: int, last: int) -> Any:
        pa = _pyarrow()
        rows = self._column.slice(first, last - first).cast(self._type).combine_chunks()
        return rows.fill_null(pa.scalar("", self._type)) if rows.null_count else rows

    def joined(self, first: int, last: int, separator: str, pairs: "Column | None" = None) -> Any:
        """The rows as one text: a single Python object, however many they are."""
        pa = _pyarrow()
        import pyarrow.compute as pc

        rows = self._rows(first, last)
        nothing = pa.scalar("", self._type)
        if pairs:
            rows = pc.binary_join_element_wise(rows, pairs._rows(first, last), nothing)
        if separator:
            rows = pc.binary_join_element_wise(rows, nothing, pa.scalar(separator, self._type))
        if not len(rows) or rows.buffers()[2] is None:
            return self.kind()
        _, offsets, data = rows.buffers()
        low, high = np.frombuffer(offsets, np.int64, len(rows) + 1, 8 * rows.offset)[[0, -1]]
        memory = memoryview(data)[low : high - len(separator)]
        return str(memory, "utf-8") if self.kind is str else bytes(memory)

    def texts(self, first: int, last: int) -> list[Any]:
        texts: list[Any] = self._rows(first, last).to_pylist()
        return texts


def to_lists(bounds: NDArray[np.int64], values: Any, nulls: NDArray[np.bool_] | None) -> Any:
    """A large list array over the memory of `values`: an array, pairs, or a dict of arrays."""
    pa = _pyarrow()
    if isinstance(values, dict):
        values = pa.StructArray.from_arrays(list(map(pa.array, values.values())), list(values))
    elif values.ndim == 2:
        values = pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
    else:
        values = pa.array(values)
    mask = None if nulls is None else pa.array(nulls)
    return pa.LargeListArray.from_arrays(pa.array(bounds), values, mask=mask)
