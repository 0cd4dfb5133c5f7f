"""Numba policy: compile options, signatures and the disk cache."""

import contextlib
import inspect
import types
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import overload, overload_method

from maxmunch.kernel import intrinsics, numba_lists  # noqa: F401  (imported to be registered)
from maxmunch.kernel.language import INLINED, LISTING, UNREGISTERED, annotations_of
from maxmunch.kernel.numba_types import StructType, numba_type

# Kernels allocate nothing, so they need no reference counts, which cost more than their loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# `_QuickCache` relies on Numba's internals, so it is used only with releases that it is tested on.
_KNOWN_CACHES = {(0, 68)}


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads saved code without first importing all that Numba can compile, SciPy included.

    That is half of a process's start-up. Kernels need only the symbols of Numba's runtime.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def compile_entry(
    function: Callable[..., Any], structs: tuple[type, ...], source_hash: str
) -> Callable[..., Any] | None:
    """Machine code for a kernel, callable from Python; None if Numba's JIT is switched off.

    The result skips Numba's dispatch on argument types, which costs microseconds a call.
    """
    if numba.config.DISABLE_JIT:
        return None
    hints, classes = annotations_of(function), iter(structs)
    signature = tuple(
        numba_type(next(classes) if isinstance(hints[name], TypeVar) else hints[name])
        for name in inspect.signature(function).parameters
    )
    # One cache index per name: processes that compile at once never rewrite each other's.
    checks = "checked" if numba.config.BOUNDSCHECK else "unchecked"
    entry = types.FunctionType(function.__code__, function.__globals__)
    entry.__qualname__ = "_".join(
        [function.__name__, *(cls.__name__ for cls in structs), checks, source_hash]
    )
    options = _OPTIONS | {"nogil": function not in LISTING}
    with global_compiler_lock:
        while UNREGISTERED:
            _register(UNREGISTERED.pop())
        dispatcher = numba.njit(**options)(entry)
        with contextlib.suppress(RuntimeError):  # There is no folder to write the cache to.
            if numba.version_info.short in _KNOWN_CACHES:
                dispatcher._cache = _QuickCache(entry)
            else:
                dispatcher.enable_caching()
        with contextlib.suppress(OSError):  # A full disk: the code is compiled, just not saved.
            dispatcher.compile(signature)
        if signature not in dispatcher.overloads:
            dispatcher = numba.njit(signature, **options)(entry)
    _ALIVE.append(dispatcher)
    entry_point: Callable[..., Any] = dispatcher.overloads[signature].entry_point
    return entry_point


# An entry point does not keep its dispatcher, which owns the code, from being freed.
_ALIVE: list[Any] = []


def _register(function: Callable[..., Any]) -> None:
    name = function.__name__
    options = {"jit_options": _OPTIONS | {"forceinline": function in INLINED}, "strict": False}
    if name == function.__qualname__:
        overload(function, **options)(intrinsics.with_parameters(function, lambda *_: function))
    elif name not in _METHOD_NAMES:  # Methods of one name share parameters and options.
        _METHOD_NAMES.add(name)
        overload_method(StructType, name, **options)(
            intrinsics.with_parameters(function, lambda self, *_: getattr(self.cls, name, None))
        )


_METHOD_NAMES: set[str] = set()
