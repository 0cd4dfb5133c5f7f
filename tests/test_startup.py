"""What a new process imports, and where its compiled code comes from."""

import shutil
from pathlib import Path

import pytest

import maxmunch

COMPILED_JOB = """
    import maxmunch
    print(maxmunch.__file__)
    print(maxmunch.Matcher(["ab", "abc"], backend="compiled").find("xabc").tolist())
"""


def test_small_jobs_never_import_numba(run_python):
    code = """
        import sys
        from maxmunch import AddedToken, AddedTokens, Matcher, Segmenter, Trie, tokenize
        vocab = {"[UNK]": 0, "a": 1, "##b": 2}
        text = "ab a 中" * 100
        list(Trie(vocab).matches(text))
        for wordpiece in (False, True):
            tokenize(text * 500, vocab, wordpiece=wordpiece)
        for backend in ("auto", "trie", "ahocorasick"):
            matcher = Matcher(vocab, backend=backend)
            matcher.find(text), matcher.find_overlapping(text), matcher.find_batch([text] * 3)
            matcher.search(text), matcher.count(text)
            Matcher([b"a"], backend=backend).find(b"aa")
            for wordpiece in (False, True):
                segmenter = Segmenter(vocab, wordpiece=wordpiece, backend=backend)
                segmenter.encode(text), segmenter.encode_batch([text] * 3)
            token = AddedToken("a", lstrip=True, single_word=True, normalized=True)
            AddedTokens([token, "中"], backend=backend).split(text)
        print(sorted({"numba", "llvmlite", "huggingface_hub"} & set(sys.modules)))
    """
    assert run_python(code) == "[]"


@pytest.fixture
def install(tmp_path):
    """A copy of the package with no cached code."""
    return shutil.copytree(
        Path(maxmunch.__file__).parent,
        tmp_path / "site" / "maxmunch",
        ignore=shutil.ignore_patterns("__pycache__"),
    )


def test_compiled_works_with_nowhere_to_cache(install, run_python, tmp_path):
    # Root ignores permissions, but nobody can make a folder where a file stands.
    for folder in [install, *filter(Path.is_dir, install.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = tmp_path / "home"
    blocked.touch()
    output = run_python(
        COMPILED_JOB,
        PYTHONPATH=install.parent,
        HOME=blocked,
        XDG_CACHE_HOME=blocked,
        NUMBA_CACHE_DIR=None,
    )
    assert output.splitlines() == [str(install / "__init__.py"), "[(1, 4, 1)]"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_cached_code_is_reused_until_a_source_file_changes(install, run_python, tmp_path):
    cache = tmp_path / "cache"

    def run():
        output = run_python(COMPILED_JOB, PYTHONPATH=install.parent, NUMBA_CACHE_DIR=cache)
        return output.splitlines()[1], {p: p.stat().st_mtime_ns for p in cache.rglob("*.nb?")}

    found, cached = run()
    assert found == "[(1, 4, 1)]"
    assert cached
    assert run() == (found, cached)

    # Numba itself misses this edit, because the walk is called from a kernel in another file.
    walk = install / "backends" / "compiled" / "automaton.py"
    source = walk.read_text(encoding="utf-8")
    assert "return found, position" in source
    walk.write_text(
        source.replace("return found, position", "return found, start"), encoding="utf-8"
    )
    assert run()[0] == "[]"
