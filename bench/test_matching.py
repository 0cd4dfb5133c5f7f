"""A vocabulary over text: all matches, leftmost-longest, building, and hostile patterns."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from maxmunch import Matcher

from . import peers
from .harness import BACKENDS, digest
from .inputs import INTERPRETED_MEGABYTES, LANGUAGE, pieces
from .peers import rows, spans, time_peers

each_model = pytest.mark.parametrize("model", LANGUAGE)


@each_model
def test_overlapping(bench, corpus, model):
    patterns, text = pieces(model), corpus.text(LANGUAGE[model])
    workload = f"{model}, {LANGUAGE[model]}"
    others = time_peers(bench, peers.matchers(patterns, overlapping=True), text)
    find = Matcher(patterns, backend="compiled").find_overlapping
    ours = bench.time("compiled", find, text, read=spans)
    bench.ratio(f"`find_overlapping`, {workload}", ours, others, speedup=7)
    listed = bench.time("compiled tolist", lambda text: find(text).tolist(), text, read=rows)
    bench.ratio(f"`find_overlapping().tolist()`, {workload}", listed, others, slowdown=1.2)


@each_model
def test_leftmost_longest(bench, corpus, model):
    patterns, text = pieces(model), corpus.text(LANGUAGE[model])
    ours = bench.time("compiled", Matcher(patterns, backend="compiled").find, text, read=spans)
    others = time_peers(bench, peers.leftmost_matchers(model), text)
    bench.ratio(f"`find`, {model}, {LANGUAGE[model]}", ours, others, speedup=3.5)


@each_model
def test_backends_overlapping(bench, corpus, model):
    patterns, text = pieces(model), corpus.text(LANGUAGE[model], INTERPRETED_MEGABYTES)
    workload = f"{model}, {LANGUAGE[model]}"
    ours = {
        name: bench.time(name, Matcher(patterns, backend=name).find_overlapping, text, read=spans)
        for name in BACKENDS
    }
    bare = time_peers(bench, [peers.pyahocorasick(patterns)], text)
    job = f"`ahocorasick` backend, all matches, {workload}"
    bench.ratio(job, ours["ahocorasick"], bare, slowdown=1.5)
    bench.side_by_side(f"All matches, {workload}", ours.values())


def test_build(bench, corpus):
    patterns, sample = pieces("XLM-R"), corpus.text("multilingual")[:20_000]
    build = partial(Matcher, backend="compiled")
    lengths = peers.pattern_lengths(patterns)

    def read_ours(matcher):
        return spans(matcher.find_overlapping(sample))

    def read_theirs(automaton):
        return peers.read_ends(lengths, sample, automaton.iter(sample))

    megabytes = build(patterns).nbytes / 1e6  # Also loads the kernels.
    time = partial(bench.time, data=patterns, unit="s", rounds=2)
    ours = time("compiled", build, read=read_ours)
    other = time("pyahocorasick", peers.build_automaton, read=read_theirs)
    bench.ratio(f"Building {len(patterns):,} patterns", ours, [other], slowdown=2)
    bench.limit("Their tables", megabytes, "MB", under=40)


def nested(length):
    """Patterns, and the id and length of the one that wins in a long run of `a`."""
    return ["a" * count for count in range(1, length + 1)], length - 1, length


def near_miss(length):
    return ["a", "a" * length + "b"], 0, 1


@pytest.mark.parametrize("backend", ["auto", "compiled"])
@pytest.mark.parametrize(
    ("label", "family", "length"),
    [("`a` to `a`×1000", nested, 1000), ("`a` and `a`×10000 `b`", near_miss, 10_000)],
    ids=["nested", "near_miss"],
)
def test_pathological(bench, corpus, backend, label, family, length):
    """With text and patterns four times as long, a quadratic search costs 4x as much a byte."""

    def measure(name, divisor):
        patterns, winner, step = family(length // divisor)
        size = corpus.size() // 1000 * 1000 // divisor
        starts = np.arange(0, size, step)
        expected = np.column_stack([starts, starts + step, np.full_like(starts, winner)])
        make = partial(Matcher, patterns, backend=backend)
        timing = bench.time(name, Matcher.find, "a" * size, make=make, read=spans)
        assert timing.output == digest(expected)
        return replace(timing, output=None)

    quarter = measure("itself, at a quarter of both lengths", 4)
    job = f"`find` on `{backend}`, {label}, over `a`"
    bench.ratio(job, measure(backend, 1), [quarter], slowdown=2)
