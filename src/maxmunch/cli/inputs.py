"""Reading files and standard input, gzipped or not."""

import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from maxmunch.cli.errors import blame

STANDARD_INPUT = "-"
# No UTF-8 text begins with these bytes, so testing for them cannot misread a text file.
_GZIP_MAGIC = b"\x1f\x8b"


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back. Pipes cannot seek, and `peek` may come up short."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto1(buffer)

    def readall(self) -> bytes:
        return self._head.read() + self._rest.read()


def display_name(path: str) -> str:
    """The name of an input in messages and on a terminal."""
    return "(standard input)" if path == STANDARD_INPUT else path


@contextmanager
def open_input(path: str) -> Iterator[io.BufferedIOBase]:
    """Open a file, or standard input for `-`, as a stream of uncompressed bytes."""
    with ExitStack() as stack:
        if path != STANDARD_INPUT:
            source = stack.enter_context(open(path, "rb"))
        elif sys.stdin is None:
            raise OSError("not open")
        else:
            source = cast(io.BufferedReader, sys.stdin.buffer)
        head = source.read(len(_GZIP_MAGIC))
        # Reading a terminal past its end would wait for a second Ctrl-D.
        ended = len(head) < len(_GZIP_MAGIC)
        stream = io.BytesIO(head) if ended else io.BufferedReader(_Rewound(head, source))
        if head == _GZIP_MAGIC or path.lower().endswith(".gz"):
            yield stack.enter_context(gzip.GzipFile(fileobj=stream))
        else:
            yield stream


def read_text(path: str) -> str:
    """Read a UTF-8 input exactly as it is: line ends and a byte order mark stay."""
    with blame(display_name(path)), open_input(path) as stream:
        return stream.read().decode("utf-8")


def read_lines(path: str) -> list[str]:
    """Read the lines that are not blank, without a byte order mark. LF and CRLF end a line."""
    lines = read_text(path).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    return [line for line in lines if line.strip(" \t")]
