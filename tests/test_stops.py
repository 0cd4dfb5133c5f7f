import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import patterns_and_text

from maxmunch import StopScanner


@settings(max_examples=3 * settings.default.max_examples)
@given(patterns_and_text(), st.lists(st.integers(0, 60), max_size=30))
def test_shows_all_that_is_safe_and_no_more(kind, case, cuts):
    stops, text = list(map(kind, case[0])), kind(case[1])
    scanner, shown, start = StopScanner(stops), text[:0], 0
    for end in [*sorted(cuts), None]:
        shown += scanner.feed(text[start:end])
        match, safe = oracles.stop(stops, text[:end])
        assert (scanner.match, shown) == (match, text[:safe])
        start = end
    assert shown + scanner.flush() == (shown if match else text)
    assert scanner.match == match


@given(patterns_and_text(), st.lists(st.integers(0, 700), max_size=4))
def test_long_chunks(kind, case, cuts):
    stops, text = list(map(kind, case[0])), kind("~" * 200 + case[1] + "~" * 200 + case[1])
    scanner, shown, start = StopScanner(stops), text[:0], 0
    for end in sorted([*cuts, 200 + len(case[1]) // 2, len(text)]):
        shown += scanner.feed(text[start:end])
        match, safe = oracles.stop(stops, text[:end])
        assert (scanner.match, shown) == (match, text[:safe])
        start = end


def test_scanners_with_the_same_stops_are_independent():
    first, second, third = StopScanner(["ab"]), StopScanner(["ab"]), StopScanner({"ab": 7})
    assert (first.feed("a"), second.feed("b"), first.feed("b")) == ("", "b", "")
    third.feed("xab")
    assert (first.match, second.match, third.match) == ((0, 2, 0), None, (1, 3, 7))


def test_feeding_after_flush(kind):
    scanner = StopScanner([kind("ab")])
    scanner.feed(kind("a"))
    assert scanner.flush() == kind("a")
    with pytest.raises(ValueError, match="finished"):
        scanner.feed(kind("b"))
    assert (scanner.match, scanner.flush()) == (None, kind(""))


@pytest.mark.parametrize("chunk", [b"b", None, 1, ["b"]])
def test_wrong_chunk_changes_nothing(chunk):
    scanner = StopScanner(["ab"])
    scanner.feed("xa")
    with pytest.raises(TypeError, match="chunk"):
        scanner.feed(chunk)
    assert (scanner.feed("b"), scanner.match) == ("", (1, 3, 0))


@pytest.mark.parametrize(
    ("stops", "error"),
    [
        ("END", TypeError),
        (None, TypeError),
        (["a", b"b"], TypeError),
        ([["a"]], TypeError),
        ([""], ValueError),
        ({"a": -1}, ValueError),
    ],
)
def test_bad_stops(stops, error):
    with pytest.raises(error, match=r"stops|empty|id"):
        StopScanner(stops)


@pytest.mark.real
def test_edge_cases(edge_cases):
    for row in edge_cases("stream"):
        scanner = StopScanner(row["input"]["stops"])
        emitted = list(map(scanner.feed, row["input"]["chunks"]))
        match, expected = scanner.match and list(scanner.match), row["expected"]
        unread = [""] * (len(emitted) - len(expected["emitted"]))
        assert emitted == expected["emitted"] + unread, row["what"]
        assert (match, scanner.flush()) == (expected["match"], expected["flush"]), row["what"]
