"""Reading, encoding and writing a corpus at the same time."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from maxmunch import Batch
from maxmunch.cli.encode.chunks import CHUNK_BYTES, Chunk, bad_row
from maxmunch.cli.encode.files import Source, open_output
from maxmunch.cli.errors import blame
from maxmunch.rows import running_total

Encode = Callable[[Any], Batch]
_BYTES_AHEAD = 4 * CHUNK_BYTES
_CHUNKS_AHEAD = 2


class _Encoded(NamedTuple):
    batch: Batch
    size: int
    progress: int


_Work = TypeVar("_Work", Chunk, _Encoded)
_Result = TypeVar("_Result")


def encode_corpus(sources: Sequence[Source], output: str, encode: Encode, *, offsets: bool) -> None:
    """Write a row for each document, in order.

    This thread reads, so that a signal can end a wait for input. A second one calls `encode`,
    and a third writes.
    """
    with ExitStack() as stack:
        write = stack.enter_context(open_output(output, offsets=offsets))
        advance = stack.enter_context(_progress_bar(sources))
        encoder, writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        stack.callback(encoder.shutdown, wait=False, cancel_futures=True)  # It may be compiling.
        stack.callback(writer.shutdown, cancel_futures=True)

        def store(encoded: _Encoded) -> int:
            write(encoded.batch)
            return encoded.progress

        chunks = (chunk for source in sources for chunk in source.chunks())
        batches = _map_ahead(encoder, lambda chunk: _encode_chunk(encode, chunk), chunks)
        for progress in _map_ahead(writer, store, batches):
            advance(progress)


def _map_ahead(
    pool: Executor, function: Callable[[_Work], _Result], items: Iterable[_Work]
) -> Iterator[_Result]:
    """`map` in a pool, taking more items only while those under way hold few bytes."""
    waiting: deque[tuple[Future[_Result], int]] = deque()
    for item in items:
        waiting.append((pool.submit(function, item), item.size))
        del item
        while len(waiting) > _CHUNKS_AHEAD or sum(size for _, size in waiting) > _BYTES_AHEAD:
            yield waiting.popleft()[0].result()
    while waiting:
        yield waiting.popleft()[0].result()


def _encode_chunk(encode: Encode, chunk: Chunk) -> _Encoded:
    with blame(chunk.name):
        try:
            return _Encoded(_with_nulls(encode, chunk.texts), chunk.size, chunk.progress)
        except ValueError:  # A model without an unknown token refuses some texts: find the first.
            for row, number in enumerate(chunk.numbers):
                try:
                    _with_nulls(encode, chunk.texts[row : row + 1])
                except ValueError as error:
                    raise bad_row(chunk.name, chunk.unit, number, str(error)) from None
            raise


def _with_nulls(encode: Encode, texts: Any) -> Batch:
    """`encode`, which takes nulls in a column but not in a list."""
    if not isinstance(texts, list) or None not in texts:
        return encode(texts)
    nulls = np.array([text is None for text in texts])
    batch = encode([text for text in texts if text is not None])
    sizes = np.zeros(len(texts), np.int64)
    sizes[~nulls] = np.diff(batch.bounds)
    return Batch(batch.ids, running_total(sizes), offsets=batch.offsets, nulls=nulls)


@contextmanager
def _progress_bar(sources: Sequence[Source]) -> Iterator[Callable[[int], object]]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda size: None
        return
    from tqdm import tqdm  # type: ignore[import-untyped, unused-ignore]

    sizes = [source.size for source in sources if source.size is not None]
    total = sum(sizes) if len(sizes) == len(sources) else None
    with tqdm(total=total, unit="B", unit_scale=True, dynamic_ncols=True, leave=False) as bar:
        yield bar.update
