"""Drawing a lattice as SVG: characters along the bottom of each row, and an arc for each edge."""

import math
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from html import escape
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maxmunch.errors import LimitError
from maxmunch.results import Matches

MAX_CHARACTERS = 2_000
MAX_ARCS = 20_000

# Lengths in pixels. A cell has room for its character, a label's padding and an ellipsis, so a
# label is never wider than its arc, and arcs that share a level cannot have colliding labels.
_ROW_WIDTH = 840
_MARGIN = 16
_COLUMN = 7.5
_CELL_PADDING = 14
_LABEL_PADDING = 4
_LABEL_HEIGHT = 18
_LEVEL_HEIGHT = 22
_CORNER = 20
_TEXT_HEIGHT = 30

# An image cannot know its page's colour, so it brings its own paper. The light colours are
# attributes, which survive where styles are stripped. The rules are scoped because an inline
# picture's style applies to the whole page.
_PAPER, _INK, _FAINT, _ARC, _BEST = "#ffffff", "#1f2328", "#656d76", "#2f6fba", "#c2410c"
_DARK = {_PAPER: "#0d1117", _INK: "#e6edf3", _FAINT: "#9198a1", _ARC: "#6cb0ff", _BEST: "#ffa657"}
_DARK_RULES = "".join(
    f'.maxmunch-lattice [{paint}="{light}"]{{{paint}:{dark}}}'
    for light, dark in _DARK.items()
    for paint in ("fill", "stroke")
)
_FONTS = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"


class _Arc(NamedTuple):
    """The part of an edge that lies in one row, and whether the edge goes on beyond each end."""

    start: int
    end: int
    cut_left: bool
    cut_right: bool
    marginal: float
    best: bool


def draw(
    text: str, edges: Matches, marginals: NDArray[np.float64], best: list[tuple[int, int]]
) -> str:
    """An SVG document. `marginals` lines up with `edges`; `best` holds the best path's spans."""
    if len(text) > MAX_CHARACTERS:
        raise LimitError(
            f"cannot draw {len(text):,} characters: the limit is {MAX_CHARACTERS:,}; "
            "draw the lattice of a shorter text"
        )
    cells = (_width(_visible(character)) + _CELL_PADDING for character in text)
    offsets = list(accumulate(cells, initial=0.0))
    rows = list(pairwise(_row_bounds(offsets, edges, marginals)))
    inside = [np.flatnonzero((edges.starts < last) & (edges.ends > first)) for first, last in rows]
    if (count := sum(map(len, inside))) > MAX_ARCS:
        raise LimitError(
            f"cannot draw {count:,} arcs: the limit is {MAX_ARCS:,}; "
            "draw the lattice of a shorter text"
        )

    on_path = set(best)
    body: list[str] = []
    width, height = 0.0, _MARGIN // 2
    for (first, last), indices in zip(rows, inside, strict=True):
        arcs = []
        for index in indices.tolist():
            start, end, _ = edges[index]
            part = max(start, first), min(end, last), start < first, end > last
            arcs.append(_Arc(*part, marginals.item(index), (start, end) in on_path))
        placed = _levels(arcs)
        height += max((level for _, level in placed), default=0) * _LEVEL_HEIGHT + _LABEL_HEIGHT
        body.append(f'<g transform="translate({_MARGIN - offsets[first]:g} {height})">')
        body += _draw_arcs(text, offsets, placed)
        body += _draw_characters(text, offsets, first, last)
        body.append("</g>")
        height += _TEXT_HEIGHT
        width = max(width, offsets[last] - offsets[first])
    return _document(body, math.ceil(width) + 2 * _MARGIN, height + _MARGIN // 2)


def _visible(text: str) -> str:
    """Text that can be seen, and that XML allows: anything unprintable is spelled as in Python."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    if unicodedata.category(shown[0]).startswith("M"):
        shown = "◌" + shown
    return shown.replace(" ", "␣")


def _width(shown: str) -> float:
    """Room for a label. Scripts that monospaced fonts lack get two columns, as CJK does."""
    narrow = sum(char < "\u0530" or char in "▁␣…◌" for char in shown)
    return _COLUMN * (2 * len(shown) - narrow)


def _row_bounds(offsets: list[float], edges: Matches, marginals: NDArray[np.float64]) -> list[int]:
    """Break each row in its second half, as late as possible where the least is cut."""
    length = len(offsets) - 1
    # Each edge that is cut costs one, and a likely one much more. Integers keep ties exact.
    costs = 1 + (100 * marginals).astype(np.int64)
    changes = np.zeros(length + 1, np.int64)
    np.add.at(changes, edges.starts + 1, costs)
    np.subtract.at(changes, edges.ends, costs)
    cut = np.cumsum(changes).tolist()
    bounds = [0]
    while bounds[-1] < length:
        latest = bisect_right(offsets, offsets[bounds[-1]] + _ROW_WIDTH) - 1
        bounds.append(min(range(latest, (bounds[-1] + latest) // 2, -1), key=cut.__getitem__))
    return bounds


def _levels(arcs: list[_Arc]) -> list[tuple[_Arc, int]]:
    """Give each arc, shortest first, the lowest level that is free over its whole span."""
    taken: dict[int, int] = {}  # For each character, a bit for each level in use above it.
    placed = []
    for arc in sorted(arcs, key=lambda arc: (arc.end - arc.start, arc.cut_left + arc.cut_right)):
        used = 0
        for position in range(arc.start, arc.end):
            used |= taken.get(position, 0)
        lowest_free = ~used & (used + 1)
        for position in range(arc.start, arc.end):
            taken[position] = taken.get(position, 0) | lowest_free
        placed.append((arc, lowest_free.bit_length()))
    return placed


def _draw_arcs(text: str, offsets: list[float], placed: list[tuple[_Arc, int]]) -> list[str]:
    """Likelier arcs lie over the others, and labels over all arcs."""
    curves, labels = [], []
    for arc, level in sorted(placed, key=lambda pair: (pair[0].best, pair[0].marginal)):
        left, right, top = offsets[arc.start], offsets[arc.end], -level * _LEVEL_HEIGHT
        weight = math.sqrt(arc.marginal)  # The root keeps a one-in-a-hundred edge apart from none.
        opacity = 1 if arc.best else 0.4 + 0.6 * weight
        curves.append(
            f'<path d="{_curve(arc, left, right, top)}" fill="none" '
            f'stroke="{_BEST if arc.best else _ARC}" '
            f'stroke-width="{0.8 + 3.7 * weight:.2f}" stroke-opacity="{opacity:.2f}"/>'
        )
        piece = "…" * arc.cut_left + _visible(text[arc.start : arc.end]) + "…" * arc.cut_right
        labels.append(_draw_label(piece, arc, (left + right) / 2, top))
    return curves + labels


def _curve(arc: _Arc, left: float, right: float, top: int) -> str:
    """An arch with upright legs, to clear the labels under it. A cut end runs off the row."""
    corner = min(_CORNER, (right - left) / 2)
    knee = min(top + 1.5 * _CORNER, 0)
    rise = f"M{left:g} 0V{knee:g}Q{left:g} {top} {left + corner:g} {top}"
    fall = f"H{right - corner:g}Q{right:g} {top} {right:g} {knee:g}V0"
    if arc.cut_left:
        rise = f"M{left - _MARGIN / 2:g} {top}"
    if arc.cut_right:
        fall = f"H{right + _MARGIN / 2:g}"
    return rise + fall


def _draw_label(piece: str, arc: _Arc, x: float, y: int) -> str:
    width = _width(piece) + _LABEL_PADDING
    if arc.best:
        box, ink = _BEST, f'fill="{_PAPER}" font-weight="bold"'
    else:
        box, ink = _PAPER, f'fill="{_INK if arc.marginal >= 0.01 else _FAINT}"'
    return (
        f'<g class="{"best" if arc.best else "other"}-piece">'
        f"<title>{escape(piece)}: {arc.marginal:.3g}</title>"
        f'<rect x="{x - width / 2:g}" y="{y - _LABEL_HEIGHT // 2}" width="{width:g}" '
        f'height="{_LABEL_HEIGHT}" rx="4" fill="{box}"/>'
        f'<text x="{x:g}" y="{y + 3.5}" {ink}>{escape(piece)}</text></g>'
    )


def _draw_characters(text: str, offsets: list[float], first: int, last: int) -> Iterator[str]:
    yield f'<g class="characters" font-size="15" fill="{_INK}">'
    for x in offsets[first : last + 1]:
        yield f'<circle cx="{x:g}" r="2.5"/>'
    for position in range(first, last):
        x = (offsets[position] + offsets[position + 1]) / 2
        yield f'<text x="{x:g}" y="19">{escape(_visible(text[position]))}</text>'
    yield "</g>"


def _document(body: list[str], width: int, height: int) -> str:
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="maxmunch-lattice" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" font-family="{_FONTS}" font-size="12" '
        'text-anchor="middle" role="img" aria-label="A segmentation lattice">',
        f"<style>@media (prefers-color-scheme:dark){{{_DARK_RULES}}}</style>",
        f'<rect width="{width}" height="{height}" rx="6" fill="{_PAPER}"/>',
    )
    return "\n".join([*head, *body, "</svg>\n"])
