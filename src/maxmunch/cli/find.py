"""`maxmunch find`."""

from typing import Any, get_args

import click

from maxmunch import Backend
from maxmunch.cli.errors import CommandError, Status, blame, report
from maxmunch.cli.inputs import STANDARD_INPUT, display_name, read_text
from maxmunch.cli.output import is_terminal, write
from maxmunch.cli.query import QueryOptions, query_options
from maxmunch.cli.render import highlighted_lines, json_lines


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
def find(
    *, files: tuple[str, ...], backend: Backend, output_format: str | None, **options: Any
) -> None:
    """Find patterns, or a model's tokens, in text.

    Searches each FILE (UTF-8, gzipped or not), or standard input. Exits with 0 if anything
    matched, 1 if nothing did, and 2 after an error.

    \b
    Examples:
      maxmunch find -e he -e she --overlapping story.txt
      maxmunch find --added gpt2 chat.txt.gz
    """
    files = files or (STANDARD_INPUT,)
    query = QueryOptions(**options).load(files)
    searcher = query.build(backend)
    as_lines = output_format == "lines" if output_format else is_terminal()
    found = failed = False
    for path in files:
        name = display_name(path)
        try:
            text = read_text(path)
            with blame(name):
                matches = query.search(searcher, text)
        except CommandError as error:
            report(str(error))
            failed = True
            continue
        found = found or len(matches) > 0
        if as_lines:
            write(highlighted_lines(name if len(files) > 1 else None, text, matches))
        else:
            write(json_lines(path, text, matches))
    if failed or not found:
        raise click.exceptions.Exit(Status.ERROR if failed else Status.NO)
