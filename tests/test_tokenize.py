import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import long_text, patterns_and_text

from maxmunch import tokenize


def numbered(*tokens):
    return {token: id for id, token in enumerate(tokens)}


PLAIN = numbered("[UNK]", "a", "b", "ab", "abc", "c", "bc", " ", "the", "th", "t", "h", "e")
PIECES = numbered("[UNK]", "un", "##aff", "##able", "play", "##ing", "##s", "u", "##n", "a", "##a")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("abcab", [4, 3]),
        ("abxc", [3, 0, 5]),
        ("", []),
        ("the  a", [8, 7, 7, 1]),
        ("xy😀\n", [0, 0, 0, 0]),
        ("a[UNK]", [1, 0]),
    ],
)
def test_greedy(text, expected):
    assert tokenize(text, PLAIN) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("unaffable plays", [1, 2, 3, 4, 6]),
        ("", []),
        (" \t\n", []),
        ("  play\x1c\u3000playing\x85", [4, 4, 5]),
        ("unaffx plays", [0, 4, 6]),
        ("ing", [0]),
        ("playplay", [0]),
        ("##ings", [5, 6]),
        ("a" * 500, [9] + [10] * 499),
    ],
)
def test_wordpiece(text, expected):
    assert tokenize(text, PIECES, wordpiece=True) == expected


def test_greedy_never_backtracks():
    assert tokenize("abcd", numbered("[UNK]", "ab", "abc", "cd", "d")) == [2, 4]
    assert tokenize("abcd", numbered("[UNK]", "ab", "abc", "##cd"), wordpiece=True) == [0]


def test_options_may_be_positional():
    assert tokenize("a b", {"a": 0, "?": 7}, "?", True) == [0, 7]


@pytest.mark.parametrize("repeats", [1, 20_000])
@pytest.mark.parametrize("wordpiece", [False, True])
def test_any_int_is_an_id(wordpiece, repeats):
    ids = tokenize("a b c " * repeats, {"[UNK]": -1, "a": 2**70, "b": 0}, wordpiece=wordpiece)
    assert ids == ([2**70, 0, -1] if wordpiece else [2**70, -1, 0, -1, -1, -1]) * repeats
    assert {type(id) for id in ids} == {int}


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_changes_to_the_vocabulary_are_seen(repeats):
    vocab = {"[UNK]": 0, "a": 1, "b": 2}
    assert tokenize("ab" * repeats, vocab) == [1, 2] * repeats
    del vocab["b"]
    vocab["ab"] = 3
    assert tokenize("ab" * repeats, vocab) == [3] * repeats


def test_an_empty_key_is_passed_over():
    vocab = {"": 5, "##": 6, "[UNK]": 0, "a": 1}
    assert tokenize("ax", vocab) == [1, 0]
    assert tokenize("ax a ##", vocab, wordpiece=True) == [0, 1, 6]


@given(patterns_and_text(extra=[" ", "\u2003", "##"]), st.data())
def test_equals_brute_force(case, data):
    patterns, text = case
    marked = [data.draw(st.sampled_from(["", "##"])) + pattern for pattern in patterns * 2]
    vocab = numbered(*marked) | {"[UNK]": 99}
    assert tokenize(text, vocab) == oracles.greedy(text, vocab, 99)
    assert tokenize(text, vocab, wordpiece=True) == oracles.wordpiece(text, vocab, 99)


def test_long_text():
    text = long_text(["un", "aff", "able", "play", "s", " ", " ", "中"], 100_000)
    assert tokenize(text, PIECES) == oracles.greedy(text, PIECES, 0)
    assert tokenize(text, PIECES, wordpiece=True) == oracles.wordpiece(text, PIECES, 0)


def test_missing_unknown_token_is_named():
    with pytest.raises(ValueError, match="<unk>"):
        tokenize("a", PLAIN, "<unk>")


@pytest.mark.parametrize(
    ("text", "vocab"), [(None, PLAIN), (["a"], PLAIN), (b"a", PLAIN), ("a", ["[UNK]", "a"])]
)
def test_wrong_types(text, vocab):
    with pytest.raises(TypeError):
        tokenize(text, vocab)
