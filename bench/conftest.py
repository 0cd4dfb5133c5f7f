"""The command line, the fixtures that jobs use, and the report at the end of a run."""

import math
from pathlib import Path

import pytest

from .harness import Bench
from .inputs import Corpus, CorpusError
from .mixed_text import KINDS, MixedText
from .report import Report
from .tokenizer_peers import Processes

CORPUS = pytest.StashKey[Corpus]()
REPORT = pytest.StashKey[Report]()


def pytest_addoption(parser):
    group = parser.getgroup("maxmunch benchmarks")
    group.addoption("--corpus", type=Path, metavar="FOLDER", help="folder of UTF-8 text files")
    group.addoption(
        "--megabytes",
        type=float,
        metavar="N",
        help="most text that a job reads (default: from 1 to 100, by job)",
    )
    group.addoption("--kind", choices=KINDS, help="one kind of text for the table of sizes")
    group.addoption(
        "--report",
        type=Path,
        metavar="FILE",
        help="also write the Markdown to FILE, and its rows to a .json file beside it",
    )


def pytest_configure(config):
    option = config.option
    if option.help:
        return
    if option.corpus is None:
        raise pytest.UsageError("the benchmarks need text: pytest bench --corpus FOLDER")
    if option.megabytes is not None and not 0.01 <= option.megabytes < math.inf:
        raise pytest.UsageError("--megabytes must be a number from 0.01 up")
    if option.report is not None:
        if option.report.suffix == ".json" or option.report.is_dir():
            raise pytest.UsageError("--report names the Markdown file, such as report.md")
        if not option.report.parent.is_dir():
            raise pytest.UsageError(f"--report: no such folder: {option.report.parent}")
    report = config.stash[REPORT] = Report()
    try:
        config.stash[CORPUS] = Corpus(option.corpus, option.megabytes, report.note)
    except CorpusError as error:
        raise pytest.UsageError(str(error)) from None
    # Collections would charge the peers for the millions of tuples that they return.
    option.benchmark_disable_gc = True
    # Our tables replace pytest-benchmark's, which --benchmark-verbose brings back.
    option.benchmark_quiet = True


@pytest.fixture
def corpus(pytestconfig):
    return pytestconfig.stash[CORPUS]


@pytest.fixture(scope="session")
def processes():
    processes = Processes()
    yield processes
    processes.close()


@pytest.fixture(scope="session")
def mixed_text(pytestconfig):
    kind, stash = pytestconfig.option.kind, pytestconfig.stash
    return MixedText(stash[CORPUS], [kind] if kind else KINDS, stash[REPORT].note)


@pytest.fixture
def bench(benchmark, pytestconfig):
    if benchmark.disabled:
        pytest.exit("these jobs need timing: drop --benchmark-disable and xdist", returncode=4)
    yield Bench(benchmark, pytestconfig.stash[REPORT])
    benchmark.skipped = True  # Its copies did the timing: no warning that it went unused.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Write the report after every job, so that an interrupted run keeps its rows."""
    outcome = yield
    report, path = item.config.stash[REPORT], item.config.option.report
    if outcome.failed:
        report.note(f"`{outcome.head_line}` failed, so rows are missing.")
    if outcome.when == "teardown" and report.rows and path is not None:
        report.write(path)
    return outcome


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    report = config.stash[REPORT]
    if report.rows:
        terminalreporter.write_line("\n" + report.markdown())
