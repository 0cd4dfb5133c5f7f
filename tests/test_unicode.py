"""The shipped Unicode tables against tokenizers and the running Python."""

import json
import unicodedata

import numpy as np
import pytest
from tokenizers import Tokenizer

from maxmunch import unicode

MAPPINGS = ["lower", "fold", "nfd", "nfkd"]
SURROGATES = slice(0xD800, 0xE000)
BERT_OFF = {
    "type": "BertNormalizer",
    "clean_text": False,
    "handle_chinese_chars": False,
    "strip_accents": False,
    "lowercase": False,
}


@pytest.fixture(scope="module")
def assigned():
    """Characters that this Python knows, without private use."""
    everything = map(chr, range(0x110000))
    return [c for c in everything if unicodedata.category(c) not in ("Cn", "Co", "Cs")]


@pytest.fixture(scope="module")
def sample():
    """Both ends of every run of one class, and a regular sample of the rest."""
    edges = np.flatnonzero(np.diff(unicode.classes())).tolist()
    points = {*range(0x3400), *range(0, 0x110000, 61), *edges, *(edge + 1 for edge in edges)}
    return [chr(point) for point in sorted(points) if not 0xD800 <= point <= 0xDFFF]


def has(character, bit):
    return bool(unicode.classes()[ord(character)] & bit)


def mapped(name, character):
    slots, pool = unicode.mapping(name)
    slot = int(slots[ord(character)]) if ord(character) < len(slots) else 0
    return "".join(map(chr, pool[slot >> 5 :][: slot & 31])) if slot else character


def reference(**components):
    return Tokenizer.from_str(json.dumps({"version": "1.0", **components})).compile()


def normalizing(normalizer):
    """Return a function that shows the output of a tokenizers normalizer."""
    vocabulary = [[f"<0x{byte:02X}>", 0.0] for byte in range(256)] + [["<unk>", 0.0]]
    model = {"type": "Unigram", "vocab": vocabulary, "unk_id": 256, "byte_fallback": True}
    tokenizer = reference(model=model, normalizer=normalizer)
    return lambda text: bytes(tokenizer.encode(text).ids).decode()


def word_level(**components):
    model = {"type": "WordLevel", "vocab": {"<unk>": 0}, "unk_token": "<unk>"}
    return reference(model=model, **components)


@pytest.mark.parametrize(
    ("bit", "pre_tokenizer", "count"),
    [
        (unicode.WHITESPACE, {"type": "WhitespaceSplit"}, 2),
        (unicode.WHITESPACE, {"type": "BertPreTokenizer"}, 2),
        (unicode.SPLIT_WORD, {"type": "Whitespace"}, 1),
        (unicode.PUNCTUATION, {"type": "BertPreTokenizer"}, 3),
        (unicode.PUNCTUATION, {"type": "Punctuation", "behavior": "Isolated"}, 3),
        (unicode.DIGIT, {"type": "Digits", "individual_digits": False}, 3),
    ],
)
def test_pre_tokenizer_classes(sample, bit, pre_tokenizer, count):
    tokenizer = word_level(pre_tokenizer=pre_tokenizer)
    assert [c for c in sample if has(c, bit) != (len(tokenizer.encode(f"a{c}b")) == count)] == []


def test_word_characters_block_single_word_tokens(sample):
    flags = dict.fromkeys(["lstrip", "rstrip", "normalized", "special"], False)
    tokenizer = word_level(added_tokens=[{"id": 1, "content": "ab", "single_word": True, **flags}])
    assert [
        c for c in sample if has(c, unicode.WORD) == (1 in tokenizer.encode(c + "ab").ids)
    ] == []


@pytest.mark.parametrize(
    ("bit", "normalizer", "result"),
    [
        (unicode.CONTROL, BERT_OFF | {"clean_text": True}, ""),
        (unicode.CHINESE, BERT_OFF | {"handle_chinese_chars": True}, " {} "),
        (unicode.NONSPACING, BERT_OFF | {"strip_accents": True}, ""),
        (unicode.MARK, {"type": "StripAccents"}, ""),
    ],
)
def test_normalizer_classes(sample, bit, normalizer, result):
    normalize = normalizing(normalizer)
    assert [c for c in sample if has(c, bit) != (normalize(c) == result.format(c))] == []


@pytest.mark.parametrize(
    ("name", "kind", "bit"),
    [
        ("lower", "Lowercase", unicode.HAS_LOWER),
        ("nfd", "NFD", unicode.HAS_NFD),
        ("nfkd", "NFKD", unicode.HAS_NFKD),
    ],
)
def test_mappings_equal_tokenizers(sample, name, kind, bit):
    changed = np.flatnonzero(unicode.mapping(name).slots).tolist()
    assert changed == np.flatnonzero(unicode.classes() & bit).tolist()
    normalize = normalizing({"type": kind})
    assert [c for c in [*sample, *map(chr, changed)] if mapped(name, c) != normalize(c)] == []


@pytest.mark.parametrize("name", ["nfd", "nfkd"])
def test_decompositions_equal_python(assigned, name):
    assert [c for c in assigned if mapped(name, c) != unicodedata.normalize(name.upper(), c)] == []


def test_folding_equals_python(assigned):
    assert [c for c in assigned if mapped("fold", c) != c.casefold()] == []


def test_folding_covers_every_lowercase_pair():
    for character in map(chr, np.flatnonzero(unicode.mapping("lower").slots)):
        folded = "".join(mapped("fold", c) for c in mapped("lower", character))
        assert folded == mapped("fold", character)


def test_combining_classes_equal_python(assigned):
    table = unicode.combining_classes()
    assert [c for c in assigned if table[ord(c)] != unicodedata.combining(c)] == []
    assert np.array_equal(table != 0, unicode.classes() & unicode.NONSTARTER != 0)


def test_combining_classes_order_marks_as_tokenizers_does():
    table = unicode.combining_classes()
    marks = [c for c in map(chr, np.flatnonzero(table)[::-1]) if not has(c, unicode.HAS_NFD)]
    expected = sorted(marks, key=lambda mark: table[ord(mark)])
    assert list(normalizing({"type": "NFD"})("".join(marks))) == expected


def test_python_space(assigned):
    spaces = map(chr, np.flatnonzero(unicode.classes() & unicode.PYTHON_SPACE))
    assert list(spaces) == [c for c in assigned if not c.split()]


def test_compositions(assigned):
    keys, composites = unicode.compositions()
    assert (np.diff(keys) > 0).all()
    pairs = [chr(key >> 21) + chr(key & 0x1FFFFF) for key in keys.tolist()]
    results = list(map(chr, composites))
    assert list(map(normalizing({"type": "NFC"}), pairs)) == results

    primary = {
        c
        for c in assigned
        if unicodedata.is_normalized("NFC", c) and not unicodedata.is_normalized("NFD", c)
    }
    assert primary == set(results).intersection(assigned)
    seconds = map(chr, np.flatnonzero(unicode.classes() & unicode.COMPOSES))
    assert set(seconds) == {pair[1] for pair in pairs}


def test_surrogates_have_no_class_or_mapping():
    assert not unicode.classes()[SURROGATES].any()
    assert not unicode.combining_classes()[SURROGATES].any()
    for name in MAPPINGS:
        assert not unicode.mapping(name).slots[SURROGATES].any()


def test_arrays_are_shared_and_read_only():
    assert unicode.classes() is unicode.classes()
    assert len(unicode.classes()) == len(unicode.combining_classes()) == 0x110000
    arrays = [unicode.classes(), unicode.combining_classes(), *unicode.compositions()]
    for name in MAPPINGS:
        assert unicode.mapping(name).slots[-1] != 0
        arrays += unicode.mapping(name)
    assert [array.dtype for array in arrays] == ["uint16", "uint8", "int64", *["int32"] * 9]
    assert all(array.flags.c_contiguous and not array.flags.writeable for array in arrays)


def test_unknown_mapping_is_named():
    with pytest.raises(ValueError, match="'upper'"):
        unicode.mapping("upper")
