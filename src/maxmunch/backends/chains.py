"""From the longest key at a position to all the others there: they are its prefixes."""

from maxmunch.backends.interface import NONE, Keys
from maxmunch.kernel import Int32s, Int64s, Struct, kernel


class Chains(Struct):
    """By key. The methods answer an `Index`'s questions, given the longest key at `start`."""

    lengths: Int32s
    values: Int32s
    shorter: Int32s

    @kernel
    def fitting(self, key: int, start: int, end: int) -> int:
        while key != NONE and start + self.lengths[key] > end:
            key = self.shorter[key]
        return key

    @kernel
    def longest_from(self, key: int, start: int, end: int) -> tuple[int, int]:
        key = self.fitting(key, start, end)
        if key == NONE:
            return NONE, start
        return self.values[key], start + self.lengths[key]

    @kernel
    def prefixes_from(
        self, key: int, start: int, end: int, starts: Int64s, ends: Int64s, ids: Int32s, count: int
    ) -> int:
        longest = key = self.fitting(key, start, end)
        while key != NONE:
            key = self.shorter[key]
            count += 1
        key, place = longest, count
        while key != NONE:
            place -= 1
            starts[place], ends[place], ids[place] = (
                start,
                start + self.lengths[key],
                self.values[key],
            )
            key = self.shorter[key]
        return count


def make_chains(keys: Keys) -> Chains:
    return Chains(keys.lengths, keys.values, keys.shorter)
