"""What users hand to the library, and do with its results, beyond plain strings and lists."""

import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tokenizer_files as files

from maxmunch import AddedTokens, Matcher, RadixTree, Tokenizer, tokenize

TEXTS = ["ab a", "", "b, aab", "a"]


@pytest.fixture(params=["bert", "t5"])
def tokenizer(request, tmp_path):
    decoder = files.step("WordPiece", prefix="##", cleanup=True)
    return files.load(tmp_path, files.usual(request.param) | {"decoder": decoder}, "interpreted")


class Scalar:
    """Like an item of a tensor: an index that hashes by identity."""

    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value


@pytest.mark.parametrize(
    "convert",
    [pa.array, pd.Series, lambda ids: [*map(Scalar, ids)], lambda ids: [*map(np.array, ids)]],
)
def test_decode_of_tensor_items_skips_special_tokens(tokenizer, convert):
    ids = tokenizer.encode("ab a", "b").ids
    expected = copy.copy(tokenizer).decode(ids)
    assert "s>" not in expected
    assert tokenizer.decode(convert(ids)) == expected
    assert tokenizer.decode(ids) == expected


def test_a_dict_or_table_is_not_read_as_its_keys(tokenizer):
    with pytest.raises(TypeError, match="not a dict"):
        tokenizer.encode_batch({"text": TEXTS})
    with pytest.raises(TypeError, match="one column"):
        Matcher(pd.DataFrame({"word": ["a"]}))


def test_nulls():
    matcher = Matcher(["a"])
    column = pd.Series(["a", None], dtype="string").values
    assert matcher.find_batch(column).tolist() == [[(0, 1, 0)], None]
    with pytest.raises(TypeError, match=r"texts\[1\].* pyarrow"):
        matcher.find_batch(["a", None])


def test_adding_tokens(tokenizer):
    assert tokenizer.with_added_tokens({"<new>": 4000}).token_to_id("<new>") == 4000
    again = tokenizer.with_added_tokens(["</s>"])
    assert again.encode("a </s> b") == tokenizer.encode("a </s> b")
    with pytest.raises(ValueError, match="empty"):
        tokenizer.with_added_tokens([""])


@pytest.mark.parametrize("rows", [slice(1, 3), slice(None, None, -2), slice(9, None)])
def test_a_slice_of_a_batch(tokenizer, rows):
    sliced = tokenizer.encode_batch(TEXTS, TEXTS[::-1], offsets=True)[rows]
    expected = tokenizer.encode_batch(TEXTS[rows], TEXTS[::-1][rows], offsets=True)
    assert sliced.tolist() == expected.tolist()
    assert sliced.offsets.tolist() == expected.offsets.tolist()
    np.testing.assert_equal(sliced.padded(pad_id=0), expected.padded(pad_id=0))


def test_batches_compare_by_value_and_stay_read_only(tokenizer):
    batch = tokenizer.encode_batch(pa.array([*TEXTS, None]))
    restored = pickle.loads(pickle.dumps(batch))
    assert batch == restored == batch.tolist()
    assert batch != batch[::-1]
    assert batch[:-1] == tokenizer.encode_batch(TEXTS)
    assert batch[-1:].tolist() == [None]
    assert not restored.ids.flags.writeable
    with pytest.raises(IndexError, match="no row 5"):
        batch[5]
    with pytest.raises(TypeError, match="padded"):
        batch["input_ids"]


def test_a_folder_in_place_of_a_hub_name(tokenizer, tmp_path):
    assert Tokenizer.from_pretrained(tmp_path).encode("ab") == tokenizer.encode("ab")
    assert len(AddedTokens.from_pretrained(str(tmp_path)).tokens) == len(files.SPECIAL)


def test_an_empty_prefix_is_false():
    (tree := RadixTree()).insert([1], ["a"])
    assert [bool(tree.longest_prefix([id])) for id in (1, 2)] == [True, False]


def test_tokenize_gives_python_ints():
    assert [*map(type, tokenize("ab", {"[UNK]": np.int64(0), "a": np.int64(1)}))] == [int, int]
