"""The normalizers, splitters and decoders of a tokenizer.json, in either version's spelling."""

import base64
import math
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from maxmunch.errors import ModelError
from maxmunch.formats import description as steps
from maxmunch.formats.charsmap import parse_charsmap
from maxmunch.formats.json_fields import Fields, flatten
from maxmunch.formats.patterns import RUN_PATTERNS, compile_pattern

Steps = TypeVar("Steps", bound=tuple[Any, ...])
MAX_GROWTH = 10_000
_SCHEMES = ("always", "first", "never")
_BEHAVIORS = get_args(steps.Behavior)


def read_normalizers(value: Any) -> tuple[steps.Normalizer, ...]:
    found = map(_normalizer, flatten(value, "normalizer", "normalizers"))
    return _check_growth(tuple(step for step in found if step))


def _check_growth(found: Steps) -> Steps:
    """Refuse Replace steps that could together turn a short text into more than memory holds."""
    growth = 1
    for step in found:
        if isinstance(step, steps.Replace):
            shortest = 1 if step.regex else len(step.pattern)
            engine = step.regex and step.pattern not in RUN_PATTERNS
            inserts = engine and any(compile_pattern(step.pattern).finditer(""))
            growth *= max(1, math.ceil(len(step.content) / shortest) + inserts)
            if growth > MAX_GROWTH:
                raise ModelError(
                    f"the Replace steps can make a text over {MAX_GROWTH:,} times longer"
                )
    return found


def _normalizer(step: Fields) -> steps.Normalizer | None:
    match step.kind:
        case "BertNormalizer":
            lowercase = step.get("lowercase", bool)
            return steps.BertNormalizer(
                step.get("clean_text", bool),
                step.get("handle_chinese_chars", bool),
                step.get("strip_accents", bool, lowercase),
                lowercase,
            )
        case "Precompiled":
            return _precompiled(step.get("precompiled_charsmap", str))
        case "NFC" | "NFD" | "NFKC" | "NFKD":
            return steps.UnicodeForm(step.values["type"])
        case "Lowercase":
            return steps.Lowercase()
        case "StripAccents":
            return steps.StripAccents()
        case "Strip":
            return steps.Strip(step.get("strip_left", bool), step.get("strip_right", bool))
        case "Prepend":
            return steps.Prepend(step.get("prepend", str))
        case "Replace":
            return _replace(step)
    raise step.unsupported()


def _precompiled(encoded: str) -> steps.Precompiled | None:
    try:
        charsmap = base64.b64decode(encoded, validate=True)
    except ValueError as error:
        raise ModelError(f"the character map is not base64: {error}") from None
    if not charsmap:
        return None
    parse_charsmap(charsmap)
    return steps.Precompiled(charsmap)


def _replace(step: Fields) -> steps.Replace:
    pattern, content = step.child("pattern"), step.get("content", str)
    if "Regex" not in pattern:
        if not pattern.get("String", str):
            raise step.unsupported("with an empty pattern")
        return steps.Replace(pattern.get("String", str), content)
    if isinstance(pattern.values["Regex"], str):
        source = pattern.get("Regex", str)
    else:
        source = pattern.child("Regex").get("pattern", str)
        syntax = pattern.child("Regex").choice("syntax", ("oniguruma", "fancy_regex"))
        if syntax == "fancy_regex" and ("^" in source or "$" in source):
            source = f"(?-m:{source})"  # In this syntax, anchors do not match at each line.
    if source not in RUN_PATTERNS:
        compile_pattern(source)
    return steps.Replace(source, content, regex=True)


def read_splitters(piece_normalizer: Any, pre_tokenizer: Any) -> tuple[steps.Splitter, ...]:
    found: list[steps.Splitter] = []
    if piece_normalizer is not None:
        found.append(_piece_normalizer(Fields(piece_normalizer, "piece normalizer")))
    for step in flatten(pre_tokenizer, "pre-tokenizer", "pretokenizers"):
        found += _splitters(step)
    match found:
        case [
            steps.WhitespaceSplit(),
            steps.Metaspace(marker, "always"),
            steps.Split(delimiter, "MergedWithNext"),
            *_,
        ] if delimiter == marker:
            found[:2] = [steps.Metaspace(marker, "always", any_whitespace=True)]
    return tuple(found)


def _piece_normalizer(step: Fields) -> steps.Metaspace:
    if step.kind != "Metaspace":
        raise step.unsupported()
    spaces = step.choice("whitespace_match", ("only_space", "any_unicode"))
    prepend = step.choice("prepend", _SCHEMES)
    return steps.Metaspace(step.character("replacement"), prepend, spaces == "any_unicode")


def _splitters(step: Fields) -> Iterator[steps.Splitter]:
    match step.kind:
        case "BertPreTokenizer":
            yield steps.BertSplit()
        case "Whitespace":
            yield steps.Whitespace()
        case "WhitespaceSplit":
            yield steps.WhitespaceSplit()
        case "Punctuation":
            yield steps.Punctuation(step.choice("behavior", _BEHAVIORS, "Isolated"))
        case "Digits":
            yield steps.Digits(step.get("individual_digits", bool, False))
        case "CharDelimiterSplit":
            yield steps.Split(step.character("delimiter"), "Removed")
        case "Split":
            delimiter = step.child("pattern").get("String", str, "")
            if len(delimiter) != 1:
                raise step.unsupported("with a pattern other than one character")
            if step.get("invert", bool, False):
                raise step.unsupported("with invert")
            yield steps.Split(delimiter, step.choice("behavior", _BEHAVIORS, "Isolated"))
        case "Metaspace":
            marker = step.character("replacement")
            yield steps.Metaspace(marker, _prepend_scheme(step), any_whitespace=False)
            if step.get("split", bool, True):
                yield steps.Split(marker, "MergedWithNext")
        case _:
            raise step.unsupported()


def _prepend_scheme(step: Fields) -> Any:
    scheme = step.choice("prepend_scheme", _SCHEMES, "always")
    if scheme != "never" and not step.get("add_prefix_space", bool, True):
        raise ModelError(f"{step.name} has add_prefix_space false, but prepend_scheme {scheme}")
    return scheme


def read_decoders(value: Any) -> tuple[steps.Decoder, ...]:
    if value is None:
        return ()
    # An empty Sequence joins tokens with nothing, where no decoder joins them with spaces.
    return _check_growth(tuple(map(_decoder, flatten(value, "decoder", "decoders")))) or (
        steps.Fuse(),
    )


def _decoder(step: Fields) -> steps.Decoder:
    match step.kind:
        case "WordPiece":
            return steps.WordPieceDecoder(step.get("prefix", str), step.get("cleanup", bool))
        case "Metaspace":
            prepended = _prepend_scheme(step) != "never"
            return steps.MetaspaceDecoder(step.character("replacement"), prepended)
        case "ByteFallback":
            return steps.ByteFallback()
        case "Fuse":
            return steps.Fuse()
        case "Strip":
            character = step.character("content")
            return steps.StripDecoder(character, step.number("start"), step.number("stop"))
        case "Replace":
            return _replace(step)
    raise step.unsupported()
