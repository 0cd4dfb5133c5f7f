"""Random pipelines against the tokenizers library, and the cache against its absence."""

import itertools
import json
import random

import pytest
import sentencepiece
import tokenizer_files as files
import tokenizers
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from strategies import joined
from test_formats import sentencepiece_file
from tokenizer_files import HARD, LONG, MODES, PIPELINES, PLAIN, document, load, offset_rows

from maxmunch import AddedTokens, Tokenizer

# Each example builds its own tokenizers and encodes dozens of texts.
fewer = settings(max_examples=settings().max_examples // 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pipelines")


def reference_or_reject(content):
    try:
        return files.reference(content)
    except Exception:  # It has no narrower class for the sequences that it refuses.
        reject()


def check(tokenizer, reference, texts, allow_special=True):
    """Every way to the ids gives the reference's, and both ways to the offsets agree."""
    encodings = [tokenizer.encode(text, allow_special=allow_special) for text in texts]
    batch = tokenizer.encode_batch(texts, allow_special=allow_special, offsets=True)
    for text, encoding, ids, offsets in zip(
        texts, encodings, batch, offset_rows(batch), strict=True
    ):
        assert encoding.ids == ids == reference.encode(text).ids, ascii(text)
        assert encoding.offsets == offsets, ascii(text)
        assert len(encoding.word_ids) == len(ids), ascii(text)
        assert all(0 <= start <= end <= len(text) for start, end in offsets), ascii(text)
    return encodings


def check_modes(folder, content, reference, parts, text, allow_special=True):
    texts = [text, *files.random_texts(parts, 40, 8), *files.random_texts(parts, 1, 900)]
    slow = check(load(folder, content, "interpreted"), reference, texts[:4], allow_special)
    fast = check(load(folder, content, "compiled"), reference, texts, allow_special)
    assert slow == fast[:4]


@pytest.mark.parametrize(
    "splitters", [files.usual_splitter_lists, files.splitter_lists], ids=["usual", "any"]
)
@fewer
@given(data=st.data())
def test_random_pipelines(folder, splitters, data):
    pipeline = data.draw(st.tuples(files.models, files.normalizer_lists, splitters))
    content, parts = document(*pipeline), data.draw(files.alphabets)
    text = data.draw(joined(parts, max_size=12))
    check_modes(folder, content, reference_or_reject(content), parts, text)


@fewer
@given(files.models, files.normalizer_lists, files.splitter_lists, files.alphabets)
def test_random_pipelines_saved_as_version_2(folder, model, normalizers, splitters, parts):
    content = document(model, normalizers, splitters)
    reference = reference_or_reject(content)
    saved = tokenizers.Tokenizer.from_str(files.for_reference(content)).to_str()
    assert json.loads(saved)["version"] == "2.0"
    check(load(folder, saved, "compiled"), reference, files.random_texts(parts, 20, 8))


@fewer
@given(
    st.tuples(files.models, files.normalizer_lists, files.usual_splitter_lists, files.added_lists),
    files.alphabets,
    st.data(),
)
def test_random_added_tokens(folder, pipeline, parts, data):
    """A special token that is not allowed is as if absent."""
    tokens = pipeline[-1]
    allowed = [one["content"] for one in tokens if one["special"] and data.draw(st.booleans())]
    visible = [
        files.added(f"absent{number}") if one["special"] and one["content"] not in allowed else one
        for number, one in enumerate(tokens)
    ]
    reference = reference_or_reject(document(*pipeline[:-1], visible))
    parts = parts + 3 * [one["content"] for one in tokens]
    text = data.draw(joined(parts, max_size=10))
    check_modes(folder, document(*pipeline), reference, parts, text, allowed or False)


@fewer
@given(files.normalizer_lists, files.added_lists, files.alphabets)
def test_added_tokens_from_a_file_use_its_normalizer(folder, normalizers, tokens, parts):
    content = document("wordpiece", normalizers, [files.BERT_SPLIT], tokens)
    reference = reference_or_reject(content)
    path = folder / "added.json"
    path.write_text(json.dumps(content))
    finders = [AddedTokens.from_file(path, backend=name) for name in ["trie", "compiled"]]
    first = len(content["model"]["vocab"])
    for text in files.random_texts(parts + 3 * [one["content"] for one in tokens], 8, 10):
        expected = [id for id in reference.encode(text).ids if id >= first]
        for finder in finders:
            assert finder.find(text).ids.tolist() == expected, ascii(text)
            assert "".join(part for part, _ in finder.split(text)) == text, ascii(text)


@pytest.mark.parametrize("name", PIPELINES)
def test_every_hard_character_beside_spaces_and_each_other(folder, name):
    content = files.usual(name)
    texts = [
        f"{a}{b} a{a} {b}b {a}{b} a{a}{b}  {b},{a}" for a in [*HARD, " "] for b in [*HARD, " "]
    ]
    check(load(folder, content, "compiled"), files.reference(content), texts)


@pytest.mark.parametrize("splitters", files.USUAL_SPLITTERS[:5], ids=range(5))
def test_every_normalizer_under_the_cache(folder, splitters):
    texts = files.random_texts(3 * PLAIN + HARD, 60, 30)
    for normalizer in files.NORMALIZERS:
        content = document("bytes", [normalizer], splitters)
        batch = load(folder, content, "compiled").encode_batch(texts)
        for text, ids, expected in zip(
            texts, batch, files.reference(content).encode_batch(texts), strict=True
        ):
            assert ids == expected.ids, (normalizer, ascii(text))


def test_every_splitter_and_pair_of_splitters(folder):
    texts = files.random_texts([*"aab  ,,-’$\u2e43▁_\t\xa012½\u0301"], 20, 12)
    compared = 0
    for splitters in itertools.product([None, *files.SPLITTERS], files.SPLITTERS):
        content = document("wordpiece", [], [one for one in splitters if one])
        try:
            expected = files.reference(content).encode_batch(texts)
        except Exception:  # It refuses a few sequences.
            continue
        compared += 1
        batch = load(folder, content, "compiled").encode_batch(texts)
        for text, ids, theirs in zip(texts, batch, expected, strict=True):
            assert ids == theirs.ids, (splitters, ascii(text))
    assert compared > 300


@pytest.mark.parametrize("name", PIPELINES)
def test_chunks_at_the_limits_of_a_cache_slot(folder, name):
    """Words that differ in one place, in their length, or only above their low 16 bits."""
    content = files.usual(name)
    words = [
        filler * before + odd + filler * (size - before)
        for filler in "ab"
        for size in range(18)
        for before in {0, size // 2, size}
        for odd in ["", "e", "\0", "\uf600", "😀", "\uffff", "𝐀", "\U00020000", "ﬁ", "\ufdfa"]
    ]
    texts = [f"{word} {word} {word},{word}" for word in words]
    check(load(folder, content, "compiled"), files.reference(content), texts)


@pytest.mark.parametrize("name", PIPELINES)
def test_text_across_the_edges_of_blocks_and_windows(folder, name):
    content = files.usual(name)
    tails = ["ab  ab,ab", "a\x01 \x01 b▁ a", "e\u0301 \u0301😀 </s> a", " " * 70 + "a", "a" * 1100]
    texts = [
        (filler * size)[:size] + tail
        for filler in ["ab ", " ", "a", ","]
        for edge in [64, 256, 1024]
        for size in range(edge - 6, edge + 2)
        for tail in tails
    ]
    check(load(folder, content, "compiled"), files.reference(content), texts)


@pytest.mark.parametrize("mode", MODES)
def test_byte_fallback_with_a_byte_missing(folder, mode):
    model = files.MODELS["bytes"]
    model = model | {"vocab": [piece for piece in model["vocab"] if piece[0] != "<0xC3>"]}
    content = document(model, [], [files.metaspace()])
    texts = files.random_texts([*"aß😀 ", *LONG[-2:]], 60, 6)
    check(load(folder, content, mode), files.reference(content), texts)


@pytest.mark.parametrize("fallback", [False, True])
@pytest.mark.parametrize("spaces", [*itertools.product([False, True], repeat=2)], ids=str)
@pytest.mark.parametrize(
    "own", [[], ["<u>", "ba", "Ａb"], ["a▁b", "▁▁e"], ["\n", "b e"]], ids=ascii
)
def test_model_files_equal_sentencepiece(folder, fallback, spaces, own):
    """With unknown, control, unused, user-defined and byte pieces, and scores that do not tie."""
    generator = random.Random(0)
    normal = [*"▁abeAé,<>/su", "▁a", "▁b", "ab", "▁ab", "aab", "e,", "fi"]
    pieces = [("<unk>", 0, 2), ("<s>", 0, 3), ("</s>", 0, 3), ("▁e", -1, 5)]
    pieces += [(piece, -generator.uniform(2, 6), 1) for piece in normal]
    pieces += [(piece, 0, 4) for piece in own]
    pieces += [(f"<0x{byte:02X}>", 0, 6) for byte in range(256 * fallback)]
    normalizer = {2: files.CHARSMAP, 3: spaces[0], 4: spaces[1]}
    path = sentencepiece_file(folder, pieces, {35: fallback}, normalizer)
    parts = [*PLAIN, *files.RULES, *own * 2, "</s>", "<unk>", "<0x41>", "中", ","]
    texts = files.random_texts(parts, 400, 8)
    theirs = sentencepiece.SentencePieceProcessor(str(path))
    for mode, count in ("interpreted", 30), ("compiled", 400):
        ours = Tokenizer.from_file(path, backend=mode)
        batch = ours.encode_batch(texts[:count], add_special_tokens=False, offsets=True)
        for text, ids, offsets in zip(texts, batch, offset_rows(batch), strict=False):
            assert ids == theirs.encode(text), ascii(text)
            assert offsets == ours.encode(text, add_special_tokens=False).offsets, ascii(text)
