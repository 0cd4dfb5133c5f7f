"""The distribution over a lattice's paths, in which a path has weight exp(alpha * its score).

One backward pass in log space turns it into a chain of local choices. Everything else only
multiplies probabilities, so nothing overflows however long the text is.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from maxmunch.checks import check_integer, check_real
from maxmunch.kernel import Float64s, Int32s, Int64s, kernel
from maxmunch.kernel.bits import wrap

Seed: TypeAlias = "int | np.random.Generator | None"  # In quotes, np.random is not imported.


def check_alpha(alpha: Any) -> float:
    number = check_real("alpha", alpha)
    if number < 0:
        raise ValueError(f"alpha must not be negative, not {alpha}")
    return number


def random_key(seed: Any) -> int:
    """One number from the generator, which stands for all the draws of a call."""
    if not isinstance(seed, np.random.Generator):
        if seed is not None:
            if not hasattr(seed, "__index__"):
                raise TypeError(
                    f"seed must be an int or a NumPy Generator, not {type(seed).__name__}"
                )
            seed = check_integer("seed", seed, least=0)
        seed = np.random.default_rng(seed)
    return int(seed.random() * 2**53)


@kernel
def advance(key: int, steps: int) -> int:
    """The key whose counters are those of `key`, moved on by `steps`."""
    return wrap(key + steps * -0x61C8864680B583EB)


@kernel
def scramble(key: int, counter: int) -> int:
    """64 random bits for each counter: SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = advance(key, counter + 1)
    bits = wrap((bits ^ (bits >> 30 & 0x3FFFFFFFF)) * -0x40A7B892E31B1A47)
    bits = wrap((bits ^ (bits >> 27 & 0x1FFFFFFFFF)) * -0x6B2FB644ECCEEE15)
    return bits ^ (bits >> 31 & 0x1FFFFFFFF)


@kernel
def weigh_choices(
    starts: Int64s,
    ends: Int64s,
    scores: Float64s,
    count: int,
    begin: int,
    end: int,
    alpha: float,
    totals: Float64s,
    factors: Float64s,
    choices: Float64s,
) -> float:
    """Write each edge's probability given that the path is at its start. Returns log Z.

    The paths from a node to `end` weigh `factors[node] * exp(totals[node])` in all. A factor is
    folded into its total only when it grows large, which saves most of the logarithms.
    """
    totals[end], factors[end] = 0.0, 1.0
    high = count
    for node in range(end - 1, begin - 1, -1):
        low, top, factor = high, -math.inf, 1.0
        while low > 0 and starts[low - 1] == node:
            low -= 1
            choices[low] = alpha * scores[low] + totals[ends[low]]
            top = max(top, choices[low])
        if top == -math.inf:
            for edge in range(low, high):
                choices[edge] = 0.0
        elif high - low == 1:
            choices[low], factor = 1.0, factors[ends[low]]
        else:
            factor = 0.0
            for edge in range(low, high):
                choices[edge] = math.exp(choices[edge] - top) * factors[ends[edge]]
                factor += choices[edge]
            for edge in range(low, high):
                choices[edge] /= factor
            if factor > 1e9:
                top, factor = top + math.log(factor), 1.0
        totals[node], factors[node], high = top, factor, low
    return totals[begin] + math.log(factors[begin])


@kernel
def draw_path(
    starts: Int64s, ends: Int64s, choices: Float64s, count: int, begin: int, key: int, path: Int32s
) -> int:
    """Write a path drawn from the choices, and return its length."""
    length, node, edge = 0, begin, 0
    while edge < count:
        if starts[edge] < node:
            edge += 1
            continue
        draw = (scramble(key, length) & 2**53 - 1) / 2**53
        while edge < count and starts[edge] == node:
            # If rounding leaves the draw unspent, the last possible edge stays.
            if draw >= 0.0 and choices[edge] > 0.0:
                path[length] = edge
            draw -= choices[edge]
            edge += 1
        node = ends[path[length]]
        length += 1
    return length


@kernel
def spread(
    starts: Int64s, ends: Int64s, choices: Float64s, visits: Float64s, marginals: Float64s
) -> None:
    """Write the probability that the path uses each edge. `visits`, by node, arrives zeroed."""
    visits[0] = 1.0
    for edge in range(len(starts)):
        marginals[edge] = min(1.0, visits[starts[edge]] * choices[edge])
        visits[ends[edge]] += marginals[edge]
