"""`maxmunch compare`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click
import numpy as np

from maxmunch import Backend, Matches
from maxmunch.cli.errors import CommandError, Status, blame, report
from maxmunch.cli.inputs import STANDARD_INPUT, display_name, read_text
from maxmunch.cli.measure import Measurement, figure, measure
from maxmunch.cli.output import write_line
from maxmunch.cli.plot import check_plot, draw_plot
from maxmunch.cli.query import Query, QueryOptions, query_options
from maxmunch.cli.sample import sample_patterns, sample_text

# Not `auto`: it builds while it searches, so its costs cannot be told apart.
_BACKENDS = ("trie", "ahocorasick", "compiled")
_ROW = "{:<12}{:>12}{:>13}{:>19}{:>12}"


@click.command()
@query_options
@click.option(
    "--backend",
    "backends",
    type=click.Choice(_BACKENDS),
    multiple=True,
    default=_BACKENDS,
    help="Compare only these backends (repeat it).",
)
@click.option("--plot", metavar="FILE", help="Draw the results in a .png, .svg or .pdf file.")
def compare(
    *, files: tuple[str, ...], backends: tuple[Backend, ...], plot: str | None, **options: Any
) -> None:
    """Check that the backends agree, and time them.

    Takes the same patterns and files as find; given neither, it uses a built-in sample. Exits
    with 0 if the backends agree, 1 if they do not, and 2 after an error.

    \b
    Example:
      maxmunch compare --vocab bert-base-cased --overlapping --plot backends.png story.txt
    """
    if plot is not None:
        check_plot(plot)
    query, texts, failed = _load(QueryOptions(**options), files)
    names, contents = zip(*texts, strict=True)
    text_bytes = sum(len(text.encode()) for text in contents)
    title = (
        f"{'Overlapping' if query.overlapping else 'Leftmost'} matches of "
        f"{_counted(query.size, 'pattern')} in {_counted(text_bytes, 'byte')} of text"
    )
    write_line(f"{title}\n")
    write_line(_ROW.format("backend", "build (ms)", "memory (MB)", "throughput (MB/s)", "matches"))

    measurements: list[Measurement] = []
    expected: list[Matches] = []
    disagreements: list[str] = []
    for backend in dict.fromkeys(backends):
        try:
            with blame(backend):
                measurement, matches = measure(query, backend, contents, text_bytes)
        except CommandError as error:
            report(str(error))
            failed = True
            continue
        write_line(_row(measurement, matches))
        measurements.append(measurement)
        expected = expected or matches
        if difference := _first_difference(names, expected, matches):
            disagreements.append(f"{measurements[0].backend} and {backend} disagree {difference}")

    _conclude(measurements, disagreements)
    if plot is not None and measurements and not disagreements:
        draw_plot(plot, title, measurements)
    if failed or disagreements:
        raise click.exceptions.Exit(Status.ERROR if failed else Status.NO)


def _load(options: QueryOptions, files: Sequence[str]) -> tuple[Query, list[tuple[str, str]], bool]:
    """Return the query, each readable text after its name, and whether any was unreadable."""
    if not options.sources and not files:
        write_line("No patterns or files given: using the built-in sample.")
        query = replace(options, patterns=sample_patterns()).load(files)
        return query, [("the sample", sample_text())], False
    files = files or (STANDARD_INPUT,)
    query = options.load(files)
    texts = []
    for path in files:
        try:
            texts.append((display_name(path), read_text(path)))
        except CommandError as error:
            report(str(error))
    if not any(text for _, text in texts):
        raise CommandError("there is no text to time the backends on")
    return query, texts, len(texts) < len(files)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _row(measurement: Measurement, matches: Sequence[Matches]) -> str:
    return _ROW.format(
        measurement.backend,
        figure(measurement.build_milliseconds),
        figure(measurement.table_megabytes),
        figure(measurement.megabytes_per_second),
        f"{sum(map(len, matches)):,}",
    )


def _first_difference(
    names: Sequence[str], expected: Sequence[Matches], actual: Sequence[Matches]
) -> str | None:
    """Describe the first place where two backends' matches differ, if there is one."""
    for name, left, right in zip(names, expected, actual, strict=True):
        shared = min(len(left), len(right))
        differs = (
            (left.starts[:shared] != right.starts[:shared])
            | (left.ends[:shared] != right.ends[:shared])
            | (left.ids[:shared] != right.ids[:shared])
        )
        index = int(np.argmax(differs)) if differs.any() else shared
        if index < max(len(left), len(right)):
            one, other = (side[index] if index < len(side) else "nothing" for side in (left, right))
            return f"on match {index + 1} in {name}: {one} against {other}"
    return None


def _conclude(measurements: Sequence[Measurement], disagreements: Sequence[str]) -> None:
    write_line("")
    for measurement in measurements:
        if (seconds := measurement.start_up_seconds) is not None:
            write_line(f"Starting Numba took {seconds:.2f} s, once; the table leaves that out.")
    for disagreement in disagreements:
        report(disagreement)
    if len(measurements) > 1 and not disagreements:
        write_line("The backends agree on every match.")
