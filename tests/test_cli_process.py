"""The command as a process: terminals, pipes and signals."""

import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and signals")
FIND = [sys.executable, "-m", "maxmunch", "find", "-e", "é", "--backend", "ahocorasick"]


@pytest.fixture
def many_matches(tmp_path):
    path = tmp_path / "text"
    path.write_bytes("é".encode() * 50_000)
    return path


def test_a_terminal_gets_highlighted_lines():
    screen, terminal = os.openpty()
    environment = {**os.environ, "NO_COLOR": "1", "PYTHONIOENCODING": "ascii"}
    subprocess.run(FIND, input="no\ncafé".encode(), stdout=terminal, env=environment, check=True)
    shown = os.read(screen, 1000)
    os.close(terminal)
    os.close(screen)
    assert shown.rstrip() == b"2:caf\x1b[7m\\xe9\x1b[0m"


def test_a_closed_pipe_ends_quietly(many_matches):
    with subprocess.Popen([*FIND, many_matches], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_an_interrupt_ends_quietly(many_matches):
    def allow_interrupts():  # Background jobs inherit an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [*FIND, many_matches], stdout=PIPE, stderr=PIPE, preexec_fn=allow_interrupts
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", -signal.SIGINT)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_error():
    with open("/dev/full", "wb") as full:
        result = subprocess.run(FIND, input="é".encode(), stdout=full, stderr=PIPE)
    assert result.returncode == 2
    assert result.stderr == b"maxmunch: standard output: No space left on device\n"


def test_a_small_search_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "maxmunch", "find", "-e", "a"]
    result = subprocess.run(command, input="a", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numba", "matplotlib", "huggingface_hub"}
