"""The two searches for added tokens: in the raw text, and in what is left, normalized."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from maxmunch.added.flags import find_tokens, list_tokens, make_flags
from maxmunch.backends import Backend, Engine, Keys, Searcher
from maxmunch.backends.ahocorasick import AhoCorasickSearcher
from maxmunch.backends.compiled import TooDeep
from maxmunch.blocks import BLOCK, Block, concatenate, fill_blocks, join_blocks
from maxmunch.errors import LimitError
from maxmunch.formats import AddedToken
from maxmunch.formats import description as spec
from maxmunch.kernel import Int64s, OutOfRoom, compiled, interpreted, kernel
from maxmunch.kernel.lists import SHORT, Listed
from maxmunch.normalize import Normalizer, Tape, make_normalizer, make_tape
from maxmunch.normalize.normalizer import needs_interpreter
from maxmunch.normalize.tape import MAX_TEXT, START
from maxmunch.text import from_units


class Pass:
    """One search, for tokens given by the text that they match."""

    short = 4 * SHORT  # The longest text for `listed`: the prefilter passes over most of one.

    def __init__(self, tokens: dict[str, AddedToken], backend: Backend) -> None:
        self.flags = make_flags(list(tokens.values()))
        self.engine = Engine(backend, Keys(list(tokens)))

    def find(self, text: str, stretches: NDArray[np.int64]) -> Block:
        return self.engine.run(self._find, text, stretches)

    def listed(self, text: str, begin: int, end: int) -> Listed | None:
        """The tokens of one short stretch, if they are few and the code is compiled."""
        try:
            for searcher in self.engine.compiled:
                search: Callable[..., Listed | None] = compiled(list_tokens)
                return search(searcher.automaton, self.flags, text, begin, end)
        except TooDeep:
            pass
        return None

    def _find(self, text: str, stretches: NDArray[np.int64], searcher: Searcher) -> Block:
        whole = len(stretches) == 2 and stretches[1] - stretches[0] == len(text)
        if whole and len(text) > 2000 and isinstance(searcher, AhoCorasickSearcher):
            plain = self._find_plain(text, searcher)
            if plain is not None:
                return plain
        return join_blocks(partial(self._blocks, text, stretches, searcher), len(text))

    def _blocks(
        self, text: str, stretches: NDArray[np.int64], searcher: Searcher
    ) -> Iterator[Block]:
        arguments = searcher.index(text), self.flags, text, stretches
        return fill_blocks(searcher.run(find_tokens), arguments, [0, 0], min(len(text) + 1, BLOCK))

    def _find_plain(self, text: str, searcher: Searcher) -> Block | None:
        """All the matches, if none overlaps another or has flags: there is nothing to decide.

        That is the usual case, and it spares the interpreter a turn for every token.
        """
        blocks, count = [], 0
        for block in searcher.overlapping(text):
            blocks.append(block)
            count += len(block[0])
            if count > len(text) // 4:
                return None
        starts, ends, keys = concatenate(blocks)
        if (starts[1:] < ends[:-1]).any() or np.asarray(self.flags.bits)[keys].any():
            return None
        return starts, ends, np.asarray(self.flags.ids)[keys]


class NormalizedPass(Pass):
    """Searches the stretches normalized, and reports spans of the original text."""

    short = -1  # `listed` does not normalize, so no text is for it.

    def __init__(
        self,
        tokens: dict[str, AddedToken],
        backend: Backend,
        normalizers: Sequence[spec.Normalizer],
    ) -> None:
        super().__init__(tokens, backend)
        self._normalizers = normalizers
        self._can_compile = not needs_interpreter(normalizers)
        self._plain = make_normalizer(normalizers, False)

    @cached_property
    def _compiled(self) -> Normalizer:
        return make_normalizer(self._normalizers, True)

    def find(self, text: str, stretches: NDArray[np.int64]) -> Block:
        if len(text) > MAX_TEXT:
            raise LimitError(f"a text to normalize is past the limit of {MAX_TEXT:,} characters")
        self.engine.foresee(len(text), overhead=3000)
        if self._can_compile and self.engine.compiled:
            normalize = partial(compiled(_normalize_stretches), self._compiled)
        else:
            normalize = partial(interpreted(_normalize_stretches), self._plain)
        size, moved = 8 * len(text) + 64, np.empty_like(stretches)
        while True:
            try:
                length = normalize(tape := make_tape(size), text, stretches, moved)
                break
            except OutOfRoom:
                size *= 4
        starts, ends, ids = super().find(from_units(np.asarray(tape.characters)[:length]), moved)
        origins = np.asarray(tape.origins)
        return origins[starts] & START, origins[ends - 1] >> 32, ids


@kernel
def _normalize_stretches(
    normalizer: Normalizer, tape: Tape, text: str, stretches: Int64s, moved: Int64s
) -> int:
    """Normalize each stretch alone, onto the start of the tape. `moved` gets where each lies."""
    top = 0
    for stretch in range(0, len(stretches), 2):
        loaded = tape.load(text, stretches[stretch], stretches[stretch + 1], 0, top)
        low, high = normalizer.normalize(tape, top, loaded)
        moved[stretch] = top
        top = moved[stretch + 1] = tape.copy(low, high, top)
    return top
