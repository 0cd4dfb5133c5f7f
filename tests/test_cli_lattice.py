"""`maxmunch lattice`, against the enumeration of a small model's paths."""

import json
import math
import os
from collections import namedtuple
from pathlib import Path
from xml.etree import ElementTree

import pytest

from maxmunch.cli import main

Result = namedtuple("Result", "status out err")
SCORES = {"▁": -2.0, "a": -1.25, "b": -3.5, "▁a": -2.5, "ab": -3.125, "▁ab": -7.0, "ba": -4.0625}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0], *SCORES.items()]}
    splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
    write_model("model.json", model=model, pre_tokenizer=splitter)

    def run(*arguments, model="model.json"):
        with pytest.raises(SystemExit) as stop:
            main(["lattice", model, *arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run


def write_model(name, **fields):
    Path(name).write_text(json.dumps({"version": "1.0", "added_tokens": [], **fields}))


def all_paths(text):
    if not text:
        return [()]
    firsts = filter(text.startswith, SCORES)
    return [(first, *rest) for first in firsts for rest in all_paths(text[len(first) :])]


def rows(result):
    assert (result.status, result.err) == (0, "")
    header, *lines = map(str.split, result.out.splitlines())
    assert header == ["probability", "score", "pieces"]
    return [(float(line[0]), float(line[1]), tuple(line[2:])) for line in lines]


def assert_refused(result, cause):
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert result.err.count("\n") == 1
    assert "unexpected" not in result.err


@pytest.mark.parametrize("alpha", [1, 0.25, 0])
def test_every_path_has_its_probability(run, alpha):
    scores = {path: sum(map(SCORES.get, path)) for path in all_paths("▁aba▁ab")}
    total = sum(math.exp(alpha * score) for score in scores.values())
    found = rows(run("aba ab", "-n", "1000", "--alpha", str(alpha)))
    assert sorted(path for *_, path in found) == sorted(scores)
    assert [scores[path] for *_, path in found] == sorted(scores.values(), reverse=True)
    for probability, score, path in found:
        assert score == pytest.approx(scores[path], abs=1e-3)
        assert probability == pytest.approx(math.exp(alpha * scores[path]) / total, rel=1e-3)


def test_probabilities_are_among_all_paths_however_few_are_shown(run):
    everything = rows(run("aba ab", "-n", "1000"))
    assert rows(run("aba ab")) == everything[:5]
    assert rows(run("aba ab", "-n", "2")) == everything[:2]


def test_empty_text_has_one_empty_path(run):
    assert rows(run("")) == [(1, 0, ())]


def test_text_cannot_act_on_the_terminal(run):
    ((_, _, pieces),) = rows(run("--", "-\x1b\n"))
    assert pieces == ("▁", "-", r"\x1b", r"\n")


def test_a_space_in_a_piece_is_not_a_separator(run):
    write_model("plain.json", model={"type": "Unigram", "vocab": [["a b", -1.0]]})
    assert rows(run("a b", model="plain.json")) == [(1, -1, (r"a\x20b",))]


def test_svg_replaces_the_file_and_holds_text_as_text(run):
    Path("out.svg").write_text("old")
    assert run("ab<&", "--svg", "out.svg") == run("ab<&")
    picture = ElementTree.parse("out.svg").getroot()
    assert picture.tag == "{http://www.w3.org/2000/svg}svg"
    assert {"<", "&"} <= set("".join(picture.itertext()))
    assert sorted(os.listdir()) == ["model.json", "out.svg"]


def test_a_refused_picture_leaves_the_old_file(run):
    Path("out.svg").write_text("old")
    assert_refused(run("a" * 2001, "--svg", "out.svg"), "cannot draw")
    assert Path("out.svg").read_text() == "old"
    assert sorted(os.listdir()) == ["model.json", "out.svg"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "TEXT"),
        (["a", "-n", "0"], "-n"),
        (["a", "--alpha", "-1"], "alpha"),
        (["a", "--alpha", "nan"], "alpha"),
        (["a", "--alpha", "inf"], "alpha"),
        (["a\udcff"], "UTF-8"),
        (["a", "--svg", ""], "--svg"),
        (["a", "--svg", "missing/out.svg"], "missing/out.svg"),
    ],
)
def test_bad_arguments(run, arguments, cause):
    assert_refused(run(*arguments), cause)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("vocab.txt", "[UNK]\na\n", "needs a Unigram model"), ("cut.json", '{"model":', "cut.json")],
)
def test_bad_models(run, name, content, cause):
    Path(name).write_text(content)
    assert_refused(run("a", model=name), cause)


def test_wordpiece_is_refused(run):
    model = {
        "type": "WordPiece",
        "vocab": {"[UNK]": 0},
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    write_model("bert.json", model=model)
    assert_refused(run("a", model="bert.json"), "needs a Unigram model")
