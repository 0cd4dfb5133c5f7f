"""The plain `Trie` against pygtrie, on the text that follows each word's start."""

import re

import pygtrie
import pytest

from maxmunch import Trie

from .inputs import vocabulary


@pytest.fixture
def queries(corpus):
    """Cut beforehand, since pygtrie takes no start offset."""
    text = corpus.text("english")[:100_000]
    return [text[word.start() : word.start() + 32] for word in re.finditer(r"\S+", text)]


def read_step(step):
    return (len(step.key), step.value) if step else (0, -1)


def test_trie_longest_prefix(bench, queries):
    def measure(name, trie, read):
        return bench.time(
            name,
            lambda texts: list(map(trie.longest_prefix, texts)),
            queries,
            read=lambda results: list(map(read, results)),
            unit="µs",
        )

    ours = measure("Trie", Trie(vocabulary("BERT")), lambda pair: pair if pair[0] else (0, -1))
    other = measure("pygtrie", pygtrie.CharTrie(vocabulary("BERT")), read_step)
    bench.ratio("`Trie.longest_prefix`, BERT, english", ours, [other], speedup=2)


def test_trie_prefixes(bench, queries):
    def measure(name, trie, read):
        return bench.time(
            name,
            lambda texts: list(map(list, map(trie.prefixes, texts))),
            queries,
            read=lambda results: [read(item) for result in results for item in result],
            unit="µs",
        )

    ours = measure("Trie", Trie(vocabulary("BERT")), tuple)
    other = measure("pygtrie", pygtrie.CharTrie(vocabulary("BERT")), read_step)
    bench.ratio("`Trie.prefixes`, BERT, english", ours, [other], speedup=2)
