"""`auto` against the best fixed backend, once the object has seen 10 MB."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from maxmunch import AddedTokens, Matcher, Segmenter

from .harness import BACKENDS, digest, utf8_size
from .inputs import chat_tokens, chunks, pieces, vocabulary
from .peers import spans

SEEN = 10_000_000
# A class, its method, what it is built from, its text, and how to read the result.
JOBS = [
    (Matcher, "find", partial(pieces, "BERT"), "english", spans),
    (AddedTokens, "find", partial(chat_tokens, 256), "chat", spans),
    (Segmenter, "encode", partial(vocabulary, "BERT"), "english", np.array),
]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0].__name__)
def test_auto(bench, corpus, job):
    kind, method, entries, text_name, read = job
    text = corpus.text(text_name, megabytes=10)
    snippets = chunks(text[:100_000], 100)
    calls = {name: getattr(kind(entries(), backend=name), method) for name in ("auto", *BACKENDS)}
    for _ in range(SEEN // utf8_size(text) + 1):
        calls["auto"](text)

    def short(name):
        return bench.time(
            name,
            lambda texts: list(map(calls[name], texts)),
            snippets,
            read=lambda results: np.concatenate(list(map(read, results))),
            unit="µs",
        )

    def long(name):
        if name in ("auto", "compiled"):
            return bench.time(name, calls[name], text, read=read)
        # The whole text would take the others seconds. One round on a part shows their speed.
        part = text[: len(text) // 20]
        timing = bench.time(name, calls[name], part, read=read, rounds=1)
        assert timing.output == digest(read(calls["compiled"](part)))
        return replace(timing, output=None)

    for size, measure in [("100 characters", short), (f"{utf8_size(text) / 1e6:.2g} MB", long)]:
        ours, *fixed = map(measure, calls)
        bench.ratio(f"`auto`, `{kind.__name__}.{method}`, {size}", ours, fixed, slowdown=1.5)
