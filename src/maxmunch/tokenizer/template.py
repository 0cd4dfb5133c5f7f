"""Truncation, and the template that puts special ids around one text or two."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmunch.checks import check_integer
from maxmunch.formats.description import TemplatePart
from maxmunch.kernel import Int32s, Int64s, Runner, UInt8s, kernel
from maxmunch.rows import running_total
from maxmunch.segmenter.greedy import NO_LIMIT

NO_SPANS = np.empty(0, np.int64)
_NO_TYPES = np.empty(0, np.uint8)


class Tokens(NamedTuple):
    """Rows of tokens. `spans` and `type_ids` may be empty: not asked for, or all zero."""

    bounds: NDArray[np.int64]
    ids: NDArray[np.int32]
    spans: NDArray[np.int64]
    type_ids: NDArray[np.uint8] = _NO_TYPES

    def without(self, rows: NDArray[np.bool_]) -> "Tokens":
        """With the marked rows emptied."""
        sizes = np.diff(self.bounds)
        kept = np.repeat(~rows, sizes)
        spans = self.spans[kept] if len(self.spans) else self.spans
        type_ids = self.type_ids[kept] if len(self.type_ids) else self.type_ids
        return Tokens(running_total(sizes * ~rows), self.ids[kept], spans, type_ids)


class Layout:
    """A template for one text or for a pair, with or without its special ids."""

    def __init__(self, parts: Sequence[TemplatePart], special: bool) -> None:
        items = [
            (item, part.type_id)
            for part in parts
            for item in ((~part.content,) if isinstance(part.content, int) else part.content)
            if special or item < 0
        ]
        self._items = np.array(items, np.int64).ravel()  # An id or ~text, then its type id.
        self.typed = any(type_id for _, type_id in items)
        self._types = items
        ids = self._ids = [item for item, _ in items]
        self.texts = sum(item < 0 for item in ids)
        self.fixed = len(ids) - self.texts
        self.before, self.after = ids[: ids.index(~0)], ids[ids.index(~0) + 1 :]

    def room(self, max_length: int | None) -> int:
        """How many tokens of text fit in a row."""
        if max_length is None:
            return NO_LIMIT
        if check_integer("max_length", max_length, least=0) < self.fixed:
            raise ValueError(
                f"max_length is {max_length}, but the template alone has {self.fixed} tokens"
            )
        return min(int(max_length) - self.fixed, NO_LIMIT)

    def arrange(self, texts: Sequence[list[Any]], filler: object = ...) -> list[Any]:
        """One row, from a list for each text. A special token gets `filler`, or else its id."""
        row: list[Any] = []
        for item in self._ids:
            row += texts[~item] if item < 0 else [item if filler is ... else filler]
        return row

    def type_ids(self, sizes: Sequence[int]) -> list[int]:
        row = []
        for item, type_id in self._types:
            row += [type_id] * (sizes[~item] if item < 0 else 1)
        return row

    def apply(
        self,
        run: Runner,
        ids: Int32s,
        spans: Int64s,
        bounds: NDArray[np.int64],
        room: int,
    ) -> Tokens:
        """Many rows, from the texts with these bounds. For pairs, firsts and seconds alternate."""
        rows = (len(bounds) - 1) // self.texts
        size = min(bounds.item(-1), rows * room) + rows * self.fixed
        result = Tokens(
            np.empty(rows + 1, np.int64),
            np.empty(size, np.int32),
            np.empty(size, np.int64) if len(spans) else NO_SPANS,
            np.empty(size, np.uint8) if self.typed else _NO_TYPES,
        )
        count = run(_assemble)(self._items, ids, spans, bounds, room, *result)
        if count == size:
            return result
        return Tokens(
            result.bounds, result.ids[:count], result.spans[:count], result.type_ids[:count]
        )


@kernel
def kept_tokens(first: int, second: int, room: int) -> tuple[int, int]:
    """The longer text is cut first. An odd token stays with it, or with the second on a tie."""
    if first > second:
        second = min(second, room // 2)
        return min(first, room - second), second
    first = min(first, room // 2)
    return first, min(second, room - first)


@kernel
def _assemble(
    items: Int64s,
    ids: Int32s,
    spans: Int64s,
    bounds: Int64s,
    room: int,
    new_bounds: Int64s,
    new_ids: Int32s,
    new_spans: Int64s,
    new_types: UInt8s,
) -> int:
    rows = len(new_bounds) - 1
    has_pairs = len(bounds) > len(new_bounds)
    count = new_bounds[0] = 0
    for row in range(rows):
        at = 2 * row if has_pairs else row
        second = bounds[at + 2] - bounds[at + 1] if has_pairs else 0
        first, second = kept_tokens(bounds[at + 1] - bounds[at], second, room)
        for place in range(0, len(items), 2):
            item, size = items[place], 1
            if item >= 0:
                new_ids[count] = item
                if len(new_spans):
                    new_spans[count] = 0
            else:
                low, size = bounds[at + ~item], first if item == ~0 else second
                for token in range(size):
                    new_ids[count + token] = ids[low + token]
                for token in range(size if len(new_spans) else 0):
                    new_spans[count + token] = spans[low + token]
            for token in range(size if len(new_types) else 0):
                new_types[count + token] = items[place + 1]
            count += size
        new_bounds[row + 1] = count
    return count
