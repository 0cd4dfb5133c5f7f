"""Time calls under one set of rules, check that they agree, and turn the timings into rows."""

import copy
import hashlib
import time
from dataclasses import dataclass

import numpy as np

BACKENDS = ("trie", "ahocorasick", "compiled")
SECONDS_PER_CALLER = 0.2
FEWEST_ROUNDS, MOST_ROUNDS = 3, 30


@dataclass(frozen=True)
class Timing:
    """The best round of one call, and a digest of its output.

    `unit` chooses the figure: "MB/s" of `amount` bytes, "µs" for each of `amount` calls, or "s".
    """

    name: str
    seconds: float
    output: str | None = None
    amount: int = 1
    unit: str = "s"

    @property
    def cost(self):
        return self.seconds / self.amount

    @property
    def figure(self):
        value = {"MB/s": 1e-6 / self.cost, "µs": 1e6 * self.cost, "s": self.cost}[self.unit]
        return {"name": self.name, "value": value, "unit": self.unit}


def fresh(data):
    """Equal text in new objects, because a `str` remembers its UTF-8 form and its hash."""
    if isinstance(data, list):
        return [fresh(item) for item in data]
    if isinstance(data, str):
        return data.encode().decode()
    return bytes(memoryview(data)) if isinstance(data, bytes) else data


def utf8_size(data):
    if isinstance(data, list):
        return sum(map(utf8_size, data))
    return len(data.encode() if isinstance(data, str) else data)


def digest(integers):
    """Stands for an array of integers, so that large outputs need not be kept."""
    return hashlib.sha256(np.ascontiguousarray(integers, dtype=np.int64)).hexdigest()


def check(timings):
    """Fail the job unless all outputs that were read are equal."""
    groups = {}
    for timing in timings:
        if timing.output is not None:
            groups.setdefault(timing.output, []).append(timing.name)
    if len(groups) > 1:
        raise AssertionError("outputs differ: " + " against ".join(map(str, groups.values())))


def rounds_for(seconds, setup_seconds):
    """Quick calls are the noisy ones, so they get the rounds."""
    fewest = FEWEST_ROUNDS if seconds < 0.1 else 2 if seconds < 0.25 else 1
    return min(max(int(SECONDS_PER_CALLER / (seconds + setup_seconds)), fewest), MOST_ROUNDS)


class Bench:
    """What a job gets: `time` measures; its other methods add rows."""

    def __init__(self, benchmark, report):
        self._benchmark = benchmark
        self._report = report
        self.note = report.note

    def time(self, name, call, data, *, read, make=None, unit="MB/s", rounds=None):
        """Time `call(data)`, on a fresh copy of `data` each round.

        `read` turns the last round's result into integers to compare, outside the timing; `None`
        compares nothing. With `make`, each round times `call(make(), data)` on a new object.
        With the unit "µs", `data` is a list with an item for each call that `call` makes.
        Giving `rounds` skips the warm-up round, which otherwise decides their number.
        """

        def setup():
            return ((make(), fresh(data)) if make else (fresh(data),)), {}

        def run(rounds):
            # A fixture times one function, and a job compares several.
            benchmark = copy.copy(self._benchmark)
            benchmark.group = f"{benchmark.name} ({unit})"
            benchmark.name += f": {name}"
            benchmark.fullname += f": {name} ({unit})"
            result = benchmark.pedantic(call, setup=setup, rounds=rounds)
            return benchmark.stats.stats.min, result

        if rounds is None:
            started = time.perf_counter()
            arguments = setup()[0]
            ready = time.perf_counter()
            call(*arguments)
            ended = time.perf_counter()
            rounds = rounds_for(ended - ready, ready - started)
            seconds, result = run(rounds)
            # A warm-up round that loaded kernels makes a quick call look slow.
            if rounds < FEWEST_ROUNDS <= (more := rounds_for(seconds, ready - started)):
                seconds, result = run(more)
        else:
            seconds, result = run(rounds)
        amount = utf8_size(data) if unit == "MB/s" else len(data) if unit == "µs" else 1
        output = digest(read(result)) if read else None
        return Timing(name, seconds, output, amount, unit)

    def ratio(self, job, ours, peers, *, speedup=None, slowdown=None):
        """Add a row against the fastest peer: at least `speedup`, or at most `slowdown`."""
        check([ours, *peers])
        peers = sorted(peers, key=lambda peer: peer.cost)
        if speedup is not None:
            ratio = peers[0].cost / ours.cost
            target = {"kind": "speedup", "target": speedup, "met": ratio >= speedup}
        else:
            ratio = ours.cost / peers[0].cost
            target = {"kind": "slowdown", "target": slowdown, "met": ratio <= slowdown}
        figures = [peer.figure for peer in peers]
        self._report.add(job=job, ours=ours.figure, peers=figures, ratio=ratio, **target)

    def limit(self, job, value, unit, *, under):
        """Add a row for a figure that has a bound and no peer."""
        ours = {"name": "maxmunch", "value": value, "unit": unit}
        self._report.add(job=job, ours=ours, kind="limit", target=under, met=value < under)

    def side_by_side(self, job, timings, *, table="Backends side by side"):
        """Add a row to the table of that title, which has a column for each timing's name."""
        check(timings)
        self._report.add(job=job, table=table, figures=[timing.figure for timing in timings])

    def size(self, job, size, peer, ours=None, theirs=None):
        """Add a cell to the table of sizes. Without `ours`, the call refused its input.

        A figure is the seconds for the whole input, and N if they are scaled up from 1/N of it.
        """
        row = {"job": job, "size": size, "peer": peer, "ours": ours, "theirs": theirs}
        self._report.add(**row, ratio=theirs and theirs[0] / ours[0])
