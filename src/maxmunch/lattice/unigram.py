"""A vocabulary of scored pieces."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends import NONE, Backend, Engine, Keys, Searcher
from maxmunch.checks import check_collection, check_integer, check_real, check_text
from maxmunch.kernel import OutOfRoom
from maxmunch.lattice.edges import find_edges
from maxmunch.lattice.lattice import Lattice, Uncovered
from maxmunch.lattice.workspace import Scoring, Workspace, encode_window, make_workspace
from maxmunch.rows import ONE_ROW, Rows, cut_rows, map_slices

UNKNOWN_PENALTY = 10.0
_WINDOW = 4096


def matchable(pieces: list[str], excluded: Iterable[int]) -> dict[str, int]:
    """The id of each piece that text can match. Of equal pieces, the last one does."""
    candidates = pieces.copy()
    for number in excluded:
        candidates[number] = ""
    ids = dict(zip(candidates, range(len(pieces)), strict=True))
    ids.pop("", None)
    return ids


class Unigram:
    """A Unigram model, from (piece, log-probability) pairs. A piece's id is its position.

    The piece `unk_id` and those in `exclude` never match text. A character that no
    one-character piece matches gets an unknown edge, scored 10 below the lowest piece.

    >>> Unigram([("a", -1.0), ("b", -1.0), ("ab", -1.5)]).lattice("aba").viterbi().pieces
    ['ab', 'a']
    """

    def __init__(
        self,
        pieces: Iterable[tuple[str, float]],
        *,
        unk_id: int | None = None,
        exclude: Iterable[int] = (),
        backend: Backend = "auto",
    ) -> None:
        self._pieces = _check_pieces(pieces)
        excluded = [
            self._check_id("an id in exclude", number)
            for number in check_collection("exclude", exclude)
        ]
        self._options: dict[str, Any] = {
            "unk_id": unk_id,
            "exclude": tuple(excluded),
            "backend": backend,
        }
        self._scores = np.array([score for _, score in self._pieces], np.float64)
        self._unk_id = NONE
        if unk_id is not None:
            self._unk_id = self._check_id("unk_id", unk_id)
            self._scores[unk_id] = self._scores.min() - UNKNOWN_PENALTY
            excluded.append(unk_id)
        keys = Keys.from_mapping(matchable([piece for piece, _ in self._pieces], excluded))
        self._scoring = Scoring(keys.longest, self._scores, self._unk_id)
        self._idle: list[Workspace] = []  # Popping and appending are atomic.
        self._engine = Engine(backend, keys, begin_on_trie=True)
        if backend == "compiled":
            self._warm_up()

    def _warm_up(self) -> None:
        lattice = self.lattice("")
        for call in (lattice.viterbi, lattice.fewest, lattice.sample, lattice.entropy):
            call()
        lattice.nbest(2**30)
        self.encode("")

    def _check_id(self, name: str, number: int) -> int:
        number = check_integer(name, number, least=0)
        if number >= len(self._pieces):
            raise ValueError(f"{name} is {number}, but there are only {len(self._pieces)} pieces")
        return number

    def lattice(self, text: str) -> Lattice:
        """Every piece at every position of `text`, which is taken as it is: not normalized."""
        return self._lattice(check_text(text, str), ONE_ROW)

    def encode(self, text: str) -> list[int]:
        """The ids of the best path, with one unknown id for each run of unknown characters."""
        return self._engine.run(self._encode, check_text(text, str))

    def _encode(self, text: str, searcher: Searcher) -> list[int]:
        """A window at a time, so that the lattice stays in the CPU's cache."""
        try:
            space = usual = self._idle.pop()
        except IndexError:
            space = usual = make_workspace(8 * _WINDOW)
        search = searcher.run(encode_window)
        ids: list[int] = []
        done, width, score = 0, _WINDOW, 0.0
        while done < len(text):
            window = text[done : done + width]
            state = done + width < len(text), score, ids[-1] if ids else NONE
            try:
                count, cut, score = search(
                    searcher.index(window), self._scoring, space, window, *state
                )
            except OutOfRoom:
                edges = len(find_edges(window, ONE_ROW, self._unk_id, searcher)[0])
                space = make_workspace(edges + len(window) + 1)
                continue
            if count < 0:
                raise Uncovered(text, done + ~count)
            path: Any = space.path
            ids += path[:count].tolist()
            done, width = done + cut, _WINDOW if 2 * cut > width else 2 * width
        self._idle.append(usual)
        return ids

    def expected_counts(
        self, texts: Iterable[str], *, threads: int | None = None
    ) -> NDArray[np.float64]:
        """By id, how often each piece is expected in the texts: the E-step of training."""
        rows = Rows(texts, str)
        self._engine.foresee(int(rows.bounds[-1]))

        def work(first: int, last: int) -> NDArray[Any]:
            # Independent texts end to end are one lattice with no edge across their bounds.
            text, bounds = rows.slice(first, last)
            try:
                lattice = self._lattice(text, bounds)
            except Uncovered as error:
                row = int(np.searchsorted(bounds, error.args[1], "right")) - 1
                start, where = bounds.item(row), f" of texts[{first + row}]"
                raise Uncovered(text[start:], error.args[1] - start, where) from None
            return np.bincount(lattice.edges.ids, lattice.marginals(), len(self._scores))

        parts = map_slices(work, cut_rows(rows.bounds), threads)
        counts = next(parts).astype(np.float64, copy=False)
        for part in parts:
            counts += part
        return counts

    def _lattice(self, text: str, bounds: Any) -> Lattice:
        edges = self._engine.run(find_edges, text, bounds, self._unk_id)
        lattice = Lattice(text, edges, self._scores.take(edges[2]), self._engine)
        if self._unk_id == NONE:
            lattice.viterbi()  # Raises if there is no path.
        return lattice

    def __len__(self) -> int:
        return len(self._pieces)

    def __repr__(self) -> str:
        return f"<Unigram of {len(self)} pieces>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self._pieces,)


def _check_pieces(pieces: Any) -> list[tuple[str, float]]:
    checked = []
    pairs = pieces.items() if isinstance(pieces, Mapping) else pieces
    for number, pair in enumerate(check_collection("pieces", pairs)):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"pieces must be (piece, score) pairs, not {pair!r}")
        if not check_text(pair[0], str, "a piece"):
            raise ValueError(f"pieces must not be empty, but number {number} is")
        try:
            checked.append((pair[0], check_real("its score", pair[1])))
        except (TypeError, ValueError) as error:
            raise type(error)(f"piece {number}, {pair[0]!r}: {error}") from None
    return checked
