"""Encodings with offsets and word numbers: of pairs, of pre-split words and of windows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmunch.blocks import MAX_MATCHES
from maxmunch.errors import LimitError
from maxmunch.normalize.tape import BEGINS
from maxmunch.rows import running_total
from maxmunch.segmenter import NO_LIMIT
from maxmunch.tokenizer.cache import AFRESH
from maxmunch.tokenizer.encoder import Encoder
from maxmunch.tokenizer.encoding import Details
from maxmunch.tokenizer.template import Layout


class Sides(NamedTuple):
    """The tokens of one text or two, end to end, before the template."""

    ids: NDArray[np.int32]
    spans: NDArray[np.int64]
    labels: NDArray[np.int64]  # The word's number from 1, and in the high half the side's.
    bounds: NDArray[np.int64]


def copy_tokens(ids: Any, spans: Any, bounds: NDArray[np.int64]) -> tuple[Any, Any, Any]:
    return np.array(ids[: bounds[-1]]), np.array(spans[: bounds[-1]]), bounds


def encode_sides(encoder: Encoder, sides: Sequence[Sequence[str]], pre_split: bool) -> Sides:
    """Each side is one text, or its words if `pre_split`."""
    texts = [text for side in sides for text in side]
    text_bounds = running_total(np.array([len(text) for text in texts], np.int64))
    ids, spans, row_bounds = encoder.encode(
        "".join(texts), text_bounds, AFRESH, NO_LIMIT, copy_tokens
    )
    first_rows = running_total(np.array([len(side) for side in sides]))
    bounds = row_bounds[first_rows]
    labels = np.empty(len(ids), np.int64)
    for side, (low, high) in enumerate(pairwise(bounds.tolist())):
        if pre_split:
            sizes = np.diff(row_bounds[first_rows[side] : first_rows[side + 1] + 1])
            words = np.repeat(np.arange(1, len(sizes) + 1), sizes)
        else:
            words = np.cumsum(spans[low:high] & BEGINS != 0)
        labels[low:high] = words | side + 1 << 32
    return Sides(ids, spans, labels, bounds)


def lay_out(
    encoder: Encoder,
    layout: Layout,
    sides: Sides,
    room: int,
    ranges: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None,
) -> list[tuple[list[int], Details]]:
    """A row for each of the `ranges` of tokens; by default, one row of them all."""
    lows, highs = ranges or (sides.bounds[:-1], sides.bounds[1:])
    total = int((highs - lows).sum())
    # The spare entry makes the template write spans for an empty text too.
    spans, labels = (
        layout.apply(encoder.tables.run, sides.ids, np.append(column, 0), lows, highs, room, total)
        for column in (sides.spans, sides.labels)
    )
    offsets = list(zip(*spans.spans.view(np.int32).reshape(-1, 2).T.tolist(), strict=True))
    words, sequences = (
        [number - 1 if number else None for number in column]
        for column in labels.spans.view(np.int32).reshape(-1, 2).T.tolist()
    )
    ids = spans.ids.tolist()
    types = spans.type_ids.tolist() or [0] * len(ids)
    rows = (slice(low, high) for low, high in pairwise(spans.bounds.tolist()))
    return [
        (ids[row], Details(offsets[row], words[row], sequences[row], types[row])) for row in rows
    ]


def window_ranges(
    bounds: list[int], room: int, stride: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Windows over the last side that overlap by `stride`; a first side is in each of them."""
    low, high = bounds[-2:]
    size = room - low
    if size <= stride:
        taken = f" and {low} for the first text" if low else ""
        raise ValueError(
            f"no window can advance: after the template{taken}, max_length leaves "
            f"{max(size, 0)} tokens, and stride is {stride}"
        )
    lows = np.arange(low, max(low + 1, high - min(stride, high)), size - stride, dtype=np.int64)
    if len(lows) * min(room, high) > MAX_MATCHES:
        raise LimitError(f"the windows are past the limit of {MAX_MATCHES:,} tokens in all")
    highs = np.minimum(lows + size, high)
    if len(bounds) == 2:
        return lows, highs
    return np.stack([0 * lows, lows], 1).ravel(), np.stack([0 * lows + low, highs], 1).ravel()
