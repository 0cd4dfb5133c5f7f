"""Other libraries' searches, each through its fastest call, and readers for their results.

A reader gives rows of (start, end, id) in the text's own units. It runs outside the timing, so a
peer does not pay for turning byte offsets or bare ends into spans.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import ahocorasick
import ahocorasick_rs
import daachorse
import numpy as np
from sentencepiece import SentencePieceProcessor

from maxmunch import Unigram

from .inputs import model_file, pieces


class Peer(NamedTuple):
    name: str
    search: Callable  # text -> result
    read: Callable  # (text, result) -> rows


def spans(matches):
    """The rows of our `Matches`."""
    return np.column_stack([matches.starts, matches.ends, matches.ids])


def rows(tuples, width=3):
    return np.fromiter(chain.from_iterable(tuples), np.int64).reshape(-1, width)


def read_spans(text, result):
    return rows(result)


def to_code_points(text, found):
    data = np.frombuffer(text.encode(), np.uint8)
    characters_before = np.concatenate([[0], np.cumsum(data & 0xC0 != 0x80)])
    found[:, :2] = characters_before[found[:, :2]]
    return found


def on_utf8(peer, *, as_latin1=False):
    """A peer that searches bytes, given `str`: encoding the text is part of its time."""

    def search(text):
        return peer.search(text.encode().decode("latin1") if as_latin1 else text.encode())

    def read(text, result):
        return to_code_points(text, peer.read(text, result))

    return Peer(peer.name, search, read)


def build_automaton(patterns):
    automaton = ahocorasick.Automaton()
    for index, pattern in enumerate(patterns):
        automaton.add_word(pattern, index)
    automaton.make_automaton()
    return automaton


def read_ends(lengths, text, result):
    last, ids = rows(result, 2).T
    return np.column_stack([last + 1 - lengths[ids], last + 1, ids])


def pattern_lengths(patterns):
    return np.array([len(pattern) for pattern in patterns])


def pyahocorasick(patterns, name="pyahocorasick"):
    """A bare `list(automaton.iter(text))`: all matches."""
    automaton = build_automaton(patterns)
    read = partial(read_ends, pattern_lengths(patterns))
    return Peer(name, lambda text: list(automaton.iter(text)), read)


def regular_expression(patterns):
    """Leftmost-first, which is leftmost-longest when no pattern begins another."""
    ids = {pattern: index for index, pattern in enumerate(patterns)}
    bar = "|" if isinstance(patterns[0], str) else b"|"
    finditer = re.compile(bar.join(map(re.escape, patterns))).finditer
    return Peer(
        "re",
        lambda text: [(match.start(), match.end(), ids[match[0]]) for match in finditer(text)],
        read_spans,
    )


def daachorse_peer(patterns, overlapping):
    name, build = (
        ("daachorse charwise", daachorse.CharwiseDoubleArrayAhoCorasick)
        if isinstance(patterns[0], str)
        else ("daachorse bytewise", daachorse.DoubleArrayAhoCorasick)
    )
    if overlapping:
        return Peer(name, build(patterns).find_overlapping, read_spans)
    return Peer(name, build(patterns, daachorse.MATCH_KIND_LEFTMOST_LONGEST).find, read_spans)


def ahocorasick_rs_peer(patterns, overlapping, implementation):
    is_text = isinstance(patterns[0], str)
    kinds = ahocorasick_rs.MatchKind
    automaton = (ahocorasick_rs.AhoCorasick if is_text else ahocorasick_rs.BytesAhoCorasick)(
        patterns,
        matchkind=kinds.Standard if overlapping else kinds.LeftmostLongest,
        implementation=getattr(ahocorasick_rs.Implementation, implementation),
    )
    name = f"ahocorasick_rs {implementation}" + ("" if is_text else " bytewise")
    search = partial(automaton.find_matches_as_indexes, overlapping=overlapping)
    return Peer(name, search, lambda text, result: rows(result)[:, [1, 2, 0]])


def native_peers(patterns, overlapping):
    yield daachorse_peer(patterns, overlapping)
    for implementation in ("DFA", "ContiguousNFA"):
        yield ahocorasick_rs_peer(patterns, overlapping, implementation)


def matchers(patterns, *, overlapping=False):
    """Yield the peers for all matches or for leftmost-longest, building each as it is needed.

    pyahocorasick has no leftmost-longest search: `iter_long` loses matches.
    """
    yield from native_peers(patterns, overlapping)
    if isinstance(patterns[0], bytes):
        return
    encoded = [pattern.encode() for pattern in patterns]
    yield from map(on_utf8, native_peers(encoded, overlapping))
    if overlapping:
        yield pyahocorasick(patterns)
        # It searches a node's children one by one, and bytes make for fewer of them.
        narrow = [pattern.decode("latin1") for pattern in encoded]
        yield on_utf8(pyahocorasick(narrow, "pyahocorasick bytewise"), as_latin1=True)


@cache
def leftmost_matchers(model):
    """Kept for the session: two jobs need them, and they take seconds to build."""
    return list(matchers(pieces(model)))


def token_matchers(tokens):
    """The peers for special tokens. These never overlap, so every kind of search will do."""
    yield from matchers(tokens)
    yield regular_expression(tokens)
    if isinstance(tokens[0], str):
        yield pyahocorasick(tokens)


def time_peers(bench, peers, text):
    return [
        bench.time(peer.name, peer.search, text, read=partial(peer.read, text)) for peer in peers
    ]


def code_points(text):
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def brute_force_keywords(words, text):
    """From each place where a word may start, look up every stretch that ends where one may end."""
    ids = {word.casefold(): id for id, word in enumerate(words)}
    longest = max(map(len, ids))
    marks = ("Nd", "Nl", "Pc")
    categories = {unit: unicodedata.category(unit) for unit in set(text)}
    inside = {unit for unit, kind in categories.items() if kind[0] in "LM" or kind in marks}
    inside |= {"\u200c", "\u200d"}
    ends = [end for end in range(len(text) + 1) if text[end : end + 1] not in inside]
    found, done = [], 0
    for number, start in enumerate([0, *(end + 1 for end in ends)]):
        near = [end for end in ends[number : number + longest + 1] if end - start <= longest]
        hits = [end for end in near if text[start:end].casefold() in ids]
        if hits and start >= done:
            done = hits[-1]
            found.append((start, done, ids[text[start:done].casefold()]))
    return found


class FindLoop:
    """What servers do: `str.find` over the tail for each stop, holding back a fixed length."""

    def __init__(self, stops):
        self.stops, self.keep, self.tail = stops, max(map(len, stops)) - 1, ""

    def feed(self, chunk):
        text = self.tail + chunk
        for stop in self.stops:
            if (start := text.find(stop)) >= 0:
                return text[:start]
        self.tail = text[-self.keep :]
        return text[: -self.keep]


class TokenTrie:
    """A node for each token: a dict of children, and a value."""

    def __init__(self):
        self.root = {}

    def insert(self, ids, values):
        children = self.root
        for id, value in zip(ids.tolist(), values.tolist(), strict=True):
            children = children.setdefault(id, ({}, value))[0]

    def longest_prefix(self, ids):
        children, values = self.root, []
        for id in ids.tolist():
            if (node := children.get(id)) is None:
                break
            children, value = node
            values.append(value)
        return values


def greedy_ids(text, found, unknown):
    """The ids of leftmost-longest matches, with `unknown` for each character between them."""
    starts, ends, ids = found.T
    depth = np.zeros(len(text) + 1, np.int64)
    depth[starts] += 1
    depth[ends] -= 1
    by_position = np.where(np.cumsum(depth[:-1]) == 0, unknown, -1)
    by_position[starts] = ids
    return by_position[by_position >= 0]


@cache
def processor(model):
    return SentencePieceProcessor(model_file=model_file(model, sentencepiece=True), num_threads=1)


@cache
def unigram(model, backend="compiled"):
    peer = processor(model)
    ids = range(len(peer))
    pieces = [(peer.id_to_piece(id), peer.get_score(id)) for id in ids]
    exclude = [id for id in ids if peer.is_control(id) or peer.is_unused(id)]
    return Unigram(pieces, unk_id=peer.unk_id(), exclude=exclude, backend=backend)
