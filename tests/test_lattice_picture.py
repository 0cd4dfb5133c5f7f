"""A lattice's picture, read back with an XML parser."""

from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxmunch import LimitError, Unigram
from maxmunch.lattice.picture import MAX_CHARACTERS

SVG = "{http://www.w3.org/2000/svg}"


def lattice_of(text, longest=3):
    """Every short stretch of the text is a piece."""
    words = {text[at : at + size + 1] for at in range(len(text)) for size in range(longest)}
    return Unigram([(word, -1.0) for word in sorted(words)]).lattice(text)


def parse(lattice):
    return ElementTree.fromstring(lattice.to_svg().encode())


def texts(root, *classes):
    groups = [group for group in root.iter(f"{SVG}g") if group.get("class") in classes]
    return [text.text for group in groups for text in group.iter(f"{SVG}text")]


def label_boxes(root):
    for row in root.findall(f"{SVG}g"):
        across, down = map(float, row.get("transform").removeprefix("translate(")[:-1].split())
        for box in row.iter(f"{SVG}rect"):
            x, y, width, height = (float(box.get(key)) for key in ("x", "y", "width", "height"))
            yield x + across, y + down, x + across + width, y + down + height


def test_pieces_characters_and_the_best_path(backend):
    pieces = [("<s>", -1.0), ("&", -1.0), ("<", -2.0), ("s>", -2.0), ("東京", -1.0), ("東", -3.0)]
    lattice = Unigram([*pieces, ("京", -3.0)], backend=backend).lattice("<s>&東京")
    root = parse(lattice)
    assert texts(root, "characters") == list("<s>&東京")
    assert sorted(texts(root, "best-piece")) == ["&", "<s>", "東京"]
    assert sorted(texts(root, "other-piece")) == ["<", "s>", "京", "東"]
    assert lattice._repr_svg_() == lattice.to_svg()


def test_arcs_are_weighted_and_the_best_has_its_own_colour():
    lattice = Unigram([("a", -1.0), ("b", -1.0), ("ab", -0.5)]).lattice("ab")
    arcs = [
        (float(path.get("stroke-width")), path.get("stroke"))
        for path in parse(lattice).iter(f"{SVG}path")
    ]
    first, second, best = sorted(arcs)
    assert first == second
    assert best[0] > first[0]
    assert best[1] != first[1]


@given(text=st.text(st.characters(exclude_categories=()), max_size=12))
def test_any_text_is_well_formed(text):
    assert len(texts(parse(lattice_of(text)), "characters")) == len(text)


def test_invisible_characters_are_spelled_out():
    root = parse(lattice_of("\0\n \ud800\uffff\u202e\u0301"))
    shown = [r"\x00", r"\n", "␣", r"\ud800", r"\uffff", r"\u202e", "◌\u0301"]
    assert texts(root, "characters") == shown


def test_markup_stays_text():
    text = '"><script>]]>&lt;<!--'
    root = parse(lattice_of(text, len(text)))
    assert texts(root, "best-piece") == [text]
    assert not list(root.iter(f"{SVG}script"))


@pytest.mark.parametrize(
    "text", ["unlockable" * 12, "東京都に住む" * 15, "a\0😀\ud800é\u0301" * 12]
)
def test_rows_wrap_and_labels_keep_apart(text):
    root = parse(lattice_of(text))
    width, height = int(root.get("width")), int(root.get("height"))
    assert width < 900
    assert len(texts(root, "characters")) == len(text)
    boxes = list(label_boxes(root))
    assert all(0 <= a < c <= width and 0 <= b < d <= height for a, b, c, d in boxes)
    for one, other in combinations(boxes, 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]


def test_rows_break_where_no_edge_crosses():
    root = parse(Unigram([("▁lattice", -1.0)]).lattice("▁lattice" * 30))
    assert len(root.findall(f"{SVG}g")) > 1
    assert texts(root, "best-piece") == ["▁lattice"] * 30


def test_a_piece_longer_than_a_row_is_continued():
    piece = "abcdefghij" * 10
    labels = texts(parse(Unigram([(piece, -1.0)]).lattice(piece)), "best-piece")
    assert len(labels) > 1
    assert "".join(labels).replace("……", "") == piece


def test_limits():
    root = parse(lattice_of("a" * MAX_CHARACTERS))
    assert len(texts(root, "characters")) == MAX_CHARACTERS
    with pytest.raises(LimitError, match="characters"):
        lattice_of("a" * (MAX_CHARACTERS + 1)).to_svg()
    with pytest.raises(LimitError, match="arcs"):
        lattice_of("a" * 1000, 30).to_svg()


def test_a_notebook_shows_no_error_for_a_long_text():
    assert lattice_of("a" * (MAX_CHARACTERS + 1))._repr_svg_() is None
