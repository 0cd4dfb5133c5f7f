"""An index that builds nothing: it looks slices of the text up in a dict."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from maxmunch.backends.interface import NONE
from maxmunch.kernel import Int32s, Int64s


class ProbingIndex:
    """Finds the keys of `vocabulary` that begin with `prefix`, without the prefix.

    `lengths` are the lengths worth trying, ascending, counted without the prefix.
    """

    def __init__(
        self, vocabulary: Mapping[str, int], lengths: Sequence[int], prefix: str = ""
    ) -> None:
        self._vocabulary, self._lengths, self._prefix = vocabulary, lengths, prefix

    def longest(self, text: str, start: int, end: int) -> tuple[int, int]:
        vocabulary, lengths, prefix = self._vocabulary, self._lengths, self._prefix
        for length in reversed(lengths[: bisect_right(lengths, end - start)]):
            if (key := prefix + text[start : start + length]) in vocabulary:
                return vocabulary[key], start + length
        return NONE, start

    def prefixes(
        self, text: str, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        for length in self._lengths[: bisect_right(self._lengths, end - start)]:
            value = self._vocabulary.get(self._prefix + text[start : start + length])
            if value is not None:
                starts[count], ends[count], ids[count] = start, start + length, value
                count += 1
        return count

    def next_start(self, text: str, start: int, end: int) -> int:
        return start
