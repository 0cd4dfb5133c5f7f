"""Machine operations for kernels. These bodies define them; `intrinsics` has the fast forms."""

from typing import Any

from maxmunch.kernel.language import unit

LANES = 64
WIDE_BYTES = 32


def wrap(number: int) -> int:
    """`number` as a signed 64-bit word, which is what compiled arithmetic yields anyway."""
    return (number + 2**63) % 2**64 - 2**63


def trailing_zeros(mask: int) -> int:
    """The position of the lowest set bit of a mask that is not zero."""
    return (mask & -mask).bit_length() - 1


def low_bytes(text: Any, position: int) -> bytes:
    """A vector of the low byte of each of the `LANES` units from `position`."""
    return bytes(unit(text, position + lane) & 0xFF for lane in range(LANES))


def load_wide(buffer: Any, position: int) -> int:
    """The 32 bytes from an item, as one value. It has the operators &, | and ==."""
    return int.from_bytes(buffer[position : position + WIDE_BYTES // buffer.itemsize], "little")


def clamped_bytes(text: Any, position: int) -> int:
    """A wide value of the units from `position`, a byte each. 255 stands for any from there up."""
    # Unsigned, since the unwritten part of a buffer may hold anything.
    units = (min(unit(text, position + lane) & 0xFFFFFFFF, 0xFF) for lane in range(WIDE_BYTES))
    return int.from_bytes(bytes(units), "little")


def store_wide(buffer: Any, position: int, wide: int) -> None:
    buffer[position:].cast("B")[:WIDE_BYTES] = wide.to_bytes(WIDE_BYTES, "little")


def word_of(wide: int, number: int) -> int:
    """One of the four 64-bit words in a wide value."""
    return wrap(wide >> 64 * number)


def prefetch(buffer: Any, position: int) -> None:
    """Start loading this item into the CPU's cache."""


def lanes_between(lanes: bytes, low: int, high: int) -> int:
    """A mask with a bit for each lane from `low` to `high`, both included."""
    return wrap(sum(1 << lane for lane, value in enumerate(lanes) if low <= value <= high))
