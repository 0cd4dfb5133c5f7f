"""A matcher's stream."""

from functools import partial

from maxmunch.backends import Searcher
from maxmunch.blocks import Block, join_blocks
from maxmunch.matcher.scan import Scan
from maxmunch.results import ListedMatches, Matches
from maxmunch.streams import Stream
from maxmunch.text import Text


class MatchStream(Stream):
    """It keeps no more of the text than the longest pattern and a unit."""

    def __init__(self, scan: Scan, kind: type | None, overlapping: bool) -> None:
        super().__init__(kind)
        self._scan, self._overlapping = scan, overlapping
        self._begin = self._settled = 0

    @property
    def settled(self) -> int:
        return self._settled

    def _search(self, text: Text, final: bool) -> tuple[Matches, int]:
        limit = self._scan.limit(text, self._begin, self._overlapping, final)
        short = None if self._overlapping else self._scan.short
        matches: Matches
        if short and (listed := short.window(text, self._begin, limit, self._offset)) is not None:
            matches = ListedMatches(listed)
        else:
            matches = self._absolute(self._scan.run(self._find, text, limit))
        reached = max(limit, matches[-1].end - self._offset) if matches else limit
        keep = len(text) if final else self._scan.context(reached, self._overlapping)
        self._begin = reached - keep
        may_reach_back = self._overlapping and not self._scan.ends_settled(text)
        self._settled = max(self._settled, self._offset + (keep if may_reach_back else reached))
        return matches, keep

    def _find(self, text: Text, limit: int, searcher: Searcher) -> Block:
        blocks = partial(self._scan.window, text, self._begin, limit, self._overlapping, searcher)
        return join_blocks(blocks, len(text))
