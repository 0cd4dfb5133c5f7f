"""Unigram scores, with the rounding that the tokenizers library gives them.

It reads a number's digits as one 64-bit integer, converts that to a float and scales it by a
power of ten. The two roundings move a quarter of a real model's scores by a bit, which decides
ties between paths.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.errors import ModelError

UNKNOWN_PENALTY = 10.0  # How far an unknown character scores below the lowest piece.

_POWERS = np.array([float(10**exponent) for exponent in range(309)])
_PLAIN_LENGTH = 19  # With its point, such a literal has at most 18 digits, which fit an int64.
_LARGEST_SCORE = 1e100  # No sum along a path overflows.


def parse_scores(literals: Sequence[Any]) -> NDArray[np.float64]:
    """The values of JSON numbers, given as buffers of their text."""
    text = b",".join([*literals, b""])
    if text.translate(None, b"0123456789+-.eE,"):
        raise ModelError("a score is not a number")
    codes = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(codes == ord(","))
    starts = np.concatenate([[0], ends + 1])[:-1]
    points = np.flatnonzero(codes == ord("."))
    pointed = slice(None) if len(points) == len(ends) else np.searchsorted(ends, points)
    decimals = np.zeros(len(ends), np.intp)
    decimals[pointed] = ends[pointed] - points - 1

    unusual = ends - starts - (codes[starts] == ord("-")) > _PLAIN_LENGTH
    unusual |= (decimals == 0) & (ends - starts >= _PLAIN_LENGTH)
    if b"e" in text or b"E" in text:
        unusual[np.searchsorted(ends, np.flatnonzero(codes > ord("9")))] = True
    decimals[unusual] = 0
    plain, exceptions = bytearray(text), {}
    for index in np.flatnonzero(unusual).tolist():
        start, end = starts[index], ends[index]
        exceptions[index] = _parse_score(text[start:end].decode())
        plain[start:end] = b"0" * (end - start)

    digits = np.fromstring(bytes(plain.replace(b".", b"")), np.int64, len(ends), sep=",")
    scores: NDArray[np.float64] = digits / _POWERS[decimals]
    scores[list(exceptions)] = list(exceptions.values())
    return scores


def _parse_score(literal: str) -> float:
    mantissa, _, power = literal.lower().partition("e")
    whole, _, fraction = mantissa.lstrip("-").partition(".")
    digits = (whole + fraction).lstrip("0")
    kept = digits[:20] if int(digits[:20] or 0) < 2**64 else digits[:19]
    exponent = int(max(-1e9, min(1e9, float(power or 0))))
    exponent += len(digits) - len(kept) - len(fraction)
    value = float(int(kept or 0))
    while value and exponent < -308:
        value, exponent = value / 1e308, exponent + 308
    if value and exponent > 308:
        value = math.inf
    elif value:
        scale = float(_POWERS[abs(exponent)])
        value = value * scale if exponent >= 0 else value / scale
    return -value if literal.startswith("-") else value


def check_scores(pieces: list[str], scores: NDArray[np.float64]) -> None:
    for id in np.flatnonzero(~(np.abs(scores) <= _LARGEST_SCORE))[:1]:
        raise ModelError(
            f"the score of {pieces[id]!r} is {scores[id]}: "
            f"scores must be finite, and at most {_LARGEST_SCORE} in size"
        )
