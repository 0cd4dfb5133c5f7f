"""Runs the `maxmunch` commands that the README and the manual show."""

import gzip
import lzma
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from test_docs import PAGES

TEXT = b"<|im_start|>user\nAda wrote the notes.<|im_end|><|endoftext|>\n"
RECORD = b'{"body": "Ada", "text": "ada"}\n'
FILES = {
    **dict.fromkeys(["a.txt", "book.txt", "chat.txt", "lines.txt"], TEXT),
    **dict.fromkeys(["names.txt", "words.txt"], b"ada\nAda\n"),
    "chat.txt.gz": gzip.compress(TEXT),
    "part-1.jsonl.gz": gzip.compress(RECORD),
    "dump.jsonl.xz": lzma.compress(RECORD),
    "vocab.txt": b"[UNK]\n[CLS]\n[SEP]\nada\n",
}


def commands():
    """Each with the output that its page shows, if any."""
    for page in PAGES:
        for kind, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", page.read_text("utf-8")):
            if kind == "console":
                command, _, output = block.removeprefix("$ ").partition("\n")
                yield pytest.param(command, output, id=command)
            else:
                for line in re.findall(r"(?m)^(?:.*\| )?maxmunch .*", block):
                    yield pytest.param(line, None, id=line)


@pytest.mark.real
@pytest.mark.parametrize(("command", "shown"), list(commands()))
def test_command(command, shown, tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    if shown is None:
        assert result.stdout or len(list(tmp_path.iterdir())) > len(FILES)
    else:
        assert result.stdout == shown
