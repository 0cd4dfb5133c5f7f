"""The tokens of one text of an encoding, before the template. Columns are made when first read."""

from array import array
from itertools import accumulate, chain, count, repeat
from operator import sub
from struct import iter_unpack
from typing import Any

from maxmunch.blocks import MAX_MATCHES
from maxmunch.errors import LimitError
from maxmunch.segmenter.greedy import NO_LIMIT
from maxmunch.tokenizer.cache import IDS, SPANS
from maxmunch.tokenizer.encoder import Encoder
from maxmunch.tokenizer.worker import Worker


class Side:
    """Of `text`, only the first `most` tokens are wanted."""

    def __init__(self, encoder: Encoder, text: str, most: int = NO_LIMIT) -> None:
        self._encoder, self._text, self._most = encoder, text, most
        self._bounds = array("q", (0, len(text)))
        self._spans: tuple[bytes, bytes] | None = None
        self._word_ids: list[int] | None = None

    def offsets(self, low: int, high: int) -> list[Any]:
        return list(iter_unpack("ii", self._spanned()[0][8 * low : 8 * high]))

    def word_ids(self, low: int, high: int) -> list[int]:
        if self._word_ids is None:
            self._word_ids = self._number_words()
        return self._word_ids[low:high]

    def _number_words(self) -> list[int]:
        return list(accumulate(self._spanned()[1][1:], initial=0))

    def _spanned(self) -> tuple[bytes, bytes]:
        """The tokens' spans, and for each whether it begins a word."""
        if self._spans is None:
            self._spans = self._encoder.encode(self._text, self._bounds, SPANS, self._most, _copy)
        return self._spans


def _copy(worker: Any, bounds: Any) -> tuple[bytes, bytes]:
    return bytes(worker.output_spans[: bounds[-1]]), bytes(worker.output_begins[: bounds[-1]])


class WordsSide(Side):
    """Text that is already split. Each word is a row of its own."""

    def __init__(self, encoder: Encoder, words: list[str]) -> None:
        super().__init__(encoder, "".join(words))
        self._bounds = array("q", accumulate(map(len, words or [""]), initial=0))

        def finish(worker: Worker, bounds: Any) -> tuple[list[int], list[int]]:
            output: Any = worker.output
            return output[: bounds[-1]].tolist(), bounds.tolist()

        self.ids, self._id_bounds = encoder.encode(self._text, self._bounds, IDS, NO_LIMIT, finish)

    def _number_words(self) -> list[int]:
        sizes = map(sub, self._id_bounds[1:], self._id_bounds)
        return list(chain.from_iterable(map(repeat, count(), sizes)))


def window_starts(tokens: int, repeated: int, room: int, stride: int) -> range:
    """Where windows over `tokens` begin, if they overlap by `stride`.

    Each has `room` for tokens, of which `repeated` go to the first text of a pair.
    """
    size = room - repeated
    if size <= stride:
        taken = f" and {repeated} for the first text" if repeated else ""
        raise ValueError(
            f"no window can advance: after the template{taken}, max_length leaves "
            f"{max(size, 0)} tokens, and stride is {stride}"
        )
    starts = range(0, max(1, tokens - stride), size - stride)
    if len(starts) * min(room, repeated + tokens) > MAX_MATCHES:
        raise LimitError(f"the windows are past the limit of {MAX_MATCHES:,} tokens in all")
    return starts
