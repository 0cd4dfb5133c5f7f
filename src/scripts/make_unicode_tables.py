# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy>=2.2", "regex==2026.12.32", "tokenizers==1.0.1", "unicodedata2==17.0.1"]
# ///
"""Write src/maxmunch/unicode/tables.npz: `uv run src/scripts/make_unicode_tables.py`.

Classes, lowercasing and decompositions are observed by running tokenizers on every code point.
Combining classes and composition pairs come from unicodedata2 (Unicode 17) and are checked
against tokenizers. Case folding, which tokenizers lacks, comes from regex (Unicode 18).
The requirements are pinned in the header; the same zlib then gives the same bytes.
"""

import io
import json
import runpy
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PINNED = {"regex": "2026.12.32", "tokenizers": "1.0.1", "unicodedata2": "17.0.1"}
# Imported by name so that type checking needs none of the three.
regex, tokenizers, unicodedata2 = map(import_module, PINNED)

PACKAGE = Path(__file__).resolve().parents[1] / "maxmunch" / "unicode"
CODE_POINTS = 0x110000
CHARACTERS = [chr(point) for point in range(CODE_POINTS) if not 0xD800 <= point <= 0xDFFF]
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)
BATCH = 1 << 16

# Ids 0 to 255 are the bytes. An added token between samples keeps them from affecting each other.
SEPARATOR, SINGLE_WORD, UNKNOWN = "<separator>", "<word>", "<unknown>"
PIECES = [*(f"<0x{byte:02X}>" for byte in range(256)), SEPARATOR, SINGLE_WORD, UNKNOWN]
BYTE_MODEL = {
    "type": "Unigram",
    "vocab": [[piece, -1.0] for piece in PIECES],
    "unk_id": PIECES.index(UNKNOWN),
    "byte_fallback": True,
}
WORD_MODEL = {
    "type": "WordLevel",
    "vocab": {piece: index for index, piece in enumerate(PIECES)},
    "unk_token": UNKNOWN,
}

Arrays = dict[str, NDArray[Any]]


def encode_each(samples: Sequence[str], **components: object) -> Iterator[list[int]]:
    """Yield the ids of each sample under a tokenizer made of `components`."""
    flags = {"lstrip": False, "rstrip": False, "normalized": False, "special": False}
    added = [
        {"id": PIECES.index(token), "content": token, "single_word": token == SINGLE_WORD, **flags}
        for token in (SEPARATOR, SINGLE_WORD)
    ]
    description = json.dumps({"version": "1.0", "added_tokens": added, **components})
    tokenizer = tokenizers.Tokenizer.from_str(description).compile()
    for first in range(0, len(samples), BATCH):
        ids = tokenizer.encode(SEPARATOR.join(samples[first : first + BATCH]) + SEPARATOR).ids
        cuts = np.flatnonzero(np.array(ids) == PIECES.index(SEPARATOR)).tolist()
        for before, after in pairwise([-1, *cuts]):
            yield ids[before + 1 : after]


def normalize(samples: Sequence[str], kind: str, **options: bool) -> list[str]:
    """Return each sample as the normalizer `kind` leaves it."""
    encoded = encode_each(samples, model=BYTE_MODEL, normalizer={"type": kind, **options})
    return [bytes(ids).decode() for ids in encoded]


def changes(results: Iterable[str]) -> dict[str, str]:
    """Given one result for each of CHARACTERS, keep those that differ from their character."""
    return {old: new for old, new in zip(CHARACTERS, results, strict=True) if old != new}


def bert_changes(step: str) -> dict[str, str]:
    """Return what BertNormalizer changes with only `step` switched on."""
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    options = {name: name == step for name in steps}
    return changes(normalize(CHARACTERS, "BertNormalizer", **options))


def deleted(changed: dict[str, str]) -> list[str]:
    return [old for old, new in changed.items() if not new]


def splitting_into(count: int, kind: str, **options: bool | str) -> list[str]:
    """Return the characters that, between two letters, give `count` pre-tokens."""
    samples = [f"x{character}x" for character in CHARACTERS]
    encoded = encode_each(samples, model=WORD_MODEL, pre_tokenizer={"type": kind, **options})
    return [
        character for character, ids in zip(CHARACTERS, encoded, strict=True) if len(ids) == count
    ]


def word_characters() -> list[str]:
    """Return the characters before which a `single_word` token does not match."""
    encoded = encode_each([SINGLE_WORD + character for character in CHARACTERS], model=WORD_MODEL)
    token = PIECES.index(SINGLE_WORD)
    return [
        character for character, ids in zip(CHARACTERS, encoded, strict=True) if token not in ids
    ]


def case_folding() -> dict[str, str]:
    """Return full case folding (statuses C and F)."""
    flags = regex.IGNORECASE | regex.FULLCASE | regex.UNICODE
    folded = changes(regex._regex.fold_case(flags, character) for character in CHARACTERS)
    # regex leaves the two letters that have a Turkic alternative to its matcher.
    return folded | {"I": "i", "\u0130": "i\u0307"}


def combining_classes(nfd: dict[str, str]) -> dict[str, int]:
    """Return the nonzero combining classes, checked by how tokenizers reorders marks."""
    combining = {mark: value for mark in CHARACTERS if (value := unicodedata2.combining(mark))}
    marks = [mark for mark in combining if mark not in nfd]
    # The outer marks have the highest and the lowest class, so only a starter keeps them apart.
    samples = [f"\u0345{character}\u0334" for character in CHARACTERS]
    samples += ["".join(marks), "".join(reversed(marks))]
    if normalize(samples, "NFD") != [unicodedata2.normalize("NFD", text) for text in samples]:
        raise SystemExit("tokenizers and unicodedata2 disagree on combining classes")
    return combining


def composition_pairs(nfd: dict[str, str]) -> dict[str, str]:
    """Map two characters to their primary composite, checked against NFC in tokenizers."""
    pairs = {}
    for (composite, parts), recomposed in zip(nfd.items(), normalize([*nfd], "NFC"), strict=True):
        if recomposed != composite:
            continue
        if ord(composite) in HANGUL_SYLLABLES:
            pair = unicodedata2.normalize("NFC", parts[:-1]) + parts[-1]
        else:
            first, second = unicodedata2.decomposition(composite).split()
            pair = chr(int(first, 16)) + chr(int(second, 16))
        pairs[pair] = composite
    if normalize([*pairs], "NFC") != [*pairs.values()]:
        raise SystemExit("tokenizers and unicodedata2 disagree on composition pairs")
    return pairs


def points(characters: Iterable[str]) -> list[int]:
    return [ord(character) for character in characters]


def steps(values: Sequence[int]) -> NDArray[np.int64]:
    """Return successive differences, which compress far better than the values."""
    return np.diff([0, *values]).astype(np.int64)


def pack_runs(name: str, table: NDArray[Any]) -> Arrays:
    starts = np.append(0, np.flatnonzero(np.diff(table)) + 1)
    runs = np.diff(starts, append=len(table))
    return {f"{name}_values": table[starts], f"{name}_runs": runs.astype(np.int32)}


def pack_mapping(name: str, changed: dict[str, str]) -> Arrays:
    originals, replacements = zip(*sorted(changed.items()), strict=True)
    return {
        f"{name}_point_steps": steps(points(originals)).astype(np.int32),
        f"{name}_lengths": np.array([len(text) for text in replacements], np.uint8),
        f"{name}_pool_steps": steps(points("".join(replacements))).astype(np.int32),
    }


def pack_compositions(pairs: dict[str, str]) -> Arrays:
    keys, composites = zip(*sorted(pairs.items()), strict=True)
    return {
        "compositions_key_steps": steps([ord(key[0]) << 21 | ord(key[1]) for key in keys]),
        "compositions_composite_steps": steps(points(composites)).astype(np.int32),
    }


def build() -> Arrays:
    """Return the arrays of the data file."""
    mappings = {
        "lower": changes(normalize(CHARACTERS, "Lowercase")),
        "fold": case_folding(),
        "nfd": changes(normalize(CHARACTERS, "NFD")),
        "nfkd": changes(normalize(CHARACTERS, "NFKD")),
    }
    combining = combining_classes(mappings["nfd"])
    pairs = composition_pairs(mappings["nfd"])
    whitespace = splitting_into(2, "WhitespaceSplit")
    members: dict[str, Iterable[str]] = {
        "WHITESPACE": whitespace,
        "WORD": word_characters(),
        "SPLIT_WORD": splitting_into(1, "Whitespace"),
        "PUNCTUATION": splitting_into(3, "BertPreTokenizer"),
        "OLD_PUNCTUATION": splitting_into(3, "Punctuation", behavior="Contiguous"),
        "DIGIT": splitting_into(3, "Digits", individual_digits=True),
        "CONTROL": deleted(bert_changes("clean_text")),
        "CHINESE": bert_changes("handle_chinese_chars"),
        "NONSPACING": deleted(bert_changes("strip_accents")),
        "MARK": deleted(changes(normalize(CHARACTERS, "StripAccents"))),
        "HAS_LOWER": mappings["lower"],
        "HAS_NFD": mappings["nfd"],
        "HAS_NFKD": mappings["nfkd"],
        "NONSTARTER": combining,
        "COMPOSES": [pair[1] for pair in pairs],
        "PYTHON_SPACE": [*whitespace, *"\x1c\x1d\x1e\x1f"],
    }
    # Run by path, so that maxmunch and its dependencies need not be installed.
    bits = runpy.run_path(str(PACKAGE / "__init__.py"))
    class_table = np.zeros(CODE_POINTS, np.uint16)
    for name, characters in members.items():
        class_table[points(characters)] |= bits[name]
    combining_table = np.zeros(CODE_POINTS, np.uint8)
    combining_table[points(combining)] = [*combining.values()]

    arrays = pack_runs("classes", class_table) | pack_runs("combining", combining_table)
    for name, changed in mappings.items():
        arrays |= pack_mapping(name, changed)
    return arrays | pack_compositions(pairs)


def main() -> None:
    for package, wanted in PINNED.items():
        if version(package) != wanted:
            raise SystemExit(f"needs {package} {wanted}, found {version(package)}")
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **build())
    (PACKAGE / "tables.npz").write_bytes(archive.getvalue())


if __name__ == "__main__":
    main()
