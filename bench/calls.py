"""Every public call beside its nearest peer, as data for the table of sizes."""

import re
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pygtrie
import tokenizers
from flashtext2 import KeywordProcessor

from maxmunch import (
    AddedTokens,
    Batch,
    Lattice,
    Matcher,
    RadixTree,
    Segmenter,
    StopScanner,
    Tokenizer,
    Trie,
    Unigram,
    tokenize,
)
from maxmunch.formats import read_model

from .inputs import (
    CHAT_TOKENS,
    KEYWORD_OPTIONS,
    STOPS,
    chunks,
    documents,
    model_file,
    pieces,
    vocabulary,
)
from .peers import (
    FindLoop,
    TokenTrie,
    brute_force_keywords,
    code_points,
    daachorse_peer,
    greedy_ids,
    processor,
    regular_expression,
    rows,
    spans,
    unigram,
)
from .tokenizer_peers import OLD_REFERENCE, REFERENCE, WORDPIECE, ids_by_piece
from .tokenizer_process import ALPHA, STRIDE, WINDOW


class Side(NamedTuple):
    """Only `call(make(), prepare(made, text))` is timed. `read(result, text)` gives an array."""

    name: str
    make: Callable
    call: Callable | str  # A string names a job of `tokenizer_process.py`; `make` then a model.
    read: Callable | None = None
    prepare: Callable = lambda made, text: text


class Case(NamedTuple):
    """Our output must equal the peer's or, where that is not read, the untimed oracle's."""

    ours: Side
    peer: Side | None = None
    oracle: Side | None = None
    remembers: bool = False  # It has a cache, so it gets no text twice.
    whole: bool = False  # The longest input goes to us alone, and never in part.


ours = partial(Side, "maxmunch")


def plain(read):
    return lambda result, text: read(result)


def on_text(prepare):
    return lambda made, text: prepare(text)


def listed(method):
    return lambda made, text: list(method(made, text))


def flat(lists):
    """Rows of integers as one array, each after its length."""
    return np.fromiter(chain.from_iterable([len(row), *row] for row in lists), np.int64)


as_array, as_spans, as_text = plain(np.array), plain(spans), plain(code_points)
as_rows, as_flat, in_documents = plain(rows), plain(flat), on_text(documents)

# What the calls are made on. Those with a word cache are made anew for each case.

bert = cache(partial(vocabulary, "BERT"))
trie, char_trie = cache(lambda: Trie(bert())), cache(lambda: pygtrie.CharTrie(bert()))
segmenter, matcher = cache(lambda: Segmenter(bert())), cache(lambda: Matcher(pieces("BERT")))
leftmost = cache(lambda: daachorse_peer(pieces("BERT"), False).search)
overlapping = cache(lambda: daachorse_peer(pieces("BERT"), True).search)
keywords = cache(lambda: sorted({p.casefold() for p in bert() if p.isalpha() and len(p) > 3}))
keyword_matcher = cache(lambda: Matcher(keywords(), **KEYWORD_OPTIONS))
added = cache(partial(AddedTokens, CHAT_TOKENS))
alternation = cache(lambda: re.compile(f"({'|'.join(map(re.escape, CHAT_TOKENS))})"))
description = cache(lambda model: read_model(model_file(model)))
sentencepiece = partial(processor, "XLM-R")
piece_table = cache(lambda: sentencepiece().id_to_piece(list(range(len(sentencepiece())))))


@cache
def flashtext():
    found = KeywordProcessor(case_sensitive=False)
    found.add_keywords_with_clean_word_from_iter([(word, "_") for word in keywords()])
    return found


@cache
def reference_model(model):
    tokenizers.set_max_threads(1)
    return tokenizers.Tokenizer.from_file(model_file(model))


# Tries and greedy segmentation


def trie_matches(trie, text):
    return [
        (start, start + len(step.key), step.value)
        for start in range(len(text))
        for step in trie.prefixes(text[start : start + 20])
    ]


def word_lengths(text):
    return {word: len(word) for word in text.split()}


def read_items(items, text):
    return code_points(repr(items))


def dict_loop(vocab, text):
    """Try each length from the longest down. No piece of BERT has over 18 characters."""
    ids, start = [], 0
    while start < len(text):
        end = min(start + 18, len(text))
        while end > start + 1 and text[start:end] not in vocab:
            end -= 1
        ids.append(vocab.get(text[start:end], vocab["[UNK]"]))
        start = end
    return ids


def read_greedy(found, text):
    return greedy_ids(text, rows(found), bert()["[UNK]"])


def daachorse(call=lambda search, text: search(text), read=as_rows, make=leftmost):
    return Side("daachorse", make, call, read)


def daachorse_each(read):
    return daachorse(lambda search, texts: list(map(search, texts)), read)._replace(
        prepare=in_documents
    )


SEGMENTING = {
    "Trie.longest_prefix": Case(
        ours(trie, Trie.longest_prefix, lambda found, _: found[0]),
        Side(
            "pygtrie",
            char_trie,
            pygtrie.CharTrie.longest_prefix,
            lambda step, _: len(step.key) if step else 0,
        ),
    ),
    "Trie.prefixes": Case(
        ours(trie, listed(Trie.prefixes), lambda found, _: [id for _, id in found]),
        Side(
            "pygtrie",
            char_trie,
            listed(pygtrie.CharTrie.prefixes),
            lambda steps, _: [step.value for step in steps],
        ),
    ),
    "Trie.matches": Case(
        ours(trie, listed(Trie.matches), as_rows), Side("pygtrie", char_trie, trie_matches, as_rows)
    ),
    "Trie.completions, of all the text's words": Case(
        ours(
            tuple,
            lambda _, trie: list(trie.completions("")),
            read_items,
            lambda _, text: Trie(word_lengths(text)),
        ),
        Side(
            "pygtrie",
            tuple,
            lambda _, trie: sorted(trie.items()),
            read_items,
            lambda _, text: pygtrie.CharTrie(word_lengths(text)),
        ),
    ),
    "tokenize": Case(
        ours(bert, lambda vocab, text: tokenize(text, vocab), as_array),
        Side("a loop over a dict", bert, dict_loop, as_array),
    ),
    "Segmenter.encode": Case(
        ours(segmenter, Segmenter.encode, as_array), daachorse(read=read_greedy)
    ),
    "Segmenter.encode_batch": Case(
        ours(segmenter, partial(Segmenter.encode_batch, threads=1), as_flat, in_documents),
        daachorse_each(lambda found, text: flat(map(read_greedy, found, documents(text)))),
    ),
}

# Searching


def stream(matcher, parts):
    stream = matcher.stream()
    return [*map(stream.feed, parts), stream.finish()]


def replace_by_brute_force(words, text):
    for start, end, _ in reversed(brute_force_keywords(words, text)):
        text = f"{text[:start]}_{text[end:]}"
    return text


def without_stops(_, text):
    """No stop ends the scanner's work, within this text or across it and the next."""
    return re.sub("|".join(map(re.escape, STOPS)), " ", text)[:-1] + ";"


def token_last(_, text):
    return text + CHAT_TOKENS[1]


def with_tokens(_, text):
    return "".join(part + CHAT_TOKENS[1] for part in chunks(text, 300))


def radix_sides(name, kind, values):
    """Sides for `insert` and `longest_prefix`, on a tree of its own with an id per character."""

    def empty(_, text):
        return kind(), code_points(text).astype(np.int64), np.arange(len(text))

    def insert(_, job):
        job[0].insert(job[1], job[2])
        return job

    def look_up(_, job):
        return job[0].longest_prefix(job[1])

    return (
        Side(name, tuple, insert, lambda job, _: values(look_up(_, job)), empty),
        Side(name, tuple, look_up, plain(values), lambda _, text: insert(_, empty(_, text))),
    )


RADIX = zip(
    radix_sides("maxmunch", RadixTree, lambda prefix: prefix.values),
    radix_sides("a node per token", TokenTrie, np.array),
    strict=True,
)
SEARCHING = {
    "Matcher.find": Case(ours(matcher, Matcher.find, as_spans), daachorse()),
    "Matcher.find_overlapping": Case(
        ours(matcher, Matcher.find_overlapping, as_spans), daachorse(make=overlapping)
    ),
    "Matcher.find_batch": Case(
        ours(
            matcher,
            partial(Matcher.find_batch, threads=1),
            lambda found, _: spans(found.matches),
            in_documents,
        ),
        daachorse_each(lambda found, _: rows(chain.from_iterable(found))),
    ),
    "Matcher.count": Case(
        ours(matcher, Matcher.count, as_array), daachorse(read=lambda found, _: len(found))
    ),
    "Matcher.stream": Case(
        ours(
            matcher,
            stream,
            lambda found, _: np.concatenate(list(map(spans, found))),
            lambda _, text: documents(text, 65_536),
        ),
        daachorse(),
    ),
    "Matcher.search": Case(
        ours(cache(partial(Matcher, CHAT_TOKENS)), Matcher.search, lambda m, _: m[:2], token_last),
        Side("`re`", alternation, re.Pattern.search, lambda match, _: match.span(), token_last),
    ),
    "Matcher.find, keywords": Case(
        ours(keyword_matcher, Matcher.find, as_spans),
        Side("flashtext2", flashtext, KeywordProcessor.extract_keywords_with_span),
        Side("brute force", keywords, brute_force_keywords, as_rows),
    ),
    "Matcher.replace, keywords": Case(
        ours(keyword_matcher, lambda matcher, text: matcher.replace(text, "_"), as_text),
        Side("flashtext2", flashtext, KeywordProcessor.replace_keywords),
        Side("brute force", keywords, replace_by_brute_force, as_text),
    ),
    "AddedTokens.find": Case(
        ours(added, AddedTokens.find, as_spans, with_tokens),
        daachorse(make=lambda: regular_expression(CHAT_TOKENS).search)._replace(
            name="`re`", prepare=with_tokens
        ),
    ),
    "AddedTokens.split": Case(
        ours(added, AddedTokens.split, lambda parts, _: [len(p) for p, _ in parts], with_tokens),
        Side(
            "`re`",
            alternation,
            re.Pattern.split,
            lambda parts, _: [len(part) for part in parts if part],
            with_tokens,
        ),
    ),
    "StopScanner.feed": Case(
        ours(partial(StopScanner, STOPS), StopScanner.feed, as_text, without_stops),
        Side("`str.find` loop", partial(FindLoop, STOPS), FindLoop.feed, None, without_stops),
        Side("the text itself", tuple, without_stops, as_text),
    ),
    "RadixTree.insert": Case(*next(RADIX)),
    "RadixTree.longest_prefix": Case(*next(RADIX)),
}

# Unigram models and lattices


def spelled(ids, text):
    """Equal for all paths of one text. Near-ties and draws keep the ids from being compared."""
    table, unknown = piece_table(), sentencepiece().unk_id()
    return code_points("".join([table[id] for id in ids if id != unknown]))


def against_sentencepiece(call, theirs, read=spelled, *, whole=False):
    normalized = on_text(lambda text: sentencepiece().normalize(text))
    case = against_interpreted(partial(unigram, "XLM-R"), call, read, normalized)
    return case._replace(peer=Side("sentencepiece", sentencepiece, theirs, read), whole=whole)


def against_interpreted(make, call, read, prepare):
    """For a call that has no peer. `make` takes the backend."""
    side = ours(partial(make, "auto"), call, read, prepare)
    return Case(side, oracle=side._replace(name="interpreted", make=partial(make, "trie")))


def marked(text):
    return text.replace(" ", "▁")


def on_lattice(method, read=as_array):
    return against_interpreted(
        partial(unigram, "XLM-R"),
        lambda _, lattice: method(lattice),
        read,
        lambda model, text: model.lattice(marked(text)),
    )


def read_edges(lattice, text):
    return spans(lattice.edges)


GENERATOR = np.random.default_rng(0)
LATTICES = {
    "Unigram.encode": against_sentencepiece(Unigram.encode, lambda peer, text: peer.encode(text)),
    "Unigram.lattice": against_interpreted(
        partial(unigram, "XLM-R"), Unigram.lattice, read_edges, on_text(marked)
    ),
    "Unigram.expected_counts": against_interpreted(
        partial(unigram, "XLM-R"),
        partial(Unigram.expected_counts, threads=1),
        as_array,
        lambda _, text: list(map(marked, documents(text))),
    ),
    "Lattice.viterbi, with building": against_sentencepiece(
        lambda model, text: model.lattice(text).viterbi().ids, lambda peer, text: peer.encode(text)
    ),
    "Lattice.sample, with building": against_sentencepiece(
        lambda model, text: model.lattice(text).sample(seed=GENERATOR).ids,
        lambda peer, text: peer.encode(text, enable_sampling=True, alpha=1.0, nbest_size=-1),
    ),
    "Lattice.nbest, 8, with building": against_sentencepiece(
        lambda model, text: [path.ids for path in model.lattice(text).nbest(8)],
        lambda peer, text: peer.nbest_encode(text, nbest_size=8),
        lambda paths, text: spelled(chain.from_iterable(paths), text),
        whole=True,  # The peer gives up on long text, and a part of it would hide our limit.
    ),
    "Lattice.fewest": on_lattice(lambda lattice: lattice.fewest().ids),
    "Lattice.marginals": on_lattice(Lattice.marginals),
    "Lattice.entropy": on_lattice(Lattice.entropy),
    "Lattice.log_partition": on_lattice(Lattice.log_partition),
    "Lattice.to_svg": on_lattice(Lattice.to_svg, lambda svg, _: svg.count("<")),
}

# Tokenizers


def tokenizer(model, backend="auto"):
    return Tokenizer(description(model), backend="auto" if backend == "auto" else "interpreted")


def encode_ids(tokenizer, text):
    return tokenizer.encode(text).ids


def encode_offsets(tokenizer, text):
    encoding = tokenizer.encode(text)
    return encoding.ids, encoding.offsets


def windows(tokenizer, text):
    return [window.ids for window in tokenizer.windows(text, max_length=WINDOW, stride=STRIDE)]


def each_ids(encodings):
    return [encoding.ids for encoding in encodings]


def pad(encodings):
    lists = each_ids(encodings)
    ids, mask, types = np.zeros((3, len(lists), max(map(len, lists))), np.int64)
    for number, row in enumerate(lists):
        ids[number, : len(row)], mask[number, : len(row)] = row, 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}


def tokenizer_cases(model, label):
    mine = partial(ours, partial(tokenizer, model))
    theirs = partial(Side, REFERENCE, lambda: reference_model(model).compile())
    old = partial(Side, OLD_REFERENCE, lambda: model)
    words = on_text(str.split)

    def read_offsets(result, text):
        # A bare marker covers only whitespace here, and the next character there.
        ids, offsets = result
        return np.column_stack([ids, offsets])[np.not_equal(ids, ids_by_piece(model).get("▁"))]

    def decode(tokenizer, ids):
        return tokenizer.decode(ids)

    cases = {
        "encode": (mine(encode_ids, as_array), theirs(encode_ids, as_array)),
        "encode, offsets": (mine(encode_offsets, read_offsets), old("spans", read_offsets)),
        "encode_batch": (
            mine(partial(Tokenizer.encode_batch, threads=1), as_flat, in_documents),
            theirs(
                tokenizers.CompiledTokenizer.encode_batch,
                lambda encodings, _: flat(each_ids(encodings)),
                in_documents,
            ),
        ),
        "encode_words": (
            mine(lambda tokenizer, words: tokenizer.encode_words(words).ids, as_array, words),
            old("words", as_array, words),
        ),
        "windows": (mine(windows, as_flat), old("windows", as_flat)),
        "decode": (mine(decode, as_text, encode_ids), theirs(decode, as_text, encode_ids)),
    }
    return {
        f"Tokenizer.{call}, {label}": Case(*sides, remembers=True) for call, sides in cases.items()
    }


def sample_batch(tokenizer, texts):
    return tokenizer.sample_batch(texts, alpha=ALPHA, seed=0, threads=1)


def spelled_by_tokenizer(batch, text):
    names = ids_to_pieces()
    return code_points("".join([names[id] for id in batch.ids.tolist() if id > 3]))


ids_to_pieces = cache(lambda: {id: piece for piece, id in ids_by_piece("XLM-R").items()})
kept_tokenizer = cache(partial(tokenizer, WORDPIECE))
kept_reference = cache(lambda: reference_model(WORDPIECE).compile())


def on_batch(call, theirs, read):
    """The peer starts from its list of encodings."""

    def side(name, make, call, **options):
        def encode(tokenizer, text):
            return tokenizer.encode_batch(documents(text), **options)

        return Side(name, make, lambda _, batch: call(batch), read, encode)

    return Case(
        side("maxmunch", kept_tokenizer, call, threads=1), side(REFERENCE, kept_reference, theirs)
    )


TOKENIZING = {
    **tokenizer_cases(WORDPIECE, "BERT"),
    **tokenizer_cases("XLM-R", "XLM-R"),
    "Tokenizer.lattice, XLM-R": against_interpreted(
        partial(tokenizer, "XLM-R"), Tokenizer.lattice, read_edges, on_text(str)
    ),
    "Tokenizer.sample_batch, XLM-R": Case(
        ours(partial(tokenizer, "XLM-R"), sample_batch, spelled_by_tokenizer, in_documents),
        Side(
            "sentencepiece",
            sentencepiece,
            lambda peer, texts: peer.encode(
                texts, return_type="numpy", enable_sampling=True, alpha=ALPHA, nbest_size=-1
            ),
            prepare=in_documents,
        ),
        Side(
            "`encode_batch`",
            partial(tokenizer, "XLM-R"),
            Tokenizer.encode_batch,
            spelled_by_tokenizer,
            in_documents,
        ),
        remembers=True,
    ),
    "Batch.tolist": on_batch(Batch.tolist, each_ids, as_flat),
    "Batch.padded": on_batch(Batch.padded, pad, lambda arrays, _: [*arrays.values()]),
    "Batch.to_arrow": on_batch(
        Batch.to_arrow,
        lambda encodings: pa.array(each_ids(encodings), pa.large_list(pa.int32())),
        lambda array, _: flat(array.to_pylist()),
    ),
}

CASES = SEGMENTING | SEARCHING | LATTICES | TOKENIZING
# The call that puts each kind of object to use, so that `auto` has settled before the timing.
USES = {
    Matcher: Matcher.count,
    AddedTokens: AddedTokens.find,
    Segmenter: Segmenter.encode,
    Unigram: Unigram.encode,
    Tokenizer: lambda tokenizer, text: tokenizer.encode_batch([text], threads=1),
}
