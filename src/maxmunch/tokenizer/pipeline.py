"""From a chunk of text to its tokens: normalize, find normalized tokens, split, segment."""

from typing import Any

from maxmunch.added.flags import Flags, next_token
from maxmunch.backends import NONE, Index
from maxmunch.kernel import Struct, kernel, unit
from maxmunch.normalize import Normalizer
from maxmunch.normalize.tape import BEGINS, START, span
from maxmunch.tokenizer.chunks import Cuts
from maxmunch.tokenizer.models import Model
from maxmunch.tokenizer.splitter import Splitter
from maxmunch.tokenizer.worker import Worker
from maxmunch.unicode import WHITESPACE


class Pipeline(Struct):
    """Everything before the model, for one choice of the special tokens that are allowed."""

    raw_index: Index
    raw_flags: Flags
    normalizer: Normalizer
    normalized_index: Index
    normalized_flags: Flags
    splitter: Splitter
    cuts: Cuts
    marker: int  # The character that stands for a space, and the id of it alone; or NONE.
    marker_id: int
    trim_offsets: bool
    keep_first_space: bool


@kernel
def encode_chunk(
    pipeline: Pipeline,
    model: Model,
    worker: Worker,
    text: Any,
    zero: int,
    start: int,
    stop: int,
    end: int,
    count: int,
) -> tuple[int, int, bool]:
    """Append the tokens from `start` to the cut `stop`, or to a later cut if that does not hold.

    The row begins at `zero`, and the stretch between added tokens ends at `end`. Returns the new
    count, the cut, and whether it would hold with more text after it.
    """
    tape, classes = worker.tape, pipeline.splitter.classes
    while True:
        low, high = pipeline.normalizer.normalize(tape, 0, tape.load(text, start, stop, zero, 0))
        holds = not pipeline.cuts.need_solid_end or (
            low < high
            and tape.origins[high - 1] >> 32 == stop - zero
            and tape.characters[high - 1] != pipeline.marker
            and not classes[tape.characters[high - 1]] & WHITESPACE
        )
        if holds or stop == end:
            break
        stop = pipeline.cuts.following(text, 2 * stop - start - 1, end)  # Doubling keeps it linear.
    position = low
    while position < high:
        first, last, token = high, high, NONE
        if len(pipeline.normalized_flags.ids):
            index, flags = pipeline.normalized_index, pipeline.normalized_flags
            first, last, token = next_token(index, flags, tape.characters, low, high, position)
        if position < first:
            opens = start == zero and position == low
            word, words_end = pipeline.splitter.split(tape, position, first, high, opens)
            before = count
            for place in range(word + 1, words_end + 1):
                if place == words_end or tape.origins[place] & BEGINS:
                    count, word = model.encode_word(worker, word, place, count), place
            _empty_bare_markers(pipeline, worker, text, zero, before, count)
        if token != NONE:
            origin = tape.origin_of(first, last)
            count = emit_added(pipeline, worker, text, zero, token, origin, count)
        position = last
    return count, stop, holds


@kernel
def _empty_bare_markers(
    pipeline: Pipeline, worker: Worker, text: Any, zero: int, first: int, count: int
) -> None:
    """A marker that is a token by itself covers whitespace, or nothing."""
    for token in range(first, count):
        if worker.ids[token] == pipeline.marker_id:
            start = worker.spans[token] & START
            if not pipeline.splitter.classes[unit(text, zero + start)] & WHITESPACE:
                worker.spans[token] = span(start, start) | worker.spans[token] & BEGINS


@kernel
def emit_added(
    pipeline: Pipeline, worker: Worker, text: Any, zero: int, token: int, origin: int, count: int
) -> int:
    """An added token is a word of its own."""
    start, end = origin & START, origin >> 32
    if pipeline.trim_offsets:
        classes, first = pipeline.splitter.classes, start
        while start < end and classes[unit(text, zero + start)] & WHITESPACE:
            start += 1
        if pipeline.keep_first_space and first == 0 and start == 1:
            start = 0
        while start < end and classes[unit(text, zero + end - 1)] & WHITESPACE:
            end -= 1
    return worker.emit(count, token, span(start, end) | BEGINS)
