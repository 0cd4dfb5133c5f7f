"""The Tokenizer's calls: pairs, cuts, windows, special tokens, sampling, sharing and errors."""

import itertools
import json
import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizer_files as files
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare
from tokenizer_files import HARD, MODES, PIPELINES, PLAIN, offset_rows, sentences

from maxmunch import AddedToken, ModelError, Tokenizer

few = settings(max_examples=30)


@pytest.fixture(scope="module", params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def load(tmp_path_factory, mode):
    folder = tmp_path_factory.mktemp("models")
    return lambda content: files.load(folder, content, mode)


@pytest.fixture(scope="module")
def bert(load):
    return load(files.usual("bert"))


@pytest.fixture(scope="module")
def t5(load):
    return load(files.usual("t5", "t5"))


@pytest.fixture(scope="module", params=files.PROCESSORS)
def both(request, load):
    content = files.usual("bert", request.param)
    return load(content), files.reference(content)


def columns(encoding):
    return list(zip(encoding.ids, encoding.offsets, encoding.word_ids, strict=True))


def side(encoding, number):
    rows = zip(columns(encoding), encoding.sequence_ids, strict=True)
    return [row for row, sequence in rows if sequence == number]


def same(one, other):
    return all(
        np.array_equal(getattr(one, column), getattr(other, column))
        for column in ["ids", "bounds", "offsets"]
    )


@few
@given(sentences, st.none() | sentences, st.booleans(), st.none() | st.integers(5, 16))
def test_templates_and_truncation(both, text, pair, special, max_length):
    ours, theirs = both
    expected = theirs.encode(
        text if pair is None else (text, pair),
        add_special_tokens=special,
        truncation=max_length and tokenizers.Truncation(max_length),
    )
    options = {"add_special_tokens": special, "allow_special": True, "max_length": max_length}
    encoding = ours.encode(text, pair, **options)
    assert encoding.ids == expected.ids
    assert encoding.type_ids == expected.type_ids
    assert encoding.tokens == [theirs.id_to_token(id) for id in expected.ids]
    for number, alone in enumerate([text] if pair is None else [text, pair]):
        kept = side(encoding, number)
        assert kept == side(ours.encode(alone, allow_special=True), 0)[: len(kept)]
    assert all(row[1:] == ((0, 0), None) for row in side(encoding, None))

    pairs = None if pair is None else [pair] * 2
    batch = ours.encode_batch([text] * 2, pairs, offsets=True, **options)
    assert batch.tolist() == [expected.ids] * 2
    assert offset_rows(batch) == [encoding.offsets] * 2
    assert batch.padded()["token_type_ids"].tolist() == [expected.type_ids] * 2


def test_offsets_and_word_ids_refer_to_the_original_text(bert, t5):
    encoding = bert.encode("😀 Éb\x01a,中")
    assert encoding.tokens == ["<s>", "<unk>", "e", "##b", "##a", ",", "中", "</s>"]
    assert encoding.offsets == [(0, 0), (0, 1), (2, 3), (3, 4), (5, 6), (6, 7), (7, 8), (0, 0)]
    assert encoding.word_ids == [None, 0, 1, 1, 1, 2, 3, None]
    encoding = t5.encode("\x01\x01ﬁ  Ａ", add_special_tokens=False)
    assert encoding.tokens == ["▁", "f", "i", "▁", "A"]
    assert encoding.offsets == [(2, 2), (2, 3), (2, 3), (5, 5), (5, 6)]


@few
@given(sentences, st.none() | sentences, st.integers(1, 6), st.integers(0, 5))
def test_windows(bert, text, pair, size, stride):
    whole, last = bert.encode(text, pair), int(pair is not None)
    tokens = side(whole, last)
    max_length, stride = len(whole) - len(tokens) + size, stride % size
    expected, start = [tokens[:size]], 0
    while start + size < len(tokens):
        start += size - stride
        expected.append(tokens[start : start + size])
    windows = bert.windows(text, pair, max_length=max_length, stride=stride)
    assert [side(window, last) for window in windows] == expected
    for window in windows:
        assert side(window, None) == side(whole, None)
        assert pair is None or side(window, 0) == side(whole, 0)
        assert sum(window.type_ids) == last * (len(side(window, 1)) + 1)


@few
@given(st.lists(sentences, max_size=4), st.none() | st.lists(sentences, max_size=3))
def test_encode_words(bert, t5, words, pair):
    for tokenizer in bert, t5:
        encoding = tokenizer.encode_words(iter(words), pair)
        for number, given_words in enumerate([words, pair or []]):
            assert side(encoding, number) == [
                (id, span, word)
                for word, text in enumerate(given_words)
                for id, span, _ in side(tokenizer.encode(text), 0)
            ]
        cut = tokenizer.encode_words(words, pair, max_length=6)
        assert len(cut) == min(6, len(encoding))
        assert side(cut, 0) == side(encoding, 0)[: len(side(cut, 0))]


@pytest.mark.parametrize("direction", ["left", "right"])
def test_padded(load, direction):
    content = files.usual("bert")
    texts, pairs = ["a b a b", "", "e"], ["b", "", "a a a a a a"]
    padding = tokenizers.Padding(direction, pad_id=3, pad_to_multiple_of=4)
    rows = files.reference(content).encode_batch([*zip(texts, pairs, strict=True)], padding=padding)
    padded = load(content).encode_batch(texts, pairs).padded(multiple_of=4, side=direction)
    assert {column.dtype for column in padded.values()} == {np.dtype(np.int64)}
    assert {name: column.tolist() for name, column in padded.items()} == {
        "input_ids": [row.ids for row in rows],
        "attention_mask": [row.attention_mask for row in rows],
        "token_type_ids": [row.type_ids for row in rows],
    }


def test_a_file_s_truncation_and_padding_wait_to_be_asked_for(load):
    content = files.usual("bert")
    content["truncation"] = {"direction": "Right", "max_length": 4, "stride": 0}
    content["truncation"]["strategy"] = "LongestFirst"
    content["padding"] = {"strategy": {"Fixed": 16}, "direction": "Left", "pad_id": 7}
    content["padding"] |= {"pad_to_multiple_of": None, "pad_type_id": 0, "pad_token": "<pad>"}
    batch = load(content).encode_batch(["a a a a", ""])
    assert list(map(len, batch)) == [6, 2]
    assert batch.padded()["input_ids"][1].tolist() == [7, 7, 7, 7, 1, 2]


def test_empty_batches(bert):
    for batch in bert.encode_batch([], offsets=True), bert.encode_batch([], [], offsets=True):
        assert batch.tolist() == []
        assert batch.offsets.shape == (0, 2)
        assert batch.padded()["input_ids"].shape == (0, 0)
    batch = bert.encode_batch(["", " "], add_special_tokens=False, offsets=True)
    assert (batch.tolist(), batch.offsets.shape) == ([[], []], (0, 2))


@pytest.mark.parametrize("model", files.MODELS)
def test_text_never_becomes_a_special_id_unless_allowed(load, model):
    tokens = [files.added("<s>", "special", "normalized"), files.added("</s>", "special")]
    normalizers = [files.step("NFKC"), files.bert()]
    tokenizer = load(files.document(model, normalizers, [files.WHITESPACE_SPLIT], tokens))
    texts = ["<s>", "a<s>b", "＜s＞", "<S>", "</s>", "＜/s＞", "<\x01/s>", "a </s>"]
    for allowed, expected in [
        (True, [{1}, {1}, {1}, {1}, {2}, set(), set(), {2}]),
        (False, [set()] * 8),
        (["</s>"], [*[set()] * 4, {2}, set(), set(), {2}]),
        ((), [set()] * 8),
        ({"<s>"}, [{1}] * 4 + [set()] * 4),
    ]:
        batch = tokenizer.encode_batch(texts, allow_special=allowed)
        assert [{*ids} & {1, 2} for ids in batch] == expected
        for text, ids in zip(texts, batch, strict=True):
            assert tokenizer.encode_words([text], allow_special=allowed).ids == ids
            assert tokenizer.windows(text, max_length=99, allow_special=allowed)[0].ids == ids
    if model != "wordpiece":
        assert not {1, 2} & {*tokenizer.sample_batch(texts * 9, alpha=0.0, seed=0).ids.tolist()}
        assert not {1, 2} & {*tokenizer.lattice(" ".join(texts)).edges.ids.tolist()}


def test_many_choices_of_allowed_tokens_do_not_mix(load):
    names = ["q1", "q2", "q3", "q4"]
    tokens = [files.added(name, "special", "normalized") for name in names]
    tokenizer = load(files.usual("t5", tokens=tokens))
    choices = [chosen for size in range(5) for chosen in itertools.combinations(names, size)]
    for chosen in choices * 2:
        found = tokenizer.encode("q1 q2 q3 q4 a", allow_special=chosen).tokens
        assert tuple(token for token in found if token in names) == chosen


@pytest.mark.parametrize("name", PIPELINES)
def test_with_added_tokens(load, name):
    tokenizer, text = load(files.usual(name)), "a Zorp zorp <q> b ab"
    before = tokenizer.encode(text)
    new = ["Zorp", AddedToken("<q>", special=True, lstrip=True), "ab"]
    larger = tokenizer.with_added_tokens(new)
    tokens = [files.added("Zorp", "normalized"), files.added("<q>", "special", "lstrip")]
    theirs = files.reference(files.usual(name, tokens=[*tokens, files.added("ab", "normalized")]))
    assert larger.encode(text, allow_special=True).ids == theirs.encode(text).ids
    size = tokenizer.vocab_size
    assert (larger.vocab_size, larger.token_to_id("<q>")) == (size + 2, size + 1)
    assert {size, size + 1} & set(larger.encode(text).ids) == {size}
    assert larger.with_added_tokens(["Zorp"]).vocab_size == size + 2
    assert pickle.loads(pickle.dumps(larger)).encode(text) == larger.encode(text)
    assert tokenizer.encode(text) == before


def paths(word, scores):
    """Every way to spell the word, with its score."""
    if not word:
        yield (), 0.0
    for end in range(1, len(word) + 1):
        if word[:end] in scores:
            for rest, score in paths(word[end:], scores):
                yield (word[:end], *rest), score + scores[word[:end]]


def all_paths(words):
    scores = dict(files.MODELS["unigram"]["vocab"])
    return {
        sum((pieces for pieces, _ in parts), ()): sum(score for _, score in parts)
        for parts in itertools.product(*(paths(word, scores) for word in words))
    }


def test_the_lattice_has_every_path_and_none_across_words(t5):
    expected = all_paths(["▁aab", "▁b,"])
    lattice = t5.lattice(" aab\tb\x01,")
    assert lattice.text == "▁aab▁b,"
    assert {tuple(path.pieces): path.score for path in lattice.nbest(1000)} == expected
    assert lattice.log_partition() == pytest.approx(math.log(sum(map(math.exp, expected.values()))))


@few
@given(sentences, st.booleans())
def test_the_best_path_of_the_lattice_is_the_encoding(t5, text, allowed):
    ids = t5.lattice(text, allow_special=allowed).viterbi().ids
    fused = [id for n, id in enumerate(ids) if id or n == 0 or ids[n - 1]]
    assert fused == t5.encode(text, add_special_tokens=False, allow_special=allowed).ids


@pytest.mark.parametrize("alpha", [0.0, 0.4])
def test_samples_follow_the_distribution(t5, alpha):
    weights = {path: math.exp(alpha * score) for path, score in all_paths(["▁ab", "▁a"]).items()}
    batch = t5.sample_batch(["ab a"] * 1500, alpha=alpha, seed=1, add_special_tokens=False)
    counts = Counter(tuple(map(t5.id_to_token, ids)) for ids in batch)
    assert counts.keys() == weights.keys()
    expected = [1500 * weight / sum(weights.values()) for weight in weights.values()]
    assert chisquare([counts[path] for path in weights], expected).pvalue > 0.001


def test_samples_spell_the_text_and_follow_the_seed(load):
    tokenizer = load(files.usual("bytes", "none"))
    texts = files.random_texts([*PLAIN, "ß", "😀"], 30, 10)

    def spell(ids):
        tokens = map(tokenizer.id_to_token, ids)
        return b"".join(bytes.fromhex(t[3:5]) if t[:3] == "<0x" else t.encode() for t in tokens)

    one, again, other = (
        tokenizer.sample_batch(texts, alpha=0.1, seed=seed, offsets=True) for seed in (1, 1, 2)
    )
    assert same(one, again)
    assert not same(one, other)
    assert [*map(spell, one)] == [*map(spell, tokenizer.encode_batch(texts))]
    cut = tokenizer.sample_batch(texts, alpha=0.1, seed=1, max_length=3)
    assert cut.tolist() == [ids[:3] for ids in one]


def test_samples_do_not_depend_on_threads_or_mode(tmp_path):
    slow, fast = (files.load(tmp_path, files.usual("t5"), mode) for mode in MODES)
    texts = files.random_texts(PLAIN, 12_000, 50)
    for pairs in None, texts[::-1]:
        options = {"alpha": 0.2, "seed": 3, "offsets": True}
        one, three = (fast.sample_batch(texts, pairs, threads=n, **options) for n in (1, 3))
        assert same(one, three)
        few_rows = slow.sample_batch(texts[:9], pairs and pairs[:9], **options)
        assert few_rows.tolist() == one.tolist()[:9]


@pytest.mark.parametrize("name", PIPELINES)
def test_results_do_not_depend_on_the_cache_the_cut_or_threads(tmp_path, name):
    content = files.usual(name)
    tokenizer = files.load(tmp_path, content, "compiled")
    texts = files.random_texts([*PLAIN * 4, *HARD, "</s>"], 4000, 120)
    texts[1000] = "".join(texts)  # Longer than a slice.

    def encode(texts, **options):
        return tokenizer.encode_batch(texts, allow_special=True, offsets=True, **options)

    cold = encode(texts, threads=1)
    assert cold.tolist() == [row.ids for row in files.reference(content).encode_batch(texts)]
    assert same(cold, encode(texts, threads=1))
    # More distinct words than the cache has slots.
    encode([" ".join(map("".join, itertools.product("abe12,", repeat=7)))], threads=1)
    assert same(cold, encode(texts, threads=1))
    assert same(cold, encode(texts, threads=3))
    assert encode(texts[::-1]).tolist() == cold.tolist()[::-1]
    assert encode(texts, max_length=9).tolist() == [[*ids[:-1][:8], 2] for ids in cold]
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(encode, (texts[n : n + 77] for n in range(0, len(texts), 77))))
    assert np.array_equal(np.concatenate([part.ids for part in parts]), cold.ids)
    assert np.array_equal(np.concatenate([part.offsets for part in parts]), cold.offsets)


def test_pickles(tmp_path, mode):
    tokenizer = files.load(tmp_path, files.usual("t5"), mode)
    unused = pickle.dumps(tokenizer)
    encoding, batch = tokenizer.encode("ab é", "b"), tokenizer.encode_batch(["a"], ["b"])
    tokenizer.lattice("ab")
    (tmp_path / "tokenizer.json").unlink()
    assert len(pickle.dumps(tokenizer)) < 1.1 * len(unused)
    assert pickle.loads(unused).encode("ab é", "b") == pickle.loads(pickle.dumps(encoding))
    padded = pickle.loads(pickle.dumps(batch)).padded()
    assert all(np.array_equal(padded[name], column) for name, column in batch.padded().items())


def test_lone_surrogates_are_unknown_characters(bert, t5):
    text = "a \ud83d\ude00 b"
    assert bert.encode(text).tokens == ["<s>", "a", "<unk>", "b", "</s>"]
    encoding = t5.encode(text)
    assert encoding.offsets[encoding.ids.index(0)] == (2, 4)


@pytest.mark.parametrize("name", PIPELINES)
def test_auto_imports_numba_only_for_a_large_job(run_python, tmp_path, name):
    (tmp_path / "tokenizer.json").write_text(json.dumps(files.usual(name)))
    code = f"""
        import pickle, sys
        from maxmunch import Tokenizer
        tokenizer, text = Tokenizer.from_file("tokenizer.json"), "Ab é, 中 </s> " * 10
        early, unread = tokenizer.encode(text), tokenizer.encode(text)
        early.offsets, early.tokens, tokenizer.decode(early.ids)
        tokenizer.encode(text, text, allow_special=True), tokenizer.encode_words(text.split())
        tokenizer.encode_batch([text] * 3, offsets=True).padded()
        tokenizer.windows(text, max_length=9)
        pickle.loads(pickle.dumps(tokenizer.with_added_tokens(["q"]))).encode(text)
        if {name != "bert"}:
            tokenizer.lattice(text).nbest(3), tokenizer.sample_batch([text], alpha=0.5)
        print(sorted({{"numba", "tokenizers", "sentencepiece"}} & set(sys.modules)))
        if {name == "bert"}:
            assert tokenizer.encode_batch([text] * 9000).tolist() == [early.ids] * 9000
            assert "numba" in sys.modules and tokenizer.encode(text) == early == unread
    """
    assert run_python(code) == "[]"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.encode(b"a"), TypeError, "bytes"),
        (lambda t: t.encode(None), TypeError, "None"),
        (lambda t: t.encode(["a"]), TypeError, "list"),
        (lambda t: t.encode("a", 1), TypeError, "pair"),
        (lambda t: t.encode("a", max_length=1), ValueError, "max_length"),
        (lambda t: t.encode("a", "b", max_length=2), ValueError, "max_length"),
        (lambda t: t.encode("a", max_length=-1), ValueError, "max_length"),
        (lambda t: t.encode("a", max_length=4.5), TypeError, "max_length"),
        (lambda t: t.encode("a", allow_special="<s>"), TypeError, "allow_special"),
        (lambda t: t.encode("a", allow_special=None), TypeError, "allow_special"),
        (lambda t: t.encode("a", allow_special=["<q>"]), ValueError, "<q>"),
        (lambda t: t.encode_batch("ab"), TypeError, "texts"),
        (lambda t: t.encode_batch(["a", None]), TypeError, r"texts\[1\]"),
        (lambda t: t.encode_batch(["a"], "b"), TypeError, "pairs"),
        (lambda t: t.encode_batch(["a"], ["b", "c"]), ValueError, "pairs"),
        (lambda t: t.encode_batch(["a"], threads=0), ValueError, "threads"),
        (lambda t: t.encode_batch(["a"], threads=1.0), TypeError, "threads"),
        (lambda t: t.encode_batch(["a b"]).padded(3), ValueError, "length"),
        (lambda t: t.encode_words("ab"), TypeError, "words"),
        (lambda t: t.encode_words(["a", 1]), TypeError, "word"),
        (lambda t: t.windows("a", max_length=4, stride=2), ValueError, "stride"),
        (lambda t: t.windows("a", max_length=4, stride=-1), ValueError, "stride"),
        (lambda t: t.windows("a b a", "b", max_length=6), ValueError, "first text"),
        (lambda t: t.lattice("a"), ValueError, "Unigram"),
        (lambda t: t.sample_batch(["a"], alpha=1), ValueError, "Unigram"),
        (lambda t: t.with_added_tokens("ab"), TypeError, "tokens"),
        (lambda t: t.with_added_tokens([1]), TypeError, "int"),
        (lambda t: Tokenizer("tokenizer.json"), TypeError, "from_file"),
    ],
)
def test_bad_arguments(bert, call, error, message):
    with pytest.raises(error, match=message):
        call(bert)


def test_limits_too_large_to_matter(bert):
    whole = bert.encode("a b")
    for limit in 2**31, 2**63 - 1, 10**30:
        assert bert.encode("a b", max_length=limit) == whole
        assert bert.encode_batch(["a b"] * 3, max_length=limit).tolist() == [whole.ids] * 3
        assert bert.windows("a b", max_length=limit, stride=1) == [whole]


@pytest.mark.parametrize("alpha", [math.nan, math.inf, -1])
def test_a_bad_alpha(t5, alpha):
    with pytest.raises(ValueError, match="alpha"):
        t5.sample_batch(["a"], alpha=alpha)


def test_unknown_text_without_an_unknown_piece(load):
    model = files.MODELS["unigram"] | {"unk_id": None}
    tokenizer = load(files.document(model, [], [files.metaspace()]))
    before = tokenizer.encode("ab a")
    for call in tokenizer.encode, tokenizer.lattice:
        with pytest.raises(ValueError, match=r"piece"):
            call("ab ß")
    with pytest.raises(ValueError, match="unk_id"):
        tokenizer.sample_batch(["ab ß"], alpha=1)
    assert tokenizer.encode("ab a") == before


def test_unsupported_and_damaged_files_are_refused_at_load(load, tmp_path):
    content = files.usual("t5")
    for text, message in [
        (json.dumps(content)[:-50], "tokenizer.json"),
        (content | {"normalizer": files.step("Nmt")}, "Nmt"),
        (content | {"model": content["model"] | {"unk_id": 10**6}}, "unk_id"),
        (content | {"model": files.step("BPE", vocab={}, merges=[])}, "AddedTokens"),
    ]:
        with pytest.raises(ModelError, match=message):
            load(text)
    with pytest.raises(ValueError, match="backend"):
        files.load(tmp_path, content, "fast")
