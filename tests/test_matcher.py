from collections.abc import Sequence

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import ids, long_text, patterns_and_text

from maxmunch import LimitError, Match, Matcher, Matches

PREFERENCES = ["longest", "first"]


def check(patterns, text, backend):
    """Every way of searching one text agrees with brute force."""
    everything = oracles.overlapping(patterns, text)
    for prefer in PREFERENCES:
        matcher = Matcher(patterns, prefer=prefer, backend=backend)
        expected = oracles.leftmost(patterns, text, prefer)
        assert matcher.find(text).tolist() == expected
        assert matcher.count(text) == len(expected)
        assert matcher.search(text) == (expected[0] if expected else None)
        assert matcher.find_overlapping(text).tolist() == everything
        assert matcher.count(text, overlapping=True) == len(everything)


@given(patterns_and_text())
def test_equals_brute_force(backend, kind, case):
    patterns, text = case
    check([kind(pattern) for pattern in patterns], kind(text), backend)


@given(patterns_and_text(), st.data())
def test_a_mapping_gives_the_ids(backend, kind, case, data):
    patterns, text = case
    check({kind(pattern): data.draw(ids) for pattern in patterns}, kind(text), backend)


@given(st.data())
def test_bytes_need_not_be_utf8(backend, data):
    byte = st.sampled_from(b"\x00\x80\xc3\xff")
    patterns = data.draw(st.lists(st.lists(byte, min_size=1, max_size=4).map(bytes), max_size=6))
    check(patterns, data.draw(st.lists(byte, max_size=40).map(bytes)), backend)


@pytest.mark.parametrize(
    ("patterns", "text"),
    [
        (["b", "abc"], "ab"),
        (["c", "bcd", "abcd"], "abcx"),
        (["ab", "a", "ab", "a"], "aba"),
        (["\0"], "aaaa"),
        (["a\0", "\0\0"], "a"),
        (["中", "😀"], "-\0N"),
        (["\ud83d", "\ude00"], "😀\ud83d\ude00"),
        (["a"], ""),
        ([], "anything"),
    ],
)
def test_known_traps(backend, kind, patterns, text):
    check([kind(pattern) for pattern in patterns], kind(text), backend)


def test_every_byte_and_a_wide_root(backend):
    check([bytes([byte]) for byte in range(256)], bytes(range(256)), backend)
    characters = [chr(code) for code in range(0x4E00, 0x5E00)]
    check(characters, "".join(characters[::97]), backend)


@pytest.mark.parametrize("letter", ["c", "😀"])
def test_text_longer_than_a_block(backend, kind, letter):
    patterns = [kind(p) for p in ["ab", f"ab{letter}a", f"b{letter}", letter * 3, "a" * 7]]
    text = kind(long_text(["a", "b", letter, "ab", "aaaa"], 300_000))
    matcher = Matcher(patterns, backend=backend)
    assert matcher.find(text).tolist() == oracles.leftmost(patterns, text)
    assert matcher.find_overlapping(text).tolist() == oracles.overlapping(patterns, text)


@pytest.mark.parametrize("prefer", PREFERENCES)
def test_every_block_boundary_falls_inside_a_match(backend, kind, prefer):
    pattern = kind("é" + "abcdefghij" * 10)
    matcher = Matcher([pattern, pattern[:5], pattern[3:]], prefer=prefer, backend=backend)
    size = len(pattern)
    expected = [(size * index, size * (index + 1), 0) for index in range(3000)]
    assert matcher.find(pattern * 3000).tolist() == expected
    assert matcher.count(pattern * 3000, overlapping=True) == 9000


def test_search_reaches_a_late_match(backend, kind):
    matcher = Matcher([kind("ab"), kind("abc")], backend=backend)
    for start in [2**power + shift for power in range(6, 18, 2) for shift in (-2, -1, 0)]:
        match = matcher.search(kind("x" * start + "abc ab"))
        assert isinstance(match, Match)
        assert match == (start, start + 3, 1)


@pytest.mark.parametrize("threads", [None, 1, 3])
@pytest.mark.parametrize("overlapping", [False, True])
def test_batch(backend, kind, threads, overlapping):
    patterns = [kind(p) for p in ["ab", "b", "é😀", "ba"]]
    texts = [kind(t) for t in ["", "a", "b", "é", "😀", "abab", "", "xé😀b"] * 20]
    oracle = oracles.overlapping if overlapping else oracles.leftmost
    matcher = Matcher(patterns, backend=backend)
    batch = matcher.find_batch(iter(texts), overlapping=overlapping, threads=threads)
    assert [row.tolist() for row in batch] == [oracle(patterns, text) for text in texts]
    assert len(batch) == len(texts)
    assert batch[-1] == batch[7]
    assert len(matcher.find_batch([], overlapping=overlapping, threads=threads)) == 0


@pytest.mark.parametrize("prefer", PREFERENCES)
def test_large_batch_on_threads(kind, prefer):
    patterns = [kind(p) for p in ["a", "ab", "中b"]]
    texts = [kind(long_text("ab中x", 1000, seed)[: seed * 40]) for seed in range(25)]
    matcher = Matcher(patterns, prefer=prefer, backend="compiled")
    expected = [oracles.leftmost(patterns, text, prefer) for text in texts]
    assert [row.tolist() for row in matcher.find_batch(texts * 100, threads=4)] == expected * 100


def test_patterns_are_read_once(backend):
    patterns = ["a", "b"]
    matchers = [Matcher(patterns, backend=backend), Matcher(iter(patterns), backend=backend)]
    patterns.reverse()
    assert [matcher.find("b").tolist() for matcher in matchers] == [[(0, 1, 1)]] * 2


def test_results_outlive_later_searches(backend):
    matcher = Matcher(["a", "b"], backend=backend)
    first = matcher.find("ab")
    matcher.find("xxbaba")
    assert first.tolist() == [(0, 1, 0), (1, 2, 1)]


def test_matches_is_a_sequence_with_columns(backend):
    matches = Matcher({"a": 7, "bb": 0}, backend=backend).find("abb a")
    rows = [(0, 1, 7), (1, 3, 0), (4, 5, 7)]
    assert isinstance(matches, Matches)
    assert isinstance(matches, Sequence)
    assert list(matches) == matches.tolist() == rows
    assert (len(matches), matches[-1].start, matches[0].end, matches[1].id) == (3, 4, 1, 0)
    assert list(matches[1:]) == rows[1:]
    assert {type(row) for row in matches} == {Match}
    assert {type(row) for row in matches.tolist()} == {tuple}
    assert {type(n) for row in [matches[0], *matches, *matches.tolist()] for n in row} == {int}
    columns = [matches.starts, matches.ends, matches.ids]
    assert all(isinstance(column, np.ndarray) for column in columns)
    assert np.column_stack(columns).tolist() == [list(row) for row in rows]
    with pytest.raises(IndexError):
        matches[3]


def test_matches_compare_by_content(backend):
    find = Matcher(["a", "b"], backend=backend).find
    assert find("ab") == Matcher([b"a", b"b"], backend="trie").find(b"abx")
    assert find("ab") != find("ba")
    assert find("ab") != find("a")
    assert not find("x")


@pytest.mark.parametrize("backend", ["auto", "compiled"])
@pytest.mark.parametrize("prefer", PREFERENCES)
class TestPathologicalPatterns:
    size = 2_000_000

    def test_nested(self, backend, prefer, kind):
        patterns = [kind("a" * length) for length in range(1, 1001)]
        matches = Matcher(patterns, prefer=prefer, backend=backend).find(kind("a" * self.size))
        step = 1000 if prefer == "longest" else 1
        assert np.array_equal(matches.starts, np.arange(0, self.size, step))
        assert np.array_equal(matches.ends, np.arange(step, self.size + 1, step))
        assert (matches.ids == step - 1).all()

    def test_a_long_near_miss_everywhere(self, backend, prefer, kind):
        matcher = Matcher([kind("a" * 10_000 + "b"), kind("a")], prefer=prefer, backend=backend)
        matches = matcher.find(kind("a" * self.size + "b"))
        singles = self.size - 10_000
        assert np.array_equal(matches.starts, np.arange(singles + 1))
        assert (matches.ids[:-1] == 1).all()
        assert matches[-1] == (singles, self.size + 1, 0)


@given(patterns_and_text())
def test_ordinary_text_after_a_pathological_stretch(kind, case):
    patterns, text = case
    patterns = [kind(p) for p in [*patterns, "z" * 300 + "y", "z"]]
    text = kind(text + "z" * 1500 + text)
    for prefer in PREFERENCES:
        found = Matcher(patterns, prefer=prefer, backend="compiled").find(text)
        assert found.tolist() == oracles.leftmost(patterns, text, prefer)


@pytest.mark.parametrize("backend", ["auto", "compiled"])
def test_a_result_past_the_limit_is_refused_but_can_be_counted(backend):
    matcher = Matcher(["a" * length for length in range(1, 1001)], backend=backend)
    text = "a" * 2_000_000
    with pytest.raises(LimitError, match="100"):
        matcher.find_overlapping(text)
    with pytest.raises(LimitError):
        matcher.find_batch([text], overlapping=True)
    assert issubclass(LimitError, ValueError)
    assert matcher.count(text[:200_000], overlapping=True) == 200_000_000 - 999 * 500


@pytest.mark.parametrize("backend", ["ahocorasick", "auto", "compiled"])
def test_a_very_long_pattern_is_found_and_freed_on_a_small_stack(run_python, backend):
    code = f"""
        import pickle, threading
        from maxmunch import Matcher
        def job():
            pattern = "x" + "ab" * 100_000
            matcher = Matcher([pattern, "x"], backend={backend!r})
            matcher = pickle.loads(pickle.dumps(matcher))
            print(matcher.find(pattern + "x").tolist(), matcher.count(pattern, overlapping=True))
        job()
        threading.stack_size(512 * 1024)
        threading.Thread(target=job).start()
    """
    assert run_python(code).splitlines() == ["[(0, 200001, 0), (200001, 200002, 1)] 2"] * 2


@pytest.mark.real
def test_offsets_past_two_gigabytes():
    """Needs no data, but 2 GB of address space, so it stays out of the quick suite."""
    size = 2**31 + 10
    matches = Matcher([b"<x>"], backend="compiled").find(b"<x>".rjust(size))
    assert matches.tolist() == [(size - 3, size, 0)]


@pytest.mark.parametrize(
    ("patterns", "error", "cause"),
    [
        ("abc", TypeError, "str"),
        (b"abc", TypeError, "bytes"),
        (None, TypeError, "NoneType"),
        ([1], TypeError, "int"),
        (["a", None], TypeError, "NoneType"),
        (["a", b"b"], TypeError, "bytes"),
        ([b"a", "b"], TypeError, "str"),
        (["a", ""], ValueError, "empty"),
        ({b"": 1}, ValueError, "empty"),
        ({"a": -1}, ValueError, "-1"),
        ({"a": 2**31}, ValueError, "2147483648"),
        ({"a": 2**70}, ValueError, str(2**70)),
        ({"a": 1.5}, (TypeError, ValueError), "float|1.5"),
        ({"a": "1"}, (TypeError, ValueError), "str|'1'"),
    ],
)
def test_bad_patterns(backend, patterns, error, cause):
    with pytest.raises(error, match=cause):
        Matcher(patterns, backend=backend)


@pytest.mark.parametrize("option", ["prefer", "backend"])
def test_bad_option(option):
    with pytest.raises(ValueError, match="fastest"):
        Matcher(["a"], **{option: "fastest"})


@pytest.mark.parametrize(("pattern", "text"), [("a", b"a"), (b"a", "a"), ("a", None), (b"a", 3)])
def test_bad_text(backend, pattern, text):
    matcher = Matcher([pattern], backend=backend)
    for method in (matcher.find, matcher.find_overlapping, matcher.search, matcher.count):
        with pytest.raises(TypeError, match=type(text).__name__):
            method(text)
    with pytest.raises(TypeError, match=type(text).__name__):
        matcher.find_batch([pattern, text])


def test_bad_batch(backend, kind):
    matcher = Matcher([kind("a")], backend=backend)
    with pytest.raises(TypeError):
        matcher.find_batch(kind("aa"))
    with pytest.raises(ValueError, match="threads"):
        matcher.find_batch([kind("a")], threads=0)
