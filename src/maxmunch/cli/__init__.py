"""The `maxmunch` command. Each subcommand has a module of its own."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from maxmunch import __version__
from maxmunch.cli.compare import compare
from maxmunch.cli.encode import encode
from maxmunch.cli.errors import run
from maxmunch.cli.find import find
from maxmunch.cli.lattice import lattice
from maxmunch.cli.output import write_line

__all__ = ["main"]


@click.group(
    commands=[find, compare, lattice, encode],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="maxmunch")
@click.pass_context
def maxmunch(context: click.Context) -> None:
    """Which vocabulary entries occur here?

    With no command, compares the backends on a built-in sample.
    """
    if context.invoked_subcommand is None:
        context.invoke(compare)
        write_line("\nTo search your own text, see 'maxmunch find --help'.")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command on `arguments` (the process's own by default) and exit."""
    sys.exit(run(maxmunch, sys.argv[1:] if arguments is None else arguments))
