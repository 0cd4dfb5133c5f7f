"""`Tokenizer` against its peers: batches, offsets, sentences, sampling, decoding, loading."""

import os
import re
from functools import partial

import numpy as np
import pytest

from .inputs import documents
from .tokenizer_peers import (
    NO_OLD_INTERPRETER,
    OLD_INTERPRETER,
    OLD_REFERENCE,
    OURS,
    REFERENCE,
    WORDPIECE,
    compare,
    ids_by_piece,
    peers_for,
)

BATCH_MEGABYTES = 8
SENTENCES = 10_000
BATCH_TARGETS = {
    (WORDPIECE, "english"): 2,
    (WORDPIECE, "multilingual"): 2,
    ("T5", "english"): 3,
    ("XLM-R", "english"): 3,
    ("XLM-R", "multilingual"): 2,
}
ONE_FOR_EACH_MODEL = [(WORDPIECE, "english"), ("T5", "english"), ("XLM-R", "multilingual")]

each_thread_count = pytest.mark.parametrize("threads", [1, 2], ids=["one_thread", "two_threads"])


def each_of(workloads):
    ids = [f"{model.split()[0]}-{language}" for model, language in workloads]
    return pytest.mark.parametrize(("model", "language"), list(workloads), ids=ids)


def on(threads):
    return "1 thread" if threads == 1 else f"{threads} threads"


def first_eighth(texts):
    """For a peer that would take several seconds a round on all of them."""
    return texts[: -(-len(texts) // 8)]


def race(bench, time, job, model):
    """Our timing and every peer's, once their ids have been compared."""
    ours, ids = time(OURS)
    results = {peer: time(peer) for peer in peers_for(model)}
    outputs = {peer: output for peer, (_, output) in results.items()}
    compare(bench, job, ids, outputs, exact=[REFERENCE] if model == WORDPIECE else [])
    return ours, {peer: timing for peer, (timing, _) in results.items()}


@each_thread_count
@each_of(BATCH_TARGETS)
def test_encode_batch(bench, corpus, processes, model, language, threads):
    texts = documents(corpus.text(language, BATCH_MEGABYTES))
    job = f"`encode_batch`, {model}, {language}"
    time = partial(processes.time, model=model, job="batch", data=texts, threads=threads)
    ours, peers = race(bench, time, job, model)
    target = BATCH_TARGETS[model, language]
    bench.ratio(f"{job}, {on(threads)}", ours, peers.values(), speedup=target)


@each_thread_count
@each_of(ONE_FOR_EACH_MODEL)
def test_offsets(bench, corpus, processes, model, language, threads):
    if not os.environ.get(OLD_INTERPRETER):
        bench.note(NO_OLD_INTERPRETER)
        pytest.skip(NO_OLD_INTERPRETER)
    marker = ids_by_piece(model).get("▁", -1)

    def same(ours, theirs):
        # A bare marker covers only whitespace here, and the next character there.
        kept = ours[0] != marker
        return np.array_equal(ours[0], theirs[0]) and np.array_equal(
            ours[1][kept], np.reshape(theirs[1], (-1, 2))[kept]
        )

    texts = documents(corpus.text(language, BATCH_MEGABYTES))
    job = f"`encode_batch(offsets=True)`, {model}, {language}"
    ours, found = processes.time(OURS, model, "offsets", texts, threads=threads)
    peer, expected = processes.time(
        OLD_REFERENCE, model, "offsets", first_eighth(texts), threads=threads
    )
    compare(bench, job, found, {OLD_REFERENCE: expected}, same=same)
    bench.ratio(f"{job}, {on(threads)}", ours, [peer], speedup=20)


@each_of(ONE_FOR_EACH_MODEL)
def test_encode_sentence(bench, corpus, processes, model, language):
    parts = re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", corpus.text(language))
    texts = [part for part in parts if 20 <= len(part) <= 200]
    texts = texts[:: max(len(texts) // SENTENCES, 1)][:SENTENCES]
    job = f"`encode(sentence).ids`, {model}, {language}"
    bench.note(f"{job}: sentences of {np.mean(list(map(len, texts))):.0f} characters on average.")
    time = partial(processes.time, model=model, job="sentences", data=texts, unit="µs")
    ours, peers = race(bench, time, job, model)
    bench.ratio(f"{job}, against {REFERENCE}", ours, [peers[REFERENCE]], speedup=1)
    bench.ratio(job, ours, peers.values(), slowdown=2)


@each_thread_count
@each_of(ONE_FOR_EACH_MODEL[1:])
def test_sample_batch(bench, corpus, processes, model, language, threads):
    pieces = {id: piece for piece, id in ids_by_piece(model).items()}

    def same(*paths):
        # The draws differ, but they spell the same text.
        return len({"".join(map(pieces.get, ids.tolist())) for ids in paths}) == 1

    texts = documents(corpus.text(language, BATCH_MEGABYTES))
    job = f"`sample_batch`, {model}, {language}"
    ours, found = processes.time(OURS, model, "sample", texts, threads=threads)
    peer, expected = processes.time(
        "sentencepiece", model, "sample", first_eighth(texts), threads=threads
    )
    compare(bench, job, found, {"sentencepiece": expected}, same=same)
    bench.ratio(f"{job}, {on(threads)}", ours, [peer], speedup=4)


@each_of(ONE_FOR_EACH_MODEL)
def test_decode(bench, corpus, processes, model, language):
    _, rows = processes.time(OURS, model, "batch", documents(corpus.text(language, 1)))
    time = partial(processes.time, model=model, job="decode", unit="µs")
    rows = [row.tolist() for row in rows]
    (ours, found), (peer, expected) = time(OURS, data=rows), time(REFERENCE, data=rows)
    assert found == expected
    bench.ratio(f"`decode`, a document, {model}, {language}", ours, [peer], speedup=2)


@pytest.mark.parametrize("model", [WORDPIECE, "T5", "XLM-R"], ids=lambda name: name.split()[0])
def test_load(bench, processes, model):
    time = partial(processes.time, model=model, job="load", data=["Loaded, it works."], unit="s")
    (ours, found), (peer, expected) = time(OURS), time(REFERENCE)
    assert found == expected
    bench.ratio(f"`Tokenizer.from_file`, {model}, in a warm process", ours, [peer], slowdown=3)
