"""What kernels are written with. Annotations decide the compiled types."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Annotated, Any, Protocol, TypeVar, dataclass_transform, get_args, get_type_hints

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


class Ints(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> int: ...
    def __setitem__(self, index: int, value: int, /) -> None: ...


class Floats(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> float: ...
    def __setitem__(self, index: int, value: float, /) -> None: ...


# Flat buffers. Whatever the width in memory, a kernel computes with 64-bit numbers.
UInt8s = Annotated[Ints, "uint8"]
UInt16s = Annotated[Ints, "uint16"]
UInt32s = Annotated[Ints, "uint32"]
Int32s = Annotated[Ints, "int32"]
Int64s = Annotated[Ints, "int64"]
Float64s = Annotated[Floats, "float64"]

# Kernels that Numba has not been told about yet.
UNREGISTERED: list[Callable[..., Any]] = []
INLINED: set[Callable[..., Any]] = set()
LISTING: set[Callable[..., Any]] = set()
# For a protocol, the Struct that stands behind it in compiled code.
IMPLEMENTATIONS: dict[type, type] = {}


class OutOfRoom(Exception):
    """A kernel filled one of its buffers. The caller makes them larger and calls again."""


def kernel(function: Function) -> Function:
    """Let compiled code call this function or `Struct` method. It stays plain Python."""
    UNREGISTERED.append(function)
    return function


def inlined(function: Function) -> Function:
    """A kernel that is compiled into its callers, because it runs for every unit or token."""
    INLINED.add(function)
    return kernel(function)


def listing(function: Function) -> Function:
    """A kernel, called from Python only, that returns a list and so must hold the GIL."""
    LISTING.add(function)
    return function


def implements(protocol: type) -> Callable[[Class], Class]:
    """Make the decorated `Struct` the compiled meaning of the annotation `protocol`."""

    def register(cls: Class) -> Class:
        IMPLEMENTATIONS[protocol] = cls
        return cls

    return register


def element_type(annotation: Any) -> str | None:
    """The dtype name in a buffer annotation; None for any other annotation."""
    return get_args(annotation)[1] if hasattr(annotation, "__metadata__") else None


annotations_of: Callable[[Any], dict[str, Any]] = cache(
    partial(get_type_hints, include_extras=True)
)


@dataclass_transform(eq_default=False)
class Struct:
    """Named numbers, buffers and other structs, handed to compiled code as one pointer.

    Fields are not reassigned. Arrays are kept as memoryviews, which give the interpreter
    plain ints and floats.
    """

    def __init_subclass__(cls) -> None:
        dataclass(eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = value.data

    @cached_property
    def address(self) -> int:
        """Where the fields lie in memory, two words each."""
        fields = annotations_of(type(self)).items()
        layout = [word for field, kind in fields for word in _words(getattr(self, field), kind)]
        # setdefault: when two threads get here at once, both must use the block that is kept.
        return int(vars(self).setdefault("_block", np.array(layout, np.int64)).ctypes.data)


def _words(value: Any, annotation: Any) -> tuple[int, int]:
    """The two 64-bit words that hold a field."""
    if dtype := element_type(annotation):
        array = np.asarray(value)
        if array.dtype != dtype or array.ndim != 1 or not array.flags.c_contiguous:
            raise TypeError(f"expected a flat {dtype} buffer, not {array.dtype}{array.shape}")
        return array.ctypes.data, len(array)
    if annotation is float:
        return struct.unpack("q", struct.pack("d", value))[0], 0
    if annotation in (int, bool):
        return int(value), 0
    if not isinstance(value, Struct) or type(value) is not IMPLEMENTATIONS.get(
        annotation, annotation
    ):
        raise TypeError(f"expected {annotation.__name__}, not {type(value).__name__}")
    return value.address, 0


def unit(text: Any, position: int) -> int:
    """The code point at `position`. A text is read in its own memory; a buffer will do too."""
    found: str | int = text[position]
    return ord(found) if isinstance(found, str) else found
