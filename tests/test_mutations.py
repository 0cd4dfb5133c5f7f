"""A damaged model file gives a clear error at load, or right results.

MAXMUNCH_EXAMPLES sets how many files of each format are tried. Run it with NUMBA_BOUNDSCHECK=1.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

import model_mutants
import pytest
from hypothesis import settings
from tokenizer_files import MODES, SPECIAL

from maxmunch import AddedTokens, ModelError, Tokenizer

TEXTS = ["", "ab a,b1  aab abab", " Ａb\tﬁ é中z😀 Bé <m> ba\x01b ", "a" * 25 + " bb 11\n"]


class Reference:
    """The ids and decoded text that tokenizers or sentencepiece give, or None if they fail."""

    def __init__(self):
        self._child = None

    def __call__(self, path):
        self._child = self._child or subprocess.Popen(
            [sys.executable, Path(__file__).with_name("mutation_reference.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        print(json.dumps([str(path), TEXTS]), file=self._child.stdin, flush=True)
        if line := self._child.stdout.readline():
            return json.loads(line)
        return self.close()

    def close(self):
        if self._child:
            self._child.communicate()
        self._child = None


@pytest.fixture(scope="module")
def reference():
    reference = Reference()
    yield reference
    reference.close()


def as_json(vocab_txt):
    """The tokenizer.json that stands for an uncased vocab.txt."""
    lines = vocab_txt.read_bytes().decode("utf-8-sig").removesuffix("\n").split("\n")
    vocab = {line.rstrip(" \t\n\v\f\r\x85"): id for id, line in enumerate(lines)}
    content = model_mutants.DOCUMENTS[0] | {"padding": None, "post_processor": None}
    content["model"] = content["model"] | {"vocab": vocab, "unk_token": "[UNK]"}
    content["model"]["max_input_chars_per_word"] = 100
    names = vocab.keys() & {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}
    content["added_tokens"] = [content["added_tokens"][0] | {"content": name} for name in names]
    if {"[CLS]", "[SEP]"} <= names:
        ends = {role: [name := f"[{role.upper()}]", vocab[name]] for role in ("cls", "sep")}
        content["post_processor"] = {"type": "BertProcessing", **ends}
    (path := vocab_txt.with_suffix(".json")).write_text(json.dumps(content))
    return path


def is_comparable(path):
    """Whether the file stays clear of what maxmunch and tokenizers are meant to do differently."""
    if path.suffix != ".json":
        return True
    content = json.loads(path.read_text("utf-8", "replace"))  # In a field that is not read.
    model, added = content["model"], content.get("added_tokens") or ()
    vocab, special = dict(model["vocab"]), {one["content"] for one in added if one.get("special")}
    # Special tokens and the unknown piece never match normalized text.
    if special & (vocab.keys() - SPECIAL) or model.get("unk_id"):
        return False
    if "<s>" in str(content.get("normalizer")):
        return False
    # An id that two tokens share may decode as either.
    return isinstance(model["vocab"], list) or len(set(vocab.values())) == len(vocab)


def use(tokenizer, allow_special):
    """The ids and decoded text of each of TEXTS, and whatever else the backends must agree on."""
    rows, rest = [], []
    batch = tokenizer.encode_batch(TEXTS, offsets=True, allow_special=allow_special)
    for text, ids in zip(TEXTS, batch.tolist(), strict=True):
        encoding = tokenizer.encode(text, allow_special=allow_special)
        assert encoding.ids == ids
        assert encoding.tokens == [tokenizer.id_to_token(id) for id in ids]
        assert None not in encoding.tokens
        assert all(0 <= start <= end <= len(text) for start, end in encoding.offsets)
        rows.append([ids, tokenizer.decode(ids)])
        rest += [encoding.offsets, encoding.word_ids, tokenizer.encode(text, text).type_ids]
    rest += [batch.offsets.tolist(), batch.padded(pad_id=0)["input_ids"].tolist()]
    rest += [window.ids for window in tokenizer.windows(TEXTS[2], max_length=12, stride=2)]
    try:
        lattice = tokenizer.lattice(TEXTS[2])
    except ValueError as error:
        assert "needs a Unigram model" in str(error)
    else:
        assert all(0 <= share <= 1 + 1e-6 for share in lattice.marginals())
        assert lattice.nbest(2)[0].score == pytest.approx(lattice.viterbi().score)
        rest += [lattice.viterbi().ids, tokenizer.sample_batch(TEXTS, alpha=1, seed=0).tolist()]
    return rows, rest


def outcome(path, load, work):
    """What `work` gives, or None if the file is refused."""
    try:
        loaded = load()
    except ModelError as error:
        assert str(error).startswith(f"{path}: ") and len(str(error)) < len(str(path)) + 500
        return None
    try:
        return work(loaded)
    except ValueError as error:  # A Unigram model may do without one, and refuse some texts.
        if "has no unk_id" not in str(error):
            raise
        return None


def split(tokens):
    parts = list(map(tokens.split, TEXTS))
    assert ["".join(text for text, _ in row) for row in parts] == TEXTS
    return parts


def check(path, reference):
    """Whether the file's results were compared with the reference's."""
    options = {"lowercase": True} if path.suffix == ".txt" else {}
    found = [
        outcome(path, lambda b=backend: AddedTokens.from_file(path, backend=b), split)
        for backend in ("ahocorasick", "compiled")
    ]
    assert found[0] == found[1]
    results = [
        outcome(
            path,
            lambda mode=mode: Tokenizer.from_file(path, backend=mode, **options),
            lambda tokenizer: use(tokenizer, allow_special=path.suffix != ".model"),
        )
        for mode in MODES
    ]
    assert results[0] == results[1]
    expected = results[0] and is_comparable(path) and reference(as_json(path) if options else path)
    if expected:
        assert results[0][0] == expected
    if expected and path.suffix == ".json":
        for parts, (ids, _) in zip(found[0], expected, strict=True):
            remaining = iter(ids)
            assert all(id is None or id in remaining for _, id in parts)
    return bool(expected)


@pytest.mark.parametrize(
    ("name", "mutate"),
    [
        ("tokenizer.json", model_mutants.tokenizer_json),
        ("vocab.txt", model_mutants.vocab_txt),
        ("spiece.model", model_mutants.sentencepiece_model),
    ],
)
def test_mutants(tmp_path, reference, name, mutate):
    path, count, compared = tmp_path / name, settings().max_examples, 0
    for seed in range(count):
        change, data = mutate(random.Random(seed))
        path.write_bytes(data)
        try:
            compared += check(path, reference)
        except Exception as error:
            error.add_note(f"seed {seed}: {change}")
            raise
    assert count // 10 < compared < count
