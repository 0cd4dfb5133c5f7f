"""What Ctrl-C and requests to end do."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from types import FrameType
from typing import NoReturn

_ENDING = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class _Signalled(BaseException):
    """Carries the number of a signal that asks the process to end."""


def ending_on_interrupt() -> AbstractContextManager[None]:
    """Within the block, Ctrl-C ends the process at once.

    Python's own handler would wait for native code, and print a traceback if the signal arrived
    inside one of Numba's callbacks.
    """
    return _handling([signal.SIGINT], signal.SIG_DFL)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Let the block clean up before a signal ends the process, which then waits for no thread."""
    try:
        with _handling(_ENDING, _unwind):
            yield
    except _Signalled as stop:
        if os.name == "posix":
            signal.raise_signal(stop.args[0])
        raise KeyboardInterrupt from None


def _unwind(number: int, frame: FrameType | None) -> NoReturn:
    for other in _ENDING:  # A second Ctrl-C must not cut the cleaning short.
        if signal.getsignal(other) is _unwind:
            signal.signal(other, signal.SIG_IGN)
    raise _Signalled(number)


@contextmanager
def _handling(
    numbers: Iterable[int], handler: signal.Handlers | Callable[[int, FrameType | None], object]
) -> Iterator[None]:
    """Give signals to `handler` within the block, unless the process was told to ignore them."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                if (previous := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    stack.callback(signal.signal, number, previous)
                    signal.signal(number, handler)
        yield
