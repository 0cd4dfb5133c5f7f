"""`maxmunch encode`, against a vocabulary of whole words that `re` can apply."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
from collections import namedtuple
from pathlib import Path
from subprocess import PIPE

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maxmunch.cli import main
from maxmunch.cli.encode import json_output, lines, parquet

Result = namedtuple("Result", "status out err")
WORDS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "one", "two", "été", "🙂"]
TEXTS = ["one two", "", "été 🙂 other", "  two", "one " * 40, "two\u2028one"] * 5
COMMAND = [sys.executable, "-m", "maxmunch", "encode", "vocab.txt", "--no-lowercase"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and signals")


def expected(texts, offsets=False):
    rows = []
    for text in texts:
        words = list(re.finditer(r"\S+", text or ""))
        row = {"ids": [1, *(WORDS.index(w[0]) if w[0] in WORDS else 0 for w in words), 2]}
        if offsets:
            row["offsets"] = [[0, 0], *(list(word.span()) for word in words), [0, 0]]
        rows.append(dict.fromkeys(row) if text is None else row)
    return rows


def save(name, texts, field="text"):
    if ".parquet" in name:
        pq.write_table(pa.table({"n": range(len(texts)), field: texts}), name, row_group_size=17)
        data = Path(name).read_bytes()
    else:
        rows = [json.dumps({"n": [1], field: t}) for t in texts] if ".json" in name else texts
        data = "".join(line + "\n" for line in rows).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def load(name):
    if name.endswith(".parquet"):
        return pq.read_table(name).to_pylist()
    with (gzip.open if name.endswith(".gz") else open)(name, "rb") as file:
        return list(map(json.loads, file))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("vocab.txt").write_text("\n".join(WORDS), encoding="utf-8")
    # Small sizes, so that small files cross every boundary.
    monkeypatch.setattr(lines, "CHUNK_BYTES", 50)
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 100_000)
    monkeypatch.setattr("maxmunch.cli.inputs.BLOCK_BYTES", 25)
    monkeypatch.setattr(parquet, "CHUNK_BYTES", 200)
    monkeypatch.setattr(json_output, "_PIECE", 7)


@pytest.fixture
def run(capsys):
    def run(*arguments, model=("vocab.txt", "--no-lowercase")):
        with pytest.raises(SystemExit) as stop:
            main(["encode", *model, *arguments])
        return Result(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def refused(run):
    """Gives the one line of an error that left the folder as it was."""

    def refused(*arguments, **keywords):
        Path("out.parquet").write_text("earlier")
        before = {path: path.read_bytes() for path in Path().iterdir()}
        result = run(*arguments, **keywords)
        assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
        assert {path: path.read_bytes() for path in Path().iterdir()} == before
        return result.err

    return refused


@pytest.mark.parametrize("offsets", [False, True])
@pytest.mark.parametrize("output", ["out.parquet", "out.jsonl", "out.jsonl.gz"])
def test_every_format_keeps_rows_in_order(run, output, offsets):
    names, texts = [], []
    for name in ["a.txt", "b.jsonl", "c.parquet", "d.txt.gz", "e.json.gz", "f.parquet.gz"]:
        part = [*TEXTS, "one " * len(names), *([] if "txt" in name else [None, "one\ntwo"])]
        names.append(save(name, part, "the body"))
        texts += part
    flags = ["--field", "the body", *["--offsets"] * offsets]
    assert run(*names, "-o", output, *flags) == (0, "", "")
    assert load(output) == expected(texts, offsets)


@pytest.mark.parametrize("output", ["out.parquet", "out.jsonl", "out.jsonl.gz"])
def test_empty_inputs(run, output):
    assert run(*(save(f"a.{x}", []) for x in ("txt", "jsonl", "parquet")), "-o", output).status == 0
    assert load(output) == []


@pytest.mark.parametrize(
    ("name", "data", "texts"),
    [
        ("a.txt", b"\xef\xbb\xbfone\r\n\r\ntwo\r\n", ["one", "", "two"]),
        ("a.log", b"{\ntwo", ["{", "two"]),
        ("a.txt", b"one\rtwo\ntwo", ["one\rtwo", "two"]),
        ("a.txt", b"o" * 49 + b"\r\ntwo\n\n", ["o" * 49, "two", ""]),
        ("a.jsonl", b'\xef\xbb\xbf{"text":"one"}\r\n\r\n \t\n{"text":null}', ["one", None]),
        ("a.jsonl", b"\n" * 200 + b'{"text":"two"}\n', ["two"]),
    ],
)
def test_files_as_people_save_them(run, name, data, texts):
    Path(name).write_bytes(data)
    assert run(name, "-o", "out.parquet", "--offsets").status == 0
    assert load("out.parquet") == expected(texts, offsets=True)


@pytest.mark.parametrize(
    "kind",
    [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
)
def test_kinds_of_parquet_column(run, kind):
    texts = [*TEXTS, None]
    table = pa.table({"meta": [{"text": 1}] * len(texts), "text": pa.array(texts, kind)})
    pq.write_table(table, "a.parquet")
    assert run("a.parquet", "-o", "out.jsonl").status == 0
    assert load("out.jsonl") == expected(texts)


def test_a_row_group_is_read_by_bytes(monkeypatch):
    monkeypatch.setattr(parquet, "CHUNK_BYTES", 100_000)
    pq.write_table(pa.table({"text": ["x" * 10_000] * 2000}), "a.parquet")  # Stored once.
    sizes = [len(chunk.texts) for chunk in parquet.read_parquet("a.parquet", "text")]
    assert sum(sizes) == 2000 and max(sizes) <= 15


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"body": "one"}', "no field 'text' (it has 'body')"),
        (b'{"text": 5}', "neither a string nor null"),
        (b'["one"]', "not a JSON object"),
        (b'{"text": "one', "not JSON Lines"),
        (b'{"text": "one"} {"text": "two"}', "not JSON Lines"),
        (b'{"text": "\\ud800"}', "lone surrogate"),
        (b'{"text": "\\udc00 one"}', "lone surrogate"),
        (b'{"text": "\xff"}', "not UTF-8"),
        pytest.param(b'{"a":' + b"[" * 99_000, "", id="deep"),
        pytest.param(b"x" * 100_001, "longer than the limit", id="long"),
    ],
)
def test_a_bad_line_is_named(refused, line, cause):
    Path("a.jsonl").write_bytes(b'{"text": "one"}\n\n' * 20 + line + b"\n")
    error = refused(save("good.txt", TEXTS), "a.jsonl", "-o", "out.parquet")
    assert error.startswith("maxmunch: a.jsonl: line 41: ") and cause in error


def test_bad_files(refused):
    def error(name, data=None):
        if data is not None:
            Path(name).write_bytes(data)
        return refused(name, "-o", "out.parquet")

    assert "a.parquet: row 41: not UTF-8" in error(save("a.parquet", [b"one"] * 40 + [b"\xff"]))
    assert "holds int64, not strings" in error(save("a.parquet", [1]))
    assert "no field 'text' (it has 'n', 'body')" in error(save("a.parquet", ["one"], "body"))
    assert "not readable as Parquet" in error("a.parquet", Path("a.parquet").read_bytes()[:-9])
    assert "not a Parquet file" in error("a.parquet", b"one")
    assert "a.txt.gz: damaged gzip" in error("a.txt.gz", gzip.compress(b"one\n" * 99)[:-9])
    assert "a.txt: its lines end in CR alone" in error("a.txt", b"one\rtwo\r")
    assert "part-0: line 1: it is a JSON object" in error("part-0", b'{"text": "one"}\n')
    assert ".csv files are not read" in error("a.csv", b"text\none\n")
    assert "missing.txt: No such file" in error("missing.txt")


def test_a_text_that_the_model_refuses_is_named(refused):
    model = {"type": "Unigram", "unk_id": None, "vocab": [["a", -1.0]]}
    Path("model.json").write_text(json.dumps({"model": model}))
    name = save("a.txt", ["a", "aa", "ab"])
    assert "a.txt: line 3: " in refused(name, "-o", "out.parquet", model=["model.json"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Give an INPUT"),
        ("a.jsonl", "Give -o"),
        ("a.jsonl --text one", "--text takes no"),
        ("a.jsonl -o out.csv", "-o needs a name"),
        ("a.jsonl -o tokenizer.json", "-o needs a name"),
        ("a.jsonl -o ./a.jsonl", "would replace an input"),
        ("a.jsonl -o nowhere/out.jsonl", "nowhere/out.jsonl: No such file"),
        ("a.jsonl -o out.parquet --max-length 1", "maxmunch: max_length"),
        ("a.jsonl -o out.parquet --format text --field a", "--field is for"),
        ("- - -o out.parquet", "only once"),
        (". -o out.parquet", "folder"),
    ],
)
def test_bad_arguments(refused, arguments, cause):
    save("a.jsonl", TEXTS)
    assert cause in refused(*arguments.split())


def test_options(run, refused):
    def ids(*flags, casing="--no-lowercase"):
        return json.loads(run("a.txt", "-o", "-", *flags, model=["vocab.txt", casing]).out)["ids"]

    save("a.txt", ["ONE [MASK] two"])
    assert ids() == ids("--threads", "3") == [1, 0, 0, 0, 0, 6, 2]
    assert ids("--allow-special", casing="--lowercase") == [1, 5, 4, 6, 2]
    assert ids("--no-special-tokens") == [0, 0, 0, 0, 6]
    assert ids("--max-length", "3") == [1, 0, 2]
    assert "--no-lowercase" in refused("--text", "one", model=["vocab.txt"])


def test_one_text(run):
    assert [line.split() for line in run("--text", "été o\x1bx").out.splitlines()] == [
        ["id", "start", "end", "token", "text"],
        ["1", "0", "0", "[CLS]", '""'],
        ["7", "0", "3", "été", '"été"'],
        ["0", "4", "7", "[UNK]", '"o\\u001bx"'],
        ["2", "0", "0", "[SEP]", '""'],
    ]


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.txt.gz", []), ("a.jsonl", ["--field", "text"]), ("a.parquet", ["--format", "parquet"])],
)
def test_standard_input(name, flags):
    data = Path(save(name, TEXTS)).read_bytes()
    subprocess.run([*COMMAND, "-", "-o", "out.jsonl", *flags], input=data, check=True)
    assert load("out.jsonl") == expected(TEXTS)


def test_standard_output_appended_to_an_input():
    with open(save("a.txt", ["one"]), "ab") as file:
        result = subprocess.run([*COMMAND, "a.txt", "-o", "-"], stdout=file, stderr=PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "maxmunch: a.txt: it is also the output\n")
    assert Path("a.txt").read_text() == "one\n"


def test_a_read_only_output_is_kept(refused, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Root may write to any file.
    assert "out.parquet: it is read-only" in refused(save("a.txt", TEXTS), "-o", "out.parquet")


def test_a_small_job_needs_neither_pyarrow_nor_numba(run_python):
    save("a.jsonl", ["one", None])
    printed = run_python("""
        import sys
        sys.modules["pyarrow"] = sys.modules["numba"] = None
        sys.stderr = sys.stdout
        from maxmunch.cli import main
        for output in ("out.jsonl", "out.parquet"):
            try:
                main(["encode", "vocab.txt", "--lowercase", "a.jsonl", "-o", output])
            except SystemExit as stop:
                print(stop.code)
    """)
    assert re.fullmatch(r"0\n.*pip install pyarrow'\n2", printed)
    assert load("out.jsonl") == expected(["one", None])


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_the_folder_as_it_was(name):
    number = signal.Signals[name]
    Path("out.parquet").write_text("earlier")
    with subprocess.Popen(
        [*COMMAND, "-", "-o", "out.parquet"],
        stdin=PIPE,
        stderr=PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(b"one two\n" * 100_000)
        process.stdin.flush()
        assert list(Path().glob(".*.tmp"))
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (-number, b"")
    assert sorted(os.listdir()) == ["out.parquet", "vocab.txt"]
    assert Path("out.parquet").read_text() == "earlier"


@posix
@pytest.mark.parametrize("output", ["out.parquet", "out.jsonl", "out.jsonl.gz"])
def test_a_disk_that_fills(output):
    import resource

    Path(output).write_text("earlier")
    result = subprocess.run(
        [*COMMAND, save("a.txt", TEXTS * 5), "-o", output, "--offsets"],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (result.returncode, result.stderr) == (2, f"maxmunch: {output}: File too large\n")
    assert sorted(os.listdir()) == ["a.txt", output, "vocab.txt"]
    assert Path(output).read_text() == "earlier"


@posix
def test_a_terminal_gets_a_progress_bar():
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*COMMAND, save("a.txt", TEXTS), "-o", "out.jsonl"], stderr=terminal, check=True)
    shown = os.read(screen, 1000)
    os.close(terminal)
    os.close(screen)
    assert b"%|" in shown and b"B/s" in shown
