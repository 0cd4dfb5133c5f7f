"""What to search for: the options that `find` and `compare` share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import click

from maxmunch import AddedTokens, Backend, Matcher, Matches
from maxmunch.cli.errors import blame
from maxmunch.cli.inputs import STANDARD_INPUT, read_lines
from maxmunch.formats import locate, read_vocabulary

Searcher = Matcher | AddedTokens
_Command = TypeVar("_Command", bound=Callable[..., Any])

_OPTIONS = [
    click.argument("files", metavar="[FILE]...", nargs=-1),
    click.option(
        "-e", "--pattern", "patterns", metavar="TEXT", multiple=True, help="A literal pattern."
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

    def search(self, searcher: Searcher, text: str) -> Matches:
        """Search a text with something that `build` made."""
        if self.overlapping and isinstance(searcher, Matcher):
            return searcher.find_overlapping(text)
        return searcher.find(text)


@dataclass(frozen=True, kw_only=True)
class QueryOptions:
    """The shared options as they were typed."""

    patterns: Sequence[str]
    pattern_files: Sequence[str]
    added: Sequence[str]
    vocab: Sequence[str]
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
            lambda backend: Matcher(patterns, prefer=self.prefer, backend=backend),
            self.overlapping,
        )

    def _read_patterns(self) -> list[str] | dict[str, int]:
        if self.vocab:
            with blame(self.vocab[0]):
                return read_vocabulary(locate(self.vocab[0]))
        return [*self.patterns, *(line for path in self.pattern_files for line in read_lines(path))]

    def _check(self, files: Sequence[str]) -> None:
        if self.sources == 0:
            raise click.UsageError("No patterns: give -e TEXT, -f FILE, --added or --vocab.")
        if self.sources > 1:
            raise click.UsageError("Give only one of: -e and -f, --added MODEL, --vocab MODEL.")
        if self.added and (self.overlapping or self.prefer != "longest"):
            raise click.UsageError(
                "--added follows the model's own rules, and takes neither --overlapping "
                "nor --prefer first."
            )
        if STANDARD_INPUT in self.pattern_files and STANDARD_INPUT in files:
            raise click.UsageError("Standard input cannot hold both the patterns and the text.")
        for pattern in self.patterns:
            if not pattern:
                raise click.UsageError("A pattern given with -e is empty.")
            # Python stands in a surrogate for each byte of an argument that it cannot decode.
            if any("\ud800" <= character <= "\udfff" for character in pattern):
                raise click.UsageError(f"The pattern {pattern!r} is not UTF-8.")
