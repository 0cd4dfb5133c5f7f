"""For short texts, where making arrays costs more than the search: buffers on the stack, and
results as Python lists. These bodies define the operations; `numba_lists` has the fast forms.

Only a `listing` kernel may use them.
"""

from maxmunch.kernel.language import Int32s, Int64s

# A buffer's size: small enough that three stay within a page of the stack.
FEW = 128
# Units in a short text. The GIL is held for about as long as taking it back can last.
SHORT = 4096

Listed = list[tuple[int, int, int]]


def few_int64s(length: int) -> Int64s:
    """A buffer of at most `FEW` items, which lasts until the calling kernel returns."""
    return [0] * length


def few_int32s(length: int) -> Int32s:
    return [0] * length


def list_items(buffer: Int32s, count: int) -> list[int] | None:
    """The first `count` items; None if `count` is negative."""
    return None if count < 0 else [buffer[place] for place in range(count)]


def list_matches(starts: Int64s, ends: Int64s, ids: Int32s, count: int) -> Listed | None:
    """The first `count` matches as tuples; None if `count` is negative."""
    return None if count < 0 else [(starts[n], ends[n], ids[n]) for n in range(count)]
