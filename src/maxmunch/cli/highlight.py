"""The lines that matches touch, numbered and highlighted."""

import os
from collections.abc import Iterator
from itertools import cycle

import click
import numpy as np

from maxmunch.cli.escaping import harmless
from maxmunch.cli.render import Renderer
from maxmunch.cli.steps import Step

# A line has to be held until its first match, so only this many characters of it are.
_LONGEST_LEAD = 1 << 16


class HighlightedLines(Renderer):
    """Writes a line from its first match onwards as it arrives, after `label` and its number."""

    def __init__(self, label: str) -> None:
        # Two styles take turns, so that neighbouring matches can be told apart.
        if os.environ.get("NO_COLOR"):
            styles = ["\x1b[7m", "\x1b[1;4m"]
        else:
            styles = [click.style("", fg=hue, bold=True, reset=False) for hue in ("red", "cyan")]
        self._styles = cycle(styles)
        self._label = label
        self._waiting = np.empty((2, 0), np.int64)  # Spans that a later match may yet precede.
        self._text = ""
        self._done = 0  # How much of `_text` has been written or passed over.
        self._line_number = 1
        self._line_is_open = self._lead_is_cut = False

    def render(self, step: Step) -> Iterator[str]:
        origin = step.origin - len(self._text)
        text = self._text = self._text + step.text
        for start, end in self._settled_spans(step, origin):
            if end > self._done:
                yield from self._highlight(max(start, self._done), end)
        settled = step.settled - origin
        yield self._pass_over(settled)
        # A carriage return may be half of a line's end.
        stop = settled - text.endswith("\r", 0, settled)
        if self._line_is_open and stop > self._done:
            yield harmless(text[self._done : stop])
            self._done = stop
        self._text, self._done = text[self._done : settled], max(0, self._done - settled)

    def close(self, *, complete: bool) -> Iterator[str]:
        if self._line_is_open:
            yield f"{harmless(self._text)}\n"

    def _settled_spans(self, step: Step, origin: int) -> Iterator[tuple[int, int]]:
        """The longest span at each start before `step.settled`, in order, counted from `origin`."""
        spans = np.hstack([self._waiting, [step.matches.starts, step.matches.ends]])
        spans = spans[:, np.lexsort((-spans[1], spans[0]))]
        spans = spans[:, np.diff(spans[0], prepend=-1) > 0]
        count = np.searchsorted(spans[0], step.settled)
        self._waiting = spans[:, count:]
        starts, ends = spans[:, :count] - origin
        return zip(starts.data, ends.data, strict=True)

    def _highlight(self, start: int, end: int) -> Iterator[str]:
        text, style = self._text, next(self._styles)
        while start < end:
            opening = self._pass_over(start)
            if not self._line_is_open:
                opening += f"{self._label}{self._line_number}:{'…' * self._lead_is_cut}"
                self._line_is_open = True
            stop = text.find("\n", start, end) + 1 or end
            before, matched = harmless(text[self._done : start]), harmless(text[start:stop])
            ending = self._end_line() if text[stop - 1] == "\n" else ""
            yield f"{opening}{before}{style}{matched}\x1b[0m{ending}"
            start = self._done = stop

    def _pass_over(self, stop: int) -> str:
        """Move on to the line that holds `stop`. Return the rest of an open line before it."""
        text, rest = self._text, ""
        if self._line_is_open:
            if (newline := text.find("\n", self._done, stop)) < 0:
                return ""
            rest = harmless(text[self._done : newline].removesuffix("\r")) + self._end_line()
            self._done = newline + 1
        if (newline := text.rfind("\n", self._done, stop)) >= 0:
            self._line_number += text.count("\n", self._done, stop)
            self._done, self._lead_is_cut = newline + 1, False
        if stop - self._done > _LONGEST_LEAD:
            self._done, self._lead_is_cut = stop - _LONGEST_LEAD, True
        return rest

    def _end_line(self) -> str:
        self._line_number += 1
        self._line_is_open = self._lead_is_cut = False
        return "\n"
