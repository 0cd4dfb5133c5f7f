"""Machine operations for kernels. These bodies define them; `intrinsics` has the fast forms."""

from typing import Any

from maxmunch.kernel.language import unit

LANES = 64


def wrap(number: int) -> int:
    """`number` as a signed 64-bit word, which is what compiled arithmetic yields anyway."""
    return (number + 2**63) % 2**64 - 2**63


def trailing_zeros(mask: int) -> int:
    """The position of the lowest set bit of a mask that is not zero."""
    return (mask & -mask).bit_length() - 1


def low_bytes(text: Any, position: int) -> bytes:
    """A vector of the low byte of each of the `LANES` units from `position`."""
    return bytes(unit(text, position + lane) & 0xFF for lane in range(LANES))


def quad(units: Any, position: int) -> int:
    """Four 16-bit units from `position`, read as one word."""
    return wrap(sum(units[position + number] << 16 * number for number in range(4)))


def prefetch(buffer: Any, position: int) -> None:
    """Start loading this item into the CPU's cache."""


def lanes_between(lanes: bytes, low: int, high: int) -> int:
    """A mask with a bit for each lane from `low` to `high`, both included."""
    return wrap(sum(1 << lane for lane, value in enumerate(lanes) if low <= value <= high))
