"""Real models, real text, and the case tables of other projects."""

import json
import pickle
import re

import oracles
import pytest
from tokenizers import Tokenizer

from maxmunch import AddedToken, AddedTokens, Matcher, Segmenter, Trie

pytestmark = pytest.mark.real

BERT = "google-bert/bert-base-cased"
XLMR = "FacebookAI/xlm-roberta-base"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def vocabulary(hub_file):
    def read(model):
        vocab = json.loads(hub_file(model).read_bytes())["model"]["vocab"]
        return vocab if isinstance(vocab, dict) else {row[0]: id for id, row in enumerate(vocab)}

    return read


def search(patterns, text, mode, backend):
    prefer = "first" if mode == "leftmost_first" else "longest"
    matcher = Matcher(patterns, prefer=prefer, backend=backend)
    return matcher.find_overlapping(text) if mode == "overlapping" else matcher.find(text)


def test_aho_corasick_cases(backend, kind, public_cases):
    for row in public_cases("aho_corasick"):
        found = search(map(kind, row["patterns"]), kind(row["text"]), row["mode"], backend)
        assert [[id, start, end] for start, end, id in found] == row["expected"], row


def test_tensorflow_text_single_words(backend, kind, public_cases):
    rows = [row for row in public_cases("tensorflow_text") if row["mode"] == "single_word"]
    assert rows
    for row in rows:
        # The table's limit counts bytes; ours counts the text's own units.
        text = kind(row["text"])
        extra_bytes = len(row["text"].encode()) - len(text)
        segmenter = Segmenter(
            {kind(token): id for id, token in enumerate(row["vocab"])},
            unk_token=kind(row["unk_token"]),
            wordpiece=True,
            prefix=kind(row["prefix"]),
            max_word_length=row["max_bytes_per_word"] - extra_bytes,
            backend=backend,
        )
        assert segmenter.encode(text) == row["ids"], row


def test_bert_wordpiece_cases(backend, public_cases):
    for row in public_cases("bert"):
        if row["stage"] == "wordpiece":
            vocab = {token: id for id, token in enumerate(row["vocab"])}
            ids = Segmenter(vocab, wordpiece=True, backend=backend).encode(row["text"])
            assert [row["vocab"][id] for id in ids] == row["pieces"], row


def test_added_token_cases(backend, public_cases):
    for row in public_cases("added_tokens"):
        if row["match_special"] and not row["lowercase"]:
            added = AddedTokens([AddedToken(**token) for token in row["added"]], backend=backend)
            assert list(map(list, added.split(row["text"]))) == row["expected"], row


def test_find_edge_cases(backend, edge_cases):
    for row in edge_cases("find", whole_words=False, ignore_case=False):
        given = row["input"]
        found = search(given["patterns"], given["text"], given["mode"], backend)
        assert sorted(map(list, found)) == row["expected"], row["what"]
    for row in edge_cases("other", op="build"):
        with pytest.raises(ValueError, match="empty"):
            Matcher(row["input"]["patterns"], backend=backend)


def test_added_token_edge_cases(backend, edge_cases):
    for row in edge_cases("split_added"):
        tokens = [AddedToken(**token) for token in row["input"]["tokens"]]
        found = AddedTokens(tokens, backend=backend).find(row["input"]["text"])
        assert list(map(list, found)) == row["expected"], row["what"]


def test_trie_edge_cases(edge_cases):
    for row in edge_cases("other", op="completions"):
        trie = Trie(dict.fromkeys(row["input"]["vocab"], 0))
        assert [key for key, _ in trie.completions(row["input"]["prefix"])] == row["expected"]
    for row in edge_cases("other", op="pickle_roundtrip"):
        key = row["input"]["key_char"] * row["input"]["key_length"]
        trie = pickle.loads(pickle.dumps(Trie({key: row["input"]["value"]})))
        assert trie.get(key) == row["expected"]["get"]


@pytest.mark.parametrize(("model", "name"), [(BERT, "english"), (XLMR, "multilingual")])
def test_a_real_vocabulary_over_real_text(backend, vocabulary, corpus, model, name):
    vocab = vocabulary(model)
    whole = corpus(name, 2_000_000)
    text = "".join(whole[start : start + 500] for start in range(0, len(whole), 20_000))
    unknown = "[UNK]" if model == BERT else "<unk>"
    matcher = Matcher(vocab, backend=backend)
    assert matcher.find_overlapping(text).tolist() == oracles.substrings(vocab, text)
    assert matcher.find(text).ids.tolist() == [
        id for id in oracles.greedy(text, vocab, -1) if id >= 0
    ]
    segmenter = Segmenter(vocab, unk_token=unknown, backend=backend)
    assert segmenter.encode(text) == oracles.greedy(text, vocab, vocab[unknown])


def test_wordpiece_over_real_text(backend, vocabulary, corpus):
    vocab = vocabulary(BERT)
    lines = (corpus("english", 100_000) + corpus("social", 50_000)).split("\n")
    batch = Segmenter(vocab, wordpiece=True, backend=backend).encode_batch(lines)
    rows = zip(lines, batch.tolist(), strict=True)
    assert [id for _, row in rows for id in row] == oracles.wordpiece(
        "\n".join(lines), vocab, vocab["[UNK]"]
    )


def test_special_tokens_in_chats(backend, hub_file, corpus):
    path, text = hub_file(CHAT_MODEL), corpus("chat")
    ids = {token["content"]: token["id"] for token in json.loads(path.read_bytes())["added_tokens"]}
    expression = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    expected = [(*match.span(), ids[match[0]]) for match in re.finditer(expression, text)]
    assert len(expected) > 10_000
    assert AddedTokens(ids, backend=backend).find(text).tolist() == expected
    assert AddedTokens.from_file(path).find(text).tolist() == expected


@pytest.mark.parametrize(
    "model",
    [
        BERT,
        XLMR,
        CHAT_MODEL,
        "FacebookAI/roberta-base",
        "google-t5/t5-small",
        "openai-community/gpt2",
        "openai/whisper-tiny",
    ],
)
def test_added_tokens_of_a_hub_model(model, hub_file, tmp_path):
    tokens = json.loads(hub_file(model).read_bytes())["added_tokens"]
    text = " a ".join(token["content"] for token in tokens)
    reference = Tokenizer.from_file(str(hub_file(model)))
    added_ids = {token["id"] for token in tokens}
    ids = reference.compile().encode(text, add_special_tokens=False).ids
    expected = [id for id in ids if id in added_ids]
    assert len(expected) == len(tokens)
    assert AddedTokens.from_pretrained(model).find(text).ids.tolist() == expected

    reference.save(str(tmp_path / "tokenizer.json"))
    assert AddedTokens.from_file(tmp_path / "tokenizer.json").find(text).ids.tolist() == expected
