"""`tokenize`, which is given its vocabulary on each call."""

from collections.abc import Mapping
from functools import lru_cache, partial
from operator import index

from maxmunch.backends import Index
from maxmunch.backends.probing import ProbingIndex
from maxmunch.backends.trie import TrieIndex
from maxmunch.checks import check_text
from maxmunch.segmenter.greedy import check_vocabulary, find_unknown, make_rules, segment_rows
from maxmunch.trie import Trie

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
    check_vocabulary(vocab)
    rules = _str_rules(bool(wordpiece), find_unknown(vocab, unk_token))
    heads, tails = _indexes_for(text, vocab, "##" if wordpiece else "")
    ids = [0] * len(text)
    count = segment_rows(heads, tails, rules, text, [0, len(text)], ids, [0, 0])
    return list(map(index, ids[:count]))
