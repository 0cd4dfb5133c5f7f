"""`maxmunch find` on pipes that are slow or long."""

import gzip
import json
import os
import select
import subprocess
import sys
import zlib
from subprocess import PIPE

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory accounting")
FIND = [sys.executable, "-m", "maxmunch", "find"]
# A child's peak starts from its parent's, so a small process stands between it and pytest.
MEASURE = """
import resource, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as process:
    found = sum(block.count(b"@") for block in iter(process.stdout.read1, b""))
print(process.returncode, found, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = dict(special=True, normalized=False, single_word=False, lstrip=True, rstrip=False)
    description = {
        "version": "1.0",
        "added_tokens": [{"id": 1, "content": "<@>", **flags}],
        "model": {"type": "BPE", "vocab": {"a": 0}, "merges": []},
    }
    (tmp_path / "model.json").write_text(json.dumps(description))


def count_in_bounded_memory(options, content):
    """How many `@` the command writes."""
    command = [sys.executable, "-c", MEASURE, *FIND, *options]
    result = subprocess.run(command, input=content, capture_output=True, check=True)
    status, found, peak = map(int, result.stdout.split())
    assert (status, result.stderr) == (0, b"")
    assert peak < 300e6
    return found


@pytest.mark.parametrize(
    "options",
    [["-e<@>"], ["-e<@>", "--format=lines"], ["--added=model.json", "--replace=@"]],
    ids=" ".join,
)
def test_an_endless_gzipped_line(options):
    subprocess.run([*FIND, *options, "--backend=compiled"], input=b"<@>", stdout=PIPE, check=True)
    content = gzip.compress(b"word " * 200_000) * 320 + gzip.compress(b"<@> word <@>")
    assert count_in_bounded_memory(options, content) == 2


def test_dense_matches():
    options = ["--overlapping", "--count", *(f"-e{'a' * size}" for size in range(1, 201))]
    assert count_in_bounded_memory(options, b"a" * 100_000) == 0
    assert count_in_bounded_memory(["-ea", f"--replace={'@' * 4000}"], b"a" * 80_000) == 320e6


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        ["-e<@>", "-ea far longer pattern"],
        ["-e<@>", "-iw", "--format=lines"],
        ["-e<@>", "-ea far longer pattern", "--overlapping", "--format=lines"],
        ["-e<@>", "--replace=<@>"],
        ["--added=model.json"],
    ],
    ids=" ".join,
)
def test_a_match_is_written_before_the_pipe_closes(options, packed):
    packer = zlib.compressobj(wbits=31)
    line = b"a <@>\n"
    with subprocess.Popen([*FIND, *options], stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        process.stdin.write(
            packer.compress(line) + packer.flush(zlib.Z_SYNC_FLUSH) if packed else line
        )
        shown = b""
        while b"<@>" not in shown:
            assert select.select([process.stdout], [], [], 30)[0]
            block = os.read(process.stdout.fileno(), 1000)
            assert block
            shown += block
        process.communicate(packer.flush() if packed else b"")
    assert process.returncode == 0
