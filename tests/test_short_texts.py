"""Compiled code has one way for short texts with few results, and another for the rest."""

import copy
import pickle
import sys
from collections import defaultdict

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import patterns_and_text

from maxmunch import AddedToken, AddedTokens, Match, Matcher, Matches, Segmenter
from maxmunch.kernel.bits import clamped_bytes

AROUND_FEW = [0, 1, 127, 128, 129]
AROUND_SHORT = [4095, 4096, 4097, 16_384, 16_385]


@given(patterns_and_text(extra=" Aß"), st.booleans(), st.booleans(), st.booleans())
def test_padding_changes_no_match(case, first, ignore_case, whole_words):
    patterns, text = case
    options = {"ignore_case": ignore_case, "whole_words": whole_words}
    prefer = "first" if first else "longest"
    matcher = Matcher(patterns, prefer=prefer, backend="compiled", **options)
    everything = oracles.candidates(patterns, text, **options)
    chosen = oracles.choose(everything, prefer)
    for searched in (text, text + "~" * 5000):
        assert matcher.find(searched) == chosen
        assert matcher.find_overlapping(searched) == everything
        assert matcher.count(searched) == len(chosen)
        assert matcher.count(searched, overlapping=True) == len(everything)
        assert matcher.search(searched) == (chosen[0] if chosen else None)


@pytest.mark.parametrize("count", AROUND_FEW)
def test_every_number_of_results(kind, count):
    text, expected = "ab " * count, [(3 * n, 3 * n + 2, 7) for n in range(count)]
    matcher = Matcher({kind("ab"): 7, kind("b"): 8}, whole_words=True, backend="compiled")
    assert matcher.find(kind(text)) == matcher.find_overlapping(kind(text)) == expected
    assert matcher.replace(kind(text), {7: kind("x")}) == kind("x " * count)
    assert AddedTokens({"ab": 7}, backend="compiled").find(text) == expected
    segmenter = Segmenter({kind("a"): 5}, unk_token=None, backend="compiled")
    assert segmenter.encode(kind("a" * count)) == [5] * count


@pytest.mark.parametrize("length", AROUND_SHORT)
def test_a_match_at_the_end_of_every_length(length):
    text, expected = "ab".rjust(length), (length - 2, length, 0)
    matcher = Matcher(["ab"], backend="compiled")
    assert matcher.find(text) == matcher.find_overlapping(text) == [expected]
    assert matcher.search(text) == expected
    assert AddedTokens(["ab"], backend="compiled").find(text) == [expected]


@pytest.mark.parametrize("count", AROUND_FEW)
def test_both_passes_of_added_tokens(count):
    tokens = AddedTokens(["<s>", AddedToken("s", normalized=True)], backend="compiled")
    parts = [("<s>", 0), *[("s", 1)] * count, ("<s>", 0), ("x", None), ("s", 1)]
    assert tokens.split("".join(part for part, _ in parts)) == parts


@pytest.mark.parametrize("text", ["", "ab b"])
def test_listed_matches_act_like_columns(text):
    expected = Matcher(["ab", "b"], backend="trie").find(text)

    def found():
        return Matcher(["ab", "b"], backend="compiled").find(text)

    for name in ("starts", "ends", "ids"):
        column = getattr(found(), name)
        np.testing.assert_array_equal(column, getattr(expected, name), strict=True)
        assert not column.flags.writeable
    assert isinstance(found(), Matches)
    assert found() == expected == found()[:] == copy.copy(found())
    assert pickle.loads(pickle.dumps(found())) == expected
    assert repr(found()) == repr(expected)
    assert list(reversed(found())) == expected.tolist()[::-1]
    assert {type(match) for match in [*found(), *reversed(found())]} <= {Match}
    kept = found()
    kept.tolist().clear()
    assert kept == expected


def test_lists_from_compiled_code_do_not_leak():
    matcher = Matcher({"a": 1000}, backend="compiled")
    segmenter = Segmenter({"a": 1000}, unk_token=None, backend="compiled")

    def work():
        for _ in range(1000):
            matcher.find("a".rjust(300)), matcher.find("a" * 200), segmenter.encode("aa")

    work()
    blocks, nones = sys.getallocatedblocks(), sys.getrefcount(None)
    work()
    assert sys.getallocatedblocks() - blocks < 500
    assert abs(sys.getrefcount(None) - nones) < 500


@pytest.mark.parametrize("count", [99, 100, 101, 2**18 + 1])
def test_replace_by_ids_that_share_their_low_bits(kind, count):
    names = {5: "", 5 + 2**20: "中", 2**31 - 1: "a longer replacement"}
    matcher = Matcher(dict(zip(map(kind, "abc"), names, strict=True)), backend="compiled")
    text = "".join("abc"[n % 3] + "." * (n % 11) for n in range(count))
    expected = text.translate(dict(zip(b"abc", names.values(), strict=True)))
    replacements = {id: kind(name) for id, name in names.items()}
    assert matcher.replace(kind(text), replacements) == kind(expected)


@pytest.mark.parametrize("count", [1, 200])
def test_replace_asks_a_mapping_in_the_order_of_the_text(count):
    aliases = defaultdict(iter("012").__next__)
    assert Matcher(["c", "a", "b"]).replace("abc" * count + "cba", aliases) == "012" * count + "210"


def test_interpreted_read_ahead_clamps_unwritten_memory_as_compiled_code_does():
    tape = memoryview(np.array([97, 256, -1, -(2**31)] * 8, np.int32))
    assert clamped_bytes(tape, 0).to_bytes(32, "little") == b"a\xff\xff\xff" * 8
