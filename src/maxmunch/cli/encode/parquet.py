"""Reading and writing Parquet. Importing this needs pyarrow."""

import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from maxmunch import Batch
from maxmunch.arrow import kind_of
from maxmunch.cli.encode.chunks import CHUNK_BYTES, Chunk, bad_row, no_field
from maxmunch.cli.inputs import STANDARD_INPUT, display_name

_MAGIC = b"PAR1"
_MOST_ROWS = 1024  # In one read: the next rows may be far longer than those before.


def read_parquet(path: str, field: str) -> Iterator[Chunk]:
    """A document, or a null, for each row."""
    name = display_name(path)
    with _seekable(path) as source:
        file_size = os.fstat(source.fileno()).st_size
        try:
            # By default pyarrow would hold the column of a whole row group.
            file = pq.ParquetFile(
                source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
            _check_column(file.schema_arrow, field)
            first = 1
            for column in _gather(_read_column(file, field)):
                numbers = range(first, first + len(column))
                progress = file_size * len(column) // max(file.metadata.num_rows, 1)
                texts = _as_text(column, name, first)
                yield Chunk(name, "row", numbers, texts, column.nbytes, progress)
                first = numbers.stop
        except pa.ArrowMemoryError:
            raise
        except pa.ArrowException as error:
            raise ValueError(f"not readable as Parquet ({error})") from None


@contextmanager
def parquet_writer(file: BinaryIO, *, offsets: bool) -> Iterator[Callable[[Batch], None]]:
    """Give a function that writes a batch as a row group."""
    types = {"ids": pa.large_list(pa.int32())}
    if offsets:
        types["offsets"] = pa.large_list(pa.list_(pa.int32(), 2))
    schema = pa.schema(types)
    writer = pq.ParquetWriter(file, schema, write_statistics=False)

    def write(batch: Batch) -> None:
        if len(batch):
            writer.write_table(pa.table(list(map(batch.to_arrow, schema.names)), schema=schema))

    try:
        yield write
    except BaseException:
        with suppress(OSError, pa.ArrowException):  # The first error is the one to report.
            writer.close()
        raise
    writer.close()


@contextmanager
def _seekable(path: str) -> Iterator[IO[bytes]]:
    """Parquet is read from its end, so a pipe or a gzipped file goes through a temporary one."""
    with ExitStack() as stack:

        def copied(stream: Any) -> IO[bytes]:
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            return copy

        if path == STANDARD_INPUT:
            file = copied(sys.stdin.buffer)
        else:
            file = stack.enter_context(open(path, "rb"))
            file = file if file.seekable() else copied(file)
        if file.read(len(_MAGIC)) != _MAGIC:
            file.seek(0)
            try:
                file = copied(gzip.GzipFile(fileobj=file, mode="rb"))
            except gzip.BadGzipFile as error:
                raise ValueError(f"not a Parquet file, plain or gzipped ({error})") from None
        yield file


def _check_column(schema: Any, field: str) -> None:
    if field not in schema.names:
        raise ValueError(no_field(field, schema.names))
    if schema.names.count(field) > 1:
        raise ValueError(f"more than one field is named {field!r}")
    kind = schema.field(field).type
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    if kind_of(kind) is object and not pa.types.is_null(kind):
        raise ValueError(f"the field {field!r} holds {kind}, not strings")


def _read_column(file: Any, field: str) -> Iterator[Any]:
    """The column as binary arrays of about half a chunk at most.

    pyarrow reads by rows. Their number follows both the row group's stated size and the rows
    just read, because the stated size counts a repeated document once.
    """
    paths = [file.schema.column(index).path for index in range(len(file.schema))]
    position = paths.index(field)
    for group in range(file.num_row_groups):
        stated = file.metadata.row_group(group)
        mean = stated.column(position).total_uncompressed_size // max(stated.num_rows, 1)
        for batch in file.iter_batches(1, [group], [field], use_threads=False):
            column = batch.column(field)
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            column = column.cast(pa.large_binary())
            fitting = CHUNK_BYTES // 2 // max(mean, column.nbytes // max(len(column), 1), 1)
            file.reader.set_batch_size(max(1, min(fitting, 4 * len(column), _MOST_ROWS)))
            yield column


def _gather(columns: Iterator[Any]) -> Iterator[Any]:
    held, size = [], 0
    for column in columns:
        held.append(column)
        size += column.nbytes
        if size >= CHUNK_BYTES:
            joined, held, size = pa.concat_arrays(held), [], 0
            yield joined
    if held:
        yield pa.concat_arrays(held)


def _as_text(column: Any, name: str, first: int) -> Any:
    try:
        return column.cast(pa.large_string())
    except pa.ArrowInvalid:
        for number, value in enumerate(column.to_pylist(), first):
            try:
                (value or b"").decode()
            except UnicodeDecodeError as error:
                raise bad_row(name, "row", number, f"not UTF-8 ({error.reason})") from None
        raise
