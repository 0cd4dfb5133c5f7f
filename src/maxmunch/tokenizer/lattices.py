"""The lattice of a text as a Unigram tokenizer sees it."""

import numpy as np

from maxmunch.backends import NONE, Backend, Engine, Keys
from maxmunch.formats.description import UnigramModel
from maxmunch.lattice import Lattice
from maxmunch.lattice.edges import find_edges
from maxmunch.normalize.tape import BEGINS
from maxmunch.rows import running_total
from maxmunch.segmenter import NO_LIMIT
from maxmunch.text import from_units
from maxmunch.tokenizer.cache import AFRESH
from maxmunch.tokenizer.decoding import Vocabulary
from maxmunch.tokenizer.details import copy_tokens
from maxmunch.tokenizer.encoder import Encoder
from maxmunch.tokenizer.models import edge_scores


class Lattices:
    def __init__(self, model: UnigramModel, keys: Keys, backend: Backend) -> None:
        self._engine = Engine(backend, keys, begin_on_trie=True)
        self._scores = edge_scores(model)
        self._unk_id = NONE if model.unk_id is None else model.unk_id

    def of(self, text: str, encoder: Encoder, vocabulary: Vocabulary) -> Lattice:
        """No edge crosses words. An added token is the only edge over its characters, scored 0."""
        bounds = np.array((0, len(text)), np.int64)
        items, spans, _ = encoder.encode(text, bounds, AFRESH, NO_LIMIT, copy_tokens, "spell")
        is_added = items >= 0
        added_ids = items[is_added]
        names = vocabulary.tokens(added_ids.tolist())
        sizes = np.ones(len(items), np.int64)
        sizes[is_added] = [len(name) for name in names]
        places = running_total(sizes)
        in_added = np.repeat(is_added, sizes)
        units = np.repeat(~items, sizes)
        units[in_added] = [*map(ord, "".join(names))]
        normalized = from_units(units)

        word_bounds = places[np.append(spans & BEGINS != 0, True)]
        starts, ends, ids = self._engine.run(find_edges, normalized, word_bounds, self._unk_id)
        scores = self._scores.take(ids)
        if names:
            kept = ~in_added[starts]
            added_starts = places[:-1][is_added]
            at = np.searchsorted(starts[kept], added_starts)
            starts = np.insert(starts[kept], at, added_starts)
            ends = np.insert(ends[kept], at, places[1:][is_added])
            ids = np.insert(ids[kept], at, added_ids)
            scores = np.insert(scores[kept], at, 0.0)
        lattice = Lattice(normalized, (starts, ends, ids), scores, self._engine)
        if self._unk_id == NONE:
            lattice.viterbi()  # Raises if there is no path.
        return lattice
