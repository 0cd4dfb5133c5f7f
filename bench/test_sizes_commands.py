"""The commands as whole processes, for the table of sizes."""

import json
import os
import subprocess
import sys
from functools import partial

import pytest

from maxmunch import Tokenizer

from .harness import check
from .inputs import model_file, pieces
from .mixed_text import LARGE, SIZES
from .tokenizer_peers import REFERENCE, WORDPIECE

MAXMUNCH = [sys.executable, "-m", "maxmunch"]
COMPARE_SHARE = 16  # It runs the interpreted backends too.
ENCODE_SCRIPT = """
import json, sys, tokenizers
tokenizers.set_max_threads(1)
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1]).compile()
with open(sys.argv[2], encoding="utf-8", newline="\\n") as file:
    while lines := file.readlines(1_000_000):
        for row in tokenizer.encode_batch(lines):
            print(json.dumps({"ids": row.ids}))
"""

pytestmark = pytest.mark.parametrize("size", SIZES)


@pytest.fixture
def text(mixed_text, size):
    return mixed_text.pieces[size][0]


@pytest.fixture
def files(tmp_path, text):
    """A file of patterns, BERT's words of eight letters or more, and the file of the text."""
    words = [piece for piece in pieces("BERT") if piece.isalpha() and len(piece) >= 8]
    paths = tmp_path / "patterns.txt", tmp_path / "text.txt"
    for path, content in zip(paths, ["\n".join(words), text], strict=True):
        path.write_bytes(content.encode())
    return paths


@pytest.fixture
def race(bench, mixed_text, size):
    """Time our command and the peer's, each a (name, command, reader of its lines)."""

    def run(command, statuses, environment, _):
        process = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
        assert process.returncode in statuses
        return process.stdout

    def time(statuses, name, command, read):
        # grep is fastest on bytes. The first round fills the compile cache.
        environment = os.environ | ({"LC_ALL": "C"} if command[0] == "grep" else {})
        call = partial(run, command, statuses, environment)
        return bench.time(
            name, call, None, read=lambda output: read(output.splitlines()), unit="s", rounds=2
        )

    def race(job, *sides, statuses=(0,)):
        timings = [time(statuses, *side) for side in sides]
        check(timings)
        peer = timings[1].name if timings[1:] else None
        figures = [(timing.seconds, 1) for timing in timings]
        bench.size(job, mixed_text.titles[size], peer, *figures)

    return race


def test_command_find(race, files):
    def read_ours(lines):
        return list("\n".join(json.loads(line)["text"] for line in lines).encode())

    def read_grep(lines):
        return list(b"\n".join(line.partition(b":")[2] for line in lines))

    race(
        "`maxmunch find`",
        ("maxmunch", [*MAXMUNCH, "find", "-f", *files], read_ours),
        ("`grep -F -o -b`", ["grep", "-a", "-F", "-o", "-b", "-f", *files], read_grep),
        statuses=(0, 1),
    )


def test_command_encode(race, files):
    def read(lines):
        return [id for line in lines for id in json.loads(line)["ids"]]

    arguments = [model_file(WORDPIECE), files[1]]
    race(
        "`maxmunch encode`",
        ("maxmunch", [*MAXMUNCH, "encode", *arguments, "-o", "-", "--threads", "1"], read),
        (f"a script on {REFERENCE}", [sys.executable, "-c", ENCODE_SCRIPT, *arguments], read),
    )


def test_command_lattice(bench, race, mixed_text, text, size):
    if size == LARGE:  # The text is an argument, and the system limits their length.
        bench.size("`maxmunch lattice`", mixed_text.titles[size], None)
        return
    model = model_file("T5")

    def read(lines):
        best = Tokenizer.from_file(model).lattice(text).viterbi()
        assert float(lines[1].split()[1]) == pytest.approx(best.score, abs=1e-3)
        return []

    race("`maxmunch lattice`", ("maxmunch", [*MAXMUNCH, "lattice", "--", model, text], read))


def test_command_compare(race, files, text, size):
    """Its status of 0 says that the backends agree."""
    share = COMPARE_SHARE if size == LARGE else 1
    files[1].write_bytes(text[: len(text) // share].encode())
    command = [*MAXMUNCH, "compare", "-f", *files]
    job = f"`maxmunch compare`, on 1/{COMPARE_SHARE} of the longest input"
    race(job, ("maxmunch", command, lambda lines: []))
