"""From a chunk of text to its tokens: normalize, find normalized tokens, split, segment."""

from typing import Any

from maxmunch.added.flags import Flags, next_token
from maxmunch.backends import NONE, Index
from maxmunch.kernel import Int64s, Struct, kernel, unit
from maxmunch.normalize import Normalizer
from maxmunch.normalize.tape import BEGINS, START, span
from maxmunch.tokenizer.chunks import Cuts
from maxmunch.tokenizer.models import Model
from maxmunch.tokenizer.splitter import Splitter
from maxmunch.tokenizer.worker import Worker
from maxmunch.unicode import WHITESPACE

BY_TEXT = -1  # The token is spelled as the text is, so its spaces are counted there.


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
    marks_deleted_text: bool  # A text that normalizes to nothing still gets a marker.
    trim_offsets: bool
    trims: Int64s  # By id, as a span: the spaces to trim from either end; or BY_TEXT.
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
) -> tuple[int, int, bool]:
    """Write the tokens from `start` to the cut `stop`, or to a later cut if that does not hold.

    The row begins at `zero`, and the stretch between added tokens ends at `end`. Returns their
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
    position, count = low, 0
    if low == high and pipeline.marks_deleted_text:
        top = tape.put(low, pipeline.marker, span(start - zero, start - zero) | BEGINS)
        count = model.encode_word(worker, low, top, count)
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
            _adjust_spans(pipeline, worker, text, zero, before, count)
        if token != NONE:
            origin = tape.origin_of(first, last)
            count = emit_added(pipeline, worker, text, zero, token, origin, count)
        position = last
    return count, stop, holds


@kernel
def _adjust_spans(
    pipeline: Pipeline, worker: Worker, text: Any, zero: int, first: int, count: int
) -> None:
    """Trim spans. A marker that is a token by itself covers whitespace, or nothing."""
    for place in range(first, count):
        token, origin = worker.ids[place], worker.spans[place]
        if token == pipeline.marker_id:
            start = origin & START
            if not pipeline.splitter.classes[unit(text, zero + start)] & WHITESPACE:
                worker.spans[place] = span(start, start) | origin & BEGINS
        elif 0 <= token < len(pipeline.trims) and pipeline.trims[token]:
            worker.spans[place] = _trimmed(pipeline, text, zero, origin, pipeline.trims[token])


@kernel
def _trimmed(pipeline: Pipeline, text: Any, zero: int, origin: int, spaces: int) -> int:
    start, end = origin & START, origin >> 32
    leading, trailing = spaces & START, spaces >> 32
    if spaces == BY_TEXT:
        classes, leading, trailing = pipeline.splitter.classes, 0, 0
        while start + leading < end and classes[unit(text, zero + start + leading)] & WHITESPACE:
            leading += 1
        while (
            end - trailing > start and classes[unit(text, zero + end - trailing - 1)] & WHITESPACE
        ):
            trailing += 1
    if not (pipeline.keep_first_space and start == 0 and leading == 1):
        start = min(start + leading, end)
    if trailing <= end:
        end = max(end - trailing, start)
    return span(start, end) | origin & BEGINS


@kernel
def emit_added(
    pipeline: Pipeline, worker: Worker, text: Any, zero: int, token: int, origin: int, count: int
) -> int:
    """An added token is a word of its own."""
    if pipeline.trim_offsets:
        origin = _trimmed(pipeline, text, zero, origin, BY_TEXT)
    return worker.emit(count, token, origin | BEGINS)
