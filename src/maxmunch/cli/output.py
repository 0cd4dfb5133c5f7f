"""Writing to standard output, and to files that are never left half-written."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from maxmunch.cli.errors import CommandError, blame
from maxmunch.cli.signals import unwinding_on_signals


def is_terminal() -> bool:
    """Whether standard output is a terminal."""
    return sys.stdout is not None and sys.stdout.isatty()


def write(chunks: Iterable[str | bytes]) -> None:
    """Write to standard output: in a terminal's own encoding, anywhere else in UTF-8.

    A chunk of bytes holds UTF-8.
    """
    if sys.stdout is None:
        raise CommandError("standard output: not open")
    encoding = sys.stdout.encoding if is_terminal() else "utf-8"
    with blame("standard output"):
        for chunk in chunks:
            if isinstance(chunk, bytes) and encoding != "utf-8":
                chunk = chunk.decode()
            if isinstance(chunk, str):
                chunk = chunk.encode(encoding, "backslashreplace")
            unwritten = memoryview(chunk)
            while unwritten:  # Under `python -u` the stream is raw, and may take only a part.
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()


def write_line(line: str) -> None:
    """Write one line to standard output."""
    write([line, "\n"])


@contextmanager
def atomic_file(path: str) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block ends well.

    After an error or a signal nothing new is left and an existing file is untouched. Symbolic links
    are followed and permissions kept. Devices and pipes cannot be replaced, and are written to.
    """
    with blame(path):
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is read-only")
        draft = target.with_name(f".maxmunch-{secrets.token_hex(8)}.tmp")
        with unwinding_on_signals():
            try:
                with open(draft, "xb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())  # Some disks say only now that they are full.
                os.replace(draft, target)
            finally:
                draft.unlink(missing_ok=True)
