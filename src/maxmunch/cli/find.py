"""`maxmunch find`."""

from collections.abc import Iterator
from typing import Any, get_args

import click

from maxmunch import Backend
from maxmunch.cli.arguments import TEXT
from maxmunch.cli.errors import CommandError, Status, report
from maxmunch.cli.escaping import harmless, json_string
from maxmunch.cli.highlight import HighlightedLines
from maxmunch.cli.inputs import STANDARD_INPUT, display_name
from maxmunch.cli.output import is_terminal, write
from maxmunch.cli.query import QueryOptions, query_options
from maxmunch.cli.render import Count, JsonLines, Renderer, Replaced
from maxmunch.cli.steps import Step, search_steps


@click.command()
@query_options
@click.option(
    "--backend",
    type=click.Choice(get_args(Backend)),
    default="auto",
    show_default=True,
    help="The search engine. All give the same matches.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["lines", "json"]),
    help="Highlighted lines (the default on a terminal) or JSON Lines.",
)
@click.option("-c", "--count", is_flag=True, help="Print only how many matches each file has.")
@click.option(
    "--replace",
    "replacement",
    type=TEXT,
    help="Print the whole text, with TEXT in place of each match.",
)
def find(
    *,
    files: tuple[str, ...],
    backend: Backend,
    output_format: str | None,
    count: bool,
    replacement: str | None,
    **options: Any,
) -> None:
    """Find patterns, or a model's tokens, in text.

    Searches each FILE (UTF-8, gzipped or not, of any size), or standard input. Exits with 0 if
    anything matched, 1 if nothing did, and 2 after an error.

    \b
    Examples:
      maxmunch find -e he -e she --overlapping story.txt
      maxmunch find --added gpt2 chat.txt.gz
      maxmunch find -iw -f names.txt --replace '[name]' letter.txt
    """
    if replacement is not None and (count or output_format or options["overlapping"]):
        raise click.UsageError("--replace takes none of --count, --format and --overlapping.")
    files = files or (STANDARD_INPUT,)
    query = QueryOptions(**options).load(files)
    searcher = query.build(backend)
    statuses = set()
    for path in files:
        label = f"{harmless(display_name(path))}:" if len(files) > 1 else ""
        renderer = _renderer(path, label, output_format, count, replacement)
        statuses.add(_show(search_steps(query, searcher, path), renderer))
    raise click.exceptions.Exit(Status.ERROR if Status.ERROR in statuses else min(statuses))


def _renderer(
    path: str, label: str, output_format: str | None, count: bool, replacement: str | None
) -> Renderer:
    if replacement is not None:
        return Replaced(replacement, for_terminal=is_terminal())
    if count and output_format == "json":
        return Count(f'{{"file":{json_string(path)},"count":', "}")
    if count:
        return Count(label)
    as_lines = output_format == "lines" if output_format else is_terminal()
    return HighlightedLines(label) if as_lines else JsonLines(path)


def _show(steps: Iterator[Step], renderer: Renderer) -> Status:
    """Write one input's output. An error in reading ends that input; one in writing, the run."""
    status = Status.NO
    while True:
        try:
            step = next(steps, None)
        except CommandError as error:
            write(renderer.close(complete=False))
            report(str(error))
            return Status.ERROR
        if step is None:
            write(renderer.close(complete=True))
            return status
        if step.matches:
            status = Status.YES
        write(renderer.render(step))
