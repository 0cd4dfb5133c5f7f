"""`Tokenizer` on large and hostile input: its memory, and how its time grows."""

import tracemalloc
from functools import partial
from itertools import cycle, islice

import numpy as np
import pytest

from maxmunch import Tokenizer

from .harness import utf8_size
from .inputs import documents, model_file

HOSTILE = {"word": "unbelievable", "marks": "\u0301\u0316"}  # The marks are out of order.

pytestmark = pytest.mark.parametrize("model", ["BERT uncased", "T5"], ids=["BERT", "T5"])


def load(model):
    return Tokenizer.from_file(model_file(model), backend="compiled")


@pytest.mark.parametrize("offsets", [False, True], ids=["ids", "offsets"])
def test_memory(bench, corpus, model, offsets):
    distinct = documents(corpus.text("english", 8))
    texts = list(islice(cycle(distinct), corpus.size(100) * len(distinct) // utf8_size(distinct)))
    encode = partial(load(model).encode_batch, offsets=offsets, threads=2)
    expected = encode(distinct)
    tracemalloc.start()  # Kernels allocate nothing, so this sees every buffer.
    try:
        batch = encode(texts)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert batch[-1] == expected[(len(texts) - 1) % len(distinct)]
    result = batch.ids.nbytes + batch.bounds.nbytes + (batch.offsets.nbytes if offsets else 0)
    size = utf8_size(texts)
    call = "encode_batch(offsets=True)" if offsets else "encode_batch"
    job = f"`{call}`, {model}, {size / 1e6:.3g} MB: peak memory beyond input and result, over input"
    bench.limit(job, (peak - result) / size, "x", under=3)


@pytest.mark.parametrize("kind", HOSTILE)
def test_linear(bench, corpus, model, kind):
    """On four times the text, a quadratic tokenizer costs four times as much a byte."""
    tokenizer, unit = load(model), HOSTILE[kind]

    def encode(text):
        return tokenizer.encode_batch([text], threads=1)

    def measure(name, size):
        text = "a" + unit * (size // utf8_size(unit))
        return bench.time(name, encode, text, read=None)

    short = "a" + unit * 200
    plain = Tokenizer.from_file(model_file(model), backend="interpreted")
    assert np.array_equal(encode(short).ids, plain.encode(short).ids)
    size = corpus.size(10)
    quarter = measure("itself, at a quarter of the length", size // 4)
    what = "in one word" if kind == "word" else "of combining marks"
    job = f"`encode_batch`, {model}, {size / 1e6:.3g} MB {what}"
    bench.ratio(job, measure("compiled", size), [quarter], slowdown=2)
