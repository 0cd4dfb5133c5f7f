"""Special tokens in chat text."""

import re

import pytest

from maxmunch import AddedTokens, Matcher

from . import peers
from .harness import BACKENDS
from .inputs import chat_tokens
from .peers import spans, time_peers

# CPython stores a str at the width of its widest character. ASCII is also its own UTF-8.
WIDEST = {"ASCII": "\x7f", "Latin-1": "\xff", "UCS-2": "\uffff", "UCS-4": "\U0010ffff"}

each_count = pytest.mark.parametrize("count", [3, 256])


@each_count
@pytest.mark.parametrize("width", WIDEST)
def test_added_tokens(bench, corpus, count, width):
    tokens, widest = chat_tokens(count), WIDEST[width]
    text = re.sub(f"[^\0-{widest}]", "?", corpus.text("chat")) + widest
    ours = bench.time("compiled", AddedTokens(tokens, backend="compiled").find, text, read=spans)
    others = time_peers(bench, peers.token_matchers(tokens), text)
    bench.ratio(f"`AddedTokens.find`, {count} tokens, {width} `str`", ours, others, speedup=3)


@each_count
def test_added_bytes(bench, corpus, count):
    tokens = [token.encode() for token in chat_tokens(count)]
    text = corpus.text("chat").encode()
    ours = bench.time("compiled", Matcher(tokens, backend="compiled").find, text, read=spans)
    others = time_peers(bench, peers.token_matchers(tokens), text)
    bench.ratio(f"`Matcher.find`, {count} tokens, `bytes`", ours, others, speedup=2)


@each_count
def test_backends_added(bench, corpus, count):
    tokens, text = chat_tokens(count), corpus.text("chat")
    ours = {
        name: bench.time(name, AddedTokens(tokens, backend=name).find, text, read=spans)
        for name in BACKENDS
    }
    bare = time_peers(bench, [peers.pyahocorasick(tokens)], text)
    job = f"`ahocorasick` backend, {count} added tokens"
    bench.ratio(job, ours["ahocorasick"], bare, slowdown=1.5)
    bench.side_by_side(f"Added tokens, {count}, chat", ours.values())
