"""What each decoder does to a list of tokens."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import assert_never

from maxmunch.formats.description import (
    ByteFallback,
    Decoder,
    Fuse,
    MetaspaceDecoder,
    Replace,
    SentencePieceDecoder,
    StripDecoder,
    WordPieceDecoder,
)
from maxmunch.formats.patterns import compile_pattern

BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_ESCAPED_BYTES = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")
_CLEANUPS = (
    *((f" {mark}", mark) for mark in ".?!,"),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    *((f" {ending}", ending) for ending in ("'s", "'ve", "'re")),
)


class Surface(str):
    """What sentencepiece writes for the unknown id, just as it is."""


def reads_bytes(decoder: Decoder | None) -> bool:
    if isinstance(decoder, SentencePieceDecoder):
        return decoder.byte_fallback
    return isinstance(decoder, ByteFallback)


def run_decoder(decoder: Decoder | None, tokens: list[str]) -> list[str]:
    """What one decoder makes of a list of tokens."""
    match decoder:
        case None:
            return tokens[:1] + [" " + token for token in tokens[1:]]
        case WordPieceDecoder(prefix, cleanup):
            size = len(prefix)
            rest = [one[size:] if one.startswith(prefix) else " " + one for one in tokens[1:]]
            return list(map(_clean_up, tokens[:1] + rest)) if cleanup else tokens[:1] + rest
        case MetaspaceDecoder(marker, prepended):
            first = [token.replace(marker, "" if prepended else " ") for token in tokens[:1]]
            return first + [token.replace(marker, " ") for token in tokens[1:]]
        case ByteFallback():
            return _join_bytes(tokens)
        case Fuse():
            return ["".join(tokens)]
        case StripDecoder():
            return [_strip(decoder, token) for token in tokens]
        case Replace(pattern, content, False):
            return [token.replace(pattern, content) for token in tokens]
        case Replace(pattern, content):
            substitute = compile_pattern(pattern).sub
            return [token and substitute(lambda _: content, token) for token in tokens]
        case SentencePieceDecoder():
            return _decode_sentencepiece(decoder, tokens)
    assert_never(decoder)


def _clean_up(token: str) -> str:
    if token.lstrip(" ").isalnum():  # A plain word, to which no rule applies.
        return token
    for old, new in _CLEANUPS:
        token = token.replace(old, new)
    return token


def _strip(decoder: StripDecoder, token: str) -> str:
    leading = len(token) - len(token.lstrip(decoder.character))
    trailing = len(token) - len(token.rstrip(decoder.character))
    return token[min(leading, decoder.start) : len(token) - min(trailing, decoder.stop)]


def _byte_runs(tokens: list[str]) -> Iterable[str | bytes]:
    """The tokens, with each run of `<0xNN>` tokens as its bytes."""
    for are_bytes, run in groupby(tokens, lambda token: bool(BYTE_TOKEN.fullmatch(token))):
        if are_bytes:
            yield bytes.fromhex("".join(token[3:5] for token in run))
        else:
            yield from run


def _join_bytes(tokens: list[str]) -> list[str]:
    """One invalid byte turns every byte of its run into U+FFFD."""
    joined: list[str] = []
    for item in _byte_runs(tokens):
        try:
            joined.append(item if isinstance(item, str) else item.decode())
        except UnicodeDecodeError:
            joined += "\ufffd" * len(item)
    return joined


def _decode_sentencepiece(decoder: SentencePieceDecoder, tokens: list[str]) -> list[str]:
    """The text's first marker goes, or all before the text. Only invalid bytes become U+FFFD."""
    at_start = decoder.add_dummy_prefix or decoder.remove_extra_whitespaces
    parts = []
    for item in _byte_runs(tokens) if decoder.byte_fallback else tokens:
        if isinstance(item, bytes):
            part = item.decode(errors="surrogateescape").translate(_ESCAPED_BYTES)
        elif isinstance(item, Surface):
            part = item
        else:
            part = (item.removeprefix("▁") if at_start else item).replace("▁", " ")
        if part or (item and not decoder.remove_extra_whitespaces):
            at_start = False
        parts.append(part)
    return parts
