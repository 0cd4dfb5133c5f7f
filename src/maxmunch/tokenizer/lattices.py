"""The lattice of a text as a Unigram tokenizer sees it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends import NONE, Backend, Engine, Keys
from maxmunch.blocks import Block
from maxmunch.formats.description import UnigramModel
from maxmunch.lattice import Lattice
from maxmunch.lattice.edges import find_edges
from maxmunch.rows import running_total
from maxmunch.segmenter.greedy import NO_LIMIT
from maxmunch.text import from_units
from maxmunch.tokenizer.cache import AFRESH
from maxmunch.tokenizer.encoder import Encoder
from maxmunch.tokenizer.models import edge_scores
from maxmunch.tokenizer.vocabulary import Vocabulary


class Lattices:
    def __init__(self, model: UnigramModel, keys: Keys, backend: Backend) -> None:
        self._engine = Engine(backend, keys, begin_on_trie=True)
        self._scores = edge_scores(model)
        self._unk_id = NONE if model.unk_id is None else model.unk_id

    def of(self, text: str, encoder: Encoder, vocabulary: Vocabulary) -> Lattice:
        """No edge crosses words. An added token is the only edge over its characters, scored 0."""
        bounds = np.array((0, len(text)), np.int64)
        items, begins = encoder.encode(text, bounds, AFRESH, NO_LIMIT, _copy, "spell")
        word_bounds = np.append(np.flatnonzero(begins), len(items))
        is_added = items >= 0
        if is_added.any():
            return self._with_added(items, is_added, word_bounds, vocabulary)
        normalized = from_units(~items)
        edges = self._engine.run(find_edges, normalized, word_bounds, self._unk_id)
        return self._lattice(normalized, edges, self._scores.take(edges[2]))

    def _with_added(
        self,
        items: NDArray[np.int32],
        is_added: NDArray[np.bool_],
        word_bounds: NDArray[np.int64],
        vocabulary: Vocabulary,
    ) -> Lattice:
        added_ids = items[is_added]
        names = vocabulary.tokens(added_ids.tolist())
        sizes = np.ones(len(items), np.int64)
        sizes[is_added] = [len(name) for name in names]
        places = running_total(sizes)
        in_added = np.repeat(is_added, sizes)
        units = np.repeat(~items, sizes)
        units[in_added] = [*map(ord, "".join(names))]
        text = from_units(units)
        starts, ends, ids = self._engine.run(find_edges, text, places[word_bounds], self._unk_id)
        kept, added_starts = ~in_added[starts], places[:-1][is_added]
        at = np.searchsorted(starts[kept], added_starts)
        edges = (
            np.insert(starts[kept], at, added_starts),
            np.insert(ends[kept], at, places[1:][is_added]),
            np.insert(ids[kept], at, added_ids),
        )
        return self._lattice(text, edges, np.insert(self._scores.take(ids[kept]), at, 0.0))

    def _lattice(self, text: str, edges: Block, scores: NDArray[np.float64]) -> Lattice:
        lattice = Lattice(text, edges, scores, self._engine)
        if self._unk_id == NONE:
            lattice.viterbi()  # Raises if there is no path.
        return lattice


def _copy(worker: Any, bounds: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    return np.array(worker.output[: bounds[-1]]), np.array(worker.output_begins[: bounds[-1]])
