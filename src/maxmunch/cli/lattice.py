"""`maxmunch lattice`."""

import math
from collections.abc import Iterator

import click

from maxmunch import Lattice, Tokenizer
from maxmunch.cli.arguments import TEXT
from maxmunch.cli.errors import blame
from maxmunch.cli.escaping import harmless
from maxmunch.cli.output import atomic_file, write
from maxmunch.formats import locate, read_model
from maxmunch.formats.description import UnigramModel
from maxmunch.formats.files import choose_file, format_of
from maxmunch.lattice.distribution import check_alpha


@click.command()
@click.argument("model")
@click.argument("text", type=TEXT)
@click.option(
    "-n",
    "count",
    type=click.IntRange(min=1),
    metavar="N",
    default=5,
    show_default=True,
    help="How many paths to print.",
)
@click.option(
    "--alpha",
    type=click.FloatRange(0, 1000),  # Far larger values would magnify the scores' rounding.
    metavar="NUMBER",
    default=1.0,
    show_default=True,
    help="Multiplies the scores. At 0, all paths are equally likely.",
)
@click.option("--svg", metavar="FILE", help="Also draw the lattice, in this file.")
def lattice(*, model: str, text: str, count: int, alpha: float, svg: str | None) -> None:
    """Print a text's best segmentations and their probabilities.

    MODEL is a Unigram model: a Hub name, a file or a folder.

    \b
    Example:
      maxmunch lattice t5-small "unbelievable" -n 3 --svg lattice.svg
    """
    check_alpha(alpha)  # NaN passes click's range.
    if svg in ("", "-"):
        raise click.UsageError("--svg needs the name of a file.")
    with blame(model):
        graph = _load(model).lattice(text)
    lines = list(_table(graph, count, alpha))
    if svg is not None:
        picture = graph.to_svg().encode()
        with atomic_file(svg) as file:
            file.write(picture)
    write(lines)


def _load(model: str) -> Tokenizer:
    file = choose_file(locate(model))
    # A vocab.txt is WordPiece, so asking for its casing would lead nowhere.
    if format_of(file) != "txt":
        description = read_model(file)
        if isinstance(description.model, UnigramModel):
            return Tokenizer(description)
    raise ValueError("a lattice needs a Unigram model, and this one is WordPiece")


def _table(graph: Lattice, count: int, alpha: float) -> Iterator[str]:
    total = graph.log_partition(alpha=alpha)
    yield f"{'probability':>11}  {'score':>9}  pieces\n"
    for path in graph.nbest(count):
        probability = math.exp(min(alpha * path.score - total, 0.0))
        pieces = " ".join(harmless(piece).replace(" ", r"\x20") for piece in path.pieces)
        yield f"{probability:>11.4g}  {path.score:>9.3f}  {pieces}\n"
