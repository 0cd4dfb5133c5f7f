"""The command, run in this process. What needs a real process is in test_cli_process.py."""

import gzip
import io
import json
import os
import random
import re
import sys
from collections import namedtuple
from pathlib import Path
from xml.etree import ElementTree

import pytest

import maxmunch
from maxmunch.cli import main
from maxmunch.cli.errors import CommandError
from maxmunch.cli.output import atomic_file

Result = namedtuple("Result", "status out err")
QUICK = ("--backend", "trie", "--backend", "ahocorasick")
PACKED = gzip.compress(b"a cat" * 50, mtime=0)


class Trickle(io.RawIOBase):
    """A pipe at its worst: one byte for each read."""

    def __init__(self, content):
        self.content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[:1])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)

    def run(*arguments, stdin=b""):
        content = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(content))))
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def model(tmp_path):
    flags = dict(special=True, normalized=False, single_word=False, lstrip=False, rstrip=False)
    description = {
        "version": "1.0",
        "added_tokens": [{"id": 4, "content": "<mask>", **flags, "lstrip": True}],
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {"[UNK]": 0, "un": 2, "able": 1, "unable": 3},
        },
    }
    (tmp_path / "model").mkdir()
    (tmp_path / "model/tokenizer.json").write_text(json.dumps(description))


def rows(result):
    records = map(json.loads, result.out.splitlines())
    return [(row["start"], row["end"], row["id"], row["text"]) for row in records]


def bracketed(result):
    return re.sub(r"(\x1b\[[\d;]+m)+", "[", result.out.replace("\x1b[0m", "]"))


def test_json_lines(run):
    result = run("find", "-e", "he", stdin="ushers")
    assert result == (0, '{"file":"-","start":2,"end":4,"id":0,"text":"he"}\n', "")


@pytest.mark.parametrize("backend", ["auto", "trie", "ahocorasick", "compiled"])
def test_overlapping_equals_brute_force(run, backend):
    patterns = ["a", "aé", "é🙂", '"\\', "\r\n", "\0\x1b\x85\u2028"]
    text = "\ufeff" + 'aé🙂"\\\r\n\0\x1b\x85\u2028' * 1000
    Path("text").write_bytes(text.encode())
    options = [word for pattern in patterns for word in ("-e", pattern)]
    result = run("find", *options, "--overlapping", "--backend", backend, "text")
    expected = [
        (start, start + len(pattern), index, pattern)
        for start in range(len(text))
        for index, pattern in enumerate(patterns)
        if text.startswith(pattern, start)
    ]
    assert rows(result) == sorted(expected, key=lambda row: (row[1], row[0]))


def test_case_and_words(run):
    text = "STRASSE Straßen straße"
    assert rows(run("find", "-estraße", "-w", stdin=text)) == [(16, 22, 0, "straße")]
    for options, expected in [("-i", "STRASSE Straße straße"), ("-iw", "STRASSE straße")]:
        found = rows(run("find", "-estraße", options, stdin=text))
        assert [row[3] for row in found] == expected.split()
    result = run("compare", "-estraße", "-iw", *QUICK, stdin=text)
    assert re.findall(r" (\d+)$", result.out, re.MULTILINE) == ["2", "2"]


def test_count(run):
    Path("none").write_text("b")
    Path("bad").write_bytes(b"aa \xff")
    assert run("find", "-eaa", "--count", stdin="aaa aa") == (0, "2\n", "")
    assert run("find", "-eaa", "-c", "--overlapping", stdin="aaa aa").out == "3\n"
    assert run("find", "-eaa", "-c", "--format=json", "none")[:2] == (
        1,
        '{"file":"none","count":0}\n',
    )
    result = run("find", "-eaa", "-c", "none", "bad", "-", stdin="aa")
    assert result[:2] == (2, "none:0\n(standard input):1\n")


def test_replace(run, model, monkeypatch):
    assert run("find", "-ea", "--replace=", stdin="\ufeffb\r\n\x1b") == (1, "\ufeffb\r\n\x1b", "")
    assert run("find", "--added=model", "--replace=", stdin="un  <mask>!") == (0, "un!", "")
    for count in (2047, 2048, 2049, 4096):
        Path("text").write_text("ab" * count)
        assert run("find", "-ea", r"--replace=\1", "text").out == r"\1b" * count
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("find", "-ea", "--replace=b", stdin="a\x1b\r\na\r").out == "b\\x1b\nb\\r"


@pytest.mark.parametrize("seed", range(40))
def test_cuts_change_no_output(run, seed):
    generator = random.Random(seed)
    words = ["".join(generator.choices("aaé \r\n", k=size)) for size in (1, 2, 2, 4)]
    patterns = [f"-e{word}" for word in words]
    text = "".join(generator.choices([*"aAéx \r\n", *words], k=50))
    Path("text").write_bytes(text.encode())
    for options in (["-w"], ["-i"], ["--overlapping"], ["-iw", "--overlapping"]):
        command = ["find", *patterns, *options, "--backend=trie"]
        assert rows(run(*command, stdin=text)) == rows(run(*command, "text"))
        command.append("--format=lines")
        assert run(*command, stdin=text) == run(*command, "text")
    expected = re.sub("|".join(sorted(words, key=len, reverse=True)), "<>", text)
    assert run("find", *patterns, "--backend=trie", "--replace=<>", stdin=text).out == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("bad", [b"\xff cat", b"\xe2\x82"])
def test_a_late_bad_byte_is_placed_and_earlier_matches_are_kept(run, pack, bad):
    Path("text").write_bytes(pack("€".encode() * 200_000 + b"cat " + bad))
    result = run("find", "-ecat", "text")
    assert (result.status, rows(result)) == (2, [(200_000, 200_003, 0, "cat")])
    assert re.fullmatch(r"maxmunch: text: not UTF-8 \(.* at byte 600004\)\n", result.err)


@pytest.mark.parametrize(("lead", "mark"), [(65_536, ""), (65_537, "…"), (600_000, "…")])
def test_a_long_line_loses_only_its_far_start(run, lead, mark):
    Path("text").write_text(f"{'y' * 70_000}\n{'x' * lead}cat{'x' * 300_000}\na cat")
    expected = f"2:{mark}{'x' * 65_536}[cat]{'x' * 300_000}\n3:a [cat]\n"
    assert bracketed(run("find", "-ecat", "--format=lines", "text")) == expected


def test_prefer(run):
    assert rows(run("find", "-ea", "-eab", stdin="ab")) == [(0, 2, 1, "ab")]
    assert rows(run("find", "-ea", "-eab", "--prefer", "first", stdin="ab")) == [(0, 1, 0, "a")]


@pytest.mark.parametrize("text", ["", "x", "dog"])
def test_no_match(run, text):
    assert run("find", "-e", "cat", stdin=text) == (1, "", "")


@pytest.mark.parametrize(
    "content", ["cat\ndog", "cat\r\ndog\r\n", "\ufeffcat\ndog\n", "\ufeff\r\ncat\n \t\n\ndog\n\n"]
)
def test_pattern_files_as_people_save_them(run, content):
    Path("patterns").write_bytes(content.encode())
    result = run("find", "-f", "patterns", "-e", "and", stdin="dog and \t cat")
    assert rows(result) == [(0, 3, 2, "dog"), (4, 7, 0, "and"), (10, 13, 1, "cat")]


def test_only_line_feeds_end_a_pattern(run):
    pattern = " a\rb\x0bc\x85d\u2028e "
    Path("patterns").write_bytes(f"{pattern}\nother\n".encode())
    assert rows(run("find", "-f", "patterns", stdin=pattern)) == [(0, 11, 0, pattern)]


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        ("cat\rdog\r", 2, "patterns: its lines end in CR alone"),
        ("cat\rdog\n", 2, "patterns: its lines end in CR alone"),
        ("", 1, "warning: patterns holds no patterns"),
        ("cat\n\ndog \n ox\n", 0, "warning: patterns: line 3: the whitespace around 'dog '"),
    ],
)
def test_a_doubtful_pattern_file_is_named(run, content, status, cause):
    Path("patterns").write_bytes(content.encode())
    result = run("find", "-f", "patterns", stdin="cat dog")
    assert (result.status, result.err.count("\n")) == (status, 1) and cause in result.err


def test_an_argument_in_an_ascii_locale(run):
    assert rows(run("find", "-e", "\udcc3\udca9", stdin="é")) == [(0, 1, 0, "é")]


def test_gzip(run):
    packed = gzip.compress(b"a ") + gzip.compress(b"") + bytes(3) + gzip.compress(b"cat") + bytes(3)
    Path("text.gz").write_bytes(packed)
    assert rows(run("find", "-ecat", "text.gz", "-", stdin=packed)) == [(2, 5, 0, "cat")] * 2


@pytest.mark.parametrize("path", ["model", "model/tokenizer.json"])
def test_models(run, model, path):
    assert rows(run("find", "--added", path, stdin="un  <mask>")) == [(2, 10, 4, "  <mask>")]
    assert rows(run("find", "--vocab", path, stdin="able un")) == [
        (0, 4, 1, "able"),
        (5, 7, 2, "un"),
    ]
    assert run("compare", "--added", path, *QUICK, stdin="un <mask>").status == 0


@pytest.mark.real
def test_hub_name(run):
    result = run("find", "--added", "gpt2", stdin="a<|endoftext|>")
    assert rows(result) == [(1, 14, 50256, "<|endoftext|>")]


@pytest.mark.parametrize("command", [("find",), ("compare", *QUICK)])
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing", None, "No such file"),
        ("latin", b"caf\xe9 cat", "not UTF-8 (invalid continuation byte at byte 3)"),
        ("plain.gz", b"a cat", "Not a gzipped file"),
        ("cut.gz", PACKED[:-10], "damaged gzip"),
        ("garbled.gz", PACKED[:10] + b"\xff" * 20, "damaged gzip"),
    ],
)
def test_a_bad_file_does_not_stop_the_rest(run, command, name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    Path("good").write_text("cat")
    result = run(*command, "-e", "cat", name, "good")
    assert result.status == 2
    assert result.err.startswith(f"maxmunch: {name}: {cause}")
    assert '"file":"good"' in result.out or "agree" in result.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["find"], "No patterns"),
        (["compare", "broken.json"], "No patterns"),
        (["find", "-e", ""], "empty"),
        (["find", "-e", "caf\udce9"], "not UTF-8"),
        (["find", "-f", "-"], "both"),
        (["find", "-f", "missing"], "missing: No such file"),
        (["find", "-ea", "--vocab", "model"], "only one"),
        (["find", "--added", "model", "--added", "model"], "only one"),
        (["find", "--added", "model", "--overlapping"], "--overlapping"),
        (["find", "--added", "model", "-i"], "-i"),
        (["compare", "--added", "model", "-w"], "-w"),
        (["find", "-ea", "--replace", "b", "--count"], "--replace"),
        (["find", "-ea", "--replace", "", "--overlapping"], "--replace"),
        (["find", "-ea", "--replace", "b", "--format", "json"], "--replace"),
        (["find", "-ea", "--replace", "\udce9"], "not UTF-8"),
        (["find", "--added", "broken.json"], "broken.json"),
        (["find", "--vocab", "broken.json"], "broken.json"),
        (["find", "-ea", "--\x1b[2J"], "No such option"),
        (["find", "-ea", "\x1b[2J\n"], r"\x1b[2J\n: "),
        (["compare", "-ea"], "no text"),
        (["compare", "--plot", "chart.doc"], ".png"),
        (["compare", "--plot", "nowhere/chart.png"], "no folder"),
    ],
)
def test_errors_are_one_line(run, arguments, cause):
    Path("broken.json").write_text('{"model": ')
    result = run(*arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert result.err.removesuffix("\n").isprintable()


def test_an_unforeseen_error_is_a_message(run, monkeypatch):
    monkeypatch.setattr(maxmunch.Matcher, "stream", lambda self, overlapping: 1 / 0)
    result = run("find", "-ea")
    assert result == (2, "", "maxmunch: unexpected ZeroDivisionError: division by zero\n")


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        (["-ecat"], "no\r\ncatcat!\r\n\nno\na cat", "2:[cat][cat]!\n5:a [cat]\n"),
        (["-eb\nc"], "\nab\ncd\ne", "2:a[b\\n]\n3:[c]d\n"),
        (["-ehe", "-eshe", "-ehers", "--overlapping"], "ushers", "1:u[she][rs]\n"),
        (["-e\x07"], "\x1bc\x9b\r\x07\u202e\té\n", "1:\\x1bc\\x9b\\r[\\x07]\\u202e\té\n"),
    ],
)
def test_highlighted_lines(run, options, text, expected):
    assert bracketed(run("find", "--format", "lines", *options, stdin=text)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="needs any bytes to be a file name")
def test_odd_file_names(run):
    name = os.fsdecode(b'\x1bc"\n\xff')
    Path(name).write_text("cat")
    assert json.loads(run("find", "-ecat", name).out)["file"] == name
    result = run("find", "-ecat", "--format", "lines", name, "-", stdin="cat")
    assert bracketed(result) == '\\x1bc"\\n\\udcff:1:[cat]\n(standard input):1:[cat]\n'


@pytest.mark.parametrize("arguments", [[], ["compare"]])
def test_the_sample(run, arguments):
    result = run(*arguments)
    assert (result.status, result.err) == (0, "")
    table = re.findall(r"^(\w+)(?: +[\d.,]+){3} +([\d,]+)$", result.out, re.MULTILINE)
    assert [backend for backend, _ in table] == ["trie", "ahocorasick", "compiled"]
    assert len({count for _, count in table}) == 1
    assert "Starting Numba" in result.out and "backends agree" in result.out


@pytest.mark.parametrize(("wrong", "shown"), [("a  a", "start=3"), ("a", "nothing")])
def test_disagreement(run, monkeypatch, wrong, shown):
    class Faulty(maxmunch.Matcher):
        def find(self, text):
            return super().find(wrong)

    def build(patterns, *, backend, **options):
        return (maxmunch.Matcher if backend == "trie" else Faulty)(patterns, **options)

    monkeypatch.setattr("maxmunch.cli.query.Matcher", build)
    result = run("compare", "-ea", *QUICK, stdin="a a")
    assert result.status == 1
    assert "trie and ahocorasick disagree on match 2" in result.err and shown in result.err
    assert "agree" not in result.out


def test_plot(run):
    assert run("compare", "-ea", *QUICK, "--plot", "chart.svg", stdin="a").status == 0
    assert ElementTree.parse("chart.svg").getroot().tag.endswith("svg")
    assert "ahocorasick" in Path("chart.svg").read_text(encoding="utf-8")
    assert os.listdir() == ["chart.svg"]


def test_plot_without_matplotlib(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run("compare", "--plot", "chart.png")
    assert (result.status, result.out) == (2, "")
    assert "'plot' extra" in result.err


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), CommandError)],
)
def test_a_failed_write_changes_nothing(tmp_path, error, seen):
    target = tmp_path / "out"
    target.write_text("old")
    with pytest.raises(seen), atomic_file(str(target)) as file:
        file.write(b"new")
        raise error
    assert (os.listdir(tmp_path), target.read_text()) == (["out"], "old")


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_a_write_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "out", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_file(str(link)) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
