"""Encodes rows of text, taking the tokens of short chunks from a cache.

A slot is a line of the CPU's cache. Its first half is the key: up to 15 units of 16 bits, then
the chunk's length. The second holds up to seven tokens, as end << 28 | start << 24 | id, then
their number in a byte, and above it a bit for each that begins a word. Slots come in pairs: a
newcomer takes the second if the first is in use, and moves up when it is seen again.
"""

from typing import Any

from maxmunch.added.flags import next_token
from maxmunch.backends import NONE
from maxmunch.kernel import Int64s, inlined, kernel, unit
from maxmunch.kernel.bits import (
    LANES,
    lanes_between,
    load_wide,
    low_bytes,
    prefetch,
    store_wide,
    trailing_zeros,
    word_of,
    wrap,
)
from maxmunch.lattice.distribution import scramble
from maxmunch.normalize.tape import BEGINS, START, span
from maxmunch.tokenizer.chunks import GAP, PUNCTUATION, Cuts
from maxmunch.tokenizer.models import Model
from maxmunch.tokenizer.pipeline import Pipeline, emit_added, encode_chunk
from maxmunch.tokenizer.worker import MAX_UNITS, SLOT, SLOTS, WINDOW, Cache, OutputFull, Worker

# What a caller needs: only ids; their spans too; or those, with no chunk taken from the cache.
IDS, SPANS, AFRESH = range(3)
_MAX_TOKENS = 7
_TOKENS, _COUNT = 8, 15  # Places in a slot.
_AHEAD = 16  # Chunks between the prefetch of a slot and its use.
_TOO_WIDE = 0xFFFF  # Stands for every unit from there up; a chunk with one is never stored.
_AFRESH_UNITS = 256  # Without the cache, longer chunks spread the cost of a call.


@kernel
def encode_rows(
    pipeline: Pipeline,
    model: Model,
    worker: Worker,
    text: str,
    bounds: Int64s,
    need: int,
    most: int,
    key: int,
    id_bounds: Int64s,
) -> int:
    """Write each row's tokens to the worker, and their bounds. Returns their count.

    No `bounds` means one row. A row may stop once it has `most` tokens. `key` plus the row's
    number seeds its random numbers.
    """
    count = 0
    for row in range(max(1, len(bounds) - 1)):
        zero, row_end = (bounds[row], bounds[row + 1]) if len(bounds) > 1 else (0, len(text))
        position, limit = zero, count + most
        worker.random[0] = scramble(key, row)
        while position < row_end and count < limit:
            end, after, token = row_end, row_end, NONE
            if len(pipeline.raw_flags.ids):
                index, flags = pipeline.raw_index, pipeline.raw_flags
                end, after, token = next_token(index, flags, text, zero, row_end, position)
            count = _encode_stretch(
                pipeline, model, worker, text, zero, position, end, need, count, limit
            )
            if token != NONE and count < limit:
                origin = span(end - zero, after - zero)
                tokens = emit_added(pipeline, worker, text, zero, token, origin, 0)
                count = worker.keep(tokens, need != IDS, count)
            position = after
        if len(bounds) > 1:
            id_bounds[row + 1] = count
    return count


@kernel
def _encode_stretch(
    pipeline: Pipeline,
    model: Model,
    worker: Worker,
    text: Any,
    zero: int,
    position: int,
    end: int,
    need: int,
    count: int,
    limit: int,
) -> int:
    cache, cuts = worker.cache, worker.cache.cuts
    cached = need != AFRESH and pipeline.cuts.cacheable and len(cache.slots) > 0
    while position < end and count < limit:
        base, chunk = position, 0
        chunks = _read_ahead(cache, pipeline.cuts, text, position, end) if cached else 0
        while True:
            chunk, count = _take_hits(worker, chunk, chunks, base - zero, need == SPANS, count)
            position = base + cuts[chunk]
            if chunks == 0:
                stop = pipeline.cuts.following(text, position + _AFRESH_UNITS, end)
            elif chunk < chunks:
                stop = base + cuts[chunk + 1]
            else:
                break
            tokens, position, holds = encode_chunk(
                pipeline, model, worker, text, zero, position, stop, end
            )
            count = worker.keep(tokens, need != IDS, count)
            if chunks == 0:
                break
            if holds and position == stop:
                _store(worker, chunk, base - zero, tokens)
            while chunk < chunks and base + cuts[chunk] < position:
                chunk += 1
            if chunk == chunks:
                break
    return count


@kernel
def _read_ahead(cache: Cache, rule: Cuts, text: Any, position: int, end: int) -> int:
    """Cut a window of the text into chunks and find their slots. Returns their number."""
    size, units, kinds, cuts = min(WINDOW, end - position), cache.units, cache.kinds, cache.cuts
    for place in range(size):
        units[place] = min(unit(text, position + place), _TOO_WIDE)
    for place in range(size):
        kinds[place] = rule.kind(units[place])
    chunks, after_gap = 0, 1
    for block in range(0, size, LANES):
        lanes = low_bytes(kinds, block)
        gaps = lanes_between(lanes, GAP, GAP)
        found = lanes_between(lanes, PUNCTUATION, GAP) & ~(gaps << 1 | after_gap)
        after_gap = gaps >> LANES - 1 & 1
        if size - block < LANES:
            found &= ~(-1 << size - block)
        while found:
            chunks += 1
            cuts[chunks] = block + trailing_zeros(found)
            found = wrap(found & found - 1)
    if position + size == end:
        chunks += 1
        cuts[chunks] = size
    for chunk in range(chunks):
        first = cuts[chunk]
        if not rule.need_solid_end:
            solid = ~lanes_between(low_bytes(kinds, first), GAP, GAP) | -1 << LANES - 1
            first = min(first + trailing_zeros(solid), cuts[chunk + 1])
        cache.firsts[chunk] = first
    for chunk in range(chunks):
        key = _key(cache, chunk)
        mixed = (word_of(key, 0) + word_of(key, 2) * 31) * 0x2545F4914F6CDD1D
        mixed += (word_of(key, 1) + word_of(key, 3) * 31) * 0x5851F42D4C957F2D
        mixed = (mixed ^ mixed >> 32) * -0x61C8864680B583EB
        cache.places[chunk] = (mixed >> 44 & SLOTS - 2) * SLOT
    for chunk in range(min(chunks, _AHEAD)):
        prefetch(cache.slots, cache.places[chunk])
    return chunks


@inlined
def _key(cache: Cache, chunk: int) -> int:
    """A longer chunk gets the length 16, which no stored key has."""
    start = cache.firsts[chunk]
    mask = 32 * min(cache.cuts[chunk + 1] - start, MAX_UNITS + 1)
    kept = load_wide(cache.units, start) & load_wide(cache.masks, mask)
    return kept | load_wide(cache.masks, mask + 16)


@inlined
def _take_hits(
    worker: Worker, chunk: int, chunks: int, offset: int, with_spans: bool, count: int
) -> tuple[int, int]:
    """Append the tokens of chunks until one is not in the cache. Returns it, and the count."""
    cache, slots = worker.cache, worker.cache.slots
    if count + (_MAX_TOKENS + 1) * (chunks - chunk) > len(worker.output):
        raise OutputFull
    id_mask = load_wide(cache.masks, len(cache.masks) - 32)
    while chunk < chunks:
        prefetch(slots, cache.places[chunk + _AHEAD])
        prefetch(slots, cache.places[chunk + _AHEAD] + SLOT)
        key, slot = _key(cache, chunk), cache.places[chunk]
        if not load_wide(slots, slot) == key:  # noqa: SIM201  (wide values have no !=)
            if not load_wide(slots, slot + SLOT) == key:  # noqa: SIM201
                break
            for half in (slot, slot + _TOKENS):
                held = load_wide(slots, half)
                store_wide(slots, half, load_wide(slots, half + SLOT))
                store_wide(slots, half + SLOT, held)
        # Copying too many is cheaper than a loop whose length cannot be predicted.
        store_wide(worker.output, count, load_wide(slots, slot + _TOKENS) & id_mask)
        tokens = slots[slot + _COUNT] & 0xFF
        if with_spans:
            start, begins = offset + cache.firsts[chunk], slots[slot + _COUNT] >> 8
            for number in range(tokens):
                token = slots[slot + _TOKENS + number]
                worker.output_spans[count + number] = span(
                    start + (token >> 24 & 15), start + (token >> 28)
                )
                worker.output_begins[count + number] = begins >> number & 1
        count += tokens
        chunk += 1
    return chunk, count


@kernel
def _store(worker: Worker, chunk: int, offset: int, tokens: int) -> None:
    cache, slots = worker.cache, worker.cache.slots
    start, stop, slot = cache.firsts[chunk], cache.cuts[chunk + 1], cache.places[chunk]
    if stop - start > MAX_UNITS or tokens > _MAX_TOKENS:
        return
    for place in range(start, stop):
        if cache.units[place] == _TOO_WIDE:
            return
    if slots[slot + _TOKENS - 1]:  # This word holds the key's length.
        slot += SLOT
    store_wide(slots, slot, _key(cache, chunk))
    slots[slot + _COUNT] = tokens
    for number in range(tokens):
        origin = worker.spans[number] - span(offset + start, offset + start)
        place = origin >> 32 << 28 | (origin & START) << 24
        slots[slot + _TOKENS + number] = place | worker.ids[number]
        slots[slot + _COUNT] |= (worker.spans[number] & BEGINS != 0) << 8 + number
