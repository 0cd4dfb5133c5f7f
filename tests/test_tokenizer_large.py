"""Very long words, and the memory that a batch takes."""

import gc
import itertools
import tracemalloc

import numpy as np
import pytest
import tokenizer_files as files
from tokenizer_files import PIPELINES

MB = 1_000_000


@pytest.fixture(params=PIPELINES)
def name(request):
    return request.param


@pytest.fixture
def tokenizer(tmp_path, name):
    return files.load(tmp_path, files.usual(name, "none"), "compiled")


def test_a_word_of_ten_megabytes(tokenizer, name):
    batch = tokenizer.encode_batch(["b" * 10 * MB], offsets=True)
    if name == "bert":
        assert (batch.tolist(), batch.offsets.tolist()) == ([[0]], [[0, 10 * MB]])
    else:  # No piece has two b's.
        assert batch.ids[0] == tokenizer.token_to_id("▁b")
        assert (batch.ids[1:] == tokenizer.token_to_id("b")).all()
        assert np.array_equal(batch.offsets[:, 1], np.arange(1, 10 * MB + 1))


def test_ten_megabytes_of_marks_out_of_order(tokenizer, name):
    count = 10 * MB // 4
    ids = tokenizer.encode_batch(["1" + "\u0301\u0338" * count]).ids
    acute, stroke = map(tokenizer.token_to_id, "\u0301\u0338")
    if name == "bert":
        assert ids.tolist() == [tokenizer.token_to_id("1")]
    else:
        marks = np.repeat([stroke, acute], count) if name == "bytes" else [acute, stroke] * count
        assert np.array_equal(ids[-2 * count + 1 :], marks[1:])
        assert len(ids) <= 2 * count + 2


@pytest.mark.parametrize("unit", [" ", "\x01 ", "▁ ", "\ufdfa", "😀", "<", "</s>"], ids=ascii)
def test_long_runs_that_vanish_or_grow(tokenizer, name, unit):
    text = "a" + unit * 40_000 + "b"
    expected = files.reference(files.usual(name, "none")).encode(text).ids
    same = tokenizer.encode(text, allow_special=True).ids == expected
    assert same


def traced(job):
    """The job's result, the bytes that it kept, and the most that it held."""
    tracemalloc.start()
    try:
        result = job()
        gc.collect()
        return result, *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["bert", "t5"])
def test_a_worker_keeps_at_most_16_megabytes(tokenizer):
    words = " ".join(map("".join, itertools.product("abe12", repeat=8)))

    def job():
        fresh = tokenizer.with_added_tokens([])
        fresh.encode_batch([words, "b" * MB], threads=1)
        return fresh

    assert traced(job)[1] < 16 * 2**20


@pytest.mark.parametrize(
    ("name", "rows", "size"),
    [("bert", 50_000, 100), ("t5", 50_000, 100), ("bert", 1, 30), ("t5", 1, 30)],
)
def test_a_batch_needs_under_three_times_its_size(tokenizer, rows, size):
    texts = ["aaaa aab, " * (size * MB // 10 // rows)] * rows
    batch, _, peak = traced(lambda: tokenizer.encode_batch(texts, threads=2))
    assert len(batch.ids) == size * MB // 10 * len(tokenizer.encode("aaaa aab,"))
    assert peak - batch.ids.nbytes - batch.bounds.nbytes < 3 * size * MB
