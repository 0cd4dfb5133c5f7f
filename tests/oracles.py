"""Brute-force answers and reference libraries. Nothing here imports maxmunch."""

import json
import unicodedata

from tokenizers import Tokenizer

ADDED_FLAGS = ("special", "lstrip", "rstrip", "single_word", "normalized")


def _pairs(patterns):
    if isinstance(patterns, dict):
        return list(patterns.items())
    return [(pattern, position) for position, pattern in enumerate(patterns)]


def overlapping(patterns, text):
    """Every (start, end, id), by end, then start, then the order of the patterns."""
    found = []
    for pattern, id in _pairs(patterns):
        start = text.find(pattern)
        while start >= 0:
            found.append((start, start + len(pattern), id))
            start = text.find(pattern, start + 1)
    return sorted(found, key=lambda match: (match[1], match[0]))


def leftmost(patterns, text, prefer="longest"):
    """Matches that do not overlap, taken from the left."""
    pairs = _pairs(patterns)
    found, start = [], 0
    while start < len(text):
        here = [(start, start + len(p), id) for p, id in pairs if text.startswith(p, start)]
        if here:
            found.append(here[0] if prefer == "first" else max(here, key=lambda match: match[1]))
        start = found[-1][1] if here else start + 1
    return found


def fold(text):
    return text.casefold() if isinstance(text, str) else text.lower()


def is_word(unit):
    """For one character or byte, or none. Circled and squared letters are not covered."""
    if isinstance(unit, bytes):
        return unit.isalnum() or unit == b"_"
    if not unit:
        return False
    category = unicodedata.category(unit)
    return category[0] in "LM" or category in ("Nd", "Nl", "Pc") or unit in "\u200c\u200d"


def candidates(patterns, text, *, ignore_case=False, whole_words=False):
    """`overlapping` under the options: looks up every short enough substring."""
    key = fold if ignore_case else lambda string: string
    ids = {}
    for pattern, id in _pairs(patterns):
        ids.setdefault(key(pattern), []).append(id)
    longest = max(map(len, ids), default=0)  # Folding never shortens.
    return [
        (start, end, id)
        for end in range(1, len(text) + 1)
        if not (whole_words and is_word(text[end : end + 1]))
        for start in range(max(0, end - longest), end)
        for id in ids.get(key(text[start:end]), ())
        if not (whole_words and is_word(text[start - 1 : start]))
    ]


def choose(found, prefer="longest"):
    """The leftmost matches among `candidates`, whose ids are positions if `prefer` is "first"."""
    chosen = []
    for match in sorted(found, key=lambda m: (m[0], m[2] if prefer == "first" else -m[1])):
        if not chosen or match[0] >= chosen[-1][1]:
            chosen.append(match)
    return chosen


def stop(stops, text):
    """The stop that ends first, or None, and how much of the text may be shown."""
    if found := overlapping(stops, text):
        return found[0], found[0][0]
    held = (at for at in range(len(text)) if any(one.startswith(text[at:]) for one in stops))
    return None, next(held, len(text))


def substrings(vocab, text):
    """`overlapping` for a large vocabulary: looks up every short enough substring."""
    longest = max(map(len, vocab))
    return [
        (start, end, vocab[text[start:end]])
        for end in range(1, len(text) + 1)
        for start in range(max(0, end - longest), end)
        if text[start:end] in vocab
    ]


def _pieces(word, vocab, longest, prefix):
    """Greedy ids, with None for each unit at which nothing matches."""
    start = 0
    while start < len(word):
        marker = prefix if start else prefix[:0]
        ends = range(min(len(word), start + longest), start, -1)
        end = next((end for end in ends if marker + word[start:end] in vocab), None)
        yield None if end is None else vocab[marker + word[start:end]]
        start = end or start + 1


def greedy(text, vocab, unknown):
    """Longest match, with the id `unknown` for each unmatched character or byte."""
    pieces = _pieces(text, vocab, max(map(len, vocab)), text[:0])
    return [unknown if id is None else id for id in pieces]


def wordpiece(text, vocab, unknown, prefix="##", max_word_length=None):
    """Longest match inside each word, with one `unknown` for a word that fails."""
    longest = max(map(len, vocab))
    ids = []
    for word in text.split():
        pieces = list(_pieces(word, vocab, longest, prefix))
        too_long = max_word_length is not None and len(word) > max_word_length
        ids += [unknown] if too_long or None in pieces else pieces
    return ids


def byte_tokenizer_json(added, normalizer=None):
    """A tokenizer.json (version 1.0) that spells plain text as its UTF-8 bytes, ids 0 to 255.

    `added` holds dicts of a content and flags. They get the ids from 257 up.
    """
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            {"id": id, **dict.fromkeys(ADDED_FLAGS, False), **token}
            for id, token in enumerate(added, 257)
        ],
        "normalizer": normalizer,
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": None,
        "model": {
            "type": "Unigram",
            "unk_id": 256,
            "byte_fallback": True,
            "vocab": [[f"<0x{byte:02X}>", -1.0] for byte in range(256)] + [["<unk>", 0.0]],
        },
    }


def reference_ids(description, text):
    """What the tokenizers library makes of `text` under a tokenizer.json."""
    return list(Tokenizer.from_str(json.dumps(description)).compile().encode(text).ids)
