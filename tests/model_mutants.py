"""Small model files of each format, and ways to damage them.

A mutator takes a `random.Random`, and gives a description of its change and the file's bytes.
"""

import base64
import copy
import functools
import json
import math
import operator

import tokenizers
from test_formats import BYTES, charsmap, message
from tokenizer_files import (
    BERT_SPLIT,
    SPECIAL,
    WHITESPACE_SPLIT,
    added,
    bert,
    document,
    metaspace,
    replace,
    step,
)

CHARSMAP = charsmap({"Ａ".encode(): b"a", b"\t": b" ", "ﬁ".encode(): b"ab", b"\x01": b""})
WORDS = ["a", "b", "ab", "é", "中", ",", "1"]
WORDPIECES = [*WORDS, "##a", "##b", "##ab", "##1"]
# No two paths have equal sums, which each library would round in its own way.
SCORED = [(w, -math.sqrt(n + 2.3)) for n, w in enumerate(["▁", *WORDS, "▁a", "▁ab", "ba"])]
NUMBERS = [0, 1, 2, 5, -1, 255, 256, 70_000, 2**24, 2**31, 2**32, 2**63, 2**64, 10**400]
FLOATS = [0.5, -0.0, 1e-320, 1e30, -1e30, 1e99, 1e308, -1e308, math.nan, math.inf, -math.inf]
STRINGS = ["", " ", "a", "ab", "A", "▁", "##", "\0", "\n", "😀", "\ud800", "a" * 300, "<s>", "("]
STRINGS += ["a b", "a*", "^", "$", r"\b", "first", "never", "Removed", "Contiguous", "<0x41>"]
DEEP = "deeply nested"
OTHERS = [None, True, False, [], {}, [[]], [None], {"type": "Sequence"}, DEEP]


def _encoded(data):
    return base64.b64encode(data).decode()


def _documents():
    tokens = [added(token, "special") for token in SPECIAL]
    tokens += [added("<m>", "lstrip", "rstrip"), added("Bé", "normalized", "single_word")]
    vocab = {token: id for id, token in enumerate([*SPECIAL, *WORDPIECES])}
    wordpiece = step("WordPiece", unk_token="<unk>", continuing_subword_prefix="##", vocab=vocab)
    wordpiece["max_input_chars_per_word"] = 20
    pieces = [*([token, 0.0] for token in SPECIAL), *map(list, SCORED)]
    unigram = step("Unigram", unk_id=0, vocab=pieces, byte_fallback=False)
    spelled = [[f"<0x{byte:02X}>", -9.0] for byte in "z😀".encode()]
    fallback = unigram | {"vocab": pieces + spelled, "byte_fallback": True}
    mapped = [step("Precompiled", precompiled_charsmap=_encoded(CHARSMAP))]
    mapped.append(replace(" {2,}", " ", "Regex"))
    edited = [step("NFKC"), step("Strip", strip_left=True, strip_right=True)]
    edited += [step("Prepend", prepend="▁"), replace(" ", "▁")]
    cuts = [step("Digits", individual_digits=True), step("Punctuation", behavior="Isolated")]
    cuts.append(step("Split", pattern={"String": "▁"}, behavior="MergedWithNext", invert=False))
    decoders = [replace("▁", " "), step("ByteFallback"), step("Fuse")]
    decoders.append(step("Strip", content=" ", start=1, stop=0))
    padding = {"strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None}
    padding |= {"pad_id": 3, "pad_type_id": 0, "pad_token": "<pad>"}
    first = [
        document(wordpiece, [bert()], [BERT_SPLIT], tokens, "bert")
        | {"decoder": step("WordPiece", prefix="##", cleanup=True), "padding": padding},
        document(unigram, mapped, [WHITESPACE_SPLIT, metaspace()], tokens, "t5")
        | {"decoder": metaspace()},
        document(fallback, edited, cuts, tokens, "roberta")
        | {"decoder": step("Sequence", decoders=decoders)},
    ]
    texts = list(map(json.dumps, first))  # So that no two places share an object.
    texts += [tokenizers.Tokenizer.from_str(text).to_str() for text in texts]  # Version 2.0.
    return list(map(json.loads, texts))


DOCUMENTS = _documents()


def places(value, path=()):
    """The path to everything inside a value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def _change_field(generator, root, alike, others):
    """Removes, repeats, renames or replaces something in `root`."""
    *path, key = generator.choice(list(places(root)))
    parent = functools.reduce(operator.getitem, path, root)
    old, chance = parent[key], generator.random()
    if chance < 0.12:
        del parent[key]
        return f"{[*path, key]} removed"
    if chance < 0.2 and isinstance(parent, list):
        parent.append(copy.deepcopy(old))
        return f"{[*path, key]} repeated"
    if chance < 0.4 and path[-1:] == ["vocab"] and isinstance(parent, dict):
        parent[name := generator.choice(STRINGS)] = parent.pop(key)
        return f"{[*path, key]} renamed {name[:20]!r}"
    choices = alike.get(type(old), others) if chance < 0.8 else others
    parent[key] = copy.deepcopy(generator.choice(choices))
    return f"{[*path, key]} = {parent[key]!r:.40}"


def _damaged_charsmap(generator):
    """Changes a bit of the size, of a unit that is in use, or of a replacement."""
    data = bytearray(CHARSMAP)
    used = [at for at in range(len(data)) if any(data[at & ~3 : (at & ~3) + 4])]
    data[at := generator.choice(used)] ^= (bit := 1 << generator.randrange(8))
    return f"character map byte {at} ^ {bit}", bytes(data)


def _damaged_bytes(generator, data):
    at = generator.choice([at for at, byte in enumerate(data) if byte])
    match generator.randrange(5):
        case 0:
            return f"cut at {at}", data[:at]
        case 1:
            return f"byte {at} removed", data[:at] + data[at + 1 :]
    bit = 1 << generator.randrange(8)
    return f"byte {at} ^ {bit}", data[:at] + bytes([data[at] ^ bit]) + data[at + 1 :]


def tokenizer_json(generator):
    number = generator.randrange(len(DOCUMENTS))
    root, chance = copy.deepcopy(DOCUMENTS[number]), generator.random()
    if chance < 0.1:
        change, data = _damaged_bytes(generator, json.dumps(root, ensure_ascii=False).encode())
        return f"document {number}: {change}", data
    if chance < 0.4 and _encoded(CHARSMAP) in (text := json.dumps(root)):
        change, data = _damaged_charsmap(generator)
        text = text.replace(_encoded(CHARSMAP), _encoded(data))
    else:
        alike = {int: NUMBERS, float: FLOATS, str: STRINGS, bool: [True, False]}
        change = _change_field(generator, root, alike, [*OTHERS, 7, 0.5, "a"])
        depth = generator.choice([200, 900, 100_000])
        opening = generator.choice(["", '{"type":"Sequence","normalizers":'])
        nested = (opening + "[") * depth + ("]}" if opening else "]") * depth
        text = json.dumps(root).replace(json.dumps(DEEP), nested)
    return f"document {number}: {change}", text.encode()


def vocab_txt(generator):
    lines = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDPIECES]
    if generator.random() < 0.4:
        return _damaged_bytes(generator, "\n".join(lines).encode())
    change = _change_field(generator, lines, {}, [*STRINGS, "[UNK]", "a\r", "\ufeffa", "\x85"])
    return change, "\n".join(lines).encode("utf-8", "surrogatepass")


def _wire(value):
    """A value as `message` takes it."""
    if isinstance(value, dict):
        return message({number: _wire(one) for number, one in value.items()})
    if isinstance(value, list):
        return b""
    if isinstance(value, float):  # Too large for 32 bits is infinite.
        return value if not abs(value) > 1e38 else math.copysign(math.inf, value)
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass")
    return value % 2**64 if isinstance(value, int) else value


def sentencepiece_model(generator):
    fallback = generator.random() < 0.2
    pieces = [("<unk>", 0, 2), ("<s>", 0, 3), ("</s>", 0, 3), ("<m>", 0, 4), ("bb", -1, 5)]
    pieces += [(text, score, 1) for text, score in SCORED]
    pieces += BYTES[:2] * fallback
    root = {
        "pieces": [{1: text, 2: float(score), 3: kind} for text, score, kind in pieces],
        2: {1: "in.txt", 3: 1, 24: False, 35: fallback, 44: "▁? ", 48: "<pad>"},
        3: {2: CHARSMAP, 3: True, 4: True, 5: True},
    }
    chance, change = generator.random(), ""
    if chance < 0.15:
        change, root[3][2] = _damaged_charsmap(generator)
    elif chance < 0.7:
        alike = {int: [*range(8), *NUMBERS], float: FLOATS, str: STRINGS, bool: [True, False]}
        change = _change_field(generator, root, alike, [7, 0.5, "a", {}])
    entries = root.pop("pieces", None)
    entries = entries if isinstance(entries, list) else []
    entries += [{1: text, 3: kind} for text, _, kind in BYTES[2:] * fallback]
    data = b"".join(_wire({1: entry}) for entry in entries) + _wire(root)
    return (change, data) if change else _damaged_bytes(generator, data)
