"""Models: each turns a word on the tape into tokens, with the segmenter or the lattice code."""

from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends import NONE, Index, Keys
from maxmunch.backends.standalone import standalone_index
from maxmunch.formats import description as spec
from maxmunch.kernel import Int32s, OutOfRoom, Struct, kernel
from maxmunch.lattice.distribution import draw_path, scramble, weigh_choices
from maxmunch.lattice.unigram import matchable
from maxmunch.lattice.workspace import Scoring
from maxmunch.normalize.charsmap import utf8_byte, utf8_size
from maxmunch.normalize.tape import BEGINS
from maxmunch.segmenter.greedy import Rules, continuations, make_rules, segment
from maxmunch.tokenizer.worker import Worker


class WordModel(Protocol):
    def encode_word(self, worker: Worker, low: int, high: int, count: int) -> int:
        """Append the tokens of the word from `low` to `high`. Returns the new count."""


Model = TypeVar("Model", bound=WordModel)


class Unencodable(Exception):
    """A word needs the unknown id, and the model has none."""


class WordPieces(Struct):
    heads: Index
    tails: Index
    rules: Rules

    @kernel
    def encode_word(self, worker: Worker, low: int, high: int, count: int) -> int:
        if count + min(high - low, self.rules.max_word_length + 1) > len(worker.ids):
            raise OutOfRoom
        tape, ids, stops = worker.tape, worker.ids, worker.stops
        last = segment(
            self.heads, self.tails, self.rules, tape.characters, low, high, ids, stops, count
        )
        for token in range(count, last):
            worker.spans[token] = tape.origin_of(low, stops[token])
            low = stops[token]
        return last


class Pieces(Struct):
    """A Unigram vocabulary. Its word model takes the best path."""

    index: Index
    scoring: Scoring
    byte_ids: Int32s  # By byte, NONE where there is no such piece; empty without byte fallback.

    @kernel
    def encode_word(self, worker: Worker, low: int, high: int, count: int) -> int:
        edges = self.list_word(worker, low, high)
        length = worker.lattice.best_path(edges, low, high)
        if length < 0:
            raise Unencodable
        return self.emit_path(worker, length, count)

    @kernel
    def list_word(self, worker: Worker, low: int, high: int) -> int:
        return worker.lattice.list_edges(
            self.index, self.scoring, worker.tape.characters, low, high
        )

    @kernel
    def emit_path(self, worker: Worker, length: int, count: int) -> int:
        """Neighbouring unknowns become one token, or the tokens of their bytes."""
        lattice, path, unk_id, step = worker.lattice, worker.lattice.path, self.scoring.unk_id, 0
        while step < length:
            token, start = lattice.pieces[path[step]], lattice.starts[path[step]]
            step += 1
            while token == unk_id and step < length and lattice.pieces[path[step]] == token:
                step += 1
            end, first = lattice.ends[path[step - 1]], count
            if token == unk_id and len(self.byte_ids):
                count = self.emit_bytes(worker, start, end, count)
            if count == first:
                count = worker.emit(count, token, worker.tape.origin_of(start, end))
        return count

    @kernel
    def emit_bytes(self, worker: Worker, low: int, high: int, count: int) -> int:
        """Spell the characters in UTF-8; if a byte has no piece, append nothing."""
        first, origin = count, worker.tape.origin_of(low, high)
        for place in range(low, high):
            character = worker.tape.characters[place]
            size = utf8_size(character)
            for number in range(size):
                token = self.byte_ids[utf8_byte(character, size, number)]
                if token == NONE:
                    return first
                count, origin = worker.emit(count, token, origin), origin & ~BEGINS
        return count


class Sampler(Struct):
    """Draws a path. Words are independent, so that is a draw from the whole text's lattice."""

    pieces: Pieces

    @kernel
    def encode_word(self, worker: Worker, low: int, high: int, count: int) -> int:
        edges, lattice = self.pieces.list_word(worker, low, high), worker.lattice
        starts, ends, choices = lattice.starts, lattice.ends, lattice.choices
        scores, totals, factors = lattice.scores, lattice.totals, lattice.factors
        total = weigh_choices(
            starts, ends, scores, edges, low, high, worker.alpha[0], totals, factors, choices
        )
        if total == -np.inf:
            raise Unencodable
        key = worker.random[0] = scramble(worker.random[0], -2)
        length = draw_path(starts, ends, choices, edges, low, key, lattice.path)
        return self.pieces.emit_path(worker, length, count)


class Speller(Struct):
    """Shows the words that a model would see: each character is the token ~character."""

    @kernel
    def encode_word(self, worker: Worker, low: int, high: int, count: int) -> int:
        for place in range(low, high):
            count = worker.emit(count, ~worker.tape.characters[place], worker.tape.origins[place])
        return count


def matchable_keys(description: spec.Description) -> Keys:
    """The pieces that text can match, with their ids. Special tokens are not among them."""
    model = description.model
    special = {token.content: token.id for token in description.added_tokens if token.special}
    if isinstance(model, spec.WordPieceModel):
        ids = model.vocab.copy()
        special.pop(model.unk_token, None)
    else:
        unknown = () if model.unk_id is None else (model.unk_id,)
        ids = matchable(model.pieces, (*model.unmatched, *unknown))
    for content in ("", *special):
        ids.pop(content, None)
    return Keys.from_mapping(ids)


def edge_scores(model: spec.UnigramModel) -> NDArray[np.float64]:
    scores = model.scores.copy()
    if model.unk_id is not None:
        scores[model.unk_id] = model.unk_score
    return scores


def make_model(description: spec.Description, keys: Keys, compiled: bool) -> WordPieces | Pieces:
    model, index = description.model, standalone_index(keys, compiled)
    if isinstance(model, spec.WordPieceModel):
        tails = standalone_index(continuations(keys.strings, keys.values, model.prefix), compiled)
        rules = make_rules(str, True, model.vocab[model.unk_token], model.max_word_length)
        return WordPieces(index, tails, rules)
    byte_ids = []
    if model.byte_fallback:
        ids = matchable(model.pieces, ())
        for token in description.added_tokens:
            if token.special:
                ids.pop(token.content, None)
        byte_ids = [ids.get(f"<0x{byte:02X}>", NONE) for byte in range(256)]
    unk_id = NONE if model.unk_id is None else model.unk_id
    scoring = Scoring(keys.longest, edge_scores(model), unk_id)
    return Pieces(index, scoring, np.array(byte_ids, np.int32))
