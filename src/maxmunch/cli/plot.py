"""The chart that `compare --plot` draws. Needs matplotlib."""

from collections.abc import Sequence
from pathlib import Path

import click

from maxmunch.cli.errors import CommandError, require
from maxmunch.cli.measure import Measurement, figure
from maxmunch.cli.output import atomic_file

_FORMATS = ("png", "svg", "pdf")
_COLOURS = {"trie": "#e69f00", "ahocorasick": "#56b4e9", "compiled": "#009e73"}
_PANELS = {
    "Build time, ms (lower is better)": "build_milliseconds",
    "Memory, MB (lower is better)": "table_megabytes",
    "Throughput, MB/s (higher is better)": "megabytes_per_second",
}


def check_plot(path: str) -> None:
    """Refuse a chart that could not be drawn, before any time is spent on measuring."""
    if _format_of(path) not in _FORMATS:
        raise click.UsageError(f"--plot needs a name ending in .png, .svg or .pdf, not {path!r}.")
    if not Path(path).parent.is_dir():
        raise CommandError(f"{path}: there is no folder {Path(path).parent}")
    require("matplotlib", extra="plot", purpose="--plot")


def draw_plot(path: str, title: str, measurements: Sequence[Measurement]) -> None:
    """Draw a bar chart for each cost, with a bar for each backend."""
    from matplotlib.figure import Figure

    chart = Figure(figsize=(11, 1.3 + 0.5 * len(measurements)), dpi=150, layout="constrained")
    chart.suptitle(title, fontweight="bold")
    backends = [measurement.backend for measurement in measurements]
    panels = chart.subplots(1, len(_PANELS), sharey=True)
    for axes, (heading, field) in zip(panels, _PANELS.items(), strict=True):
        values = [getattr(measurement, field) for measurement in measurements]
        bars = axes.barh(backends, values, color=[_COLOURS[backend] for backend in backends])
        axes.bar_label(bars, [figure(value) for value in values], padding=4)
        axes.set_title(heading, loc="left", fontsize="medium")
        axes.margins(x=0.25)
        axes.set_xticks([])
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    with atomic_file(path) as file:
        chart.savefig(file, format=_format_of(path))


def _format_of(path: str) -> str:
    return Path(path).suffix.removeprefix(".").lower()
