"""Brute-force answers and reference libraries. Nothing here imports maxmunch."""

import json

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
