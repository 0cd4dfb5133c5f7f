"""Building lattices, sampling and n-best against sentencepiece, and growth with the text."""

import re
import tracemalloc
from functools import partial
from operator import methodcaller

import numpy as np
import pytest

from maxmunch import Unigram

from .harness import BACKENDS
from .inputs import chunks
from .peers import processor, unigram

LANGUAGE = {"T5": "english", "XLM-R": "multilingual"}
SENTENCES = 500
# A byte costs the same at both sizes if growth is linear, and ten times more if it is quadratic.
MOST_GROWTH = 2
ON_LATTICE = {
    "viterbi()": methodcaller("viterbi"),
    "fewest()": methodcaller("fewest"),
    "nbest(8)": methodcaller("nbest", 8),
    "sample()": methodcaller("sample", seed=0),
    "marginals()": methodcaller("marginals"),
    "entropy()": methodcaller("entropy"),
    "log_partition()": methodcaller("log_partition"),
}
ON_MODEL = {
    "lattice(text)": Unigram.lattice,
    "encode(text)": Unigram.encode,
    "expected_counts(texts)": lambda model, text: model.expected_counts(chunks(text), threads=1),
}

pytestmark = pytest.mark.parametrize("model", LANGUAGE)


def normalized_text(corpus, model):
    """A megabyte of text as the model sees it, in which `▁` takes three bytes."""
    text = processor(model).normalize(corpus.text(LANGUAGE[model], 1))
    return text.encode()[: corpus.size(1)].decode(errors="ignore")


def sentences(bench, corpus, model):
    """Sentences from all over the text: as they are for sentencepiece, and normalized for us."""
    parts = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", corpus.text(LANGUAGE[model], 1))
    raw = [part[:300] for part in parts if len(part.strip()) >= 20]
    raw = raw[:: max(len(raw) // SENTENCES, 1)][:SENTENCES]
    bench.note(
        f"Lattice sentences, {model}: {len(raw)}, of {np.mean(list(map(len, raw))):.0f} characters "
        "on average. Both sides return lists of ids; sentencepiece also normalizes."
    )
    return raw, [processor(model).normalize(sentence) for sentence in raw]


def spelled(model, rows):
    """The characters that rows of ids spell, unknowns aside: equal for any paths of one text."""
    peer = processor(model)
    text = "".join(peer.id_to_piece(id) for ids in rows for id in ids if id != peer.unk_id())
    return list(map(ord, text))


def test_lattice(bench, corpus, model):
    text = normalized_text(corpus, model)

    def read(lattice):
        return np.concatenate([lattice.edges.starts, lattice.edges.ends, lattice.edges.ids])

    timings = {
        backend: bench.time(backend, unigram(model, backend).lattice, text, read=read)
        for backend in BACKENDS
    }
    job = f"`Unigram.lattice`, {model}, {LANGUAGE[model]}"
    bench.ratio(job, timings["compiled"], [timings["trie"]], speedup=10)
    bench.side_by_side(job, list(timings.values()))


def test_sample(bench, corpus, model):
    raw, normalized = sentences(bench, corpus, model)
    lattice, encode = unigram(model).lattice, processor(model).encode
    generator = np.random.default_rng(0)
    time = partial(bench.time, read=partial(spelled, model), unit="µs")

    def ours(texts):
        return [lattice(text).sample(seed=generator).ids for text in texts]

    def theirs(texts):
        return [encode(text, enable_sampling=True, alpha=1.0, nbest_size=-1) for text in texts]

    bench.ratio(
        f"`lattice(s).sample()`, {model}, {LANGUAGE[model]}",
        time("compiled", ours, normalized),
        [time("sentencepiece", theirs, raw)],
        speedup=1.5,
    )


def test_nbest(bench, corpus, model):
    raw, normalized = sentences(bench, corpus, model)
    lattice, peer = unigram(model).lattice, processor(model)

    def read(results):
        # Near-ties may come in either order, so the ids themselves cannot be compared.
        return [*map(len, results), *spelled(model, (ids for paths in results for ids in paths))]

    def ours(texts):
        return [[path.ids for path in lattice(text).nbest(8)] for text in texts]

    def theirs(texts):
        return [peer.nbest_encode(text, nbest_size=8) for text in texts]

    bench.ratio(
        f"`lattice(s).nbest(8)`, {model}, {LANGUAGE[model]}",
        bench.time("compiled", ours, normalized, read=read, unit="µs"),
        [bench.time("sentencepiece", theirs, raw, read=read, unit="µs")],
        speedup=2,
    )


def peak_bytes(call, *arguments):
    tracemalloc.start()
    try:
        call(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("operation", [*ON_MODEL, *ON_LATTICE])
def test_growth(bench, corpus, model, operation):
    """The long text is the short one ten times over, so that only the length differs."""
    whole = normalized_text(corpus, model).encode()
    short = whole[: len(whole) // 10].decode(errors="ignore")

    def measure(text):
        if operation in ON_MODEL:
            make, call = partial(unigram, model), ON_MODEL[operation]
        else:
            make = partial(unigram(model).lattice, text)

            def call(lattice, _):
                return ON_LATTICE[operation](lattice)

        size = len(text.encode())
        timing = bench.time(f"{size / 1e3:,.0f} kB", call, text, make=make, read=None)
        return timing, peak_bytes(call, make(), text) / size

    (small, small_memory), (large, large_memory) = measure(short), measure(short * 10)
    job = f"`{operation}`, {model}"
    bench.side_by_side(job, [small, large], table="Lattice operations by length of text")
    growths = {"time": large.cost / small.cost, "peak memory": large_memory / small_memory}
    for measured, growth in growths.items():
        name = f"{job}: {measured} per byte, {large.name} over {small.name}"
        bench.limit(name, growth, "x", under=MOST_GROWTH)
