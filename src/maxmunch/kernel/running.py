"""The two ways to run a kernel."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np

Result = TypeVar("Result")


class Runner(Protocol):
    """Turns a kernel into a function that takes arrays, and str or bytes for a text.

    `structs` are the classes of the parameters that are annotated with a TypeVar.
    """

    def __call__(
        self, function: Callable[..., Result], /, *structs: type
    ) -> Callable[..., Result]: ...


def _hash_sources() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


# Numba's cache notices changes to a function's own file only, so every cached name carries
# this hash. It is taken at import: the files may be replaced while the process runs.
SOURCE_HASH = _hash_sources()


@cache
def interpreted(function: Callable[..., Result], /, *structs: type) -> Callable[..., Result]:
    def call(*arguments: Any) -> Result:
        return function(*map(_for_interpreter, arguments))

    return call


def _for_interpreter(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.data
    return argument.decode("latin-1") if isinstance(argument, bytes) else argument


@cache
def compiled(function: Callable[..., Result], /, *structs: type) -> Callable[..., Result]:
    from maxmunch.kernel.compiler import compile_entry

    return compile_entry(function, structs, SOURCE_HASH) or interpreted(function)


def numba_is_running() -> bool:
    """Whether this process has already paid for Numba's start-up."""
    return "maxmunch.kernel.compiler" in sys.modules
