"""Random inputs. Small alphabets make patterns nest, repeat and nearly match."""

import random

from hypothesis import strategies as st

# Each width of str, NUL, characters that share UTF-8 bytes, and two surrogates
# which must not be read as the astral character that they would form in UTF-16.
ALPHABETS = ["ab", "abc", "a\0b", "aéÃ©ÿ", "a中丮\u0161", "a😀😁\uf600", "\ud83d\ude00😀a"]
ids = st.sampled_from([0, 1, 2, 2**31 - 1]) | st.integers(0, 2**31 - 1)


def joined(parts, *, min_size=0, max_size):
    """Strings made of `parts`."""
    return st.lists(st.sampled_from(list(parts)), min_size=min_size, max_size=max_size).map("".join)


@st.composite
def patterns_and_text(draw, *, extra=""):
    """A list of patterns, repeats allowed, and a text rich in them and in `extra`."""
    alphabet = draw(st.sampled_from(ALPHABETS))
    patterns = draw(st.lists(joined(alphabet, min_size=1, max_size=5), max_size=8))
    return patterns, draw(joined([*alphabet, *patterns, "x", *extra], max_size=25))


def long_text(parts, length, seed=0):
    """A repeatable random text of at least `length` characters, made of `parts`."""
    generator = random.Random(seed)
    text = ""
    while len(text) < length:
        text += "".join(generator.choices(parts, k=1000))
    return text
