"""Every public call on 20 characters, 2 kB and 20 MB of mixed text, beside its nearest peer."""

import math
import os
import re
import time
import weakref
from functools import lru_cache

import numpy as np
import pytest

from maxmunch import LimitError

from .calls import CASES, USES
from .harness import fresh
from .mixed_text import LARGE, SIZES
from .tokenizer_peers import NO_OLD_INTERPRETER, OLD_INTERPRETER, OLD_REFERENCE

ROUNDS = 3
SECONDS_PER_ROUND = 0.03
# On the longest input, with preparation. A slower call gets a half, a quarter, and so on.
OUR_SECONDS, PEER_SECONDS = 2.5, 0.5
SEEN = 4_000_000
ORACLE_PIECES, ORACLE_CHARACTERS = 4, 10_000
used = weakref.WeakSet()


class Runner:
    """One side of a case, and the object that it calls."""

    def __init__(self, side, processes):
        self.side, self.made, self._processes = side, side.make(), processes

    def put_to_use(self, text):
        if (use := USES.get(type(self.made))) and self.made not in used:
            used.add(self.made)
            for _ in range(SEEN // len(text)):
                use(self.made, text)

    def run(self, texts, bench=None):
        """The seconds that a text takes, and the results. Without `bench`, preparation counts."""
        name, _, call, _, prepare = self.side
        made, results, started = self.made, [], time.perf_counter()
        arguments = [prepare(made, text) for text in fresh(texts)]

        def call_each(_):
            results.append([call(made, argument) for argument in arguments])

        if isinstance(call, str):
            timing, found = self._processes.time(name, made, call, arguments, unit="s", kept=True)
            return timing.seconds / len(texts), found
        if bench:
            seconds = bench.time(name, call_each, None, read=None, unit="s", rounds=1).seconds
        else:
            call_each(None)
            seconds = time.perf_counter() - started
        return seconds / len(texts), results[0]

    def estimate(self, texts):
        """The first run loads what the call needs."""
        self.run([texts[0][:5000]])
        return self.run(texts)[0]


@lru_cache(1)
def runners(name, processes):
    """Shared by a case's three sizes, which have no text in common."""
    return [side and Runner(side, processes) for side in CASES[name][:3]]


def check(ours, other, texts, expected, found=None):
    for text, *results in zip(texts, found or ours.run(texts)[1], expected, strict=True):
        mine, theirs = ours.side.read(results[0], text), other.side.read(results[1], text)
        same = np.shape(mine) == np.shape(theirs) and np.allclose(mine, theirs, 1e-9, 1e-9)
        assert same, f"{other.side.name} differs on {text[:2000]!r}"


def time_short(bench, sides, texts, warm):
    """Each round has texts of its own, as many as the slower side has time for."""
    slowest = max(side.estimate(warm) for side in sides)
    count = min(max(int(SECONDS_PER_ROUND / slowest) // 4 * 4, 4), len(texts) // ROUNDS)
    rounds = [texts[number * count : (number + 1) * count] for number in range(ROUNDS)]
    measured = []
    for side in sides:
        seconds = []
        for texts in rounds:
            taken, results = side.run(texts, bench)
            seconds.append(taken)
        measured.append((min(seconds), 1, texts, results))
    return measured


def time_long(bench, side, text, warm, budget, remembers):
    """The seconds are scaled up from the share of the text that there was time for."""
    scale, share = len(text) / len(warm[0]), 1
    if (seconds := side.estimate(warm) * scale) > budget:  # Perhaps for a cost that is paid once.
        seconds = min(seconds, side.run(warm)[0] * scale)
    while seconds / share > budget:
        share *= 2
    texts = [text[: len(text) // share]]
    best, results = side.run(texts, bench)
    for _ in range(ROUNDS - 1 if best < 0.1 and seconds < 0.5 and not remembers else 0):
        best = min(best, side.run(texts, bench)[0])
    return best * share, share, texts, results


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", CASES, ids=lambda name: re.sub(r"[^\w.-]+", "_", name))
def test_sizes(bench, mixed_text, processes, name, size):
    ours, peer, oracle = runners(name, processes)
    texts, warm = mixed_text.pieces[size], mixed_text.warm[size]
    if peer and peer.side.name == OLD_REFERENCE and not os.environ.get(OLD_INTERPRETER):
        bench.note(NO_OLD_INTERPRETER)
        pytest.skip(NO_OLD_INTERPRETER)
    call, comma, detail = name.partition(",")
    cell = f"`{call}`{comma}{detail}", mixed_text.titles[size], peer and peer.side.name
    sides = [ours, peer] if peer and not (size == LARGE and CASES[name].whole) else [ours]
    ours.put_to_use(mixed_text.warm[LARGE][0])
    try:
        if size == LARGE:
            budgets = [math.inf] if CASES[name].whole else [OUR_SECONDS, PEER_SECONDS]
            measured = [
                time_long(bench, side, texts[0], warm, budget, CASES[name].remembers)
                for side, budget in zip(sides, budgets, strict=False)
            ]
        else:
            for side in sides:  # So that the caches of both have seen the same text.
                if CASES[name].remembers:
                    side.run(mixed_text.warm[LARGE])
            measured = time_short(bench, sides, texts, warm)
    except LimitError:
        bench.size(*cell)
        return

    if len(sides) == 1 or not peer.side.read:
        sample = [text[:ORACLE_CHARACTERS] for text in texts[:ORACLE_PIECES]]
        check(ours, oracle, sample, oracle.run(sample)[1])
    else:
        (_, our_share, _, found), (_, share, texts, expected) = measured
        check(ours, peer, texts, expected, found if share == our_share else None)
    bench.size(*cell, *[figures[:2] for figures in measured])
