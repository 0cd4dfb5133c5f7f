"""`Segmenter`, which indexes its vocabulary once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.backends import Backend, Engine, Keys, Searcher
from maxmunch.backends.compiled import TooDeep
from maxmunch.batch import Batch
from maxmunch.checks import check_ids, check_integer, check_strings, check_text
from maxmunch.kernel import compiled
from maxmunch.kernel.lists import FEW
from maxmunch.rows import Rows, map_rows
from maxmunch.segmenter.greedy import (
    check_vocabulary,
    continuations,
    find_unknown,
    list_ids,
    make_rules,
    segment_rows,
)
from maxmunch.text import Text, as_str


class Segmenter:
    """`tokenize` with the vocabulary indexed once. Keys are all str or all bytes.

    `unk_token=None` makes unmatched text a ValueError. With `wordpiece`, later pieces of a
    word carry `prefix`, and a word of more than `max_word_length` units is unknown.

    >>> Segmenter({"[UNK]": 0, "play": 1, "##s": 2}, wordpiece=True).encode("plays well")
    [1, 2, 0]
    """

    def __init__(
        self,
        vocab: Mapping[str, int] | Mapping[bytes, int],
        *,
        unk_token: Text | None = "[UNK]",
        wordpiece: bool = False,
        prefix: Text = "##",
        max_word_length: int | None = None,
        backend: Backend = "auto",
    ) -> None:
        check_vocabulary(vocab)
        self._vocab: dict[Any, int] = dict(vocab.items())
        self._options = {
            "unk_token": unk_token,
            "wordpiece": wordpiece,
            "prefix": prefix,
            "max_word_length": max_word_length,
            "backend": backend,
        }
        entries = {key: value for key, value in self._vocab.items() if key not in ("", b"")}
        strings, self._kind = check_strings("the vocabulary's keys", list(entries))
        ids = check_ids(list(entries.values()))
        unknown_id = None
        if unk_token is not None:
            unknown_id = find_unknown(self._vocab, self._like_keys(unk_token, "unk_token"))
            unknown_id = check_ids([unknown_id]).item()
        if max_word_length is not None:
            max_word_length = check_integer("max_word_length", max_word_length, least=1)
        self._rules = make_rules(
            self._kind, wordpiece, unknown_id, max_word_length if wordpiece else None
        )
        key_sets = [Keys(strings, ids)]
        if marker := as_str(self._like_keys(prefix, "prefix")) if wordpiece else "":
            key_sets.append(continuations(strings, ids, marker))
        self._engine = Engine(backend, *key_sets)
        if backend == "compiled":
            self.encode((self._kind or str)())
            self.encode_batch([])

    def _like_keys(self, option: Text, name: str) -> Any:
        """The defaults are str, and serve a vocabulary of bytes too."""
        if self._kind is bytes and isinstance(option, str):
            return option.encode()
        return check_text(option, self._kind, name)

    def encode(self, text: Text) -> list[int]:
        """The ids of one text."""
        text = check_text(text, self._kind)
        if len(text) <= FEW and (searchers := self._engine.compiled):
            heads, tails = searchers[0].automaton, searchers[-1].automaton
            try:
                ids: list[int] | None = compiled(list_ids)(heads, tails, self._rules, text)
                if ids is not None:
                    return ids
            except TooDeep:
                pass
        bounds = np.array((0, len(text)), np.int64)
        return self._engine.run(self._encode, text, bounds, None)[1][0].data.tolist()

    def encode_batch(self, texts: Iterable[Text], *, threads: int | None = None) -> Batch:
        """The ids of many texts. `threads` defaults to the cores that this process may use."""
        rows = Rows(texts, self._kind)
        self._engine.foresee(int(rows.bounds[-1]), overhead=300)

        def work(first: int, last: int) -> tuple[NDArray[np.int64], list[NDArray[np.int32]]]:
            return self._engine.run(self._encode, *rows.slice(first, last), first)

        bounds, (ids,) = map_rows(work, rows.bounds, threads)
        return Batch(ids, bounds, nulls=rows.nulls)

    def _encode(
        self, text: Text, bounds: NDArray[np.int64], first_row: int | None, *searchers: Searcher
    ) -> tuple[NDArray[np.int64], list[NDArray[np.int32]]]:
        indexes = [searcher.index(text) for searcher in searchers]
        ids, id_bounds = np.empty(len(text), np.int32), np.zeros(len(bounds), np.int64)
        count = searchers[0].run(segment_rows)(
            indexes[0], indexes[-1], self._rules, text, bounds, ids, id_bounds
        )
        if count < 0:
            row = int(np.searchsorted(bounds, ~count, "right")) - 1
            where = "" if first_row is None else f" of texts[{first_row + row}]"
            raise ValueError(
                f"nothing in the vocabulary matches at position {~count - bounds[row]}{where} "
                f"({text[~count : ~count + 1]!r}), and there is no unk_token"
            )
        ids.resize(count, refcheck=False)
        return id_bounds, [ids]

    @property
    def nbytes(self) -> int:
        """Bytes in the current backend's tables."""
        return self._engine.nbytes

    def __repr__(self) -> str:
        return f"<Segmenter of {len(self._vocab)} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self._vocab,)  # type: ignore[arg-type]
