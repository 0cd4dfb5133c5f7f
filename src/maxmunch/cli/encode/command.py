"""The options of `maxmunch encode`, and its table for one text."""

from collections.abc import Iterator
from typing import Any

import click

from maxmunch import Batch, Encoding, Tokenizer
from maxmunch.cli.arguments import TEXT
from maxmunch.cli.encode.files import check_inputs, check_output
from maxmunch.cli.encode.pipeline import encode_corpus
from maxmunch.cli.errors import CommandError, blame
from maxmunch.cli.escaping import harmless, json_string
from maxmunch.cli.output import write
from maxmunch.formats import locate


@click.command()
@click.argument("model")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .parquet, .jsonl or .jsonl.gz file, or - for JSON Lines on standard output.",
)
@click.option("--text", type=TEXT, help="Show this text's tokens, ids and spans instead.")
@click.option(
    "--field",
    type=TEXT,
    metavar="NAME",
    help="Where JSON Lines and Parquet hold the text.  [default: text]",
)
@click.option(
    "--format",
    "input_format",
    type=click.Choice(["text", "jsonl", "parquet"]),
    help="The inputs' format, if their names do not tell it.",
)
@click.option("--offsets", is_flag=True, help="Also write each token's span, in code points.")
@click.option(
    "--max-length",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cut each document to N ids, special ones included.",
)
@click.option(
    "--no-special-tokens", is_flag=True, help="Leave out the model's [CLS], </s> and the like."
)
@click.option("--allow-special", is_flag=True, help="Give special tokens in the text their ids.")
@click.option("--lowercase/--no-lowercase", default=None, help="The casing of a vocab.txt.")
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="Threads that encode.  [default: one for each core]",
)
def encode(
    *,
    model: str,
    inputs: tuple[str, ...],
    output: str | None,
    text: str | None,
    field: str | None,
    input_format: str | None,
    offsets: bool,
    no_special_tokens: bool,
    lowercase: bool | None,
    threads: int | None,
    **options: Any,
) -> None:
    """Turn a corpus into token ids, or show one text's tokens.

    MODEL is a Hub name, a file or a folder. Each INPUT is text (a document a line), JSON Lines or
    Parquet, gzipped or not; - is standard input. OUT gets a row for each document, in order, and
    appears only when it is complete.

    \b
    Examples:
      maxmunch encode bert-base-uncased part-*.jsonl.gz --field body -o ids.parquet
      maxmunch encode t5-small --text "Hello, world"
    """
    options["add_special_tokens"] = not no_special_tokens
    if text is not None:
        if inputs or (output, field, input_format) != (None, None, None):
            raise click.UsageError("--text takes no INPUT, -o, --field or --format.")
        write(_table(text, _load(model, lowercase).encode(text, **options)))
        return
    if not inputs:
        raise click.UsageError("Give an INPUT (- for standard input), or --text TEXT.")
    if output is None:
        raise click.UsageError("Give -o OUT (- for standard output).")
    sources = check_inputs(inputs, input_format, field)
    check_output(output, inputs)
    tokenizer = _load(model, lowercase)
    options.update(offsets=offsets, threads=threads)

    def encode_texts(texts: Any) -> Batch:
        return tokenizer.encode_batch(texts, **options)

    encode_texts([])  # A bad option is not the fault of the first document.
    encode_corpus(sources, output, encode_texts, offsets=offsets)


def _load(model: str, lowercase: bool | None) -> Tokenizer:
    try:
        with blame(model):
            return Tokenizer.from_file(locate(model), lowercase=lowercase)
    except CommandError as error:
        if lowercase is None and "lowercase=" in str(error):
            raise CommandError(
                f"{model}: a vocab.txt does not say whether text is lowercased: "
                "give --lowercase or --no-lowercase"
            ) from None
        raise


def _table(text: str, encoding: Encoding) -> Iterator[str]:
    tokens = list(map(harmless, encoding.tokens))
    width = max(map(len, ["token", *tokens]))
    yield f"{'id':>7}  {'start':>5}  {'end':>5}  {'token':<{width}}  text\n"
    for id, token, (start, end) in zip(encoding.ids, tokens, encoding.offsets, strict=True):
        yield f"{id:>7}  {start:>5}  {end:>5}  {token:<{width}}  {json_string(text[start:end])}\n"
