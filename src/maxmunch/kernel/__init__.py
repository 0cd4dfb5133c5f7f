"""Kernels: functions written once, which the interpreter and Numba can both run.

A kernel uses ints, floats, tuples, texts, flat buffers and `Struct`s, and calls other
kernels. It allocates nothing and never uses a negative index. Importing this package does
not import Numba; the first call of `compiled` does.
"""

from maxmunch.kernel.language import (
    Float64s,
    Floats,
    Int32s,
    Int64s,
    Ints,
    OutOfRoom,
    Struct,
    UInt8s,
    UInt16s,
    UInt32s,
    implements,
    inlined,
    kernel,
    listing,
    unit,
)
from maxmunch.kernel.running import Runner, compiled, interpreted, numba_is_running

__all__ = [
    "Float64s",
    "Floats",
    "Int32s",
    "Int64s",
    "Ints",
    "OutOfRoom",
    "Runner",
    "Struct",
    "UInt8s",
    "UInt16s",
    "UInt32s",
    "compiled",
    "implements",
    "inlined",
    "interpreted",
    "kernel",
    "listing",
    "numba_is_running",
    "unit",
]
