"""Hub models against tokenizers and sentencepiece, on the corpus and on every code point.

MAXMUNCH_DOCUMENTS=n keeps n documents of each text, for a quick run.
"""

import base64
import functools
import itertools
import json
import math
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import regex
import sentencepiece
import tokenizer_files as files
import tokenizers
from test_formats import reference, resave, sentencepiece_file

from maxmunch import AddedTokens, Tokenizer

pytestmark = pytest.mark.real

BERT, T5, XLMR = (
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
)
DISTINCT = [
    BERT,
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-mpnet-base-v2",
    T5,
    "google/flan-t5-small",
    XLMR,
]
TWINS = {
    "intfloat/e5-small-v2": BERT,
    "sentence-transformers/all-MiniLM-L6-v2": BERT,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": XLMR,
}
TEXTS = ["english", "multilingual", "chat", "social", "words", "code points"]


@pytest.fixture(scope="module")
def documents(corpus):
    """Whole lines in runs of about 2,000 characters, which together are the whole text."""

    @functools.cache
    def read(name):
        if name == "code points":
            words = [f"a{chr(n)}b " for n in range(0x110000) if not 0xD800 <= n < 0xE000]
            found = ["".join(words[n : n + 32]) for n in range(0, len(words), 32)]
        else:
            found = re.findall(r"(?s).{1,2000}[^\n]*\n?", corpus(name))
        most = int(os.environ.get("MAXMUNCH_DOCUMENTS", len(found)))
        return found[:: max(1, len(found) // most)]

    return read


@pytest.fixture(scope="module")
def old_tokenizers(tmp_path_factory):
    """Runs tokenizers 0.23.3, in another interpreter, on jobs of (JSON, texts)."""
    folder = tmp_path_factory.mktemp("old")
    python, environment = os.environ.get("MAXMUNCH_TOKENIZERS_0"), dict(os.environ)
    if not python:
        python, environment["PYTHONPATH"] = sys.executable, str(folder / "packages")
        install = ["install", "--quiet", "--no-deps", "--target", environment["PYTHONPATH"]]
        subprocess.run([python, "-m", "pip", *install, "tokenizers==0.23.3"], check=True)

    def run(jobs):
        """For each text of each job: ids, spans, and word ids (-1 for none)."""
        script = Path(__file__).with_name("tokenizer_offsets_reference.py")
        job = json.dumps(jobs).encode()
        done = subprocess.run([python, script], input=job, stdout=subprocess.PIPE, env=environment)
        assert done.returncode == 0
        numbers, place = np.frombuffer(done.stdout, np.intc), 0
        while place < len(numbers):
            size = int(numbers[place])
            ids, words, spans = np.split(
                numbers[place + 1 : place + 1 + 4 * size], [size, 2 * size]
            )
            yield ids.tolist(), spans.reshape(-1, 2), words
            place += 1 + 4 * size

    return run


class Model:
    def __init__(self, path, folder):
        self.path, self.folder = path, folder
        self.source = path.read_text("utf-8")
        self.ours = Tokenizer.from_file(path, backend="compiled")
        self.theirs = reference(path)
        content = json.loads(self.source)
        self.special = {one["content"]: one["id"] for one in content["added_tokens"]}
        self.marker = self.ours.token_to_id("▁") if "unk_id" in content["model"] else None

    @functools.cached_property
    def character_map(self):
        """sentencepiece's reading of the model's map."""
        data = base64.b64decode(re.search(r'"precompiled_charsmap": ?"(.*?)"', self.source)[1])
        path = sentencepiece_file(self.folder, normalizer={2: data, 3: False, 4: False, 5: False})
        return sentencepiece.SentencePieceNormalizer(model_file=str(path)).normalize

    @functools.cached_property
    def after_the_map(self):
        """The reference without its map, in which no text spells a special piece."""
        source = re.sub(
            r'"type": ?"Precompiled",\s*"precompiled_charsmap": ?".*?"',
            '"type":"Sequence","normalizers":[]',
            self.source,
        )
        names = "|".join(map(re.escape, self.special))
        path = self.folder / "unmapped.json"
        path.write_text(re.sub(f'"({names})"', '"\\1 absent"', source), "utf-8")
        return reference(path)

    def corrected(self, text):
        """The reference's ids, with the longest rule of the map and without look-alikes."""
        ids = []
        parts = re.split(f"({'|'.join(map(re.escape, self.special))})", text)
        for number, part in enumerate(parts):
            if number % 2:
                ids.append(self.special[part])
            else:
                mapped = self.character_map(part)
                ids += self.after_the_map.encode(mapped, add_special_tokens=False).ids
        return ids

    def check_ids(self, texts, ours=None):
        batch = (ours or self.ours).encode_batch(
            texts, allow_special=True, add_special_tokens=False
        )
        expected = self.theirs.encode_batch(texts, add_special_tokens=False)
        for text, ids, theirs in zip(texts, batch, expected, strict=True):
            if ids != theirs.ids:
                assert ids == (self.corrected(text) if self.marker else theirs.ids), ascii(text)

    def drifts(self, text):
        """Whether the map deletes the first character of a stretch, which shifts their offsets."""
        stretches = re.split("|".join(map(re.escape, self.special)), text)
        return self.marker and any(one and not self.character_map(one[0]) for one in stretches)

    def maps_differently(self, text, start, end):
        """Whether the span touches a cluster that they map otherwise than by the longest rule,
        or a deleted character, onto which their offsets drift after an expansion."""
        if not self.marker:
            return False
        mapped = self.character_map
        for match in regex.finditer(r"\X", text):
            if match.start() <= end and start < match.end():
                cluster, theirs = match[0], "".join(map(mapped, match[0]))
                if len(cluster.encode()) < 6:
                    prefixes = (cluster[:size] for size in range(1, len(cluster) + 1))
                    theirs = next((mapped(one) for one in prefixes if mapped(one) != one), theirs)
                if theirs != mapped(cluster):
                    return True
        pairs = itertools.pairwise(text[start : end + 1])
        return any(len(mapped(one)) > 1 and not mapped(following) for one, following in pairs)

    def check_offsets(self, texts, old_tokenizers):
        """Returns the share of texts that could be compared."""
        batch = self.ours.encode_batch(texts, allow_special=True, offsets=True)
        compared = 0
        for row, (text, old) in enumerate(
            zip(texts, old_tokenizers([(self.source, texts)]), strict=True)
        ):
            encoding = self.ours.encode(text, allow_special=True)
            spans = batch.offsets[batch.bounds[row] : batch.bounds[row + 1]]
            assert encoding.offsets == list(zip(*spans.T.tolist(), strict=True)), ascii(text)
            if encoding.ids == old[0] and not self.drifts(text):
                compare_details(text, encoding, spans, old, self.marker, self.maps_differently)
                compared += 1
        return compared / len(texts)


def compare_details(text, encoding, spans, old, marker, excused=None):
    ids, their_spans, words = old
    for token in np.flatnonzero((spans != their_spans).any(axis=1)):
        start, end = spans[token]
        if ids[token] == marker and not text[start:end].strip():
            continue
        low = max(0, start - 8)
        assert excused and excused(text, start, end), (
            f"{encoding.tokens[token]!a} in {text[low : end + 8]!a}: "
            f"{spans[token] - low}, not {their_spans[token] - low}"
        )
    assert [-1 if n is None else n for n in encoding.word_ids] == words.tolist(), ascii(text)


@pytest.fixture(scope="module")
def model(request, hub_file, tmp_path_factory):
    return Model(hub_file(request.param), tmp_path_factory.mktemp("model"))


def each(names):
    return pytest.mark.parametrize("model", names, indirect=True)


@each(DISTINCT)
@pytest.mark.parametrize("name", TEXTS)
def test_ids(model, documents, name):
    model.check_ids(documents(name))
    if name == "code points":
        model.check_ids([re.sub("(?s)a(.)b ", r"\1 ", text) for text in documents(name)])


@each(DISTINCT)
@pytest.mark.parametrize("name", TEXTS)
def test_offsets_and_word_ids(model, documents, old_tokenizers, name):
    assert model.check_offsets(documents(name), old_tokenizers) > 0.8


@pytest.mark.parametrize("twin", TWINS)
def test_twins_have_the_pipeline_and_vocabulary_of_a_model_tested_in_full(twin, hub_file):
    one, other = (
        json.loads(tokenizers.Tokenizer.from_file(str(hub_file(name))).to_str())
        for name in (twin, TWINS[twin])
    )
    for part in "normalizer", "piece_normalizer", "pre_tokenizer", "model":
        same = one[part] == other[part]
        assert same, part


@each([*DISTINCT, *TWINS])
def test_hard_text_in_every_mode_and_file_version(model, documents, old_tokenizers):
    special = list(model.special)[:5] + list(model.special)[-1:]
    parts = [*files.HARD, *files.LONG, *files.PLAIN * 4, *special * 2, "＜/s＞", "the", " of"]
    texts = files.random_texts(parts, 3000, 12)
    texts += [text for name in TEXTS for text in documents(name)[:50]]
    model.check_ids(texts)
    model.check_ids(texts[:150], Tokenizer.from_file(model.path, backend="interpreted"))
    resaved = Tokenizer.from_file(resave(model.path, model.folder), backend="compiled")
    model.check_ids(texts, resaved)
    for text, pair in zip(texts[:300], texts[300:], strict=False):
        one, other = (t.encode(text, pair, allow_special=True) for t in (model.ours, resaved))
        assert (one.ids, one.type_ids, one.word_ids) == (other.ids, other.type_ids, other.word_ids)
        # Version 2.0 has no place for Roberta's trim_offsets.
        assert one.offsets == other.offsets or "RobertaProcessing" in model.source[:5000]
    theirs, ours = model.theirs.encode(("a b", "c")), model.ours.encode("a b", "c")
    assert (ours.ids, ours.type_ids) == (theirs.ids, theirs.type_ids)

    found = set(model.ours.encode_batch(texts, add_special_tokens=False).ids.tolist())
    assert {name for name, id in model.special.items() if id in found} <= {"[UNK]", "<unk>"}
    assert model.check_offsets(texts, old_tokenizers) > 0.5


def test_offsets_of_random_pipelines(old_tokenizers, tmp_path):
    generator, jobs = random.Random(0), []
    normalizers = [one for one in files.NORMALIZERS if one != files.PRECOMPILED]
    hard = [one for one in files.HARD if one != "\u2e43"]  # Not yet punctuation in 0.23.3.
    for seed in range(700):
        flags = generator.sample(["normalized", "lstrip", "rstrip", "single_word"], 2)
        content = files.document(
            generator.choice(list(files.MODELS)),
            generator.sample(normalizers, generator.randint(0, 2)),
            generator.choice([*files.USUAL_SPLITTERS, *([one] for one in files.SPLITTERS[3:])]),
            [files.added("<m>", *flags[: generator.randint(0, 2)])],
            generator.choice(list(files.PROCESSORS)),
        )
        parts = [*files.PLAIN, "<m>", *generator.sample(hard, 8)]
        jobs.append((json.dumps(content), files.random_texts(parts, 20, 8, seed)))
    results, compared = old_tokenizers(jobs), 0
    for source, texts in jobs:
        tokenizer = files.load(tmp_path, source, "compiled")
        marker = tokenizer.token_to_id("_" if '"replacement": "_"' in source else "▁")
        for text, old in zip(texts, results, strict=False):
            encoding = tokenizer.encode(text)
            if encoding.ids == old[0]:
                compared += 1
                spans = np.array(encoding.offsets).reshape(-1, 2)
                try:
                    compare_details(text, encoding, spans, old, marker)
                except AssertionError as error:
                    error.add_note(source[: source.index('"decoder"')])
                    raise
    assert compared > 12_000


@pytest.mark.parametrize(("name", "lowercase"), [(BERT, True), (DISTINCT[1], False)])
def test_vocab_txt(hub_file, documents, name, lowercase):
    plain = Tokenizer.from_file(hub_file(name, "vocab.txt"), lowercase=lowercase)
    full = Tokenizer.from_file(hub_file(name))
    for text in TEXTS:
        texts = [*documents(text), "a [MASK] b[SEP]"]
        one, other = (
            t.encode_batch(texts, allow_special=True, offsets=True) for t in (plain, full)
        )
        for column in "ids", "bounds", "offsets":
            assert np.array_equal(getattr(one, column), getattr(other, column)), (text, column)


@pytest.mark.parametrize("file", [(T5, "spiece.model"), (XLMR, "sentencepiece.bpe.model")], ids=str)
def test_model_files_equal_sentencepiece_but_for_near_ties(hub_file, documents, file):
    ours = Tokenizer.from_file(hub_file(*file))
    theirs = sentencepiece.SentencePieceProcessor(str(hub_file(*file)))
    pieces = theirs.id_to_piece(list(range(len(theirs))))
    scores = theirs.get_score(list(range(len(theirs))))
    hard = files.random_texts([*files.HARD, *files.PLAIN * 4, "</s>", "<unk>"], 5000, 12)
    for texts in [hard, *map(documents, TEXTS)]:
        batch = ours.encode_batch(texts, add_special_tokens=False)
        for text, ids, expected in zip(texts, batch, theirs.encode(texts), strict=True):
            if ids != expected:
                spelled = ["".join(pieces[id] for id in row) for row in (ids, expected)]
                assert spelled[0] == spelled[1], ascii(text)
                gain = math.fsum([scores[id] for id in ids] + [-scores[id] for id in expected])
                assert 0 <= gain < 0.05, ascii(text)


@pytest.fixture(scope="module", params=files.MODES)
def pretrained(request):
    return functools.cache(functools.partial(Tokenizer.from_pretrained, backend=request.param))


def test_encode_edge_cases(pretrained, edge_cases):
    for row in edge_cases("encode"):
        name, text, special = (row["input"][key] for key in ["model", "text", "add_special_tokens"])
        encoding = pretrained(name).encode(text, add_special_tokens=special, allow_special=True)
        assert encoding.ids == row["expected"]["ids"], row["id"]
        for (start, end), span in zip(encoding.offsets, row["expected"]["offsets"], strict=True):
            assert [start, end] == span if span else not text[start:end].strip(), row["id"]


def test_lattice_edge_cases(pretrained, edge_cases):
    for row in edge_cases("lattice"):
        given, expected = row["input"], row["expected"]
        lattice = pretrained(given["model"]).lattice(given["text"])
        assert lattice.text == expected["normalized"]
        assert [[a, b, lattice.text[a:b]] for a, b, _ in lattice.edges] == expected["edges"]
        marginals = lattice.marginals(alpha=given["alpha"])
        assert list(marginals) == pytest.approx(expected["marginals"], abs=1e-4)
        best = [list(path.pieces) for path in lattice.nbest(given["nbest"])]
        assert best == [path["pieces"] for path in expected["nbest"]]


def test_other_edge_cases(pretrained, edge_cases):
    for row in edge_cases("other", op="encode_untrusted") + edge_cases(
        "other", op="add_tokens_then_encode"
    ):
        tokenizer = pretrained(row["input"]["model"])
        if "added" in row["input"]:
            tokenizer = tokenizer.with_added_tokens(row["input"]["added"])
        encoding = tokenizer.encode(row["input"]["text"], add_special_tokens=False)
        assert encoding.ids == row["expected"]["ids"], row["id"]
    for row in edge_cases("other", op="windows"):
        options = {key: row["input"][key] for key in ["text", "pair", "max_length", "stride"]}
        windows = functools.partial(pretrained(row["input"]["model"]).windows, **options)
        if "error" in row["expected"]:
            with pytest.raises(ValueError, match="stride"):
                windows()
        else:
            assert row["expected"] == [
                {"ids": one.ids, "type_ids": one.type_ids, "offsets": [*map(list, one.offsets)]}
                for one in windows()
            ]


def wordpiece(vocab, unk_token="[UNK]", prefix="##", longest=100):
    options = {"continuing_subword_prefix": prefix, "max_input_chars_per_word": longest}
    vocab = {token: id for id, token in enumerate(vocab)}
    return files.step("WordPiece", vocab=vocab, unk_token=unk_token, **options)


@pytest.mark.parametrize("mode", files.MODES)
def test_tensorflow_text_sentences(mode, public_cases, tmp_path):
    rows = [row for row in public_cases("tensorflow_text") if row["mode"] == "end_to_end"]
    assert rows
    for row in rows:
        model = wordpiece(row["vocab"], row["unk_token"], row["prefix"], row["max_bytes_per_word"])
        normalizer = files.bert(clean=False, lowercase=False)
        content = files.document(model, [normalizer], [files.BERT_SPLIT])
        encoding = files.load(tmp_path, content, mode).encode(row["text"])
        assert encoding.ids == row["ids"], row
        spans = [tuple(len(row["text"][:n].encode()) for n in span) for span in encoding.offsets]
        assert spans == list(zip(row["byte_starts"], row["byte_ends"], strict=True)), row


@pytest.mark.parametrize("mode", files.MODES)
def test_bert_cases(mode, public_cases, tmp_path):
    for row in public_cases("bert"):
        if row["stage"] != "wordpiece":
            vocab = row.get("vocab") or ["[UNK]", "[CLS]", "[SEP]", *dict.fromkeys(row["pieces"])]
            path = tmp_path / "vocab.txt"
            path.write_text("\n".join(vocab), "utf-8")
            tokenizer = Tokenizer.from_file(path, lowercase="uncased" in row["stage"], backend=mode)
            assert tokenizer.encode(row["text"], add_special_tokens=False).tokens == row["pieces"]


@pytest.mark.parametrize("mode", files.MODES)
def test_added_token_cases(mode, public_cases, tmp_path):
    """Without a splitter, each stretch between added tokens is one word of the vocabulary."""
    for row in public_cases("added_tokens"):
        stretches = dict.fromkeys(text for text, index in row["expected"] if index is None)
        vocab = ["[UNK]", *stretches]
        normalizers = [files.step("Lowercase")] * row["lowercase"]
        tokens = [{"id": 0} | token for token in row["added"]]
        content = files.document(wordpiece(vocab), normalizers, [], tokens)
        tokenizer = files.load(tmp_path, content, mode)
        assert tokenizer.encode(row["text"], allow_special=row["match_special"]).ids == [
            vocab.index(text) if index is None else len(vocab) + index
            for text, index in row["expected"]
        ], row["name"]
        if row["match_special"]:
            parts = AddedTokens.from_file(tmp_path / "tokenizer.json").split(row["text"])
            assert [
                [text.lower() if row["lowercase"] else text, id and id - len(vocab)]
                for text, id in parts
            ] == [[t.lower() if row["lowercase"] else t, n] for t, n in row["expected"]]
