"""Whole processes: the first compilation, a later start from its cache, and jobs without Numba."""

import os
import subprocess
import sys

import pytest

from maxmunch import Tokenizer

from .inputs import model_file

# Small jobs, with the backend left open, and the results that they must give.
JOBS = {
    "find": ("Matcher(['a', 'ab'], backend=backend).find('ab')", [(0, 2, 1)]),
    "find_overlapping": ("Matcher(['b'], backend=backend).find_overlapping('ab')", [(1, 2, 0)]),
    "AddedTokens.find": ("AddedTokens(['<s>'], backend=backend).find('a<s>')", [(1, 4, 0)]),
    "encode_batch": ("Segmenter({'[UNK]': 0}, backend=backend).encode_batch(['a'])", [[0]]),
}


def time_process(bench, name, script, *, cache, rounds):
    def run(script):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        # Without a pipe to wait on, a timeout polls, and rounds the time up to 50 ms.
        command = [sys.executable, "-c", script]
        subprocess.run(command, env=environment, check=True, timeout=300, stdout=subprocess.PIPE)

    return bench.time(name, run, script, read=None, unit="s", rounds=rounds).seconds


def write_script(backend, jobs):
    imports = "import sys; from maxmunch import AddedTokens, Matcher, Segmenter"
    checks = [f"assert {call}.tolist() == {expected}" for call, expected in jobs]
    return "\n".join([imports, f"backend = {backend!r}", *checks])


def time_first_and_later(bench, job, script, cache):
    first = time_process(bench, "first", script, cache=cache, rounds=1)
    later = time_process(bench, "later", script, cache=cache, rounds=2)
    bench.limit(f"Start-up, {job}, first compilation", first, "s", under=15)
    bench.limit(f"Start-up, {job}, a later process", later, "s", under=1)


@pytest.mark.parametrize("job", JOBS)
def test_startup(bench, tmp_path, job):
    time_first_and_later(bench, f"`{job}`", write_script("compiled", [JOBS[job]]), tmp_path)


@pytest.mark.parametrize("model", ["BERT uncased", "T5"], ids=["BERT", "T5"])
def test_startup_tokenizer(bench, tmp_path, model):
    path = model_file(model)
    expected = Tokenizer.from_file(path, backend="interpreted").encode("Hello, world").ids
    script = (
        "from maxmunch import Tokenizer\n"
        f"tokenizer = Tokenizer.from_file({path!r}, backend='compiled')\n"
        f"assert tokenizer.encode_batch(['Hello, world'])[0] == {expected}"
    )
    time_first_and_later(bench, f"`Tokenizer`, {model}", script, tmp_path)


def test_startup_without_numba(bench, tmp_path):
    small = write_script("auto", JOBS.values()) + "\nassert 'numba' not in sys.modules"
    seconds = time_process(bench, "auto", small, cache=tmp_path, rounds=3)
    bench.limit("Start-up, small jobs on `auto`, Numba never imported", seconds, "s", under=1)
