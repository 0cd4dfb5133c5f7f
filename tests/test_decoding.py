import json
import random

import numpy as np
import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from test_formats import BYTES, MODELS, PIECES, WORDPIECE, reference, save, sentencepiece_file

from maxmunch.formats import read_model
from maxmunch.tokenizer.vocabulary import Vocabulary

TOKENS = [
    *("[UNK]", "a", "##b", "##", ".", "' ", "n't", "'s", "do not", "a .", "▁", "▁a", "▁▁b", "c▁"),
    *("<0xC3>", "<0xA9>", "<0x41>", "<0xff>", "<0x20>", " x ", "é\n"),
]
ADDED = [{"content": "[UNK]", "special": True}, {"content": "<s>", "special": True}]
ADDED += [{"content": "▁new"}, {"content": "##er", "normalized": True}]


def replace(content, **pattern):
    return {"type": "Replace", "pattern": pattern, "content": content}


def sequence(*decoders):
    return {"type": "Sequence", "decoders": list(decoders)}


JOIN = {"type": "WordPiece", "prefix": "##", "cleanup": True}
METASPACE = {"type": "Metaspace", "replacement": "▁"}
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
FALLBACK, FUSE = {"type": "ByteFallback"}, {"type": "Fuse"}
DECODERS = {
    "none": None,
    "empty": sequence(),
    "wordpiece": JOIN,
    "no cleanup": JOIN | {"cleanup": False},
    "metaspace": METASPACE,
    "first": METASPACE | {"prepend_scheme": "first"},
    "never": METASPACE | {"prepend_scheme": "never"},
    "llama": sequence(replace(" ", String="▁"), FALLBACK, FUSE, STRIP),
    "bytes first": sequence(FALLBACK, sequence(METASPACE)),
    "bytes into words": sequence(FALLBACK, JOIN),
    "made bytes": sequence(replace("<0xC3>", String="a"), FALLBACK),
    "regex": replace(r"\1", Regex="^[a▁]+"),
    "strip": STRIP | {"content": "▁", "start": 2},
    "strip both": STRIP | {"content": "x", "stop": 1},
    "fused first": sequence(FUSE, JOIN, METASPACE),
}


def load(folder, **changes):
    model = WORDPIECE["model"] | {"vocab": {token: id for id, token in enumerate(TOKENS)}}
    path = save(folder, {"model": model, "added_tokens": ADDED} | changes)
    return Vocabulary(read_model(path)), reference(path)


@pytest.mark.parametrize("name", DECODERS)
def test_decoders_equal_tokenizers(tmp_path, name):
    ours, theirs = load(tmp_path, decoder=DECODERS[name])

    @given(st.lists(st.integers(0, ours.size - 1), max_size=12), st.booleans())
    def check(ids, skip):
        assert ours.decode(ids, skip) == theirs.decode(ids, skip_special_tokens=skip)

    check()


@pytest.mark.parametrize("dummy", [True, False])
@pytest.mark.parametrize("remove", [True, False])
@pytest.mark.parametrize("escape", [True, False])
def test_a_model_file_decodes_as_sentencepiece(tmp_path, dummy, remove, escape):
    pieces = [*PIECES, ("▁▁c", -3, 1), (" d", -3, 1), *BYTES]
    spaces = {3: dummy, 4: remove, 5: escape}
    path = sentencepiece_file(tmp_path, pieces, trainer={35: True}, normalizer=spaces)
    ours = Vocabulary(read_model(path))
    theirs = sentencepiece.SentencePieceProcessor(str(path))
    plain = len(pieces) - 256
    choices = [*range(plain), *(plain + byte for byte in "é▁ ".encode())]
    generator = random.Random(0)
    for _ in range(1000):
        ids = generator.choices(choices, k=generator.randrange(8))
        assert ours.decode(ids, True) == theirs.decode(ids), ids
    assert ours.decode([1, 0, 2], False) == "<s><unk></s>"


def test_lookups(tmp_path):
    ours, theirs = load(tmp_path)
    assert ours.size == theirs.get_vocab_size()
    tokens = [theirs.id_to_token(id) for id in range(ours.size)]
    assert ours.tokens(range(ours.size)) == tokens
    assert [ours.token_to_id(token) for token in tokens] == list(range(ours.size))
    assert ours.token_to_id("absent") is ours.id_to_token(-1) is ours.id_to_token(10**30) is None
    with pytest.raises(TypeError, match="str"):
        ours.id_to_token("1")
    with pytest.raises(TypeError, match="int"):
        ours.token_to_id(1)


def test_a_normalized_token_is_spelled_normalized(tmp_path):
    added = [{"content": "Hello", "normalized": True}, {"content": "World"}]
    path = save(tmp_path, WORDPIECE | {"added_tokens": added, "normalizer": {"type": "Lowercase"}})
    ours, theirs = Vocabulary(read_model(path), str.lower), reference(path)
    ids = [ours.token_to_id("Hello"), ours.token_to_id("World")]
    assert ours.decode(ids, True) == theirs.decode(ids) == "hello World"
    assert ours.token_to_id("hello") == ids[0]


@pytest.mark.parametrize(
    "convert", [tuple, iter, np.array, lambda ids: list(np.array(ids, np.uint8))]
)
def test_any_iterable_of_integers(tmp_path, convert):
    ours, _ = load(tmp_path, decoder=JOIN)
    assert ours.decode(convert([1, 2, 1, 4]), True) == "ab a."
    assert ours.decode(convert([]), True) == ""


@pytest.mark.parametrize("id", [-1, -100, 1, 3, 2**40, 10**30])
def test_ids_outside_the_vocabulary_are_named(tmp_path, id):
    model = WORDPIECE["model"] | {"vocab": {"[UNK]": 0, "a": 2}}
    ours = Vocabulary(read_model(save(tmp_path, {"model": model})))
    for ids in ([id], [2, id], [2, 2, id, 2]):
        for call in (ours.tokens, lambda ids: ours.decode(ids, True)):
            with pytest.raises(ValueError, match=str(id)):
                call(ids)


@pytest.mark.parametrize(
    "ids", [1, "1", b"1", [1, 1.0], [None], [[1]], np.ones(2), np.ones((1, 1), int)], ids=repr
)
def test_what_is_not_ids(tmp_path, ids):
    with pytest.raises(TypeError, match="must"):
        load(tmp_path)[0].decode(ids, True)


@pytest.mark.real
@pytest.mark.parametrize("model", MODELS)
def test_real_models_equal_tokenizers(hub_file, model):
    path = hub_file(model)
    ours, theirs = Vocabulary(read_model(path)), reference(path)
    ids = list(range(ours.size))
    ids += [token["id"] for token in json.loads(path.read_bytes())["added_tokens"]]
    random.Random(0).shuffle(ids)
    for skip in (True, False):
        assert ours.decode(ids, skip) == theirs.decode(ids, skip_special_tokens=skip)


@pytest.mark.real
def test_a_real_model_file_equals_sentencepiece(hub_file):
    path = hub_file("google-t5/t5-small", "spiece.model")
    ours = Vocabulary(read_model(path))
    ids = list(range(ours.size))
    random.Random(0).shuffle(ids)
    assert ours.decode(ids, True) == sentencepiece.SentencePieceProcessor(str(path)).decode(ids)
