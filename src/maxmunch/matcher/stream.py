"""A matcher's stream."""

from functools import partial

from maxmunch.backends import Engine, Searcher
from maxmunch.blocks import Block, join_blocks
from maxmunch.matcher.scan import Scan
from maxmunch.streams import Stream
from maxmunch.text import Text


class MatchStream(Stream):
    """It keeps no more of the text than the longest pattern and a unit."""

    def __init__(self, scan: Scan, engine: Engine, kind: type | None, overlapping: bool) -> None:
        super().__init__(kind)
        self._scan, self._engine, self._overlapping = scan, engine, overlapping
        self._begin = self._settled = 0

    @property
    def settled(self) -> int:
        return self._settled

    def _search(self, text: Text, final: bool) -> tuple[Block, int]:
        limit = self._scan.limit(text, self._begin, self._overlapping, final)
        block = self._engine.run(self._find, text, limit)
        reached = max(limit, block[1].item(-1)) if len(block[1]) else limit
        keep = len(text) if final else self._scan.context(reached, self._overlapping)
        self._begin = reached - keep
        may_reach_back = self._overlapping and not self._scan.ends_settled(text)
        self._settled = max(self._settled, self._offset + (keep if may_reach_back else reached))
        return block, keep

    def _find(self, text: Text, limit: int, searcher: Searcher) -> Block:
        blocks = partial(self._scan.window, text, self._begin, limit, self._overlapping, searcher)
        return join_blocks(blocks, len(text))
