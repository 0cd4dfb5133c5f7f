"""tokenizer.json, versions 1.0 and 2.0."""

import json
from pathlib import Path
from typing import Any

from maxmunch.errors import ModelError
from maxmunch.formats.description import AddedToken
from maxmunch.formats.files import StrPath

_FLAGS = ("special", "lstrip", "rstrip", "single_word", "normalized")


def _read(path: StrPath) -> tuple[dict[str, Any], dict[str, int]]:
    file = Path(path) / "tokenizer.json" if Path(path).is_dir() else Path(path)
    try:
        document = json.loads(file.read_text("utf-8-sig"))
        if document.get("version", "1.0") not in ("1.0", "2.0"):
            raise ValueError(f"unknown version {document['version']}")
        vocab = document["model"]["vocab"]
        if isinstance(vocab, list):
            vocab = {piece: number for number, (piece, _) in enumerate(vocab)}
        return document, dict(vocab)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{file} is not a valid tokenizer.json: {error!r}") from error


def read_vocabulary(path: StrPath) -> dict[str, int]:
    return {token: number for token, number in _read(path)[1].items() if token}


def read_added_tokens(path: StrPath) -> list[AddedToken]:
    """The file's own ids are ignored: new tokens are numbered on from the model's size."""
    document, ids = _read(path)
    size = len(document["model"]["vocab"])
    tokens = {}
    for entry in document.get("added_tokens") or []:
        if content := entry["content"]:
            if content not in ids:
                ids[content], size = size, size + 1
            flags = {flag: entry.get(flag, False) for flag in _FLAGS}
            tokens[content] = AddedToken(content, ids[content], **flags)
    if document.get("normalizer") and any(token.normalized for token in tokens.values()):
        name = document["normalizer"].get("type")
        raise ModelError(f"{path}: its normalized tokens need the normalizer {name}")
    return list(tokens.values())
