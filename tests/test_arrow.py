"""Arrow, pandas and Polars columns in the batch calls, and Arrow results."""

import gc
import sys

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tokenizer_files as files

from maxmunch import Matcher, Segmenter, Unigram

PATTERNS = ["ab", "ba", "é中", "😀", "b a"]
VOCAB = {"[UNK]": 0, "a": 1, "ab": 2, "##b": 3, "中": 4, "##é": 5, "😀": 6}
PIECES = [("?", -9.0), ("a", -1.0), ("b", -1.5), ("ab", -2.0), ("ba", -2.0), ("é中", -1.0)]
PARTS = ["a", "b", "ab", " ", "é", "中", "😀", "\0"]
# Neighbouring rows would match across their ends. A view holds up to 12 bytes in place.
TEXTS = ["ab a", "b", "", "aé", "中 abb", "😀a\0b", "ab a", "abb é中 😀 ab aab ba ab", ""]
WITH_NULLS = [None, *TEXTS[:4], None, None, *TEXTS[4:], None]


def sliced(texts, type):
    return pa.array(["é中", None, "ab", *texts, "ba"], type).slice(3, len(texts))


def chunked(texts):
    parts = [], texts[:1], texts[1:4], [], texts[4:]
    return pa.chunked_array([sliced(part, pa.string()) for part in parts])


def dictionary_of(texts, type):
    """Its nulls are entries of the dictionary, not missing indices."""
    entries = list(dict.fromkeys(texts))
    return pa.DictionaryArray.from_arrays(
        pa.array(map(entries.index, texts), pa.int8()), pa.array(entries, type)
    )


def masked(texts):
    """Its nulls have text beneath them, which Arrow allows."""
    beneath = ["ab é" if text is None else text for text in texts]
    _, offsets, data = pa.array(beneath, pa.string()).buffers()
    valid = pa.array(texts, pa.string()).buffers()[0]
    return pa.Array.from_buffers(pa.string(), len(texts), [valid, offsets, data])


COLUMNS = {
    "string": lambda texts: pa.array(texts, pa.string()),
    "large": lambda texts: pa.array(texts, pa.large_string()),
    "view": lambda texts: pa.array(texts, pa.string_view()),
    "dictionary": lambda texts: pa.array(texts, pa.string()).dictionary_encode(),
    "dictionary of views": lambda texts: dictionary_of(texts, pa.string_view()),
    "chunked dictionary": lambda texts: chunked(texts).dictionary_encode(),
    "sliced": lambda texts: sliced(texts, pa.string()),
    "sliced large": lambda texts: sliced(texts, pa.large_string()),
    "sliced view": lambda texts: sliced(texts, pa.string_view()),
    "chunked": chunked,
    "masked": masked,
    "pandas": lambda texts: pd.Series(texts, range(len(texts), 0, -1), "string[pyarrow]"),
    "pandas object": lambda texts: pd.Series(texts, dtype=object),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "polars": lambda texts: pl.Series(texts, dtype=pl.String),
    "polars category": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}
BINARIES = {
    "binary": lambda rows: pa.array(rows, pa.binary()),
    "large": lambda rows: pa.array(rows, pa.large_binary()),
    "view": lambda rows: pa.array(rows, pa.binary_view()),
    "sliced": lambda rows: sliced(rows, pa.binary()),
    "dictionary": lambda rows: pa.array(rows, pa.binary()).dictionary_encode(),
    "pandas": pd.Series,
    "polars": pl.Series,
}


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return files.load(tmp_path_factory.mktemp("model"), files.usual("t5"), "compiled")


@pytest.fixture(scope="module")
def calls(tokenizer):
    """Every batch call, by name."""
    return {
        "find": Matcher(PATTERNS, backend="compiled").find_batch,
        "segment": Segmenter(VOCAB, wordpiece=True, backend="compiled").encode_batch,
        "encode": lambda texts, **more: tokenizer.encode_batch(texts, offsets=True, **more),
        "pairs": lambda texts, **more: tokenizer.encode_batch(texts, texts, offsets=True, **more),
        "sample": lambda texts, **more: tokenizer.sample_batch(texts, alpha=0.2, seed=1, **more),
        "counts": Unigram(PIECES, unk_id=0, backend="compiled").expected_counts,
    }


@pytest.fixture(params=["find", "segment", "encode", "pairs", "sample", "counts"])
def call(request, calls):
    return calls[request.param]


def assert_same_as_a_list(call, column, texts, **options):
    found, expected = call(column, **options), call([text or "" for text in texts], threads=1)
    if isinstance(expected, np.ndarray):
        np.testing.assert_allclose(found, expected)
        return

    def with_nulls(rows):
        return [None if text is None else row for text, row in zip(texts, rows, strict=True)]

    rows = with_nulls(expected)
    assert list(found) == rows
    assert np.diff(found.bounds).tolist() == [len(row or ()) for row in rows]
    for column in [()] if getattr(expected, "offsets", None) is None else [(), ("offsets",)]:
        array = found.to_arrow(*column)
        array.validate(full=True)
        mask = pa.array([text is not None for text in texts], pa.bool_())
        assert array.is_valid() == mask
        assert array.filter(mask) == expected.to_arrow(*column).filter(mask)


@pytest.mark.parametrize("layout", COLUMNS)
@pytest.mark.parametrize(
    "texts",
    [TEXTS, WITH_NULLS, [], ["", ""], [None, None]],
    ids=["full", "nulls", "none", "empty", "null"],
)
def test_a_column_gives_what_a_list_gives(call, layout, texts):
    assert_same_as_a_list(call, COLUMNS[layout](texts), texts)


@pytest.mark.parametrize("layout", ["chunked", "sliced view", "dictionary", "pandas", "polars"])
def test_a_column_of_many_slices(call, layout):
    texts = files.random_texts(PARTS, 2000, 400)
    texts[::7] = [None] * len(texts[::7])
    texts[1000] = "ab é中 " * 25_000
    assert_same_as_a_list(call, COLUMNS[layout](texts), texts, threads=2)


def test_columns_match_brute_force(backend):
    column = chunked(WITH_NULLS)
    matcher = Matcher(PATTERNS, backend=backend)
    segmenter = Segmenter(VOCAB, wordpiece=True, backend=backend)
    for rows, oracle in [
        (matcher.find_batch(column), lambda text: oracles.leftmost(PATTERNS, text)),
        (
            matcher.find_batch(column, overlapping=True),
            lambda text: oracles.overlapping(PATTERNS, text),
        ),
        (segmenter.encode_batch(column), lambda text: oracles.wordpiece(text, VOCAB, 0)),
    ]:
        assert list(rows) == [None if text is None else oracle(text) for text in WITH_NULLS]


@pytest.mark.parametrize("mode", files.MODES)
@pytest.mark.parametrize("pipeline", ["bert", "t5"])
def test_columns_match_tokenizers(tmp_path, pipeline, mode):
    content = files.usual(pipeline)
    reference = files.reference(content)
    batch = files.load(tmp_path, content, mode).encode_batch(chunked(WITH_NULLS))
    assert batch.tolist() == [None if t is None else reference.encode(t).ids for t in WITH_NULLS]


@pytest.mark.parametrize("layout", BINARIES)
def test_binary_columns_are_bytes(backend, layout):
    rows = [text and text.encode() for text in WITH_NULLS if text != ""] + [b"\xff\xfeab", b""]
    column = BINARIES[layout](rows)
    patterns = [pattern.encode() for pattern in PATTERNS] + [b"\xff"]
    assert list(Matcher(patterns, backend=backend).find_batch(column)) == [
        None if row is None else oracles.leftmost(patterns, row) for row in rows
    ]
    vocab = {key.encode(): id for key, id in VOCAB.items()}
    segmenter = Segmenter(vocab, unk_token=b"[UNK]", backend=backend)
    assert segmenter.encode_batch(column).tolist() == [
        None if row is None else oracles.greedy(row, vocab, 0) for row in rows
    ]


@pytest.mark.parametrize("data", [b"ab\xffb", b"a\xed\xa0\x80", "aéb".encode()])
@pytest.mark.parametrize("encode", [False, True], ids=["plain", "dictionary"])
def test_invalid_utf8_is_an_error(call, data, encode):
    """The last is valid as a whole, but its rows part within a character."""
    offsets = pa.py_buffer(np.array([0, 2, 4], np.int32))
    column = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(data)])
    with pytest.raises(ValueError, match=r"texts.*UTF-?8"):
        call(column.dictionary_encode() if encode else column)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([b"ab"]),
        pa.array([1]),
        pa.array([1]).dictionary_encode(),
        pa.array([["ab"]]),
        pa.table({"text": ["ab"]}),
        pd.Series([1.5]),
        pd.Series([1, 2], dtype="category"),
        pd.Series(["ab", 1]),
        pd.DataFrame({"text": ["ab"]}),
        pl.Series([1]),
        pl.DataFrame({"text": ["ab"]}),
    ],
    ids=lambda column: type(column).__name__,
)
def test_other_columns_are_refused(calls, column):
    for call in calls.values():
        with pytest.raises(TypeError, match="column"):
            call(column)


def test_bytes_patterns_refuse_a_string_column():
    with pytest.raises(TypeError, match="bytes"):
        Matcher([b"ab"]).find_batch(pa.array(["ab"]))


def test_a_null_on_either_side_makes_a_pair_null(tokenizer):
    texts, pairs = ["ab", None, "é", None], ["中 a", "b", None, None]
    first = tokenizer.encode("ab", "中 a").ids
    batch = tokenizer.encode_batch(pa.array(texts), pl.Series(pairs))
    assert batch.tolist() == [first, None, None, None]
    assert tokenizer.encode_batch(["ab"] * 2, pa.array(["中 a", None])).tolist() == [first, None]
    with pytest.raises(ValueError, match="4 texts but 1 pairs"):
        tokenizer.encode_batch(pa.array(texts), pa.array(["a"]))


def test_a_null_row_has_no_ids_and_is_all_padding(tokenizer):
    batch = tokenizer.encode_batch(pa.array([None, "", None]))
    assert (batch[0], batch[1], batch[-1]) == (None, [1, 2], None)
    assert batch.ids.tolist() == [1, 2]
    assert batch.nulls.tolist() == [True, False, True]
    assert batch.padded(pad_id=3)["attention_mask"].tolist() == [[0, 0], [1, 1], [0, 0]]


def python_activity(job):
    """How many calls Python made, and the most objects that it held beyond those at the start."""
    events, most, before = 0, 0, sys.getallocatedblocks()

    def watch(*_):
        nonlocal events, most
        events, most = events + 1, max(most, sys.getallocatedblocks() - before)

    sys.setprofile(watch)
    try:
        job()
    finally:
        sys.setprofile(None)
    return events, most


@pytest.mark.parametrize("layout", [name for name in COLUMNS if name != "pandas object"])
def test_no_python_string_is_made_for_a_row(call, layout):
    column = COLUMNS[layout](["ab", "é中", None, "ba"] * 5000)
    call(column, threads=1)
    assert max(python_activity(lambda: call(column, threads=1))) < 5000


def test_a_python_string_for_each_row_would_be_noticed(call):
    column = pa.array(["ab"] * 20_000)
    assert python_activity(lambda: call(column.to_pylist(), threads=1))[1] > 15_000


@pytest.mark.parametrize("texts", [TEXTS, WITH_NULLS, WITH_NULLS * 10_000], ids=len)
def test_to_arrow_shares_memory(calls, texts):
    column = pa.array(texts)
    for name in "segment", "sample", "encode":
        batch = calls[name](column)
        assert batch.to_arrow().type == pa.large_list(pa.int32())
        assert np.shares_memory(batch.to_arrow().values.to_numpy(), batch.ids)
    assert np.shares_memory(batch.to_arrow("offsets").values.values.to_numpy(), batch.offsets)
    rows = calls["find"](column)
    for name in "start", "end", "id":
        values = rows.to_arrow().values.field(name).to_numpy()
        assert np.shares_memory(values, getattr(rows.matches, name + "s"))


def test_an_arrow_result_outlives_its_batch_and_later_calls(tokenizer):
    expected = [None if text is None else tokenizer.encode(text).ids for text in WITH_NULLS]
    array = tokenizer.encode_batch(pa.array(WITH_NULLS)).to_arrow()
    gc.collect()
    tokenizer.encode_batch(TEXTS[::-1])
    assert array.to_pylist() == pl.Series(array).to_list() == expected


def test_offsets_must_have_been_asked_for(tokenizer):
    with pytest.raises(ValueError, match="offsets=True"):
        tokenizer.encode_batch(TEXTS).to_arrow("offsets")


def test_pyarrow_is_optional(run_python):
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import polars
        from maxmunch import Segmenter
        batch = Segmenter({"[UNK]": 0, "a": 1}).encode_batch(polars.Series(["aa", "b"]))
        print(batch.tolist())
        try:
            batch.to_arrow()
        except ImportError as error:
            print(error)
    """
    rows, message = run_python(code).splitlines()
    assert rows == "[[1, 1], [0]]"
    assert "pip install" in message
