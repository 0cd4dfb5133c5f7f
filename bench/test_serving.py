"""Keywords, streams, stop strings and the prefix cache."""

import re
from functools import partial

import numpy as np
import pytest
from flashtext2 import KeywordProcessor

from maxmunch import AddedTokens, Matcher, RadixTree, StopScanner

from .harness import digest
from .inputs import KEYWORD_OPTIONS, STOPS, chat_tokens, chunks, documents
from .peers import FindLoop, TokenTrie, brute_force_keywords, code_points, spans

PROMPT_LENGTH = 8000


def word_list(corpus):
    """One word for each folded form, as flashtext2 keeps the last of several and we the first."""
    return list({word.casefold(): word for word in corpus.text("words", 4).split()}.values())


def test_keywords(bench, corpus):
    """flashtext2 has other word rules, so our output is compared with brute force instead."""
    words, text = word_list(corpus), corpus.text("english")
    names = {id: word.upper() for id, word in enumerate(words)}
    matcher = Matcher(words, backend="compiled", **KEYWORD_OPTIONS)
    peer = KeywordProcessor(case_sensitive=False)
    peer.add_keywords_with_clean_word_from_iter(list(zip(words, names.values(), strict=True)))
    expected = brute_force_keywords(words, text)
    workload = f"{len(words):,} whole words, ignoring case, english"

    ours = bench.time("compiled", matcher.find, text, read=spans)
    assert ours.output == digest(expected)
    other = bench.time("flashtext2", peer.extract_keywords_with_span, text, read=None)
    bench.ratio(f"`find`, {workload}", ours, [other], speedup=2)

    pieces, done = [], 0
    for start, end, id in expected:
        pieces += text[done:start], names[id]
        done = end
    call = partial(matcher.replace, replacement=names)
    ours = bench.time("compiled replace", call, text, read=code_points)
    assert ours.output == digest(code_points("".join(pieces) + text[done:]))
    other = bench.time("flashtext2 replace", peer.replace_keywords, text, read=None)
    bench.ratio(f"`replace` by id, {workload}", ours, [other], speedup=2)


@pytest.mark.parametrize("workload", ["words", "whole words", "chat tokens", "added chat tokens"])
def test_stream(bench, corpus, workload):
    if workload.endswith("words"):
        options = KEYWORD_OPTIONS if workload == "whole words" else {}
        searcher = Matcher(word_list(corpus), backend="compiled", **options)
        text = corpus.text("english")
    else:
        make = Matcher if workload == "chat tokens" else AddedTokens
        searcher, text = make(chat_tokens(256), backend="compiled"), corpus.text("chat")

    def feed(parts):
        stream = searcher.stream()
        return [*map(stream.feed, parts), stream.finish()]

    def read(results):
        return np.concatenate(list(map(spans, results)))

    ours = bench.time("stream", feed, documents(text, 65_536), read=read)
    whole = bench.time("one pass", searcher.find, text, read=spans)
    bench.ratio(f"`stream`, 64 kB chunks, {workload}", ours, [whole], slowdown=1.3)


def test_stop_scanner(bench, corpus):
    text = re.sub("|".join(map(re.escape, STOPS)), " ", corpus.text("english", 0.2))
    parts = chunks(text + " " + STOPS[0], 4)

    def time(name, scanner):
        def feed(scanner, parts):
            return list(map(scanner.feed, parts))

        def read(shown):
            return code_points("".join(shown))

        return bench.time(name, feed, parts, make=partial(scanner, STOPS), read=read, unit="µs")

    ours, other = time("maxmunch", StopScanner), time("`str.find` loop", FindLoop)
    assert ours.output == digest(code_points(text + " "))
    job = f"`StopScanner.feed`, 4-character chunks, {len(STOPS)} stops"
    bench.ratio(job, ours, [other], speedup=2)


def test_radix_tree(bench):
    """Prompts share a system prompt, then one of four documents. Queries differ at the end."""
    generator = np.random.default_rng(0)
    tokens = partial(generator.integers, 0, 100_000)
    system, shared = tokens(1000), [tokens(4000) for _ in range(4)]
    own = PROMPT_LENGTH - 5000
    prompts = [np.concatenate([system, shared[row % 4], tokens(own)]) for row in range(32)]
    queries = [np.concatenate([prompt[:-100], tokens(100)]) for prompt in prompts]
    tree, trie = RadixTree(), TokenTrie()
    for row, prompt in enumerate(prompts):
        for cache in tree, trie:
            cache.insert(prompt, np.arange(PROMPT_LENGTH) + row * PROMPT_LENGTH)

    def time(name, cache, read):
        def look_up(queries):
            return list(map(cache.longest_prefix, queries))

        return bench.time(name, look_up, queries, read=read, unit="µs")

    ours = time("maxmunch", tree, lambda found: np.concatenate([one.values for one in found]))
    other = time("a node per token", trie, np.concatenate)
    job = f"`RadixTree.longest_prefix`, {PROMPT_LENGTH:,}-token prompts"
    bench.ratio(job, ours, [other], speedup=10)
