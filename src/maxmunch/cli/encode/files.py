"""Which format a name stands for, and the reader or writer of each."""

import gzip
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import PurePath
from typing import NamedTuple

import click

from maxmunch import Batch
from maxmunch.cli.encode.chunks import Chunk
from maxmunch.cli.encode.json_output import json_rows
from maxmunch.cli.encode.lines import read_json_lines, read_text_lines, read_unnamed_lines
from maxmunch.cli.errors import CommandError, blame, require
from maxmunch.cli.inputs import STANDARD_INPUT, display_name
from maxmunch.cli.output import atomic_file, write

STANDARD_OUTPUT = "-"
_OUTPUT_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet", ".pq": "parquet"}
_INPUT_FORMATS = _OUTPUT_FORMATS | {".txt": "text", ".json": "jsonl"}
# Reading these as text would encode their delimiters, or fail without saying why.
_UNREAD = (".csv", ".tsv", ".arrow", ".feather", ".zst", ".bz2", ".xz", ".zip", ".tar")


class Source(NamedTuple):
    """An input, and how to read it."""

    path: str
    format: str | None  # None if nothing names one.
    field: str
    size: int | None  # What its chunks' progress adds up to, if that is known.

    def chunks(self) -> Iterator[Chunk]:
        with blame(display_name(self.path)):
            if self.format == "parquet":
                from maxmunch.cli.encode.parquet import read_parquet

                yield from read_parquet(self.path, self.field)
            elif self.format == "jsonl":
                yield from read_json_lines(self.path, self.field)
            elif self.format == "text":
                yield from read_text_lines(self.path)
            else:
                yield from read_unnamed_lines(self.path)


def check_inputs(paths: Sequence[str], format: str | None, field: str | None) -> list[Source]:
    """Refuse now what would otherwise fail after the inputs before it had been encoded."""
    if paths.count(STANDARD_INPUT) > 1:
        raise click.UsageError("Standard input can be read only once.")
    sources = [_source(path, format, field) for path in paths]
    if field is not None and all(source.format == "text" for source in sources):
        raise click.UsageError("--field is for JSON Lines and Parquet, and the input is text.")
    return sources


def check_output(path: str, inputs: Sequence[str]) -> None:
    """Refuse an output that has no format, or that would replace one of `inputs`."""
    if path == STANDARD_OUTPUT:
        return
    format = _OUTPUT_FORMATS.get(_suffix(path))
    if format is None or (format == "parquet" and _is_gzipped(path)):
        raise click.UsageError(
            f"-o needs a name ending in .parquet, .jsonl or .jsonl.gz, not {path!r}."
        )
    if format == "parquet":
        _need_pyarrow(path)
    for other in inputs:
        with suppress(OSError, AttributeError):  # No such file, or no standard input.
            status = os.stat(sys.stdin.fileno() if other == STANDARD_INPUT else other)
            if os.path.samestat(os.stat(path), status):
                raise CommandError(f"{path}: the output would replace an input")


@contextmanager
def open_output(path: str, *, offsets: bool) -> Iterator[Callable[[Batch], None]]:
    """Give a function that writes a batch. A file appears only if the block ends well."""
    if path == STANDARD_OUTPUT:
        yield lambda batch: write(map(bytes, json_rows(batch)))
        return
    with atomic_file(path) as file, ExitStack() as stack:
        if _OUTPUT_FORMATS[_suffix(path)] == "parquet":
            from maxmunch.cli.encode.parquet import parquet_writer

            yield stack.enter_context(parquet_writer(file, offsets=offsets))
        elif _is_gzipped(path):
            # Higher levels are many times slower than encoding. No name or time: runs repeat.
            packed = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0))
            yield lambda batch: packed.writelines(json_rows(batch))
        else:
            yield lambda batch: file.writelines(json_rows(batch))


def _source(path: str, format: str | None, field: str | None) -> Source:
    size = None
    if path != STANDARD_INPUT:
        with blame(path):
            status = os.stat(path)
        if os.path.isdir(path):
            raise CommandError(f"{path}: this is a folder; name the files in it")
        if os.path.isfile(path) and not _is_gzipped(path):
            size = status.st_size
    suffix = _suffix(path)
    if format is None and suffix in _UNREAD:
        raise CommandError(
            f"{path}: {suffix} files are not read; convert it to text, JSON Lines or Parquet, "
            "or give --format if it is one of those"
        )
    format = format or _INPUT_FORMATS.get(suffix, None if field is None else "jsonl")
    if format == "parquet":
        _need_pyarrow(display_name(path))
    return Source(path, format, "text" if field is None else field, size)


def _is_gzipped(path: str) -> bool:
    return path.lower().endswith(".gz")


def _suffix(path: str) -> str:
    return PurePath(path.lower().removesuffix(".gz")).suffix


def _need_pyarrow(name: str) -> None:
    # Read when pyarrow is imported. Its own pool keeps tens of megabytes that it has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    require("pyarrow", extra="arrow", purpose=f"{name}: Parquet")
