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
        self._get, self._lengths, self._prefix = vocabulary.get, lengths, prefix

    def longest(self, text: str, start: int, end: int) -> tuple[int, int]:
        get, lengths, prefix = self._get, self._lengths, self._prefix
        for rank in range(bisect_right(lengths, end - start) - 1, -1, -1):
            stop = start + lengths[rank]
            value = get(prefix + text[start:stop])
            if value is not None:
                return value, stop
        return NONE, start

    def prefixes(
        self, text: str, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        for length in self._lengths[: bisect_right(self._lengths, end - start)]:
            value = self._get(self._prefix + text[start : start + length])
            if value is not None:
                starts[count], ends[count], ids[count] = start, start + length, value
                count += 1
        return count

    def next_start(self, text: str, start: int, end: int) -> int:
        return start
