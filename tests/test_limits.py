"""Each limit of docs/limits.md, passed in a child process with capped memory and CPU time."""

import base64
import re
from pathlib import Path
from typing import NamedTuple

import pytest
import tokenizer_files as files
from test_formats import PIECES, charsmap, sentencepiece_file

PAGE = Path(__file__).resolve().parent.parent / "docs/limits.md"

# The cap on CPU time only ends a hang. It leaves room for Numba to compile.
PRELUDE = """
import json, resource
from pathlib import Path

resource.setrlimit(resource.RLIMIT_DATA, ({gigabytes} << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (200, 200))
from maxmunch import *

def save(name, text):
    Path(name).write_text(text, "utf-8")
    return name

def model(**changes):
    plain = dict(version="1.0", model=dict(type="Unigram", unk_id=0, vocab=[["?", 0], ["a", -1]]))
    return save("tokenizer.json", json.dumps(plain | changes))

def load(backend="auto", **changes):
    return Tokenizer.from_file(model(**changes), backend=backend)

def runs(longest):
    return ["a" * length for length in range(1, longest + 1)]

def nested(longest):
    return Unigram([(piece, -1) for piece in runs(longest)])

def command(*arguments):
    import subprocess, sys

    done = subprocess.run([sys.executable, "-m", "maxmunch", *arguments], capture_output=True)
    return done.returncode, done.stderr.decode()

for expression in {expressions!r}:
    try:
        print(repr(eval(expression)))
    except ValueError as error:
        print(f"{{type(error).__name__}}: {{error}}")
"""


class Limit(NamedTuple):
    """Expressions, each with a pattern for its value or its error."""

    outcomes: dict[str, str]
    gigabytes: int = 1
    heavy: bool = False


def wordpiece(vocab, **options):
    marks = {"unk_token": "?", "continuing_subword_prefix": "##"}
    return files.step("WordPiece", vocab={"?": 0} | vocab, **marks, **options)


def precompiled(key):
    data = base64.b64encode(charsmap({key: b"a"})).decode()
    return files.step("Precompiled", precompiled_charsmap=data)


def normalizers(*steps):
    return files.step("Sequence", normalizers=[*steps])


BAD_ID = "ValueError: the id 2147483648 does not fit"
MANY_MATCHES = "LimitError: .* 100,000,000 matches"
LONG_TEXT = "LimitError: .* limit of 1,000,000,000"
LOWERED = f"normalizer={files.step('Lowercase')}, added_tokens={[files.added('<m>', 'normalized')]}"
ONE_MAP, OTHER_MAP = precompiled(b"x"), precompiled(b"y")
BY_REGEX = files.replace("[xy]", "a", "Regex")
BY_RUNS = [files.replace(run, " ", "Regex") for run in (" {2,}", " +", r"\s+", r"\s{2,}")]
TENFOLD = files.replace("a", "a" * 10)
USES_NUMBA = "'numba' in __import__('sys').modules"

LIMITS = {
    "Ids": Limit(
        {
            "Matcher({'a': 2**31 - 1}).search('a').id": "2147483647",
            "Matcher({'a': 2**31})": BAD_ID,
            "Matcher({'a': -1})": "ValueError: an id must be at least 0",
            "Segmenter({'[UNK]': 2**31})": BAD_ID,
            "AddedTokens({'a': 2**31})": BAD_ID,
            "StopScanner({'a': 2**31})": BAD_ID,
            "Trie({'a': -(2**64)}).get('a')": str(-(2**64)),
            "tokenize('a', {'[UNK]': 2**64})": rf"\[{2**64}\]",
        }
    ),
    "Prefix cache ids": Limit(
        {
            "RadixTree().insert([-(2**63), 2**63 - 1], [0, 1])": "0",
            "RadixTree().insert([2**63], [0])": "ValueError: .* 64-bit",
        }
    ),
    "Keys": Limit(
        {
            "Matcher(['a' * 200_000_001], backend='compiled')": "LimitError: .* 200,000,000 char",
            "Matcher(['a' * 200_000_001]).find('b' * 10)": "LimitError: .* 200,000,000 char",
        },
        heavy=True,
    ),
    "Matches": Limit(
        {
            "Matcher(runs(101)).find_overlapping('a' * 10**6)": MANY_MATCHES,
            "Matcher(runs(101)).stream(overlapping=True).feed('a' * 10**6)": MANY_MATCHES,
            "Matcher(['a']).find('a' * 100_000_001)": MANY_MATCHES,
            "AddedTokens(['a']).find('a' * 100_000_001)": MANY_MATCHES,
            "Matcher(['a']).count('a' * 100_000_001)": "100000001",
        },
        heavy=True,
    ),
    "Matches in a batch": Limit(
        {
            "Matcher(['a']).find_batch(['a' * 1000] * 100_001, threads=2)": MANY_MATCHES,
            "Matcher([*runs(1000), *map(chr, range(32))])"
            ".find_batch(['a' * 10_000] * 25, overlapping=True)": MANY_MATCHES,
        },
        heavy=True,
    ),
    "Lattice edges": Limit({"nested(101).lattice('a' * 10**6)": MANY_MATCHES}, heavy=True),
    "N-best paths": Limit(
        {
            "nested(2).lattice('a' * 99).nbest(10**6 + 1)": "LimitError: .* partial paths",
            "nested(2).lattice('a' * 99).nbest(10**30)": "LimitError: .* partial paths",
            "len(nested(2).lattice('aaa').nbest(10**30))": "3",
        }
    ),
    "Scores": Limit(
        {
            "Unigram([('a', -1e100)]).lattice('aa').viterbi().score": r"-2e\+100",
            "Unigram([('a', -1.1e100)])": "ValueError: .* at most 1e100",
            "Unigram([('a', float('nan'))])": "ValueError: .* finite",
            "load(model=dict(type='Unigram', vocab=[['a', -1e101]]))": r"ModelError: .* 1e\+100",
        }
    ),
    "`alpha`": Limit(
        {
            "nested(2).lattice('aa').sample(alpha=1e100).pieces": r"\['aa'\]",
            "nested(2).lattice('aa').sample(alpha=1.1e100)": "ValueError: .* at most 1e100",
            "load().sample_batch(['a'], alpha=-1)": "ValueError: alpha must not be negative",
        }
    ),
    "Pictures": Limit(
        {
            "nested(1).lattice('a' * 2000).to_svg()[:4]": "'<svg'",
            "nested(1).lattice('a' * 2001).to_svg()": "LimitError: .* limit is 2,000",
            "nested(11).lattice('a' * 2000).to_svg()": "LimitError: .* limit is 20,000",
            "nested(1).lattice('a' * 2001)._repr_svg_()": "None",
        }
    ),
    "Text to normalize": Limit(
        {
            "load('interpreted').encode(text := 'a' * (10**9 + 1))": LONG_TEXT,
            "load('interpreted').encode_batch([text])": LONG_TEXT,
            f"AddedTokens.from_file(model({LOWERED})).find(text)": LONG_TEXT,
        },
        gigabytes=2,
        heavy=True,
    ),
    "Windows": Limit(
        {
            "load().windows('a' * 20_000, max_length=10_000, stride=9_999)": (
                "LimitError: .* 100,000,000 tokens"
            )
        }
    ),
    "Padding": Limit(
        {
            "load().encode_batch(['a'] * 100).padded(10**6 + 1, pad_id=0)": "LimitError: 100 rows",
            "load().encode_batch(['a']).padded(multiple_of=10**30, pad_id=0)": "LimitError: 1 row",
            "load().encode_batch([]).padded(10**10, pad_id=0)": "LimitError: 0 rows",
            "load().encode_batch([]).padded(pad_id=2**31)": BAD_ID,
        }
    ),
    "Model ids": Limit(
        {
            f"load(model={wordpiece({'a': 2**24 - 1})}).encode('a').ids": r"\[16777215\]",
            f"load(model={wordpiece({'a': 2**24})})": "ModelError: .* 16777215",
            "load().with_added_tokens([AddedToken('b', 2**24)])": r"ValueError: .* 2\*\*24 - 1",
        }
    ),
    "Model size": Limit(
        {
            r"Tokenizer.from_file(save('vocab.txt', 'a\n' * (2**24 + 1)), lowercase=True)": (
                "ModelError: .* more than 16777216 lines"
            )
        },
        heavy=True,
    ),
    "Type ids": Limit(
        {
            f"load(post_processor={files.template('A:255', 'A:0 B:0') | {'special_tokens': {}}})"
            ".encode('a').type_ids": r"\[255\]",
            f"load(post_processor={files.template('A:256', 'A:0 B:0')})": "ModelError: .* 0 to 255",
            "load(padding=dict(pad_id=0, pad_type_id=256))": "ModelError: .* 0 to 255",
        }
    ),
    "SentencePiece pieces": Limit(
        {
            "Tokenizer.from_file('7999.model').vocab_size": str(len(PIECES) + 1),
            "Tokenizer.from_file('8000.model')": "ModelError: .* longer than 7999 bytes",
        }
    ),
    "Character maps": Limit(
        {
            f"load(normalizer={normalizers(ONE_MAP, ONE_MAP)}).encode('x').ids": r"\[1\]",
            f"load(normalizer={normalizers(ONE_MAP, OTHER_MAP)})": "ModelError: .*two different",
            "Tokenizer.from_file('256.model').vocab_size": str(len(PIECES)),
            "Tokenizer.from_file('257.model')": "ModelError: .* over 256 bytes",
        }
    ),
    "Replace steps": Limit(
        {
            f"len(load(normalizer={normalizers(*[TENFOLD] * 4)}).encode('a'))": "10000",
            f"load(normalizer={normalizers(*[TENFOLD] * 5)})": "ModelError: .* 10,000 times",
            f"load(decoder={files.step('Sequence', decoders=[TENFOLD] * 5)})": "ModelError: ",
        }
    ),
    "Replace patterns": Limit(
        {
            f"load(normalizer={files.replace(pattern, '', 'Regex')})": "ModelError: .* not support"
            for pattern in (r"a\K", "(?R)", "(?r)a", "(a{1000}){101}")
        }
    ),
    "Backtracking": Limit(
        {
            f"load(normalizer={files.replace('(a|aa)+$', '', 'Regex')}).encode('a' * 99 + 'b')": (
                "LimitError: .* over 10 s"
            )
        },
        heavy=True,
    ),
    "Nesting": Limit(
        {
            "Tokenizer.from_file(save('deep.json', '{\"normalizer\":' + '[' * 10**6))": (
                "ModelError: .* nested too deeply"
            )
        }
    ),
    "Lines to encode": Limit(
        {
            "command('encode', model(), save('a.txt', 'a' * 100_000_001), '-o', 'ids.jsonl')": (
                r"\(2, .* line 1: longer than the limit of 100,000,000"
            )
        },
        heavy=True,
    ),
    "`--alpha`": Limit({"command('lattice', model(), 'a', '--alpha', '1001')": r"\(2, .*<=1000"}),
    "WordPiece words": Limit(
        {
            f"load(model={wordpiece({'a': 1, '##a': 2}, max_input_chars_per_word=2)})"
            ".encode_batch(['aa', 'aaa']).tolist()": r"\[\[1, 2\], \[0\]\]",
            r"[len(ids) for ids in Tokenizer.from_file(save('vocab.txt', '[UNK]\na\n##a'),"
            "lowercase=True).encode_batch(['a' * 100, 'a' * 101])]": r"\[100, 1\]",
            "Segmenter({'[UNK]': 0, 'aaa': 1}, wordpiece=True, max_word_length=2).encode('aaa')": (
                r"\[0\]"
            ),
        }
    ),
    "Regular expressions": Limit(
        {
            f"load('compiled', normalizer={BY_REGEX}).encode('x').ids, {USES_NUMBA}": (
                r"\(\[1\], False\)"
            ),
            f"load('compiled', normalizer={normalizers(*BY_RUNS)}).encode('a').ids, {USES_NUMBA}": (
                r"\(\[1\], True\)"
            ),
        }
    ),
}


@pytest.fixture
def evaluate(run_python):
    """Gives a line for each expression: its value, or its ValueError. Any other outcome fails."""

    def run(expressions, gigabytes=1):
        code = PRELUDE.format(expressions=[*expressions], gigabytes=gigabytes)
        # OpenBLAS reserves memory for each core.
        return run_python(code, OPENBLAS_NUM_THREADS=1).split("\n")

    return run


@pytest.fixture
def model_files(tmp_path):
    for size in 7999, 8000:
        sentencepiece_file(tmp_path, [*PIECES, ("a" * size, -1, 1)]).rename(
            tmp_path / f"{size}.model"
        )
    for size in 256, 257:
        rules = charsmap({b"x" * size: b"a"})
        sentencepiece_file(tmp_path, normalizer={2: rules}).rename(tmp_path / f"{size}.model")


def test_every_stated_limit_is_tried():
    tables = PAGE.read_text("utf-8").partition("## What streams hold")[0]
    assert re.findall(r"(?m)^\| (?!Subject)(.+?) \|", tables) == [*LIMITS]


@pytest.mark.parametrize(
    "limit",
    [
        pytest.param(limit, id=subject, marks=[pytest.mark.real] * limit.heavy)
        for subject, limit in LIMITS.items()
    ],
)
@pytest.mark.usefixtures("model_files")
def test_limit(limit, evaluate):
    lines = evaluate(limit.outcomes, limit.gigabytes)
    for line, pattern in zip(lines, limit.outcomes.values(), strict=True):
        is_error = pattern.startswith(("ValueError", "LimitError", "ModelError", r"\(2, "))
        assert (re.match if is_error else re.fullmatch)(pattern, line), line


# A normalizer, the token's flags, what a stream holds after the token, and what it lets go of.
HELD = [
    (None, [], [], [" ", "a", "é"]),
    (None, ["lstrip"], [" "], ["a", "a "]),
    (None, ["rstrip"], [" "], ["a", "a "]),
    (files.bert(), ["normalized"], [" ", "\0", "\u0301", "é", "한"], ["a", "中", "é "]),
    (files.step("Lowercase"), ["normalized", "single_word"], ["a", "中"], ["a "]),
    (files.replace("xy", "z"), ["normalized"], ["a"], ["a "]),
    (BY_RUNS[0], ["normalized"], [" "], ["a", "a "]),
    (files.step("Strip", strip_left=True, strip_right=True), ["normalized"], ["a "], []),
    (files.step("Prepend", prepend="a"), ["normalized"], ["a "], []),
    (files.replace(" ", "_"), ["normalized"], ["a "], []),
    (BY_REGEX, ["normalized"], ["a "], []),
]


def test_what_added_token_streams_hold(evaluate):
    expected = {}
    for normalizer, flags, held, released in HELD:
        path = f"model(normalizer={normalizer}, added_tokens={[files.added('<m>', *flags)]})"
        for unit in held + released:
            stream = f"(stream := AddedTokens.from_file({path}).stream())"
            expression = f"({stream}.feed('<m>' + {unit!r} * 200), stream.settled < 100)[1]"
            expected[expression] = str(unit in held)
    assert dict(zip(expected, evaluate(expected), strict=True)) == expected
