"""However a text is cut, a stream gives the matches of one pass."""

import json
import tracemalloc

import oracles
import pytest
from conftest import BACKENDS
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import joined, patterns_and_text
from test_added import tokens_and_text
from test_matcher_options import (
    WINDOW,
    cased_patterns_and_text,
    each_option,
    long_case,
    preferences,
)

from maxmunch import AddedToken, AddedTokens, Matcher

NORMALIZERS = {
    "lowercase": {"type": "Lowercase"},
    "NFC": {"type": "NFC"},
    "NFKC": {"type": "NFKC"},
    "BERT": {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": True,
        "strip_accents": True,
        "lowercase": True,
    },
    "strip": {"type": "Strip", "strip_left": True, "strip_right": True},
    "prepend": {"type": "Prepend", "prepend": "a"},
    "replace": {"type": "Replace", "pattern": {"String": " "}, "content": "a"},
    "squeeze": {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "},
}
chunk_sizes = st.lists(st.integers(0, 9), min_size=1, max_size=6).filter(any)


def run(stream, text, sizes):
    """All matches, from chunks of these sizes in turn. `settled` must keep its promise."""
    found, fed, settled = [], 0, 0
    while fed <= len(text):
        for size in sizes:
            matches = stream.feed(text[fed : fed + size]).tolist()
            fed += size
            assert all(start >= settled for start, _, _ in matches)
            assert settled <= stream.settled <= min(fed, len(text))
            found += matches
            settled = stream.settled
    matches = stream.finish().tolist()
    assert all(start >= settled for start, _, _ in matches)
    return found + matches


@each_option
@given(case=cased_patterns_and_text() | patterns_and_text(), prefer=preferences, sizes=chunk_sizes)
def test_matcher_equals_brute_force(backend, kind, options, case, prefer, sizes):
    patterns, text = list(map(kind, case[0])), kind(case[1])
    matcher = Matcher(patterns, prefer=prefer, backend=backend, **options)
    everything = oracles.candidates(patterns, text, **options)
    assert run(matcher.stream(), text, sizes) == oracles.choose(everything, prefer)
    assert run(matcher.stream(overlapping=True), text, sizes) == everything


@each_option
def test_chunks_longer_than_a_window(backend, kind, options):
    patterns, text, everything, leftmost = long_case(kind, **options)
    matcher, sizes = Matcher(patterns, backend=backend, **options), [WINDOW + 99, 1, 1000]
    assert run(matcher.stream(), text, sizes) == leftmost
    assert run(matcher.stream(overlapping=True), text, sizes) == everything


@given(tokens_and_text(), chunk_sizes)
def test_added_tokens_equal_one_pass(backend, case, sizes):
    added, text = AddedTokens([AddedToken(**one) for one in case[0]], backend=backend), case[1] * 3
    for some in sizes, [1]:
        assert run(added.stream(), text, some) == added.find(text).tolist()


@pytest.mark.parametrize("normalizer", NORMALIZERS)
@settings(max_examples=settings.default.max_examples // 5)
@given(data=st.data(), backend_name=st.sampled_from(BACKENDS), sizes=chunk_sizes)
def test_normalized_tokens_equal_one_pass(tmp_path_factory, normalizer, data, backend_name, sizes):
    contents = ["a", "ab", "É", "a b", " b", "b ", "fi", "中", "<s>"]
    contents = data.draw(st.lists(st.sampled_from(contents), min_size=1, max_size=4, unique=True))
    flags = st.fixed_dictionaries(dict.fromkeys(oracles.ADDED_FLAGS, st.booleans()))
    tokens = [{"content": content, **data.draw(flags)} for content in contents]
    tokens[0]["normalized"] = True
    path = tmp_path_factory.getbasetemp() / "stream-tokenizer.json"
    path.write_text(json.dumps(oracles.byte_tokenizer_json(tokens, NORMALIZERS[normalizer])))
    added = AddedTokens.from_file(path, backend=backend_name)
    parts = [*contents, *"AbE\u0301ﬁ\0¨   \n", "\0" * 12, "\u0301" * 12, " " * 12]
    text = data.draw(joined(parts, min_size=5, max_size=30)) * 2
    for some in sizes, [1]:
        assert run(added.stream(), text, some) == added.find(text).tolist()


def test_word_character_made_by_the_normalizer(tmp_path):
    token = {"content": " ", "rstrip": True, "single_word": True, "normalized": True}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(oracles.byte_tokenizer_json([token], NORMALIZERS["NFKC"])))
    added, text = AddedTokens.from_file(path), "\xa8 \nE\0ﬁ\0 \0\0"
    assert run(added.stream(), text, [1]) == added.find(text).tolist()


@pytest.mark.parametrize("gap", [" \n", " " * 30])
def test_raw_token_strips_the_whitespace_of_a_normalized_one(gap):
    late = AddedToken("b ", normalized=True)
    added = AddedTokens([late, AddedToken("<m>", lstrip=True, normalized=False)])
    assert run(added.stream(), f"b{gap}<m>", [1]) == [(1, len(gap) + 4, 1)]


def test_refused_raw_token_leaves_its_whitespace_to_a_normalized_one():
    raw = AddedToken("b", lstrip=True, single_word=True, normalized=False)
    added = AddedTokens([AddedToken("a", rstrip=True, normalized=True), raw])
    assert run(added.stream(), "a" + " " * 9 + "bx", [11]) == [(0, 10, 0)]


def growth(stream, chunk):
    """The bytes that 40 more chunks leave allocated."""
    stream.feed(chunk)
    tracemalloc.start()
    try:
        for _ in range(40):
            stream.feed(chunk)
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@each_option
@pytest.mark.parametrize("overlapping", [False, True])
@pytest.mark.parametrize("unit", ["a", "aß "])
def test_matcher_memory_does_not_grow(options, overlapping, unit):
    matcher = Matcher(["aaab", "aß"], backend="compiled", **options)
    assert growth(matcher.stream(overlapping=overlapping), unit * 20_000) < 200_000


@pytest.mark.parametrize("flag", oracles.ADDED_FLAGS)
@pytest.mark.parametrize("unit", ["a", "<s>", "a <s> ", "中"])
def test_added_memory_does_not_grow(flag, unit):
    added = AddedTokens([AddedToken("<s>", **{flag: True})], backend="compiled")
    assert growth(added.stream(), unit * (20_000 // len(unit))) < 200_000


@pytest.mark.parametrize("make", [Matcher, AddedTokens])
def test_errors_change_nothing(backend, make):
    searcher = make(["ab", "abc"], backend=backend)
    stream, other = searcher.stream(), searcher.stream()
    found = stream.feed("xa").tolist()
    for chunk in b"b", None:
        with pytest.raises(TypeError, match="chunk"):
            stream.feed(chunk)
    assert [*other.feed("b"), *other.finish()] == []
    assert [*found, *stream.feed("b"), *stream.finish()] == [(1, 3, 0)]
    for call in stream.finish, lambda: stream.feed("c"):
        with pytest.raises(ValueError, match="finished"):
            call()
    assert stream.settled == 3


def test_reused_buffer(backend):
    stream, buffer = Matcher([b"abcd"], backend=backend).stream(), bytearray(b"ab")
    stream.feed(buffer)
    buffer[:] = b"cd"
    assert [*stream.feed(memoryview(buffer)), *stream.finish()] == [(0, 4, 0)]
