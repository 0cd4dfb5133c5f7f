"""The outputs of `find`: JSON Lines, counts and replaced text. See also `highlight`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import repeat

import msgspec

from maxmunch.cli.escaping import harmless, harmless_json, json_string, needs_harmless_json
from maxmunch.cli.steps import Step
from maxmunch.matcher.replacing import splice

# Matches and replacements may be long, so a batch is limited in characters as well.
_MATCHES_PER_BATCH = 1 << 11
_CHARACTERS_PER_BATCH = 1 << 20


class Renderer(ABC):
    """Makes the output for one input."""

    @abstractmethod
    def render(self, step: Step) -> Iterable[str | bytes]:
        """What can be written after this step."""

    def close(self, *, complete: bool) -> Iterable[str]:
        """What is left to write at the input's end, or after an error in it."""
        return ()


class _Row(msgspec.Struct, gc=False):
    file: msgspec.Raw
    start: int
    end: int
    id: int
    text: str


class JsonLines(Renderer):
    """One JSON object for each match."""

    def __init__(self, path: str) -> None:
        self._file = msgspec.Raw(json_string(path))
        self._encode = msgspec.json.Encoder().encode_lines

    def render(self, step: Step) -> Iterator[str | bytes]:
        text, origin, _, matches = step
        size = _batch_size(int((matches.ends - matches.starts).max(initial=0)))
        for first in range(0, len(matches), size):
            batch = matches[first : first + size]
            spans = zip((batch.starts - origin).data, (batch.ends - origin).data, strict=True)
            texts = [text[start:end] for start, end in spans]
            columns = batch.starts.data, batch.ends.data, batch.ids.data
            lines = self._encode(map(_Row, repeat(self._file), *columns, texts))
            yield harmless_json(lines.decode()) if needs_harmless_json("".join(texts)) else lines


class Count(Renderer):
    """The number of matches, once the whole input has been read."""

    def __init__(self, before: str, after: str = "") -> None:
        self._before, self._after = before, after
        self._count = 0

    def render(self, step: Step) -> Iterable[str]:
        self._count += len(step.matches)
        return ()

    def close(self, *, complete: bool) -> Iterator[str]:
        if complete:
            yield f"{self._before}{self._count}{self._after}\n"


class Replaced(Renderer):
    """The whole text with its matches replaced: exactly, or made harmless for a terminal."""

    def __init__(self, replacement: str, *, for_terminal: bool) -> None:
        self._replacement, self._for_terminal = replacement, for_terminal
        self._written = 0
        self._held = ""  # A carriage return that may be half of a line's end.

    def render(self, step: Step) -> Iterator[str]:
        size = _batch_size(len(self._replacement))
        for first in range(0, len(step.matches) + 1, size):
            batch = step.matches[first : first + size]
            is_last = len(batch) < size
            end = max(self._written, step.settled if is_last else 0, *batch.ends[-1:].tolist())
            text = step.text[self._written - step.origin : end - step.origin]
            yield self._shown(splice(text, batch, self._replacement, self._written))
            self._written = end

    def close(self, *, complete: bool) -> Iterator[str]:
        yield harmless(self._held)

    def _shown(self, text: str) -> str:
        if not self._for_terminal:
            return text
        text = (self._held + text).replace("\r\n", "\n")
        self._held = "\r" if text.endswith("\r") else ""
        return "\n".join(map(harmless, text.removesuffix("\r").split("\n")))


def _batch_size(longest: int) -> int:
    return min(_MATCHES_PER_BATCH, 1 + _CHARACTERS_PER_BATCH // (1 + longest))
