"""Runs the Python examples of the README and the manual, one page at a time."""

import doctest
import re
import textwrap
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parent.parent
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```python[^\n]*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
NEEDS_HUB = re.compile("from_pretrained|hf_hub_download")
MAIN_GUARD = 'if __name__ == "__main__":'


def examples(page):
    """Each block's code, after the number of lines that come before it."""
    text = page.read_text(encoding="utf-8")
    return [
        (text.count("\n", 0, block.start(1)), textwrap.dedent(block[1]))
        for block in BLOCK.finditer(text)
    ]


def run_script(run_python, folder, code, **variables):
    """Runs code from a file, which the processes that it spawns can import."""
    (folder / "script.py").write_text(textwrap.dedent(code), encoding="utf-8")
    launch = "import runpy; runpy.run_path('script.py', run_name='__main__')"
    return run_python(launch, HF_DATASETS_CACHE=folder / "datasets-cache", **variables)


def pages_with_examples():
    for page in PAGES:
        if blocks := examples(page):
            online = any(NEEDS_HUB.search(code) for _, code in blocks)
            yield pytest.param(page, id=page.name, marks=[pytest.mark.real] if online else [])


@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_examples(page, tmp_path, monkeypatch, run_python):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for line, code in examples(page):
        test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
        if test.examples:
            test.globs = namespace
            report = []
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            result = runner.run(test, out=report.append, clear_globs=False)
            assert not result.failed, "".join(report)
        elif MAIN_GUARD in code:
            run_script(run_python, tmp_path, "\n" * line + code)
        else:
            exec(compile("\n" * line + code, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
