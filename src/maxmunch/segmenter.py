"""Greedy longest-match and WordPiece segmentation."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch import unicode
from maxmunch.backends import NONE, Backend, Engine, Index, Keys, Searcher
from maxmunch.backends.compiled import TooDeep
from maxmunch.backends.probing import ProbingIndex
from maxmunch.backends.trie import TrieIndex
from maxmunch.batch import Batch
from maxmunch.checks import check_ids, check_integer, check_strings, check_text
from maxmunch.kernel import (
    Int32s,
    Int64s,
    Struct,
    UInt16s,
    compiled,
    inlined,
    kernel,
    listing,
    unit,
)
from maxmunch.kernel.lists import FEW, few_int32s, few_int64s, list_items
from maxmunch.rows import Rows, map_rows
from maxmunch.text import Text, as_str, by_unit
from maxmunch.trie import Trie

NO_LIMIT = sys.maxsize // 2


class Rules(Struct):
    wordpiece: bool
    has_unknown: bool
    unknown_id: int
    max_word_length: int
    classes: UInt16s
    separator: int  # The class of units between words.
    no_stops: Int32s


@inlined
def segment(
    heads: Index,
    tails: Index,
    rules: Rules,
    text: Any,
    start: int,
    end: int,
    ids: Int32s,
    stops: Int32s,
    count: int,
) -> int:
    """Append the longest-match pieces of `text[start:end]` to `ids`, and their ends to `stops`.

    The first piece comes from `heads`, later ones from `tails`. The buffers need room for a
    piece per unit, or `stops` is empty. Returns the new count; if an unknown id is needed and
    there is none, the complement (~) of the position.
    """
    first, position = count, start
    while position < end:
        value, stop = NONE, position
        if end - start <= rules.max_word_length:
            index = heads if position == start else tails
            value, stop = index.longest(text, position, end)
        if stop == position:
            if not rules.has_unknown:
                return ~position
            value, stop = rules.unknown_id, position + 1
            if rules.wordpiece:
                count, stop = first, end
        ids[count] = value
        if len(stops):
            stops[count] = stop
        count += 1
        position = stop
    return count


@kernel
def _segment_rows(
    heads: Index,
    tails: Index,
    rules: Rules,
    text: Text,
    bounds: Int64s,
    ids: Int32s,
    id_bounds: Int64s,
) -> int:
    """`segment` each row of the text, word by word for WordPiece. Returns what `segment` does."""
    count = 0
    for row in range(len(bounds) - 1):
        start, end = bounds[row], bounds[row + 1]
        while start < end:
            stop = end
            if rules.wordpiece:
                stop = start
                while stop < end and not rules.classes[unit(text, stop)] & rules.separator:
                    stop += 1
            count = segment(heads, tails, rules, text, start, stop, ids, rules.no_stops, count)
            if count < 0:
                return count
            start = stop + 1
        id_bounds[row + 1] = count
    return count


@listing
def _list_ids(heads: Index, tails: Index, rules: Rules, text: Text) -> list[int] | None:
    """The ids of a text of at most `FEW` units; None if it cannot be covered."""
    bounds, ids, id_bounds = few_int64s(2), few_int32s(FEW), few_int64s(2)
    bounds[0], bounds[1] = 0, len(text)
    return list_items(ids, _segment_rows(heads, tails, rules, text, bounds, ids, id_bounds))


def make_rules(
    kind: type | None, wordpiece: bool, unknown_id: int | None, max_word_length: int | None = None
) -> Rules:
    return Rules(
        wordpiece=bool(wordpiece),
        has_unknown=unknown_id is not None,
        unknown_id=unknown_id or 0,
        max_word_length=NO_LIMIT if max_word_length is None else min(max_word_length, NO_LIMIT),
        classes=by_unit(unicode.classes(), kind),
        separator=unicode.WHITESPACE if kind is bytes else unicode.PYTHON_SPACE,
        no_stops=np.empty(0, np.int32),
    )


def continuations(strings: list[str], ids: NDArray[np.int32], prefix: str) -> Keys:
    """The entries that continue a word, without their prefix."""
    size = len(prefix)
    numbers = [n for n, key in enumerate(strings) if key.startswith(prefix) and len(key) > size]
    return Keys([strings[number][size:] for number in numbers], ids[numbers])


def _check_vocabulary(vocab: object) -> None:
    if not isinstance(vocab, Mapping):
        raise TypeError(f"vocab must be a mapping from token to id, not {type(vocab).__name__}")


def _unknown_id(vocab: Mapping[Any, int], unk_token: Text) -> int:
    if unk_token not in vocab:
        raise ValueError(f"the unk_token {unk_token!r} is not in the vocabulary")
    return vocab[unk_token]


_str_rules = lru_cache(maxsize=16, typed=True)(partial(make_rules, str))


def _indexes_for(text: str, vocab: Mapping[str, int], prefix: str) -> tuple[Index, Index]:
    """For first and later pieces: whichever cost least to make and use on this text."""
    size = len(prefix)
    if len(text) > (16 if prefix else 2) * len(vocab):
        heads = tails = TrieIndex(Trie(item for item in vocab.items() if item[0]))
        if prefix:
            later = (key for key in vocab if key.startswith(prefix) and key != prefix)
            tails = TrieIndex(Trie((key[size:], vocab[key]) for key in later))
        return heads, tails
    reach = max(map(len, text.split()), default=0) if prefix else len(text)
    if reach * len(text) <= len(vocab):  # Trying every length is cheaper than reading the keys.
        lengths = shortened = list(range(1, reach + 1))
    else:
        lengths = sorted(set(map(len, vocab)) - {0})
        shortened = [length - size for length in lengths if length > size]
    return ProbingIndex(vocab, lengths), ProbingIndex(vocab, shortened, prefix)


def tokenize(
    text: str, vocab: Mapping[str, int], unk_token: str = "[UNK]", wordpiece: bool = False
) -> list[int]:
    """The ids of `text` by greedy longest match, or by WordPiece.

    It keeps nothing, so it sees every change to `vocab`. For much text, use a `Segmenter`.

    >>> tokenize("abxc", {"[UNK]": 0, "a": 1, "ab": 3, "c": 5})
    [3, 0, 5]
    """
    check_text(text, str)
    _check_vocabulary(vocab)
    rules = _str_rules(bool(wordpiece), _unknown_id(vocab, unk_token))
    heads, tails = _indexes_for(text, vocab, "##" if wordpiece else "")
    ids = [0] * len(text)
    return ids[: _segment_rows(heads, tails, rules, text, [0, len(text)], ids, [0, 0])]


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
        _check_vocabulary(vocab)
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
            unknown_id = _unknown_id(self._vocab, self._like_keys(unk_token, "unk_token"))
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
            self.encode((self._kind or str)()), self.encode_batch([])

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
                ids: list[int] | None = compiled(_list_ids)(heads, tails, self._rules, text)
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
        count = searchers[0].run(_segment_rows)(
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

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._options), (self._vocab,)  # type: ignore[arg-type]
