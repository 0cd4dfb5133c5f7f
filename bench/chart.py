"""Draw the headline ratios of a run: `python bench/chart.py report.json`."""

import argparse
import json
from html import escape
from pathlib import Path

# A bar's label, and the job in the report whose ratio it shows.
HEADLINES = {
    "All matches": "`find_overlapping`, BERT, english",
    "Leftmost-longest": "`find`, BERT, english",
    "Special tokens": "`AddedTokens.find`, 256 tokens, UCS-4 `str`",
    "Keywords": "whole words, ignoring case, english",
    "WordPiece, BERT": "`encode_batch`, BERT uncased, english, 1 thread",
    "Unigram, XLM-R": "`encode_batch`, XLM-R, multilingual, 1 thread",
    "Sampling, XLM-R": "`sample_batch`, XLM-R, multilingual, 1 thread",
    "Offsets, BERT": "`encode_batch(offsets=True)`, BERT uncased, english, 1 thread",
}
WIDTH, LEFT, LONGEST_BAR, TOP, ROW, BAR = 760, 196, 470, 40, 38, 20
# The chart brings its own background, since an image cannot know the page's.
STYLE = (
    "text{font:14px Helvetica,Arial,sans-serif;fill:#1f2328}.page{fill:#fff}.bar{fill:#2f7ed8}"
    ".minor{font-size:12px;fill:#59636e}.strong{font-weight:bold}line{stroke:#59636e}"
    "@media(prefers-color-scheme:dark){text{fill:#f0f6fc}.page{fill:#0d1117}"
    ".minor{fill:#9198a1}line{stroke:#9198a1}}"
)


def bars(rows):
    """The label, fastest peer and ratio of each headline. The first row that fits is taken."""
    speedups = [row for row in rows if row.get("kind") == "speedup"]
    for label, job in HEADLINES.items():
        row = next((row for row in speedups if row["job"].endswith(job)), None)
        if row is None:
            raise ValueError(f"no row for {job}")
        yield label, row["peers"][0]["name"], row["ratio"]


def text(x, y, content, style="", anchor="start"):
    attributes = f'x="{x:.0f}" y="{y}" class="{style}" text-anchor="{anchor}"'
    return f"<text {attributes}>{escape(content)}</text>"


def draw(bars):
    scale = LONGEST_BAR / max(1, *(ratio for *_, ratio in bars))
    bottom, level = TOP + ROW * len(bars), LEFT + scale
    title = "Speed over the fastest peer, on one thread"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
        f'viewBox="0 0 {WIDTH} {bottom + 28}" role="img">',
        f"<title>{title}</title><style>{STYLE}</style>",
        f'<rect class="page" width="{WIDTH}" height="{bottom + 28}" rx="6"/>',
        text(LEFT, 24, title, "strong"),
    ]
    for number, (label, peer, ratio) in enumerate(bars):
        y, length = TOP + ROW * number, ratio * scale
        parts += [
            text(LEFT - 10, y + 12, label, anchor="end"),
            text(LEFT - 10, y + 27, peer, "minor", "end"),
            f'<rect class="bar" x="{LEFT}" y="{y + 5}" width="{length:.1f}" height="{BAR}"/>',
            text(max(LEFT + length, level) + 6, y + 20, f"{ratio:.1f}x", "strong"),
        ]
    parts += [
        f'<line x1="{level:.1f}" x2="{level:.1f}" y1="{TOP}" y2="{bottom}"/>',
        text(level, bottom + 15, "1x: the peer's speed", "minor", "middle"),
    ]
    return "\n".join([*parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="the .json file that `--report` wrote")
    parser.add_argument("chart", type=Path, nargs="?", default=Path("docs/headlines.svg"))
    arguments = parser.parse_args()
    try:
        rows = json.loads(arguments.report.read_bytes())["rows"]
        arguments.chart.write_text(draw(list(bars(rows))), "utf-8")
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.report}: {error}")


if __name__ == "__main__":
    main()
