"""Reading files and standard input, gzipped or not."""

import codecs
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import cast

from maxmunch.cli.errors import blame

STANDARD_INPUT = "-"
BLOCK_BYTES = 1 << 18
# No UTF-8 text begins with these bytes, so testing for them cannot misread a text file.
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS


def display_name(path: str) -> str:
    """The name of an input in messages and on a terminal."""
    return "(standard input)" if path == STANDARD_INPUT else path


def read_chunks(path: str) -> Iterator[str]:
    """Yield a UTF-8 input as it arrives, exactly as it is: line ends and a byte order mark stay."""
    with blame(display_name(path)), ExitStack() as stack:
        if path != STANDARD_INPUT:
            source = stack.enter_context(open(path, "rb"))
        elif sys.stdin is None:
            raise OSError("not open")
        else:
            source = cast(io.BufferedReader, sys.stdin.buffer)
        _check_not_output(source)
        blocks: Iterator[bytes] = iter(partial(source.read1, BLOCK_BYTES), b"")
        head = next(blocks, b"")
        if head == _GZIP_MAGIC[:1]:
            head += next(blocks, b"")
        blocks = chain([head], blocks)
        if head.startswith(_GZIP_MAGIC):
            blocks = _decompress(blocks)
        elif head and path.lower().endswith(".gz"):
            raise ValueError("Not a gzipped file")
        yield from _decode(blocks)


def read_text(path: str) -> str:
    """Read a whole input."""
    return "".join(read_chunks(path))


def _check_not_output(source: io.BufferedReader) -> None:
    """After `>> FILE`, reading FILE would go on until the disk was full."""
    try:
        status, output = os.fstat(source.fileno()), os.fstat(sys.stdout.fileno())
    except (OSError, AttributeError):  # One of them is closed, or is not a file.
        return
    if stat.S_ISREG(status.st_mode) and os.path.samestat(status, output):
        raise ValueError("it is also the output")


def _decompress(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Not `gzip.GzipFile`, which waits for a full buffer and so would stall on a slow pipe."""
    member = zlib.decompressobj(_GZIP_FORMAT)
    for block in blocks:
        while True:
            if member.eof:
                if not (block := block.lstrip(b"\0")):  # Zeros may pad a member.
                    break
                member = zlib.decompressobj(_GZIP_FORMAT)
            if output := member.decompress(block, BLOCK_BYTES):
                yield output
            block = member.unused_data if member.eof else member.unconsumed_tail
            if not block and len(output) < BLOCK_BYTES:
                break
    if not member.eof:
        raise EOFError("it ends too early")


def _decode(blocks: Iterable[bytes]) -> Iterator[str]:
    """Yield all the text before the first bad byte, wherever the blocks happen to be cut."""
    position, rest = 0, b""
    try:
        for block in blocks:
            rest += block
            text, used = codecs.utf_8_decode(rest, "strict", False)
            position, rest = position + used, rest[used:]
            yield text
        yield rest.decode()
    except UnicodeDecodeError as error:
        yield rest[: error.start].decode()
        error.start += position
        raise
