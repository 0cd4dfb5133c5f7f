"""Pickles that earlier versions wrote still open, and behave like objects that are built today."""

import gzip
import pickle
import sys
import tempfile
from pathlib import Path

import pytest
import tokenizer_files as files
from test_decoding import DECODERS
from test_formats import sentencepiece_file

from maxmunch import (
    AddedToken,
    AddedTokens,
    Matcher,
    RadixTree,
    Segmenter,
    Tokenizer,
    Trie,
    Unigram,
)

STORED = Path(__file__).parent / "stored"
TEXT = "ab Aab, é <s> ba1"


def tokenizer_behaviour(tokenizer):
    encoding = tokenizer.encode(TEXT, "b", allow_special=True)
    return encoding, tokenizer.decode(encoding.ids)


def models(folder):
    """Between them they have every kind of component."""
    yield ".model", Tokenizer.from_file(sentencepiece_file(folder))
    contents = {name: files.usual(name) for name in files.PIPELINES}
    model = files.PIPELINES["bert"][0]
    contents["normalizers"] = files.document(model, files.NORMALIZERS)
    contents["splitters"] = files.document(model, (), files.SPLITTERS, processor="roberta")
    for name, decoder in DECODERS.items():
        contents[f"decoder {name}"] = files.usual("t5") | {"decoder": decoder}
    for name, content in contents.items():
        yield name, files.load(folder, content, "interpreted")


def objects(folder):
    """By name: an object, and a function that shows its behaviour."""
    matcher = Matcher({"AB": 7, "b": 1}, prefer="first", ignore_case=True, whole_words=True)
    lattice = (unigram := Unigram([("?", 0), ("a", -1), ("ab", -1.5)], unk_id=0)).lattice(TEXT)
    tokenizer = files.load(
        folder, files.usual("bert", tokens=[files.added("É", "normalized")]), "auto"
    )
    added = AddedTokens.from_file(folder)
    batch = tokenizer.encode_batch([TEXT, ""], ["a", "b"], offsets=True)
    (tree := RadixTree()).insert([1, 2, 3], ["a", "b", "c"])
    return {
        "Trie": (Trie({"a": 1}), lambda trie: list(trie.items())),
        "Matcher": (matcher, lambda matcher: matcher.find(TEXT)),
        "Matches": (matcher.find(TEXT), list),
        "rows of matches": (matcher.find_batch([TEXT, ""]), list),
        "Segmenter": (Segmenter({"[UNK]": 0, "ab": 1}, wordpiece=True), lambda s: s.encode(TEXT)),
        "AddedTokens": (AddedTokens([AddedToken("<s>", lstrip=True)]), lambda a: a.split(TEXT)),
        "AddedTokens of a file": (added, lambda added: added.split(TEXT)),
        "Unigram": (unigram, lambda unigram: unigram.encode(TEXT)),
        "Lattice": (lattice, lambda lattice: lattice.nbest(2)),
        "Segmentation": (lattice.viterbi(), lambda path: (path.spans, path.score)),
        "Encoding": (tokenizer.encode(TEXT, "b"), lambda encoding: encoding),
        "Batch": (batch, lambda b: (b.offsets.tolist(), [*map(str, b.padded(pad_id=0).values())])),
        "RadixTree": (tree, lambda tree: (tree.longest_prefix([1, 2]).values, tree.evict(1))),
        **{f"Tokenizer, {name}": (model, tokenizer_behaviour) for name, model in models(folder)},
    }


@pytest.mark.parametrize("path", sorted(STORED.glob("*.pickle.gz")), ids=lambda path: path.name)
def test_stored_objects_open(path, tmp_path):
    stored, today = pickle.loads(gzip.decompress(path.read_bytes())), objects(tmp_path)
    assert stored
    for name, old in stored.items():
        new, behaviour = today[name]
        assert behaviour(old) == behaviour(new), name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        current = {name: item for name, (item, _) in objects(Path(folder)).items()}
    with open(STORED / f"{int(sys.argv[1])}.pickle.gz", "xb") as file:
        file.write(gzip.compress(pickle.dumps(current), mtime=0))
