"""From a text to the edges of its lattice."""

from collections.abc import Iterator
from typing import Any

from maxmunch.backends import NONE, Index, Searcher
from maxmunch.blocks import BLOCK, Block, join_blocks, new_block
from maxmunch.kernel import Int32s, Int64s, inlined, kernel


@inlined
def edges_at(
    index: Index,
    unk_id: int,
    text: Any,
    position: int,
    end: int,
    starts: Int64s,
    ends: Int64s,
    ids: Int32s,
    count: int,
) -> int:
    """Append the edges that start at `position`, shortest first. Returns the new count.

    Where no one-character piece matches there is an unknown edge, unless `unk_id` is NONE. The
    buffers need room for one more edge than the longest piece that fits has characters.
    """
    first = count
    count = index.prefixes(text, position, end, starts, ends, ids, count)
    if (count == first or ends[first] != position + 1) and unk_id != NONE:
        for edge in range(count, first, -1):
            ends[edge], ids[edge] = ends[edge - 1], ids[edge - 1]
        starts[count], ends[first], ids[first] = position, position + 1, unk_id
        count += 1
    return count


@kernel
def _fill_edges(
    index: Index,
    unk_id: int,
    reach: int,
    text: str,
    bounds: Int64s,
    word: int,
    position: int,
    starts: Int64s,
    ends: Int64s,
    ids: Int32s,
) -> tuple[int, int, int]:
    """Write the edges of each word until the buffers are full: their count, and where to resume."""
    count = 0
    while word < max(1, len(bounds) - 1):
        end = bounds[word + 1] if len(bounds) > 1 else len(text)
        while position < end and count + min(reach, end - position) < len(ids):
            count = edges_at(index, unk_id, text, position, end, starts, ends, ids, count)
            position += 1
        if position < end:
            break
        word += 1
    return count, word, position


def find_edges(text: str, bounds: Int64s, unk_id: int, searcher: Searcher) -> Block:
    """The edges of `text`. None crosses one of `bounds`; without any, it is one word."""
    fill, index, reach = searcher.run(_fill_edges), searcher.index(text), searcher.keys.longest
    size = min(6 * len(text), BLOCK) + min(reach, len(text)) + 1

    def block_from(word: int, position: int) -> tuple[Block, int, int]:
        starts, ends, ids = new_block(size)
        count, word, position = fill(
            index, unk_id, reach, text, bounds, word, position, starts, ends, ids
        )
        return (starts[:count], ends[:count], ids[:count]), word, position

    first = block_from(0, 0)
    if first[2] == len(text):
        return first[0]

    def blocks() -> Iterator[Block]:
        block, word, position = first
        while len(block[0]) or position < len(text):
            yield block
            block, word, position = block_from(word, position)

    return join_blocks(blocks, len(text))
