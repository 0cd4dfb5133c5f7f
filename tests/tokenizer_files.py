"""Small tokenizer.json files, random pipelines for them, and hard text."""

import base64
import json
import random
import unicodedata

import tokenizers
from hypothesis import strategies as st
from strategies import joined
from test_formats import charsmap

from maxmunch import Tokenizer

MODES = ["interpreted", "compiled"]

# Characters that some normalizer deletes, turns into spaces, expands, joins or reorders.
HARD = [
    *"\t\n\r\x0b\x85\xa0\u2003\u3000\x1c▁_",
    *"\0\x01\u200b\xad\ufffd\ufeff",
    *"\u0301\u0323\u0338\u0345\u3099¨´éÉİΣßǅﬁ½²…™\ufdfa",
    *"\u1112\u1161\u11ab한中\uf900ｶﾞＡ",
    *"!,.-#<=’‐\u2024\u2e43$12٣",
    *"😀\uf600\uffff𝐀\U00020000\U0001d165",
]
PLAIN = ["a", "b", "A", "e", "ab", "aab", " ", " ", " ", "  ", " a", "b "]
# The cache holds chunks of up to 15 characters and 7 tokens.
LONG = ["b" * 6, "b" * 7, "a" * 13, "a" * 14, "a" * 15, "##", "<0x41>"]
# No replacement is part of a key, so that one Replace after another does the same.
RULES = {"e\u0301": "é", "\t": " ", "\n": " ", "\r": " ", "\xa0": " ", "▁": " ", "Ａ": "A"}
RULES |= {"ﬁ": "fi", "…": "...", "¨": " \u0308", "😀": "b ", "\x01": "", "\u200b": ""}


def step(kind, **options):
    return {"type": kind, **options}


def replace(pattern, content, kind="String"):
    return step("Replace", pattern={kind: pattern}, content=content)


def bert(clean=True, chinese=True, accents=None, lowercase=True):
    options = {"clean_text": clean, "handle_chinese_chars": chinese, "strip_accents": accents}
    return step("BertNormalizer", lowercase=lowercase, **options)


def metaspace(prepend="always", split=True, marker="▁"):
    return step("Metaspace", replacement=marker, prepend_scheme=prepend, split=split)


def added(content, *flags):
    names = "special", "normalized", "lstrip", "rstrip", "single_word"
    return {"id": 0, "content": content} | {name: name in flags for name in names}


CHARSMAP = charsmap({key.encode(): value.encode() for key, value in RULES.items()})
PRECOMPILED = step("Precompiled", precompiled_charsmap=base64.b64encode(CHARSMAP).decode())
BERT_SPLIT, WHITESPACE_SPLIT = step("BertPreTokenizer"), step("WhitespaceSplit")
NORMALIZERS = [
    *map(step, ["Lowercase", "NFC", "NFD", "NFKC", "NFKD", "StripAccents"]),
    bert(),
    bert(lowercase=False),
    bert(False, False, True, False),
    bert(False, True, False, True),
    PRECOMPILED,
    *(step("Strip", strip_left=a, strip_right=b) for a, b in [(True, True), (False, True)]),
    step("Strip", strip_left=True, strip_right=False),
    *(step("Prepend", prepend=text) for text in ["▁", " ", "a"]),
    *(replace(*rule) for rule in [(" ", "▁"), ("a", ""), ("b", " "), ("ab", "e"), ("a ", "b")]),
    *(replace(*rule) for rule in [("aa", "a a"), (" ", ""), ("\n", " "), ("▁", " "), ("a,", "b")]),
    *(replace(rule, content, "Regex") for rule in [" {2,}", " +", r"\s+"] for content in " ▁"),
    replace(r"\s+", "", "Regex"),
    replace("[ab]e+", "-", "Regex"),
]
BEHAVIORS = ["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
SPLITTERS = [
    WHITESPACE_SPLIT,
    BERT_SPLIT,
    step("Whitespace"),
    *(metaspace(scheme, cut) for scheme in ["always", "first", "never"] for cut in [True, False]),
    metaspace(marker="_"),
    *(step("Punctuation", behavior=behavior) for behavior in BEHAVIORS),
    *(step("Digits", individual_digits=each) for each in [True, False]),
    *(step("Split", pattern={"String": " "}, behavior=one, invert=False) for one in BEHAVIORS),
    step("CharDelimiterSplit", delimiter="-"),
]
# The splitters under which chunks are cached.
USUAL_SPLITTERS = [
    [BERT_SPLIT],
    [metaspace()],
    [WHITESPACE_SPLIT, metaspace()],
    [step("Whitespace")],
    [metaspace("never")],
    [metaspace("first")],
    [metaspace(), step("Digits", individual_digits=True)],
]
PIPELINES = {
    "bert": ("wordpiece", [bert()], [BERT_SPLIT]),
    "t5": ("unigram", [PRECOMPILED], [WHITESPACE_SPLIT, metaspace()]),
    "flan": ("unigram", [PRECOMPILED, replace(" {2,}", " ", "Regex")], [metaspace()]),
    "bytes": ("bytes", [step("NFKC")], [metaspace()]),
}
SPECIAL = ["<unk>", "<s>", "</s>", "<pad>"]


def _characters():
    text = "".join([*HARD, *PLAIN, *LONG, *RULES.values(), "/s"])
    text += "".join(unicodedata.normalize(form, text) for form in ["NFC", "NFD", "NFKC", "NFKD"])
    return sorted({*text, *text.lower()} - {*"\u0323ß😀\u3000"})  # Those stay unknown.


def _models():
    """Models in which a wrong character or a wrong word boundary changes the ids."""
    characters = _characters()
    words = [*characters, "ab", "aab", "aaaa", "▁a", "a b"]
    entries = dict.fromkeys([*SPECIAL, *words, *("##" + word for word in words)])
    wordpiece = step("WordPiece", unk_token="<unk>", continuing_subword_prefix="##")
    wordpiece |= {"max_input_chars_per_word": 20, "vocab": {k: n for n, k in enumerate(entries)}}
    pairs = [a + b for a in "▁ abe,1" for b in "▁ abe,1\u0301中"]
    generator = random.Random(0)
    pieces = [[name, 0.0] for name in SPECIAL]
    pieces += [[one, -generator.randint(8, 16) / 4] for one in dict.fromkeys(words + pairs)]
    pieces = [piece for piece in pieces if piece[0] != "bb"]
    fallback = [[f"<0x{byte:02X}>", -9.0] for byte in range(256)]
    return {
        "wordpiece": wordpiece,
        "unigram": step("Unigram", unk_id=0, vocab=pieces, byte_fallback=False),
        "bytes": step("Unigram", unk_id=0, vocab=pieces + fallback, byte_fallback=True),
    }


MODELS = _models()


def template(single, pair):
    """From items such as "<s>:0 A:0"."""

    def items(text):
        for name, type_id in (item.split(":") for item in text.split()):
            kind = "Sequence" if name in "AB" else "SpecialToken"
            yield {kind: {"id": name, "type_id": int(type_id)}}

    names = {name: {"id": name, "ids": [n], "tokens": [name]} for n, name in enumerate(SPECIAL)}
    sides = {"single": [*items(single)], "pair": [*items(pair)]}
    return step("TemplateProcessing", special_tokens=names, **sides)


_ENDS = {"cls": ["<s>", 1], "sep": ["</s>", 2]}
PROCESSORS = {
    "none": None,
    "bert": step("BertProcessing", **_ENDS),
    "roberta": step("RobertaProcessing", trim_offsets=True, add_prefix_space=False, **_ENDS),
    "t5": template("A:0 </s>:0", "A:0 </s>:0 B:0 </s>:0"),
    "xlnet": template("A:0 </s>:0 <s>:2", "A:0 </s>:0 B:1 </s>:1 <s>:2"),
    "typed": template("<s>:1 A:1", "A:1 <s>:0 B:0"),
}


def document(model, normalizers=(), splitters=(), tokens=(), processor="none"):
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [*tokens],
        "normalizer": step("Sequence", normalizers=[*normalizers]) if normalizers else None,
        "pre_tokenizer": step("Sequence", pretokenizers=[*splitters]) if splitters else None,
        "post_processor": PROCESSORS[processor],
        "decoder": None,
        "model": MODELS[model] if isinstance(model, str) else model,
    }


def usual(name, processor="bert", tokens=()):
    """One of PIPELINES, with its special tokens."""
    special = [added(token, "special") for token in SPECIAL]
    return document(*PIPELINES[name], [*special, *tokens], processor)


def load(folder, content, mode):
    path = folder / "tokenizer.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return Tokenizer.from_file(path, backend=mode)


def for_reference(content):
    """The JSON with its character map spelled as Replace steps, which take the longest rule."""
    if content["normalizer"]:
        rules = [replace(*rule) for rule in RULES.items()]
        steps = content["normalizer"]["normalizers"]
        steps = [new for one in steps for new in (rules if one == PRECOMPILED else [one])]
        content = content | {"normalizer": step("Sequence", normalizers=steps)}
    return json.dumps(content)


def reference(content):
    return tokenizers.Tokenizer.from_str(for_reference(content)).compile()


def random_texts(parts, count, longest, seed=0):
    generator = random.Random(seed)
    return [
        "".join(generator.choices(parts, k=generator.randint(0, longest))) for _ in range(count)
    ]


def offset_rows(batch):
    spans, bounds = [*map(tuple, batch.offsets.tolist())], batch.bounds.tolist()
    return [spans[bounds[row] : bounds[row + 1]] for row in range(len(batch))]


models = st.sampled_from(list(MODELS))
normalizer_lists = st.lists(st.sampled_from(NORMALIZERS), max_size=3)
usual_splitter_lists = st.sampled_from(USUAL_SPLITTERS)
splitter_lists = st.lists(st.sampled_from(SPLITTERS), max_size=3)
# A few hard parts at a time, so that they meet each other and chunks repeat.
alphabets = st.lists(
    st.sampled_from(HARD) | st.sampled_from(HARD + LONG) | st.characters(codec="utf-8"), max_size=6
).map(lambda parts: PLAIN + 2 * parts)
_CONTENTS = ["<m>", "<M>", "m>", "<m", "ba!", "Bé", " <m>", "<m> ", "b a", "\n\n", "▁q", "q", "ｑ"]
added_lists = st.lists(
    st.builds(
        lambda content, flags: added(content, *flags),
        st.sampled_from(_CONTENTS),
        st.sets(st.sampled_from(["special", "normalized", "lstrip", "rstrip", "single_word"])),
    ),
    min_size=1,
    max_size=4,
    unique_by=lambda token: token["content"],
)
sentences = joined([*PLAIN, *",é中😀", "</s>"], max_size=14)
