import json

import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import joined, long_text
from tokenizers import Tokenizer

from maxmunch import AddedToken, AddedTokens, Matcher, ModelError

CHAT = ["<|im_start|>", "<|im_end|>", "<|endoftext|>"]
MANY = CHAT + [f"<|reserved_{number}|>" for number in range(253)]


@st.composite
def tokens_and_text(draw):
    alphabet = draw(st.sampled_from(["ab ", "a< \n", "é中\u3000-", "_\u0301²😀\xa0\x1f"]))
    contents = draw(st.lists(joined(alphabet, min_size=1, max_size=3), max_size=5, unique=True))
    flags = st.fixed_dictionaries(dict.fromkeys(oracles.ADDED_FLAGS, st.booleans()))
    tokens = [{"content": content, **draw(flags)} for content in contents]
    return tokens, draw(joined([*alphabet, *contents, " ", "x"], max_size=20))


def check(tokens, text, backend):
    """`split` agrees with tokenizers, and `find` with `split`."""
    added = AddedTokens(
        [AddedToken(id=id, **t) for id, t in enumerate(tokens, 257)], backend=backend
    )
    ids, spans, start = [], [], 0
    for piece, id in added.split(text):
        assert piece
        assert text.startswith(piece, start)
        if id is None:
            ids += piece.encode()
        else:
            ids.append(id)
            spans.append((start, start + len(piece), id))
        start += len(piece)
    assert start == len(text)
    assert ids == oracles.reference_ids(oracles.byte_tokenizer_json(tokens), text)
    assert added.find(text).tolist() == spans


@settings(max_examples=3 * settings.default.max_examples)
@given(tokens_and_text())
def test_random_flags_equal_tokenizers(backend, case):
    check(*case, backend)


def test_flags_in_text_longer_than_a_block(backend):
    tokens = [
        {"content": "<l>", "lstrip": True},
        {"content": "<r>", "rstrip": True},
        {"content": "word", "single_word": True},
        {"content": "rd<", "normalized": True},
        {"content": "中中", "normalized": True, "single_word": True, "lstrip": True},
    ]
    check(tokens, long_text(["<l>", "<r>", "word", "<", "中", " ", " \n  "], 300_000), backend)


@pytest.mark.parametrize(
    ("tokens", "text", "expected"),
    [
        (["ab", "abc", "bcd"], "abcd", [(0, 3, 1)]),
        ([AddedToken("abc", normalized=True), "bc"], "abc", [(1, 3, 1)]),
        ([AddedToken("ab", single_word=True), "a"], "abc", []),
        ([AddedToken("ab", single_word=True), "b"], "abc", [(1, 2, 1)]),
        ([AddedToken("a", single_word=True), "b"], "ab", [(1, 2, 1)]),
        ([AddedToken("a", single_word=True, normalized=True), "b"], "ab", [(0, 1, 0), (1, 2, 1)]),
        ([AddedToken("a", single_word=True)], "a\u0301 a² a‿", [(3, 4, 0)]),
        ([AddedToken("a", lstrip=True, rstrip=True)], " a  a ", [(0, 4, 0), (4, 6, 0)]),
        ([AddedToken("A", rstrip=True), " B"], "A B", [(0, 2, 0)]),
        ([AddedToken("\ud800", lstrip=True), "\0"], "a \ud800\0", [(1, 3, 0), (3, 4, 1)]),
        ({"a": 2**31 - 1, "b": 0}, "ab", [(0, 1, 2**31 - 1), (1, 2, 0)]),
        ([AddedToken("a", 7), "b"], "ab", [(0, 1, 7), (1, 2, 1)]),
        ([], "a", []),
    ],
)
def test_rules(backend, tokens, text, expected):
    assert AddedTokens(tokens, backend=backend).find(text).tolist() == expected


def test_split(backend):
    added = AddedTokens(CHAT, backend=backend)
    assert added.split("") == []
    assert added.split("hi") == [("hi", None)]
    assert added.split("<|im_start|>hi<|im_end|>") == [(CHAT[0], 0), ("hi", None), (CHAT[1], 1)]


# The last two fillers hold "<" or "|" in one byte of a wider character.
@pytest.mark.parametrize("filler", ["x", "<", "é", "中", "😀", "\u7c3c", "\U00017c3c"])
@pytest.mark.parametrize("tokens", [CHAT, MANY, ["<", "[x]"], ["▁<s>", "😀!", "é|"]], ids=len)
def test_a_token_at_every_offset_around_vector_boundaries(backend, filler, tokens):
    added = AddedTokens(tokens, backend=backend)
    encoded = [token.encode() for token in tokens]
    matcher = Matcher(encoded, backend=backend)
    offsets = range(135) if backend == "compiled" else [0, 31, 32, 63, 64]
    for offset in offsets:
        token = tokens[offset % 2]
        for tail in ["", token[:-1], filler * 70 + token]:
            text = filler * offset + token + tail
            assert added.find(text).tolist() == oracles.leftmost(tokens[:3], text)
            data = text.encode()
            assert matcher.find(data).tolist() == oracles.leftmost(encoded[:3], data)


@pytest.mark.parametrize("filler", ["x", "é", "中", "😀"])
def test_sparse_tokens_in_a_long_text(backend, filler):
    text = ""
    for power in range(5, 19):
        text = text.ljust(2**power - power % 5, filler) + MANY[power * 13] + "<|"
    expected = oracles.overlapping(MANY, text)
    assert len(expected) == 14
    assert AddedTokens(MANY, backend=backend).find(text).tolist() == expected
    assert Matcher(MANY, backend=backend).find_overlapping(text).tolist() == expected


@pytest.mark.parametrize(
    ("tokens", "error", "cause"),
    [
        ("<s>", TypeError, "str"),
        ([3], TypeError, "int"),
        (["a", b"b"], TypeError, "bytes"),
        ([""], ValueError, "empty"),
        ({"a": -1}, ValueError, "-1"),
        ({"a": 2**31}, ValueError, "2147483648"),
    ],
)
def test_bad_tokens(tokens, error, cause):
    with pytest.raises(error, match=cause):
        AddedTokens(tokens)


@pytest.mark.parametrize("text", [b"a", None])
def test_bad_text(backend, text):
    added = AddedTokens(["a"], backend=backend)
    for method in (added.find, added.split):
        with pytest.raises(TypeError, match=type(text).__name__):
            method(text)


class TestFiles:
    description = oracles.byte_tokenizer_json(
        [
            {"content": "<mask>", "special": True, "lstrip": True},
            {"content": "né", "single_word": True, "rstrip": True, "normalized": True},
        ]
    )
    content = json.dumps(description, ensure_ascii=False, indent=1)

    @pytest.fixture
    def path(self, tmp_path):
        return tmp_path / "tokenizer.json"

    @pytest.mark.parametrize("form", ["1.0", "2.0", "BOM and CRLF"])
    def test_flags_are_read(self, path, form):
        content = self.content
        if form == "2.0":
            content = Tokenizer.from_str(content).to_str()
            assert json.loads(content)["version"] == "2.0"
        elif form == "BOM and CRLF":
            content = "\ufeff" + content.replace("\n", "\r\n")
        path.write_bytes(content.encode())
        for name in (path, str(path)):
            found = AddedTokens.from_file(name).find("a <mask>né  née")
            assert found.tolist() == [(1, 8, 257), (8, 12, 258)]

    def test_ids_are_those_that_tokenizers_assigns(self, path):
        description = oracles.byte_tokenizer_json(
            [{"content": c, "id": id} for c, id in [("<a>", 900), ("<unk>", 901), ("<b>", 902)]]
        )
        path.write_text(json.dumps(description))
        text = "<a><unk><b>"
        found = AddedTokens.from_file(path).find(text)
        assert found.ids.tolist() == oracles.reference_ids(description, text)

    def test_an_empty_token_never_matches(self, path):
        description = oracles.byte_tokenizer_json([{"content": ""}, {"content": "<a>"}])
        path.write_text(json.dumps(description))
        found = AddedTokens.from_file(path).find("<a>")
        assert found.ids.tolist() == oracles.reference_ids(description, "<a>")

    def test_missing(self, path):
        with pytest.raises(FileNotFoundError, match=path.name):
            AddedTokens.from_file(path)

    @pytest.mark.parametrize(
        "data",
        [
            pytest.param(b"", id="empty"),
            pytest.param(content.encode()[:300], id="cut short"),
            pytest.param(content.encode("latin-1"), id="not UTF-8"),
            pytest.param(b"[]", id="a list"),
            pytest.param(b'{"hidden_size": 768}', id="another file"),
            pytest.param(b"[" * 100_000, id="nested"),
        ],
    )
    def test_damaged(self, path, data):
        path.write_bytes(data)
        with pytest.raises(ModelError, match=path.name):
            AddedTokens.from_file(path)
        assert issubclass(ModelError, ValueError)

    @pytest.mark.parametrize(
        "change",
        [
            {"version": "9.0"},
            {"added_tokens": 3},
            {"added_tokens": [3]},
            {"added_tokens": [{"id": 257}]},
            {"added_tokens": [{"id": 257, "content": 5}]},
            {"model": []},
            {"model": {"type": "Unigram", "vocab": [1]}},
        ],
        ids=str,
    )
    def test_wrong_shape(self, path, change):
        path.write_text(json.dumps(self.description | change))
        with pytest.raises(ModelError, match=path.name):
            AddedTokens.from_file(path)
