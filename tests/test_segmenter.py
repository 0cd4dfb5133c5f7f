import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import ids, long_text, patterns_and_text

from maxmunch import Batch, Segmenter

VOCAB = {"[UNK]": 9, "a": 0, "ab": 1, "abc": 2, "##b": 3, "##c": 4, "中": 5, "##中": 6, "##ab": 7}


def build(vocab, kind, backend, *, prefix="##", **options):
    """A Segmenter over `vocab` as str or bytes, and a function that gives the right ids."""
    vocab = {kind(token): id for token, id in vocab.items()}
    unknown = vocab[kind("[UNK]")]

    def oracle(text):
        if not options.get("wordpiece"):
            return oracles.greedy(text, vocab, unknown)
        return oracles.wordpiece(text, vocab, unknown, kind(prefix), options.get("max_word_length"))

    options |= {"unk_token": kind("[UNK]"), "prefix": kind(prefix)}
    return Segmenter(vocab, backend=backend, **options), oracle


@given(patterns_and_text(extra=" "), st.data())
def test_greedy_equals_brute_force(backend, kind, case, data):
    patterns, text = case
    vocab = {token: data.draw(ids) for token in [*patterns, "[UNK]", ""]}
    segmenter, oracle = build(vocab, kind, backend)
    assert segmenter.encode(kind(text)) == oracle(kind(text))


@given(
    patterns_and_text(extra=[" ", " ", "\n", "\x1c", "\xa0", "\u3000", "#", "##"]),
    st.sampled_from(["##", "##", "", "a", "▁", "# "]),
    st.none() | st.integers(1, 6),
    st.data(),
)
def test_wordpiece_equals_brute_force(backend, kind, case, prefix, limit, data):
    patterns, text = case
    tokens = [*patterns, *(pattern[0] for pattern in patterns), "", "a a", "#"]
    marked = [data.draw(st.sampled_from(["", prefix])) + token for token in tokens * 2]
    vocab = {token: id for id, token in enumerate([*marked, "[UNK]"])}
    segmenter, oracle = build(
        vocab, kind, backend, wordpiece=True, prefix=prefix, max_word_length=limit
    )
    texts = [kind(text), kind(text[::-1]), kind("")]
    assert segmenter.encode(texts[0]) == oracle(texts[0])
    assert segmenter.encode_batch(texts).tolist() == [oracle(text) for text in texts]


def test_words_end_where_split_ends_them(backend, kind):
    segmenter, oracle = build(VOCAB, kind, backend, wordpiece=True)
    text = kind(" ".join(f"a{chr(code)}ab" for code in [*range(0x3100), 0xFEFF]))
    assert segmenter.encode(text) == oracle(text)


def test_an_unknown_is_one_character_or_one_byte(backend):
    assert Segmenter({"[UNK]": 0, "a": 1}, backend=backend).encode("😀a") == [0, 1]
    segmenter = Segmenter({b"?": 0, b"a": 1}, unk_token=b"?", backend=backend)
    assert segmenter.encode("😀a".encode()) == [0, 0, 0, 0, 1]


def test_default_options_suit_bytes(backend):
    segmenter = Segmenter({b"[UNK]": 0, b"a": 1, b"##b": 2}, wordpiece=True, backend=backend)
    assert segmenter.encode(b"ab b") == [1, 2, 0]


def test_the_word_limit_counts_characters(backend):
    segmenter = Segmenter(VOCAB, wordpiece=True, max_word_length=2, backend=backend)
    assert segmenter.encode("中中 中中中") == [5, 6, 9]


@pytest.mark.parametrize("wordpiece", [False, True])
def test_text_longer_than_a_block(backend, kind, wordpiece):
    segmenter, oracle = build(VOCAB, kind, backend, wordpiece=wordpiece)
    parts = ["abc", "ab", "abab", "中", " ", "😀"]
    texts = [kind(long_text(parts, 2000, seed) + " ") for seed in range(3)]
    expected = [id for text in texts for id in oracle(text)]
    assert segmenter.encode(kind("").join(texts) * 35) == expected * 35


def test_a_word_longer_than_a_block(backend, kind):
    segmenter, _ = build(VOCAB, kind, backend, wordpiece=True)
    word = "ab" * 150_000
    assert segmenter.encode(kind(f"{word} {word}x a")) == [1] + [7] * 149_999 + [9, 0]


@pytest.mark.parametrize("backend", ["auto", "compiled"])
def test_a_long_near_miss_everywhere(backend):
    segmenter = Segmenter({"[UNK]": 0, "a": 1, "a" * 10_000 + "b": 2}, backend=backend)
    assert segmenter.encode("a" * 500_000 + "b") == [1] * 490_000 + [2]


@pytest.mark.parametrize("threads", [None, 1, 3])
@pytest.mark.parametrize("wordpiece", [False, True])
def test_batch_rows_do_not_run_together(backend, kind, wordpiece, threads):
    segmenter, oracle = build(VOCAB, kind, backend, wordpiece=wordpiece)
    texts = [kind(text) for text in ["", "a", "b", "c", "", "中 ab😀", "abc" * 30, " "]]
    repeats = 8000 if backend == "compiled" else 3
    batch = segmenter.encode_batch(iter(texts * repeats), threads=threads)
    assert batch.tolist() == [oracle(text) for text in texts] * repeats


def test_batch_is_flat_arrays_with_rows(backend):
    segmenter = Segmenter(VOCAB, backend=backend)
    batch = segmenter.encode_batch(["aab", "", "x"])
    assert isinstance(batch, Batch)
    assert isinstance(batch.ids, np.ndarray)
    assert (batch.ids.tolist(), batch.bounds.tolist()) == ([0, 1, 9], [0, 2, 2, 3])
    assert (len(batch), batch[0], batch[1], batch[-1]) == (3, [0, 1], [], [9])
    assert list(batch) == batch.tolist()
    assert {type(id) for id in batch[0] + batch.tolist()[0] + segmenter.encode("a")} == {int}
    with pytest.raises(IndexError):
        batch[3]
    empty = segmenter.encode_batch([])
    assert (len(empty), empty.bounds.tolist(), empty.tolist()) == (0, [0], [])


def test_the_vocabulary_is_read_once(backend):
    vocab = dict(VOCAB)
    segmenter = Segmenter(vocab, backend=backend)
    vocab.clear()
    assert segmenter.encode("abcx") == [2, 9]


@pytest.mark.parametrize("wordpiece", [False, True])
def test_without_an_unknown_token_unmatched_text_is_an_error(backend, wordpiece):
    segmenter = Segmenter(
        {"中": 0, "##中": 0}, unk_token=None, wordpiece=wordpiece, backend=backend
    )
    assert segmenter.encode("中中") == [0, 0]
    with pytest.raises(ValueError, match="§"):
        segmenter.encode("中§")
    with pytest.raises(ValueError, match="§"):
        segmenter.encode_batch(["中", "中§"], threads=2)


@pytest.mark.parametrize(
    ("vocab", "options", "error", "cause"),
    [
        ({"a": 0}, {}, ValueError, r"\[UNK\]"),
        (VOCAB, {"unk_token": "<unk>"}, ValueError, "<unk>"),
        (VOCAB | {"z": -1}, {}, ValueError, "-1"),
        (VOCAB | {"z": 2**31}, {}, ValueError, "2147483648"),
        (VOCAB | {b"z": 1}, {}, TypeError, "bytes"),
        (VOCAB | {3: 1}, {}, TypeError, "int"),
        ("[UNK]", {}, TypeError, "str"),
        (VOCAB, {"wordpiece": True, "max_word_length": -1}, ValueError, "max_word_length"),
        (VOCAB, {"wordpiece": True, "prefix": None}, TypeError, "prefix"),
    ],
)
def test_bad_arguments(backend, vocab, options, error, cause):
    with pytest.raises(error, match=cause):
        Segmenter(vocab, backend=backend, **options)


@pytest.mark.parametrize("text", [b"a", None, ["a"]])
def test_bad_text(backend, text):
    segmenter = Segmenter(VOCAB, backend=backend)
    with pytest.raises(TypeError, match=type(text).__name__):
        segmenter.encode(text)
    with pytest.raises(TypeError, match=type(text).__name__):
        segmenter.encode_batch(["a", text])


def test_one_string_is_not_a_batch(backend):
    with pytest.raises(TypeError):
        Segmenter(VOCAB, backend=backend).encode_batch("ab")
