"""Reading documents from text and JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from maxmunch.cli.encode.chunks import CHUNK_BYTES, Chunk, bad_row, no_field
from maxmunch.cli.errors import CommandError, describe
from maxmunch.cli.inputs import display_name, read_chunks
from maxmunch.formats.files import check_line_ends

MAX_LINE_LENGTH = 100_000_000


def read_text_lines(path: str) -> Iterator[Chunk]:
    """A document for each line, blank or not."""
    name = display_name(path)
    first, size = 1, 0
    held: list[str] = []
    for lines, read in _split_lines(path):
        held += lines
        size += read
        if size >= CHUNK_BYTES and lines:
            yield Chunk(name, "line", range(first, first + len(held)), held, size, size)
            first, size, held = first + len(held), 0, []
    yield Chunk(name, "line", range(first, first + len(held)), held, size, size)


def read_unnamed_lines(path: str) -> Iterator[Chunk]:
    """Text, where only the default says so: JSON Lines would have its braces and keys encoded."""
    for chunk in read_text_lines(path):
        if chunk.texts and chunk.numbers[0] == 1 and _is_json_object(chunk.texts[0]):
            cause = "it is a JSON object; give --format jsonl, or --format text"
            raise bad_row(chunk.name, "line", 1, cause)
        yield chunk


def read_json_lines(path: str, field: str) -> Iterator[Chunk]:
    """A document, or None, for each line that is not blank."""
    # With one field declared, msgspec passes over the others without building them.
    fields: Any = [("text", str | None)]
    row = msgspec.defstruct("Row", fields, rename={"text": field}, gc=False)
    decode = msgspec.json.Decoder(row).decode
    for chunk in read_text_lines(path):
        numbers, texts = [], []
        for number, line in zip(chunk.numbers, chunk.texts, strict=True):
            if line and not line.isspace():
                try:
                    texts.append(decode(line).text)  # type: ignore[attr-defined]
                except (msgspec.DecodeError, RecursionError) as error:
                    raise bad_row(chunk.name, "line", number, _fault(line, field, error)) from None
                numbers.append(number)
        yield Chunk(chunk.name, "line", numbers, texts, chunk.size, chunk.progress)


def _split_lines(path: str) -> Iterator[tuple[list[str], int]]:
    """For each read, the lines that it completes and its size in bytes."""
    name = display_name(path)
    number, length = 1, 0
    begun: list[str] = []
    try:
        for piece in filter(None, read_chunks(path)):
            size = len(piece if piece.isascii() else piece.encode())
            if number == 1 and not begun:
                piece = piece.removeprefix("\ufeff")
            lines = piece.split("\n")
            begun.append(lines[0])
            length += len(lines[0])
            if length > MAX_LINE_LENGTH:
                cause = f"longer than the limit of {MAX_LINE_LENGTH:,} characters"
                raise bad_row(name, "line", number, cause)
            rest = lines.pop()
            if lines:
                lines[0], begun, length = "".join(begun), [rest], len(rest)
                if "\r" in piece or lines[0].endswith("\r"):
                    lines = [line.removesuffix("\r") for line in lines]
                number += len(lines)
            yield lines, size
    except CommandError as error:
        if isinstance(error.__cause__, UnicodeDecodeError):
            raise bad_row(name, "line", number, describe(error.__cause__)) from None
        raise
    last, begun = "".join(begun), []
    if number == 1:
        check_line_ends(last)
    if last:
        yield [last], 0


def _is_json_object(line: str) -> bool:
    try:
        msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _fault(line: str, field: str, error: Exception) -> str:
    """Say why a line was refused."""
    if isinstance(error, RecursionError):
        return "nested too deeply"
    try:
        value = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError) as syntax:
        detail = str(syntax).removeprefix("JSON is malformed: ")
        if _has_lone_surrogate(line):
            return "a \\u escape is a lone surrogate, which is not text"
        return f"not JSON Lines, which has one whole object a line ({detail})"
    if not isinstance(value, dict):
        return "not a JSON object; JSON Lines has one object a line"
    if field not in value:
        return no_field(field, list(value))
    return f"the field {field!r} is neither a string nor null"


def _has_lone_surrogate(line: str) -> bool:
    """msgspec reports some as truncated input; the standard library lets them through."""
    try:
        json.dumps(json.loads(line), ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        return isinstance(error, UnicodeEncodeError)
    return False
