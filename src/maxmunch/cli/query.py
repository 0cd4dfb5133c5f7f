"""What to search for: the options that `find` and `compare` share."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, TypeVar

import click

from maxmunch import AddedTokens, Backend, Matcher, Matches
from maxmunch.cli.arguments import TEXT
from maxmunch.cli.errors import blame, report
from maxmunch.cli.inputs import STANDARD_INPUT, display_name, read_text
from maxmunch.formats import locate, read_vocabulary
from maxmunch.formats.files import check_line_ends
from maxmunch.streams import Stream

Searcher = Matcher | AddedTokens
_Command = TypeVar("_Command", bound=Callable[..., Any])

_OPTIONS = [
    click.argument("files", metavar="[FILE]...", nargs=-1),
    click.option(
        "-e", "--pattern", "patterns", type=TEXT, multiple=True, help="A literal pattern."
    ),
    click.option(
        "-f",
        "--pattern-file",
        "pattern_files",
        metavar="FILE",
        multiple=True,
        help="A file of patterns, one a line.",
    ),
    click.option(
        "--added",
        metavar="MODEL",
        multiple=True,
        help="The added tokens of a model: a Hub name, a file or a folder.",
    ),
    click.option(
        "--vocab",
        metavar="MODEL",
        multiple=True,
        help="The vocabulary of a model: a Hub name, a file or a folder.",
    ),
    click.option("-i", "--ignore-case", is_flag=True, help="Ignore case, in every script."),
    click.option(
        "-w", "--whole-words", is_flag=True, help="No word character on either side of a match."
    ),
    click.option("--overlapping", is_flag=True, help="Every match, overlapping or not."),
    click.option(
        "--prefer",
        type=click.Choice(["longest", "first"]),
        default="longest",
        show_default=True,
        help="Which pattern wins among those that start at one place.",
    ),
]


def query_options(command: _Command) -> _Command:
    """Give a command the argument `files` and the options that make a `QueryOptions`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class Query:
    """Patterns that have been read, ready to be built on any backend."""

    size: int
    build: Callable[[Backend], Searcher]
    overlapping: bool = False
    density: int = 1  # No more matches than this end at one place.

    def search(self, searcher: Searcher, text: str) -> Matches:
        """Search a text with something that `build` made."""
        if self.overlapping and isinstance(searcher, Matcher):
            return searcher.find_overlapping(text)
        return searcher.find(text)

    def stream(self, searcher: Searcher) -> Stream:
        """Begin a search of text that arrives in chunks."""
        if isinstance(searcher, Matcher):
            return searcher.stream(overlapping=self.overlapping)
        return searcher.stream()


@dataclass(frozen=True, kw_only=True)
class QueryOptions:
    """The shared options as they were typed."""

    patterns: Sequence[str]
    pattern_files: Sequence[str]
    added: Sequence[str]
    vocab: Sequence[str]
    ignore_case: bool
    whole_words: bool
    overlapping: bool
    prefer: Literal["longest", "first"]

    @property
    def sources(self) -> int:
        """How many sources of patterns were given. `-e` and `-f` together are one."""
        return bool(self.patterns or self.pattern_files) + len(self.added) + len(self.vocab)

    def load(self, files: Sequence[str]) -> Query:
        """Check the options against each other and the files to search, and read the patterns."""
        self._check(files)
        if self.added:
            with blame(self.added[0]):
                tokens = AddedTokens.from_file(locate(self.added[0]))
            return Query(len(tokens.tokens), tokens.with_backend)
        patterns = self._read_patterns()
        return Query(
            len(patterns),
            lambda backend: Matcher(
                patterns,
                prefer=self.prefer,
                ignore_case=self.ignore_case,
                whole_words=self.whole_words,
                backend=backend,
            ),
            self.overlapping,
            _density(patterns, self.ignore_case) if self.overlapping else 1,
        )

    def _read_patterns(self) -> list[str] | dict[str, int]:
        if self.vocab:
            with blame(self.vocab[0]):
                return read_vocabulary(locate(self.vocab[0]))
        return [*self.patterns, *chain.from_iterable(map(_read_pattern_file, self.pattern_files))]

    def _check(self, files: Sequence[str]) -> None:
        if self.sources == 0:
            raise click.UsageError("No patterns: give -e TEXT, -f FILE, --added or --vocab.")
        if self.sources > 1:
            raise click.UsageError("Give only one of: -e and -f, --added MODEL, --vocab MODEL.")
        has_rules = self.ignore_case or self.whole_words or self.prefer != "longest"
        if self.added and (self.overlapping or has_rules):
            raise click.UsageError(
                "--added follows the model's own rules, and takes none of -i, -w, --overlapping "
                "and --prefer first."
            )
        if STANDARD_INPUT in self.pattern_files and STANDARD_INPUT in files:
            raise click.UsageError("Standard input cannot hold both the patterns and the text.")
        if "" in self.patterns:
            raise click.UsageError("A pattern given with -e is empty.")


def _read_pattern_file(path: str) -> list[str]:
    """The lines that are not blank. Warns of what would otherwise miss matches in silence."""
    name, text = display_name(path), read_text(path).removeprefix("\ufeff")
    with blame(name):
        check_line_ends(text)
    lines = text.replace("\r\n", "\n").split("\n")
    patterns = [line for line in lines if line.strip(" \t")]
    if not patterns:
        report(f"warning: {name} holds no patterns")
    elif padded := next((line for line in patterns if line != line.strip(" \t\xa0")), None):
        report(
            f"warning: {name}: line {lines.index(padded) + 1}: the whitespace around "
            f"{padded[:80]!r} is part of the pattern"
        )
    return patterns


def _density(patterns: Iterable[str], ignore_case: bool) -> int:
    """Patterns that end at one place differ in length, unless they are repeats."""
    repeats = Counter(map(str.casefold, patterns) if ignore_case else iter(patterns))
    most: Counter[int] = Counter()
    for pattern, count in repeats.items():
        most[len(pattern)] = max(most[len(pattern)], count)
    return max(1, most.total())
