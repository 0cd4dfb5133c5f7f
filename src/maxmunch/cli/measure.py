"""Timing one backend on a query."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from maxmunch import Backend, Matches
from maxmunch.cli.query import Query

_REPEAT_SECONDS = 0.1
_Result = TypeVar("_Result")


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """What one backend cost. A megabyte is a million bytes, and text is counted in UTF-8."""

    backend: Backend
    build_milliseconds: float
    table_megabytes: float
    megabytes_per_second: float
    start_up_seconds: float | None


def measure(
    query: Query, backend: Backend, texts: Sequence[str], text_bytes: int
) -> tuple[Measurement, list[Matches]]:
    """Build a backend and search the texts. Return the costs, and the matches in each text."""
    cold_seconds = _run_cold(query, backend, texts) if backend == "compiled" else None
    build_seconds, searcher = _best_time(lambda: query.build(backend))
    search_seconds, matches = _best_time(lambda: [query.search(searcher, text) for text in texts])
    warm_seconds = build_seconds + search_seconds
    measurement = Measurement(
        backend=backend,
        build_milliseconds=build_seconds * 1e3,
        table_megabytes=searcher.nbytes / 1e6,
        megabytes_per_second=text_bytes / 1e6 / search_seconds,
        start_up_seconds=None if cold_seconds is None else max(0, cold_seconds - warm_seconds),
    )
    return measurement, matches


def figure(value: float) -> str:
    """Write a measured value to three significant digits, never with an exponent."""
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def _run_cold(query: Query, backend: Backend, texts: Sequence[str]) -> float:
    """Do the whole job once, since only that is sure to load every kernel that it needs."""
    began = time.perf_counter()
    searcher = query.build(backend)
    for text in texts:
        query.search(searcher, text)
    return time.perf_counter() - began


def _best_time(job: Callable[[], _Result]) -> tuple[float, _Result]:
    """Run a job, repeatedly if it is short, and return its best time and its result."""
    deadline = time.perf_counter() + _REPEAT_SECONDS
    best = float("inf")
    while True:
        began = time.perf_counter()
        result = job()
        ended = time.perf_counter()
        best = min(best, ended - began)
        if ended >= deadline:
            return best, result
        del result  # Otherwise the next run would be timed freeing it.
