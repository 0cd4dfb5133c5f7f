"""Asking the timing processes for a figure, and comparing what the libraries returned."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from sentencepiece import SentencePieceProcessor

from maxmunch.formats import read_vocabulary

from .harness import Timing, utf8_size
from .inputs import model_file

OURS, REFERENCE, OLD_REFERENCE = "maxmunch", "tokenizers 1.0.1", "tokenizers 0.23.3"
OLD_INTERPRETER = "MAXMUNCH_TOKENIZERS_0"
NO_OLD_INTERPRETER = f"Rows are missing: {OLD_INTERPRETER} names no Python with {OLD_REFERENCE}."
WORDPIECE = "BERT uncased"
# Peers differ from us in documented ways, but not on many documents at once.
LEAST_AGREEMENT = 0.9


def peers_for(model):
    """nanotoken loads only WordPiece, and sentencepiece only its own files."""
    return [REFERENCE, "tokie", "nanotoken" if model == WORDPIECE else "sentencepiece"]


@cache
def ids_by_piece(model):
    return read_vocabulary(model_file(model))


@cache
def renumbering(model):
    """For each id of a SentencePiece file, the id of that piece in the tokenizer.json."""
    processor = SentencePieceProcessor(model_file=model_file(model, sentencepiece=True))
    pieces = processor.id_to_piece(list(range(len(processor))))
    return np.array([ids_by_piece(model)[piece] for piece in pieces])


class Processes:
    """One timing process for each interpreter and thread count. Only one works at a time."""

    def __init__(self):
        self._running = {}

    def time(self, library, model, job, data, *, threads=1, unit="MB/s", kept=False):
        """A `Timing`, and the output for each item of `data`.

        With `kept`, there is one round, on a tokenizer that stays for that job's next request.
        """
        interpreter = os.environ[OLD_INTERPRETER] if library == OLD_REFERENCE else sys.executable
        key = interpreter, threads
        if key not in self._running or self._running[key].poll() is not None:
            script = Path(__file__).with_name("tokenizer_process.py")
            self._running[key] = subprocess.Popen(
                [interpreter, script, str(threads)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
        process = self._running[key]
        path = model_file(model, sentencepiece=library == "sentencepiece")
        family = "WordPiece" if model == WORDPIECE else "Unigram"
        pickle.dump((library, path, family, job, data, kept), process.stdin)
        process.stdin.flush()
        reply = pickle.load(process.stdout)
        if isinstance(reply, str):
            raise RuntimeError(f"{library} failed:\n{reply}")
        seconds, outputs = reply
        assert len(outputs) == len(data), f"{library} lost or gained rows"
        if library == "sentencepiece":
            outputs = [renumbering(model)[ids] for ids in outputs]
        if library == "tokie" and model != WORDPIECE:  # It leaves out the template's last token.
            outputs = [np.append(ids, ids_by_piece(model)["</s>"]) for ids in outputs]
        amount = utf8_size(data) if unit == "MB/s" else len(data) if unit == "µs" else 1
        return Timing(library, seconds, None, amount, unit), outputs

    def close(self):
        for process in self._running.values():
            process.kill()
            process.wait()
            process.stdout.close()
            with suppress(BrokenPipeError):
                process.stdin.close()


def compare(bench, job, ours, theirs, *, exact=(), same=np.array_equal):
    """Note how many outputs differ for each peer, whose outputs may be for the first inputs only.

    Fails if one differs for a peer in `exact`, or if too many agree with no peer at all.
    """
    agrees = {name: np.array(list(map(same, ours, outputs))) for name, outputs in theirs.items()}
    counts = [f"{name} {np.sum(~row):,} of {len(row):,}" for name, row in agrees.items()]
    summary = f"{job}: outputs that differ from ours: {', '.join(counts)}."
    bench.note(summary)
    assert all(agrees[name].all() for name in exact), summary
    assert np.any(list(agrees.values()), axis=0).mean() >= LEAST_AGREEMENT, summary
