"""Unicode tables that equal those of tokenizers 1.0.1, whichever Python is running.

That release mixes Unicode versions, so each class is defined by the component that uses it.
Tables are indexed by code point, loaded on first use and read-only. Surrogates have no class
and no mapping. `src/scripts/make_unicode_tables.py` writes the data file.
"""

from functools import cache
from importlib.resources import files
from typing import Any, Final, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

WHITESPACE: Final = 1 << 0  # the 25 White_Space characters
WORD: Final = 1 << 1  # may not touch a `single_word` added token
SPLIT_WORD: Final = 1 << 2  # `\w` of the Whitespace pre-tokenizer
PUNCTUATION: Final = 1 << 3  # isolated by BertPreTokenizer
DIGIT: Final = 1 << 4  # split off by the Digits pre-tokenizer
CONTROL: Final = 1 << 5  # deleted by BertNormalizer's `clean_text`
CHINESE: Final = 1 << 6  # spaced out by BertNormalizer's `handle_chinese_chars`
NONSPACING: Final = 1 << 7  # dropped by BertNormalizer's `strip_accents`, after NFD
MARK: Final = 1 << 8  # dropped by the StripAccents normalizer
HAS_LOWER: Final = 1 << 9  # changed by Lowercase
HAS_NFD: Final = 1 << 10  # changed by NFD
HAS_NFKD: Final = 1 << 11  # changed by NFKD
NONSTARTER: Final = 1 << 12  # canonical combining class other than 0
COMPOSES: Final = 1 << 13  # second character of some canonical composition
PYTHON_SPACE: Final = 1 << 14  # where `str.split()` splits
# What the Punctuation pre-tokenizer merges or keeps contiguous: an older table.
OLD_PUNCTUATION: Final = 1 << 15

_Scalar = TypeVar("_Scalar", bound=np.generic)


class Mapping(NamedTuple):
    """A replacement for each code point.

    Code point `c` is unchanged if `c >= len(slots)` or `slots[c] == 0`. Otherwise it becomes
    `pool[slots[c] >> 5 :][: slots[c] & 31]`.
    """

    slots: NDArray[np.int32]
    pool: NDArray[np.int32]


@cache
def classes() -> NDArray[np.uint16]:
    """Return the class bits of every code point."""
    return _frozen(np.repeat(*_read("classes", "values", "runs")))


@cache
def word_characters() -> NDArray[np.uint8]:
    """Return 1 for each word character of Unicode 17, and 0 for every other code point."""
    # Each of the two classes lacks some that the other has, and both lack the newest.
    table = (classes() & (WORD | SPLIT_WORD) != 0).view(np.uint8)
    table[0x1ACF:0x1ADE] = table[0x1AE0:0x1AEC] = table[0x11DE0:0x11DEA] = 1
    return _frozen(table)


@cache
def combining_classes() -> NDArray[np.uint8]:
    """Return the canonical combining class of every code point."""
    return _frozen(np.repeat(*_read("combining", "values", "runs")))


@cache
def mapping(name: Literal["lower", "fold", "nfd", "nfkd"]) -> Mapping:
    """Return per-character lowercasing, full case folding or a full decomposition.

    Decompositions are recursive and include the Hangul syllables. Marks from neighbouring
    characters still have to be put in canonical order.
    """
    if name not in ("lower", "fold", "nfd", "nfkd"):
        raise ValueError(f"unknown mapping {name!r}: expected 'lower', 'fold', 'nfd' or 'nfkd'")
    point_steps, lengths, pool_steps = _read(name, "point_steps", "lengths", "pool_steps")
    points = np.cumsum(point_steps)
    starts = np.cumsum(lengths, dtype=np.int32) - lengths
    slots = np.zeros(points[-1] + 1, np.int32)
    slots[points] = starts << 5 | lengths
    return Mapping(_frozen(slots), _frozen(np.cumsum(pool_steps, dtype=np.int32)))


@cache
def compositions() -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return sorted keys `first << 21 | second` and their primary composites, Hangul included."""
    key_steps, composite_steps = _read("compositions", "key_steps", "composite_steps")
    keys = np.cumsum(key_steps, dtype=np.int64)
    return _frozen(keys), _frozen(np.cumsum(composite_steps, dtype=np.int32))


def _read(table: str, *columns: str) -> list[NDArray[Any]]:
    with (files(__name__) / "tables.npz").open("rb") as file, np.load(file) as archive:
        return [archive[f"{table}_{column}"] for column in columns]


def _frozen(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    array.flags.writeable = False
    return array
