"""Greedy and WordPiece segmentation of a batch of documents."""

from functools import partial

import numpy as np
import pytest

from maxmunch import Segmenter

from . import peers
from .harness import BACKENDS
from .inputs import INTERPRETED_MEGABYTES, LANGUAGE, UNKNOWN, chunks, pieces, vocabulary


def time_segmenter(bench, model, documents, backend, *, wordpiece=False):
    options = {"unk_token": UNKNOWN[model], "wordpiece": wordpiece, "backend": backend}
    return bench.time(
        backend,
        partial(Segmenter(vocabulary(model), **options).encode_batch, threads=1),
        documents,
        read=lambda batch: np.concatenate([np.diff(batch.bounds), batch.ids]),
    )


def time_search(bench, peer, documents, unknown):
    def read(results):
        encoded = [
            peers.greedy_ids(text, peer.read(text, result), unknown)
            for text, result in zip(documents, results, strict=True)
        ]
        return np.concatenate([list(map(len, encoded)), *encoded])

    return bench.time(peer.name, lambda texts: list(map(peer.search, texts)), documents, read=read)


@pytest.mark.parametrize("model", LANGUAGE)
def test_segment(bench, corpus, model):
    documents = chunks(corpus.text(LANGUAGE[model]))
    unknown = pieces(model).index(UNKNOWN[model])
    ours = time_segmenter(bench, model, documents, "compiled")
    others = [
        time_search(bench, peer, documents, unknown) for peer in peers.leftmost_matchers(model)
    ]
    job = f"`Segmenter.encode_batch`, greedy, {model}, {LANGUAGE[model]}"
    bench.ratio(job, ours, others, speedup=3)


@pytest.mark.parametrize(
    ("mode", "model"), [("greedy", "BERT"), ("greedy", "XLM-R"), ("WordPiece", "BERT")]
)
def test_backends_segment(bench, corpus, mode, model):
    documents = chunks(corpus.text(LANGUAGE[model], INTERPRETED_MEGABYTES))
    ours = [
        time_segmenter(bench, model, documents, backend, wordpiece=mode == "WordPiece")
        for backend in BACKENDS
    ]
    bench.side_by_side(f"Segmentation, {mode}, {model}, {LANGUAGE[model]}", ours)
