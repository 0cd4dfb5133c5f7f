"""A sequence of normalizers, as a small program that one kernel runs."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, assert_never

import numpy as np

from maxmunch import unicode
from maxmunch.errors import ModelError
from maxmunch.formats import description as spec
from maxmunch.formats.charsmap import changeable_characters
from maxmunch.formats.patterns import RUN_PATTERNS, compile_pattern
from maxmunch.kernel import Int32s, Int64s, OutOfRoom, Struct, UInt16s, kernel
from maxmunch.normalize import edits, forms
from maxmunch.normalize.charsmap import MAPPED, Rules, apply_rules, classes_for, make_rules
from maxmunch.normalize.forms import SPACE, Marks, Replacements
from maxmunch.normalize.tape import Tape, make_tape
from maxmunch.text import from_units
from maxmunch.unicode import WHITESPACE

CLEAN, DROP, LOWER, NFD, NFKD, REORDER, COMPOSE, CHARSMAP = range(8)
STRIP, PREPEND, REPLACE, RUNS, REGEX = range(8, 13)
# A step is its stage, the classes that it can change (or ALWAYS), and three arguments.
# Spaces are so common that they do not count towards those classes.
STEP = 5
ALWAYS = 1 << 16


class Normalizer(Struct):
    steps: Int64s
    literals: Int32s
    classes: UInt16s
    lower: Replacements
    nfd: Replacements
    nfkd: Replacements
    marks: Marks
    rules: Rules

    @kernel
    def normalize(self, tape: Tape, low: int, high: int) -> tuple[int, int]:
        """Normalize the last characters on the tape. Returns where the result lies."""
        present = 0
        for step in range(0, len(self.steps), STEP):
            trigger = self.steps[step + 1]
            if trigger != ALWAYS:
                if not present:
                    present = ALWAYS
                    for place in range(low, high):
                        if tape.characters[place] != SPACE:
                            present |= self.classes[tape.characters[place]]
                if not present & trigger:
                    continue
            if low < high:
                low, high = self.run_step(step, tape, low, high)
                present = 0
        return low, high

    @kernel
    def run_step(self, step: int, tape: Tape, low: int, high: int) -> tuple[int, int]:
        steps, classes, top = self.steps, self.classes, high
        stage, trigger = steps[step], steps[step + 1]
        first, second, third = steps[step + 2], steps[step + 3], steps[step + 4]
        if stage == CHARSMAP:
            top = apply_rules(self.rules, classes, tape, low, high, top)
        elif stage == CLEAN:
            top = forms.clean(classes, trigger, tape, low, high, top)
        elif stage == DROP:
            top = forms.drop(classes, trigger, tape, low, high, top)
        elif LOWER <= stage <= NFKD:
            table = self.lower if stage == LOWER else self.nfd if stage == NFD else self.nfkd
            top = forms.replace_each(table, tape, low, high, top)
        elif stage == REORDER:
            forms.reorder(self.marks, tape, low, high, top)
            return low, high
        elif stage == COMPOSE:
            top = forms.compose(self.marks, classes, tape, low, high, top)
        elif stage == STRIP:
            while second and low < high and classes[tape.characters[high - 1]] & WHITESPACE:
                high -= 1
            return edits.end_of_run(classes, first, tape, low, high) if first else low, high
        elif stage == PREPEND:
            top = edits.put_literal(self.literals, first, tape, top, tape.origins[low])
            top = tape.copy(low, high, top)
        elif stage == REPLACE:
            top = edits.replace_literal(self.literals, first, second, tape, low, high, top)
        elif stage == RUNS:
            top = self.replace_runs(first, second, third, tape, low, high)
        else:
            top = self.replace_matches(first, tape, low, high)
        return high, top

    @kernel
    def replace_runs(
        self, any_whitespace: int, shortest: int, content: int, tape: Tape, low: int, high: int
    ) -> int:
        top = high
        while low < high:
            stop = edits.end_of_run(self.classes, any_whitespace, tape, low, high)
            if stop - low >= shortest:
                top = edits.put_literal(self.literals, content, tape, top, tape.origins[stop - 1])
                low = stop
            else:
                top = tape.put(top, tape.characters[low], tape.origins[low])
                low += 1
        return top

    @kernel
    def replace_matches(self, pattern: int, tape: Tape, low: int, high: int) -> int:
        return high  # Never reached: only a `_RegexNormalizer` has such steps.


class _RegexNormalizer(Normalizer):
    """Regular expressions need the interpreter, so this one is never compiled."""

    patterns: list[tuple[Any, str]]

    def replace_matches(self, pattern: int, tape: Tape, low: int, high: int) -> int:
        return edits.replace_matches(*self.patterns[pattern], tape, low, high, high)


def needs_interpreter(normalizers: Sequence[spec.Normalizer]) -> bool:
    return any(
        isinstance(step, spec.Replace) and step.regex and step.pattern not in RUN_PATTERNS
        for step in normalizers
    )


class _Program:
    def __init__(self, normalizers: Sequence[spec.Normalizer]) -> None:
        self.literals: list[int] = []
        self.patterns: list[tuple[Any, str]] = []
        self.steps = [step for one in normalizers for step in self._steps_of(one)]

    def _literal(self, text: str) -> int:
        self.literals += len(text), *map(ord, text)
        return len(self.literals) - len(text) - 1

    def _steps_of(self, normalizer: spec.Normalizer) -> Iterator[tuple[int, ...]]:
        match normalizer:
            case spec.BertNormalizer(clean_text, chinese, strip_accents, lowercase):
                yield CLEAN, (unicode.CONTROL | WHITESPACE) * clean_text | unicode.CHINESE * chinese
                if strip_accents:
                    yield from self._steps_of(spec.UnicodeForm("NFD"))
                    yield DROP, unicode.NONSPACING
                if lowercase:
                    yield LOWER, unicode.HAS_LOWER
            case spec.UnicodeForm(name):
                yield (NFKD, unicode.HAS_NFKD) if "K" in name else (NFD, unicode.HAS_NFD)
                yield REORDER, unicode.NONSTARTER
                if name.endswith("C"):
                    yield COMPOSE, unicode.COMPOSES
            case spec.Lowercase():
                yield LOWER, unicode.HAS_LOWER
            case spec.StripAccents():
                yield DROP, unicode.MARK
            case spec.Precompiled(charsmap):
                yield CHARSMAP, ALWAYS if SPACE in changeable_characters(charsmap) else MAPPED
            case spec.Strip(left, right):
                yield STRIP, ALWAYS, left, right
            case spec.Prepend(text):
                yield PREPEND, ALWAYS, self._literal(text)
            case spec.Replace(pattern, content, regex):
                if not regex:
                    yield REPLACE, ALWAYS, self._literal(pattern), self._literal(content)
                elif pattern in RUN_PATTERNS:
                    yield RUNS, ALWAYS, *RUN_PATTERNS[pattern], self._literal(content)
                else:
                    self.patterns.append((compile_pattern(pattern), content))
                    yield REGEX, ALWAYS, len(self.patterns) - 1
            case _:
                assert_never(normalizer)


def make_normalizer(normalizers: Sequence[spec.Normalizer], compiled: bool) -> Normalizer:
    program = _Program(normalizers)
    stages = {step[0] for step in program.steps}
    charsmaps = {one for one in normalizers if isinstance(one, spec.Precompiled)}
    if len(charsmaps) > 1:
        raise ModelError("two different Precompiled normalizers in one model are not supported")

    charsmap = next(iter(charsmaps), None)

    def table(stage: int, name: Literal["lower", "nfd", "nfkd"]) -> Replacements:
        return Replacements(*unicode.mapping(name)) if stage in stages else forms.NO_REPLACEMENTS

    fields: Any = (
        np.array([(*step, 0, 0, 0)[:STEP] for step in program.steps], np.int64).ravel(),
        np.array(program.literals, np.int32),
        classes_for(charsmap),
        table(LOWER, "lower"),
        table(NFD, "nfd"),
        table(NFKD, "nfkd"),
        forms.load_marks() if REORDER in stages else forms.NO_MARKS,
        make_rules(charsmap, compiled),
    )
    if program.patterns:
        fields += (program.patterns,)
        return _RegexNormalizer(*fields)
    return Normalizer(*fields)


def normalize_text(normalizer: Normalizer, text: str) -> str:
    """For short texts: `normalizer` is one made for the interpreter."""
    size = 64 * len(text) + 64
    while True:
        tape = make_tape(size)
        try:
            low, high = normalizer.normalize(tape, 0, tape.load(text, 0, len(text), 0, 0))
            return from_units(np.asarray(tape.characters)[low:high])
        except OutOfRoom:
            size *= 4
