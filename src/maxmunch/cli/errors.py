"""Turning whatever goes wrong into one line on standard error and an exit status."""

import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from importlib.util import find_spec
from typing import TextIO

import click

from maxmunch.cli.escaping import harmless
from maxmunch.cli.signals import ending_on_interrupt

# What bad input raises, as opposed to a fault of ours. The last two come from damaged gzip data.
_EXPECTED = (OSError, ValueError, MemoryError, EOFError, zlib.error)


class Status(IntEnum):
    """Exit statuses. The first three are grep's, the others what a shell reports for a signal."""

    YES = 0
    NO = 1
    ERROR = 2
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class CommandError(Exception):
    """A failure whose message is ready for the user."""


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Turn an expected error in the block into a `CommandError` that names a file or model."""
    try:
        yield
    except BrokenPipeError:
        raise
    except _EXPECTED as error:
        raise CommandError(describe(error, about=name)) from error


def describe(error: Exception, *, about: str | None = None) -> str:
    """Say what went wrong in one line, and to which file if that is known."""
    match error:
        case UnicodeDecodeError():
            cause = f"not UTF-8 ({error.reason} at byte {error.start})"
        case MemoryError():
            cause = "out of memory"
        case EOFError() | zlib.error():
            cause = f"damaged gzip data ({error})"
        case OSError(strerror=str(cause)):
            about = about or error.filename
        case CommandError() | OSError() | ValueError():
            cause = str(error)
        case _:
            cause = f"unexpected {type(error).__name__}: {error}"
    return f"{about}: {cause}" if about and not cause.startswith(f"{about}:") else cause


def require(package: str, *, extra: str, purpose: str) -> None:
    """Refuse to go on without a package of one of our extras."""
    if find_spec(package) is None:
        raise CommandError(
            f"{purpose} needs {package}: install maxmunch with its {extra!r} extra, "
            f"or run 'pip install {package}'"
        )


def report(message: str) -> None:
    """Write a line to standard error."""
    with suppress(OSError):
        click.echo(f"maxmunch: {harmless(message)}", err=True)


def run(command: click.Command, arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. No exception gets out."""
    try:
        with ending_on_interrupt(), command.make_context("maxmunch", list(arguments)) as context:
            command.invoke(context)
    except click.exceptions.Exit as request:
        return int(request.exit_code)
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        return Status.PIPE_CLOSED
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "maxmunch"
        report(f"{error.format_message()} See '{path} --help'.")
        return Status.ERROR
    except Exception as error:
        report(describe(error))
        return Status.ERROR
    finally:
        _drop_unwritable(sys.stdout)
        _drop_unwritable(sys.stderr)
    return Status.YES


def _drop_unwritable(stream: TextIO | None) -> None:
    """Discard output that cannot be written, or Python would complain about it on exit."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
