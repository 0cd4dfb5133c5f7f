"""`ignore_case`, `whole_words` and `replace`."""

import functools
import pickle
import sys
import unicodedata

import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import joined, long_text

from maxmunch import Match, Matcher

WINDOW = 65_536
# Folds to two and three characters, folds that change width, and marks that fold to letters.
ALPHABETS = [
    "aA b",
    "aB_1-\0",
    "sSßẞ\u017f ",
    "iIİ\u0131\u0307.",
    "fFiﬁﬃﬀ ",
    "\u03c3ςΣΐ\u03b9\u0345\u0308\u0301 ",
    "kK\u212aµÿŸéÉ²",
    "\U00010400\U00010428😀\ud800中\u200d ",
]
OPTIONS = [
    {"ignore_case": ignore_case, "whole_words": whole_words}
    for ignore_case in (False, True)
    for whole_words in (False, True)
]


def name(options):
    return "+".join(option for option in options if options[option]) or "plain"


each_option = pytest.mark.parametrize("options", OPTIONS, ids=name)
each_new_option = pytest.mark.parametrize("options", OPTIONS[1:], ids=name)
preferences = st.sampled_from(["longest", "first"])


@st.composite
def cased_patterns_and_text(draw):
    alphabet = draw(st.sampled_from(ALPHABETS))
    patterns = draw(st.lists(joined(alphabet, min_size=1, max_size=4), max_size=6))
    variants = [change(one) for one in patterns for change in (str, str.upper, str.casefold)]
    return patterns, draw(joined([*alphabet, *variants, " ", " ", "\n"], max_size=20))


@each_option
@given(case=cased_patterns_and_text(), prefer=preferences)
def test_equals_brute_force(backend, kind, options, case, prefer):
    patterns, text = list(map(kind, case[0])), kind(case[1])
    matcher = Matcher(patterns, prefer=prefer, backend=backend, **options)
    texts = [text, text[:0], text[:3], text[3:]]
    everything = [oracles.candidates(patterns, one, **options) for one in texts]
    leftmost = [oracles.choose(found, prefer) for found in everything]
    assert matcher.find(text).tolist() == leftmost[0]
    assert matcher.find_overlapping(text).tolist() == everything[0]
    assert matcher.search(text) == next(iter(leftmost[0]), None)
    for overlapping, expected in (False, leftmost), (True, everything):
        assert matcher.count(text, overlapping=overlapping) == len(expected[0])
        rows = matcher.find_batch(texts, overlapping=overlapping)
        assert [row.tolist() for row in rows] == expected

    def replaced(replacement):
        result = text
        for match in reversed(leftmost[0]):
            result = result[: match[0]] + replacement(Match(*match)) + result[match[1] :]
        return result

    def describe(match):
        return kind(repr(match))

    names = {id: kind("é" * id) for id in range(len(patterns))}
    assert matcher.replace(text, kind(r"\1")) == replaced(lambda match: kind(r"\1"))
    assert matcher.replace(text, names) == replaced(lambda match: names[match.id])
    assert matcher.replace(text, describe) == replaced(describe)


@functools.cache
def long_case(kind, ignore_case, whole_words):
    patterns = list(map(kind, ["s", "SS", "ß s", "ffi", "ﬁ", "s ﬃ"]))
    text = kind(long_text(["s", "S", "ß", "ﬃ", "Fi", " ", " "], 2 * WINDOW + 500))
    found = oracles.candidates(patterns, text, ignore_case=ignore_case, whole_words=whole_words)
    return patterns, text, found, oracles.choose(found)


@each_new_option
def test_text_of_several_windows(backend, kind, options):
    patterns, text, everything, leftmost = long_case(kind, **options)
    matcher = Matcher(patterns, backend=backend, **options)
    assert matcher.find_overlapping(text).tolist() == everything
    assert matcher.find(text).tolist() == leftmost
    assert matcher.count(text) == len(leftmost)
    assert matcher.count(text, overlapping=True) == len(everything)
    assert matcher.find_batch([text, text], threads=2)[1].tolist() == leftmost
    removed = sum(end - start - 1 for start, end, _ in leftmost)
    assert len(matcher.replace(text, kind("#"))) == len(text) - removed


@each_new_option
@pytest.mark.parametrize("edge", [256, WINDOW])
def test_match_slides_across_an_edge(backend, kind, options, edge):
    patterns, piece = list(map(kind, ["ßﬃa", "ssf", "ss", "a"])), kind("ßﬃa ßﬃax Ssf xa")
    matcher = Matcher(patterns, backend=backend, **options)
    everything = oracles.candidates(patterns, piece, **options)
    shifts = range(edge - 8, edge + 32)
    for shift in shifts[:: 5 if backend == "trie" and edge == WINDOW else 1]:
        text = kind(" " * shift) + piece + kind(" " * 50)
        moved = [(start + shift, end + shift, id) for start, end, id in everything]
        assert matcher.find_overlapping(text).tolist() == moved
        assert matcher.find(text).tolist() == oracles.choose(moved)
        assert matcher.search(text) == oracles.choose(moved)[0]


def test_every_character_that_folds(backend):
    cased = [one for one in map(chr, range(sys.maxunicode + 1)) if one != one.casefold()]
    text = " ".join(one + " " + one.casefold() for one in cased)
    found = Matcher(cased, ignore_case=True, backend=backend).find_overlapping(text)
    assert found.tolist() == oracles.candidates(cased, text, ignore_case=True)


def test_every_neighbour():
    # Unassigned characters depend on Python's version, and some symbols are alphabetic.
    units = map(chr, range(0x20000))
    units = [one for one in units if unicodedata.category(one) not in ("Cn", "So") and one != "#"]
    found = Matcher(["#"], whole_words=True).find("".join(f" #{one}" for one in units))
    expected = [one for one in units if not oracles.is_word(one)]
    assert [units[start // 3] for start in found.starts] == expected


def test_pickle_keeps_options_and_ids(backend):
    matcher = Matcher({"Maß": 9, "MASS": 4}, ignore_case=True, whole_words=True, backend=backend)
    copy = pickle.loads(pickle.dumps(matcher))
    assert copy.find("mass massive").tolist() == [(0, 4, 9)]
    assert copy.find_overlapping("mass massive").tolist() == [(0, 4, 9), (0, 4, 4)]


@pytest.mark.parametrize(
    ("replacement", "error"),
    [
        ({0: "x"}, KeyError),
        ({0: "x", 1: 5}, TypeError),
        (b"x", TypeError),
        (None, TypeError),
        (lambda match: None, TypeError),
    ],
)
def test_bad_replacement(replacement, error):
    with pytest.raises(error, match="replacement"):
        Matcher(["a", "b"]).replace("ab", replacement)


@pytest.mark.real
def test_edge_cases(backend, edge_cases):
    for row in edge_cases("find"):
        case = row["input"]
        options = {option: case[option] for option in OPTIONS[0]}
        matcher = Matcher(case["patterns"], backend=backend, **options)
        find = matcher.find_overlapping if case["mode"] == "overlapping" else matcher.find
        assert sorted(map(list, find(case["text"]))) == row["expected"], row["what"]
