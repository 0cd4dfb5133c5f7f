"""Fixtures and settings shared by the whole suite."""

import functools
import gzip
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

CHECKOUT = Path(__file__).resolve().parent.parent
BACKENDS = ["trie", "ahocorasick", "compiled", "auto"]

# Otherwise onnxruntime reports to its maker, from the moment it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("MAXMUNCH_EXAMPLES", 100)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.differing_executors],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips"):
        reporter = session.config.pluginmanager.get_plugin("terminalreporter")
        if reporter.stats.get("skipped"):
            reporter.write_line("\nerror: tests were skipped under --no-skips", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(scope="session", params=["str", "bytes"])
def kind(request):
    """Converts a test's strings to the type under test: itself, or its UTF-8."""
    if request.param == "str":
        return str
    return lambda text: text.encode("utf-8", "surrogatepass")


@pytest.fixture(scope="session")
def data_folder():
    """The folder that holds cases/ and corpus/. Only tests marked `real` may use it."""
    folder = Path(os.environ.get("MAXMUNCH_DATA", CHECKOUT.parent / "shared"))
    if not (folder / "cases").is_dir():
        pytest.fail(f"{folder} has no cases/: set MAXMUNCH_DATA to the folder of cases and corpora")
    return folder


@pytest.fixture(scope="session")
def public_cases(data_folder):
    """`public_cases("bert")` gives the rows of cases/public/bert.json."""
    return lambda name: json.loads((data_folder / "cases/public" / f"{name}.json").read_bytes())


@pytest.fixture(scope="session")
def edge_cases(data_folder):
    """`edge_cases("other", op="build")` gives the rows of that kind with those inputs."""
    rows = json.loads((data_folder / "cases/edge_cases.json").read_bytes())

    def select(kind, **inputs):
        found = [r for r in rows if r["kind"] == kind and inputs.items() <= r["input"].items()]
        assert found, f"no {kind} case has the inputs {inputs}"
        return found

    return select


@pytest.fixture(scope="session")
def corpus(data_folder):
    """`corpus("english", 1000)` gives the first 1,000 characters of that text, or all of it."""

    @functools.cache
    def read(name, length=-1):
        path = data_folder / "corpus" / f"{name}.txt.gz"
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            return file.read(length)

    return read


@pytest.fixture(scope="session")
def hub_file():
    """`hub_file(model, filename)` gives the path of a Hub file, by default tokenizer.json."""
    from huggingface_hub import hf_hub_download

    return functools.cache(lambda model, name="tokenizer.json": Path(hf_hub_download(model, name)))


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new interpreter, which must exit cleanly, and gives what it printed.

    Keywords are environment variables; None removes one.
    """

    def run(code, **variables):
        environment = {k: str(v) for k, v in (os.environ | variables).items() if v is not None}
        result = subprocess.run(
            [sys.executable, "-X", "utf8", "-X", "faulthandler", "-c", textwrap.dedent(code)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert result.returncode == 0, f"exit status {result.returncode}\n{result.stderr}"
        return result.stdout.strip()

    return run
