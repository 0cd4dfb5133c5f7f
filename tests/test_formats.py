import base64
import copy
import io
import json
import pickle
import random
import struct
from contextlib import suppress
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import sentencepiece
import tokenizers
from huggingface_hub.errors import EntryNotFoundError
from hypothesis import given
from hypothesis import strategies as st

from maxmunch import AddedToken, LimitError, ModelError, Tokenizer
from maxmunch.formats import description as steps
from maxmunch.formats import (
    download,
    number_tokens,
    read_added_tokens,
    read_model,
    read_vocabulary,
)
from maxmunch.formats.charsmap import parse_charsmap

MODELS = [
    "google-bert/bert-base-uncased",
    "sentence-transformers/all-mpnet-base-v2",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "FacebookAI/xlm-roberta-base",
]
FLAGS = dict.fromkeys(("special", "lstrip", "rstrip", "single_word", "normalized"), False)
VOCAB = {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "a": 4, "##b": 5}
WORDPIECE = {
    "model": {
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": VOCAB,
    }
}
UNIGRAM = {"model": {"unk_id": 0, "vocab": [["<unk>", 0.0], ["▁", -1.5], ["a", -2], ["<pad>", 0]]}}
METASPACE = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}
CUT = steps.Split("▁", "MergedWithNext")
BERT = {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]}
A, B = ({"Sequence": {"id": name, "type_id": type_id}} for type_id, name in enumerate("AB"))
TEMPLATE = {
    "type": "TemplateProcessing",
    "single": [A, {"SpecialToken": {"id": "end", "type_id": 0}}],
    "pair": [A, {"SpecialToken": {"id": "end", "type_id": 2}}, B],
    "special_tokens": {"end": {"id": "end", "ids": [3, 2], "tokens": ["[SEP]", "[CLS]"]}},
}
FULL = WORDPIECE | {
    "version": "1.0",
    "added_tokens": [{"content": "<new>", "lstrip": True}, {"content": "[SEP]", "special": True}],
    "normalizer": {
        "type": "Sequence",
        "normalizers": [
            {
                "type": "BertNormalizer",
                "clean_text": True,
                "handle_chinese_chars": False,
                "strip_accents": None,
                "lowercase": True,
            },
            {"type": "Sequence", "normalizers": [{"type": "NFKD"}, {"type": "Lowercase"}]},
            {"type": "StripAccents"},
            {"type": "Strip", "strip_left": False, "strip_right": True},
            {"type": "Prepend", "prepend": "x"},
            {"type": "Replace", "pattern": {"String": "``"}, "content": '"'},
            {"type": "Replace", "pattern": {"Regex": r"\p{L}$"}, "content": ""},
        ],
    },
    "pre_tokenizer": {
        "type": "Sequence",
        "pretokenizers": [
            {"type": "WhitespaceSplit"},
            METASPACE,
            {"type": "Digits", "individual_digits": True},
            {"type": "Punctuation", "behavior": "Contiguous"},
            {"type": "Whitespace"},
            {"type": "BertPreTokenizer"},
        ],
    },
    "post_processor": TEMPLATE,
    "decoder": {"type": "Sequence", "decoders": [METASPACE, {"type": "Fuse"}]},
    "padding": {
        "strategy": "BatchLongest",
        "direction": "Left",
        "pad_id": 6,
        "pad_type_id": 1,
        "pad_token": "<new>",
    },
}

# Text, score and type: 1 normal, 2 unknown, 3 control, 4 user-defined, 5 unused, 6 byte.
PIECES = [("<unk>", 0, 2), ("<s>", 0, 3), ("</s>", 0, 3), ("<pad>", 0, 3), ("▁", -1, 1)]
PIECES += [("▁a", -2.5, 1), ("b", -4, 1), ("éx", -99, 4), ("old", -50, 5)]
BYTES = [(f"<0x{byte:02X}>", 0, 6) for byte in range(256)]


def save(folder, document):
    added = [{"id": 0, **FLAGS, **token} for token in document.get("added_tokens", [])]
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(document | {"added_tokens": added}))
    return path


def reference(path):
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


def resave(path, folder):
    """The file as tokenizers writes it: version 2.0."""
    new = folder / "resaved.json"
    tokenizers.Tokenizer.from_file(str(path)).save(str(new))
    assert json.loads(new.read_bytes())["version"] == "2.0"
    return new


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(fields):
    """A protocol buffer, from field numbers and values."""
    data = b""
    for number, value in fields.items():
        if isinstance(value, float):
            data += varint(number << 3 | 5) + struct.pack("<f", value)
        elif isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            raw = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(raw)) + raw
    return data


def sentencepiece_file(folder, pieces=PIECES, trainer=None, normalizer=None):
    entries = (message({1: text, 2: float(score), 3: kind}) for text, score, kind in pieces)
    settings = message({2: message(trainer or {}), 3: message(normalizer or {})})
    path = folder / "test.model"
    path.write_bytes(b"".join(message({1: entry}) for entry in entries) + settings)
    return path


def charsmap(rules):
    """A character map in which each node has a block of 256 units to itself."""
    nodes = sorted({key[:end] for key in rules for end in range(len(key) + 1)})
    bases = {node: 256 * number for number, node in enumerate(nodes, 1)}
    units, pool = [0] * (256 * len(nodes) + 256), b""
    units[0] = bases[b""] << 10
    for node in nodes[1:]:
        position = bases[node[:-1]] ^ node[-1]
        units[position] = (position ^ bases[node]) << 10 | (node in rules) << 8 | node[-1]
        if node in rules:
            units[bases[node]] = 1 << 31 | len(pool)
            pool += rules[node] + b"\0"
    return struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + pool


def with_unit(data, position, unit):
    return data[: 4 + 4 * position] + struct.pack("<I", unit) + data[8 + 4 * position :]


def look_up(table, key):
    """The replacement for exactly `key`, or None."""

    def step(unit):
        return (unit >> 10) << (8 if unit & 512 else 0)

    position = step(int(table.units[0]))
    for byte in key:
        unit = int(table.units[position ^ byte])
        if unit & 0x800000FF != byte:
            return None
        position ^= byte ^ step(unit)
    if not unit & 256:
        return None
    start = table.starts[table.units[position] & 0x7FFFFFFF]
    return "".join(map(chr, iter(iter(table.replacements[start:]).__next__, 0)))


def parts(description):
    return {name: value for name, value in vars(description).items() if name != "model"}


class TestTokenizerJson:
    @pytest.mark.parametrize("form", ["1.0", "2.0", "BOM and CRLF", "folder", "pickled"])
    def test_every_component(self, tmp_path, form):
        path = save(tmp_path, FULL)
        if form == "2.0":
            path = resave(path, tmp_path)
        elif form == "BOM and CRLF":
            path.write_bytes(("\ufeff" + path.read_text().replace(", ", ",\r\n")).encode())
        found = read_model(tmp_path if form == "folder" else path)
        if form == "pickled":
            found = pickle.loads(pickle.dumps(found))
        assert vars(found.model) == vars(steps.WordPieceModel(VOCAB, "[UNK]", "##", 100))
        part = steps.TemplatePart
        assert parts(found) == {
            "added_tokens": (
                AddedToken("[SEP]", 3, special=True),
                AddedToken("<new>", 6, lstrip=True),
            ),
            "normalizers": (
                steps.BertNormalizer(True, False, True, True),
                steps.UnicodeForm("NFKD"),
                steps.Lowercase(),
                steps.StripAccents(),
                steps.Strip(False, True),
                steps.Prepend("x"),
                steps.Replace("``", '"'),
                steps.Replace(r"\p{L}$", "", regex=True),
            ),
            "splitters": (
                steps.Metaspace("▁", "always", True),
                CUT,
                steps.Digits(True),
                steps.Punctuation("Contiguous"),
                steps.Whitespace(),
                steps.BertSplit(),
            ),
            "template": steps.Template(
                (part(0), part((3, 2))), (part(0), part((3, 2), 2), part(1, 1))
            ),
            "padding": steps.Padding(6, 1, "left"),
            "decoders": (steps.MetaspaceDecoder("▁", True), steps.Fuse()),
        }

    @pytest.mark.parametrize(
        "processor",
        [
            None,
            BERT,
            BERT | {"type": "RobertaProcessing"},
            {"type": "Sequence", "processors": [{"type": "ByteLevel"}, TEMPLATE]},
        ],
    )
    def test_templates_equal_those_of_tokenizers(self, tmp_path, processor):
        path = save(tmp_path, WORDPIECE | {"post_processor": processor})

        def spelled(template):
            return [
                (item, part.type_id)
                for part in template.single + template.pair
                for item in (
                    part.content if isinstance(part.content, tuple) else "AB"[part.content]
                )
            ]

        converted = read_model(resave(path, tmp_path))
        assert spelled(read_model(path).template) == spelled(converted.template)

    @pytest.mark.parametrize(
        ("change", "expected"),
        [
            ({"prepend_scheme": "first"}, (steps.Metaspace("▁", "first", False), CUT)),
            ({"split": False}, (steps.Metaspace("▁", "always", False),)),
        ],
    )
    def test_sequences_that_do_not_merge_keep_their_order(self, tmp_path, change, expected):
        members = [{"type": "WhitespaceSplit"}, METASPACE | change]
        document = UNIGRAM | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": members}}
        found = read_model(save(tmp_path, document)).splitters
        assert found == (steps.WhitespaceSplit(), *expected)

    def test_unigram(self, tmp_path):
        found = read_model(save(tmp_path, UNIGRAM))
        assert found.model.pieces == ["<unk>", "▁", "a", "<pad>"]
        assert found.model.scores.tolist() == [0, -1.5, -2, 0]
        assert (found.model.unk_id, found.model.unk_score) == (0, -12)
        assert found.padding == steps.Padding(3)
        roles = {"version": "2.0", "role_to_token": {"pad_token": "a"}}
        assert read_model(save(tmp_path, UNIGRAM | roles)).padding == steps.Padding(2)

    def test_scores_are_rounded_as_tokenizers_rounds_them(self, tmp_path):
        generator = random.Random(0)
        literals = ["-2.0122928619384766", "0", "-0.0", "1e-320", "-1E+3", "0e999", "9" * 19]
        literals += ["18446744073709551615", "1844674407370955161.6", "0." + "0" * 30 + "123"]
        for _ in range(3000):
            whole = generator.randrange(10 ** generator.choice([1, 2, 2, 18, 22]))
            fraction = "".join(generator.choices("0123456789", k=generator.randrange(24)))
            power = generator.choice(["", "", "", "e-7", "E12"])
            literals.append(f"-{whole}{fraction and '.'}{fraction}{power}")

        def rounded(literal):
            mantissa, _, power = literal.lower().lstrip("-").partition("e")
            whole, _, fraction = mantissa.partition(".")
            number, exponent = int(whole + fraction), int(power or 0) - len(fraction)
            while number >= 2**64:
                number, exponent = number // 10, exponent + 1
            if not number or exponent < -308:
                return float(literal)
            scale = float(10 ** abs(exponent))
            size = float(number) * scale if exponent > 0 else float(number) / scale
            return -size if literal[0] == "-" else size

        vocab = ",".join(f'["{id}", {literal} ]' for id, literal in enumerate(literals))
        path = tmp_path / "scores.json"
        path.write_text(f'{{"model": {{"unk_id": 0, "vocab": [{vocab}]}}}}')
        scores = read_model(path).model.scores.tolist()
        assert scores[0] == -2.012292861938477
        assert scores == list(map(rounded, literals))

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            ({"version": "3.0"}, "3.0"),
            ({"model": {"vocab": {}, "merges": []}}, "BPE.*AddedTokens"),
            ({"model": {"vocab": {}}}, "WordLevel"),
            ({"normalizer": {"type": "Nmt"}}, "Nmt normalizer is not supported"),
            ({"pre_tokenizer": {"type": "ByteLevel"}}, "ByteLevel pre-tokenizer"),
            ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "a"}}}, "Split"),
            ({"pre_tokenizer": METASPACE | {"add_prefix_space": False}}, "add_prefix_space"),
            ({"pre_tokenizer": METASPACE | {"replacement": "ab"}}, "one character"),
            ({"piece_normalizer": {"type": "PrefixSpace"}}, "PrefixSpace"),
            ({"decoder": {"type": "CTC"}}, "CTC decoder"),
            ({"decoder": {"type": "Replace", "pattern": {"Regex": "("}, "content": ""}}, r"'\('"),
            ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "é"}}, "base64"),
            ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAB"}}, "cut short"),
            ({"post_processor": BERT | {"cls": ["[CLS]", 6]}}, "template uses the id 6"),
            ({"post_processor": TEMPLATE | {"pair": [A, A]}}, "A once and B once"),
            ({"post_processor": TEMPLATE | {"special_tokens": {}}}, "has no end"),
            ({"post_processor": {"type": "Sequence", "processors": [BERT, BERT]}}, "several"),
            ({"padding": {"pad_id": 99}}, "padding uses the id 99"),
            ({"model": WORDPIECE["model"] | {"unk_token": "?"}}, "unk_token"),
            ({"model": WORDPIECE["model"] | {"vocab": VOCAB | {"x": 2**24}}}, "16777215"),
            ({"model": WORDPIECE["model"] | {"vocab": VOCAB | {"x": -1}}}, "vocab"),
            ({"model": WORDPIECE["model"] | {"vocab": VOCAB | {"x": True}}}, "vocab"),
            ({"model": WORDPIECE["model"] | {"vocab": VOCAB | {"\ud800": 6}}}, "surrogate"),
            ({"model": {"vocab": [["\udc00", 0]]}}, "surrogate"),
            ({"model": UNIGRAM["model"] | {"unk_id": 4}}, "unk_id"),
            ({"model": {"vocab": []}}, "pieces"),
            ({"model": {"vocab": [["a", "1"]]}}, "score"),
            ({"model": {"vocab": [["a", None]]}}, "score"),
            ({"model": {"vocab": [["a", 10**400]]}}, "finite"),
            ({"model": {"vocab": [["a", float("nan")]]}}, "malformed"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_faults_are_named(self, tmp_path, change, cause):
        with pytest.raises(ModelError, match=rf"tokenizer\.json: .*{cause}"):
            read_model(save(tmp_path, WORDPIECE | change))

    @pytest.mark.parametrize("depth", [400, 100_000])
    def test_deep_nesting(self, tmp_path, depth):
        nested = '{"type": "Sequence", "normalizers": [' * depth + "3" + "]}" * depth
        path = tmp_path / "deep.json"
        path.write_text(json.dumps(WORDPIECE)[:-1] + f', "normalizer": {nested}}}')
        with pytest.raises(ModelError, match=r"deep\.json"):
            read_model(path)

    @pytest.mark.parametrize("document", [FULL, UNIGRAM | {"post_processor": BERT}])
    def test_no_wrong_value_gives_another_error(self, tmp_path, document):
        document, path, refused = copy.deepcopy(document), tmp_path / "changed.json", 0
        nodes = [document]
        for node in nodes:
            for key in list(node) if isinstance(node, dict) else range(len(node)):
                kept = node[key]
                for node[key] in (None, True, -1, 2**70, 0.5, "", "x", [], [[]], {}, {"type": []}):
                    path.write_text(json.dumps(document))
                    try:
                        read_model(path)
                    except ModelError:
                        refused += 1
                node[key] = kept
                if isinstance(kept, dict | list):
                    nodes.append(kept)
        assert refused > 100

    def test_bpe_gives_its_vocabulary_and_added_tokens(self, tmp_path):
        document = {
            "model": {"vocab": {"a": 0, "": 1}, "merges": [], "continuing_subword_prefix": None},
            "normalizer": {"type": "NFC"},
            "pre_tokenizer": {"type": "ByteLevel"},
        }
        for normalized, normalizers in [(False, ()), (True, (steps.UnicodeForm("NFC"),))]:
            added = [{"content": "<s>", "normalized": normalized}]
            path = save(tmp_path, document | {"added_tokens": added})
            expected = [AddedToken("<s>", 2, normalized=normalized)]
            assert read_added_tokens(path) == (expected, normalizers)
            assert read_vocabulary(path) == {"a": 0}


class TestNumbering:
    @pytest.mark.parametrize("document", [WORDPIECE, UNIGRAM])
    def test_ids_equal_those_of_tokenizers(self, tmp_path, document):
        contents = st.lists(st.sampled_from(["a", "[UNK]", "<pad>", "x", "y", "z"]), max_size=4)

        @given(contents, contents)
        def check(first, second):
            path = save(tmp_path, document | {"added_tokens": [{"content": c} for c in first]})
            theirs = tokenizers.Tokenizer.from_file(str(path))
            theirs.add_tokens(second)
            expected = {
                content: theirs.compile().token_to_id(content) for content in first + second
            }
            found = number_tokens(read_model(path), map(AddedToken, second))
            assert {token.content: token.id for token in found} == expected

        check()

    def test_a_gap_gives_no_id_twice(self, tmp_path):
        (tmp_path / "vocab.txt").write_text("[UNK]\na\na\nb\n")
        found = number_tokens(read_model(tmp_path, lowercase=True), [AddedToken("x")])
        assert found[-1] == AddedToken("x", 4)

    def test_explicit_ids(self, tmp_path):
        description = read_model(save(tmp_path, FULL))
        tokens = [AddedToken("x", 10), AddedToken("y"), AddedToken("<new>", 6, special=True)]
        found = number_tokens(description, tokens)
        assert found[1:] == (tokens[2], tokens[0], replace(tokens[1], id=11))
        for content, id in [("x", 4), ("x", 6), ("a", 7), ("<new>", 7), ("x", 2**24)]:
            with pytest.raises(ValueError, match=f"cannot have the id {id}"):
                number_tokens(description, [AddedToken(content, id)])


class TestVocabTxt:
    @pytest.fixture
    def path(self, tmp_path):
        (tmp_path / "vocab.txt").write_bytes(("\ufeff" + "\r\n".join(VOCAB)).encode())
        return tmp_path / "vocab.txt"

    def test_the_bert_pipeline(self, path, tmp_path):
        found = read_model(path, lowercase=True)
        assert found.model.vocab == read_vocabulary(path) == VOCAB
        assert [(token.id, token.special) for token in found.added_tokens] == [
            (id, True) for id in range(4)
        ]
        assert found.normalizers == (steps.BertNormalizer(True, True, True, True),)
        twin = read_model(save(tmp_path, WORDPIECE | {"post_processor": BERT}))
        assert (found.template, found.padding) == (twin.template, twin.padding)

    def test_casing(self, path):
        with pytest.raises(ModelError, match=r"vocab\.txt.*lowercase="):
            read_model(path)
        config = {"do_lower_case": False, "tokenize_chinese_chars": False, "strip_accents": True}
        path.with_name("tokenizer_config.json").write_text(json.dumps(config))
        assert read_model(path.parent).normalizers[0] == steps.BertNormalizer(
            True, False, True, False
        )
        assert read_model(path, lowercase=True).normalizers[0].lowercase

    def test_only_lf_ends_a_line(self, path):
        path.write_bytes("[UNK]\na\u2028b\n\nc\x1f\u3000\nd\nd\n".encode())
        assert read_vocabulary(path) == {"[UNK]": 0, "a\u2028b": 1, "c\x1f": 3, "d": 5}

    @pytest.mark.parametrize(
        ("data", "cause"),
        [
            (b"a\n", "UNK"),
            (b"\xef\xbb\xbf[UNK]\n\xe9\n", "line 2 is not UTF-8"),
            (b"[UNK]\ra\r", "CR alone"),
        ],
    )
    def test_faults(self, path, data, cause):
        path.write_bytes(data)
        with pytest.raises(ModelError, match=rf"vocab\.txt.*{cause}"):
            read_model(path, lowercase=True)

    @pytest.mark.real
    def test_edge_cases(self, path, edge_cases):
        for case in edge_cases("load", format="vocab.txt"):
            path.write_bytes(case["input"]["content"].encode())
            vocab = read_model(path, lowercase=False).model.vocab
            assert [vocab[token] for token in case["input"]["lookup"]] == case["expected"]


class TestSentencePiece:
    def test_piece_types(self, tmp_path):
        data = charsmap({b"A": b"a"})
        found = read_model(sentencepiece_file(tmp_path, normalizer={2: data, 4: False}))
        assert found.model.scores[4:8].tolist() == [-1, -2.5, -4, float(np.float32(0.2))]
        assert (found.model.unk_id, found.model.unk_score) == (0, -14)
        assert found.model.unmatched == (0, 1, 2, 3, 8)
        assert [token.id for token in found.added_tokens if token.special] == [0, 1, 2, 3]
        assert found.normalizers == (steps.Precompiled(data, ("éx",)),)
        assert found.splitters == (steps.SentencePieceSpaces("▁", True, False), CUT)
        assert (found.template, found.padding) == (steps.Template(), steps.Padding(3))

    @pytest.mark.parametrize(
        ("pieces", "cut"),
        [
            ([*PIECES, ("a▁b", -1, 5)], True),
            ([*PIECES, ("a▁b", -1, 1)], False),
            ([*PIECES, ("▁▁", -1, 4)], False),
            (PIECES[:4] + PIECES[5:], False),
        ],
    )
    def test_words_are_cut_only_where_every_path_is(self, tmp_path, pieces, cut):
        assert (CUT in read_model(sentencepiece_file(tmp_path, pieces)).splitters) == cut

    def test_a_trained_model(self, tmp_path):
        data = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["the cat sat on the mat", "a hat on that cat"] * 5),
            model_writer=data,
            vocab_size=300,
            hard_vocab_limit=False,
            byte_fallback=True,
            minloglevel=2,
        )
        (tmp_path / "own.model").write_bytes(data.getvalue())
        assert_same_as_sentencepiece(tmp_path / "own.model")
        assert read_model(tmp_path).model.byte_fallback

    @pytest.mark.parametrize(
        ("options", "cause"),
        [
            ({"trainer": {3: 2}}, "BPE"),
            ({"trainer": {24: True}}, "treat_whitespace_as_suffix"),
            ({"trainer": {35: True}}, "256 byte pieces"),
            ({"normalizer": {2: b"\xff" * 9}}, "character map"),
            ({"normalizer": {2: charsmap({b"a": b"b  c"})}}, "two spaces"),
            ({"pieces": PIECES[1:]}, "one unknown piece"),
            ({"pieces": [*PIECES, ("b", 0, 1)]}, "'b' is listed twice"),
            ({"pieces": [*PIECES, ("", 0, 1)]}, "empty"),
            ({"pieces": [*PIECES, ("é" * 4000, 0, 1)]}, "longer"),
            ({"pieces": [*PIECES, (b"\xed\xa0\x80", 0, 1)]}, "UTF-8"),
            ({"pieces": [*PIECES, ("c", "nan", 1)]}, "finite"),
            ({"pieces": [*PIECES, ("c", 0, 7)]}, "type 7"),
        ],
    )
    def test_faults_are_named(self, tmp_path, options, cause):
        with pytest.raises(ModelError, match=rf"test\.model: .*{cause}"):
            read_model(sentencepiece_file(tmp_path, **options))

    def test_every_cut_is_refused(self, tmp_path):
        path = sentencepiece_file(tmp_path, PIECES, {1: "in.txt"}, {2: charsmap({b"A": b"a"})})
        data = path.read_bytes()
        for size in [*range(200), len(data) - 1]:
            path.write_bytes(data[:size])
            with pytest.raises(ModelError, match=r"test\.model"):
                read_model(path)


def assert_same_as_sentencepiece(path):
    found, theirs = read_model(path), sentencepiece.SentencePieceProcessor(str(path))
    ids = list(range(len(theirs)))
    assert found.model.pieces == theirs.id_to_piece(ids)
    assert found.model.scores.tolist() == theirs.get_score(ids)
    assert found.model.unk_id == theirs.unk_id()
    table = parse_charsmap(found.normalizers[0].charsmap)
    for text in ["Ａ", "ﬁ", "e\u0323\u0302", "ｶﾞ", "㍿"]:
        assert "▁" + look_up(table, text.encode()) == theirs.normalize(text)
    assert not table.joins_whitespace


class TestCharsmap:
    plain = charsmap({b"A": "é".encode()})  # The edge is unit 321, and its value is unit 512.

    def test_rules_can_be_read_back(self):
        rules = {"é": "中😀", "éa": "", "b" * 256: "x"}
        table = parse_charsmap(charsmap({k.encode(): v.encode() for k, v in rules.items()}))
        assert {key: look_up(table, key.encode()) for key in rules} == rules

    @pytest.mark.parametrize(
        ("key", "joins"), [(b"\t", False), (b"ab", False), (b"a ", True), (b"\r\n", True)]
    )
    def test_joins_whitespace(self, key, joins):
        assert parse_charsmap(charsmap({key: b"x"})).joins_whitespace is joins

    @pytest.mark.parametrize(
        ("data", "cause"),
        [
            (b"", "cut short"),
            (plain[:100], "cut short"),
            (plain[:-1], "outside its replacements"),
            (with_unit(plain, 0, 768 << 10), "outside itself"),
            (with_unit(plain, 321, 4096 << 10 | 256 | 65), "outside itself"),
            (with_unit(plain, 512, 1 << 31 | 3), "outside its replacements"),
            (with_unit(plain, 512, 1 << 31 | 1), "middle"),
            (with_unit(plain, 321, 65 << 10 | 65), "cycle"),
            (charsmap({b"a" * 257: b""}), "256 bytes"),
            (charsmap({b"a": b"\xff"}), "replacement that is not UTF-8"),
            (charsmap({b"\xc3": b"a"}), "rule that is not UTF-8"),
            (charsmap({b"\xa9": b"a"}), "rule that is not UTF-8"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_faults_are_named(self, tmp_path, data, cause):
        with pytest.raises(ModelError, match=cause):
            parse_charsmap(data)
        step = {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(data).decode()}
        if data:
            with pytest.raises(ModelError, match=cause):
                read_model(save(tmp_path, UNIGRAM | {"normalizer": step}))

    def test_no_walk_leaves_an_accepted_map(self):
        data, generator, accepted = charsmap({b"A": b"a", b"AB": b"bc"}), random.Random(0), 0
        for _ in range(200):
            unit = generator.randrange(1400) << 10 | generator.choice([65, 66, 321, 322, 577])
            with suppress(ModelError):
                table = parse_charsmap(with_unit(data, generator.choice([0, 321, 578]), unit))
                accepted += 1
                for byte in range(1, 256):
                    for key in (b"", b"A", b"AB"):
                        assert look_up(table, key + bytes([byte])) in (None, "a", "bc")
        assert 0 < accepted < 200


class TestPatterns:
    def load(self, folder, pattern):
        step = {"type": "Replace", "pattern": {"Regex": pattern}, "content": ""}
        path = save(folder, UNIGRAM | {"normalizer": step, "decoder": step})
        return Tokenizer.from_file(path, backend="interpreted")

    @pytest.mark.parametrize("pattern", ["((a{1000}){1000}){1000}", "(?R)", r"(?<=\Ka)", "(?ir)a"])
    def test_what_would_hang_is_refused(self, tmp_path, pattern):
        with pytest.raises(ModelError, match=r"Replace pattern .* not supported"):
            self.load(tmp_path, pattern)

    def test_look_alikes_of_those_are_read(self, tmp_path):
        assert self.load(tmp_path, r"\\K|\(?R|(?:r)|b{2,9}").encode("a\\Kbbr").ids == [2]

    def test_backtracking_gives_up(self, tmp_path, monkeypatch):
        monkeypatch.setattr("maxmunch.formats.patterns.MAX_SECONDS", 0.05)
        with pytest.raises(LimitError, match=r"Replace pattern .* took over"):
            self.load(tmp_path, "(a|aa)+$").encode("a" * 80 + "b")


class TestFinding:
    @pytest.mark.parametrize("name", ["tokenizer.json", "vocab.txt", "spiece.model"])
    @pytest.mark.parametrize("read", [read_model, read_added_tokens, read_vocabulary])
    def test_failed_downloads(self, tmp_path, name, read):
        for text, cause in [("", "empty"), ("version https://git-lfs.github.com/spec/v1\n", "LFS")]:
            (tmp_path / name).write_text(text)
            with pytest.raises(ModelError, match=f"{name}: .*{cause}"):
                read(tmp_path)

    def test_json_in_another_encoding(self, tmp_path):
        (tmp_path / "tokenizer.json").write_text(json.dumps(UNIGRAM), "utf-16")
        with pytest.raises(ModelError, match="not UTF-8"):
            read_model(tmp_path)

    def test_a_long_value_is_quoted_in_part(self, tmp_path):
        with pytest.raises(ModelError, match=r"json: the x{1,200}\.\.\.x{1,200} normalizer is not"):
            read_model(save(tmp_path, UNIGRAM | {"normalizer": {"type": "x" * 9000}}))

    def test_missing(self, tmp_path):
        for path in (tmp_path, tmp_path / "absent.model"):
            with pytest.raises(FileNotFoundError, match=path.name):
                read_model(path)

    def test_lowercase_is_for_vocab_txt(self, tmp_path):
        for path in (save(tmp_path, WORDPIECE), sentencepiece_file(tmp_path)):
            with pytest.raises(ValueError, match="lowercase="):
                read_model(path, lowercase=False)

    def test_download_falls_back(self, monkeypatch):
        files = ["tokenizer.json", "vocab.txt", "spiece.model", "tokenizer_config.json"]
        fetched = []

        def fetch(name, file, **options):
            if file not in files:
                raise EntryNotFoundError(file)
            fetched.append(file)
            return f"{name}/{options['revision']}/{file}"

        monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
        while len(files) > 1:
            assert download("model", "main").parts == ("model", "main", files.pop(0))
        assert fetched == ["tokenizer.json", "vocab.txt", "tokenizer_config.json", "spiece.model"]
        with pytest.raises(OSError, match=r"'model'.*has no tokenizer\.json"):
            download("model")

    def test_reading_imports_neither_numba_nor_regex(self, tmp_path, run_python):
        step = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
        save(tmp_path, UNIGRAM | {"normalizer": step})
        sentencepiece_file(tmp_path)
        code = """
            import sys
            from maxmunch.formats import read_model
            read_model("tokenizer.json"), read_model("test.model")
            print({"numba", "regex"} & sys.modules.keys())
        """
        assert run_python(code) == "set()"


@pytest.mark.real
@pytest.mark.parametrize("model", MODELS)
def test_real_files_equal_their_conversion_by_tokenizers(hub_file, tmp_path, model):
    path = hub_file(model)
    found, converted = read_model(path), read_model(resave(path, tmp_path))
    for name in ("added_tokens", "normalizers", "splitters", "padding", "decoders"):
        assert getattr(found, name) == getattr(converted, name)
    added = {token.content: token.id for token in found.added_tokens}
    assert read_vocabulary(path) | added == reference(path).get_vocab()
    if isinstance(found.model, steps.UnigramModel):
        assert np.array_equal(found.model.scores, converted.model.scores)


@pytest.mark.real
@pytest.mark.parametrize(
    ("model", "name"), [(MODELS[2], "spiece.model"), (MODELS[4], "sentencepiece.bpe.model")]
)
def test_real_model_files_equal_sentencepiece(hub_file, model, name):
    assert_same_as_sentencepiece(hub_file(model, name))
