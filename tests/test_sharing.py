"""Objects shared by threads, forked processes and pickles."""

import copy
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import oracles
import pytest
import tokenizer_files as files
from strategies import long_text
from test_docs import run_script

from maxmunch import AddedToken, AddedTokens, Matcher, Segmenter

VOCAB = {"?": 5, "a": 0, "ab": 1, "+b": 2, "中": 3}
TEXT = "abb  <s> 中 abbbb x"

BUILDERS = {
    "Matcher": lambda backend: Matcher(VOCAB, prefer="first", backend=backend),
    "Segmenter": lambda backend: Segmenter(
        VOCAB, unk_token="?", wordpiece=True, prefix="+", max_word_length=4, backend=backend
    ),
    "AddedTokens": lambda backend: AddedTokens(
        [AddedToken("<s>", 9, lstrip=True), AddedToken("x", normalized=True)], backend=backend
    ),
}


def use(subject, text):
    return subject.encode(text) if isinstance(subject, Segmenter) else subject.find(text).tolist()


@pytest.mark.parametrize("name", BUILDERS)
def test_copies_keep_every_option(backend, name):
    subject = BUILDERS[name](backend)
    unused = pickle.dumps(subject)
    expected = use(subject, TEXT)
    assert len(pickle.dumps(subject)) == len(unused) < 1000
    for other in (pickle.loads(unused), copy.copy(subject), copy.deepcopy(subject)):
        assert use(other, TEXT) == expected


def test_results_can_be_pickled(backend):
    matches = Matcher(VOCAB, backend=backend).find(TEXT)
    assert pickle.loads(pickle.dumps(matches)) == matches
    batch = BUILDERS["Segmenter"](backend).encode_batch([TEXT, ""])
    assert pickle.loads(pickle.dumps(batch)).tolist() == batch.tolist()


def test_a_pickle_does_not_need_the_model_file(tmp_path, run_python):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(oracles.byte_tokenizer_json([{"content": "<s>"}])))
    data = pickle.dumps(AddedTokens.from_file(path))
    path.unlink()
    code = f"import pickle; print(pickle.loads({data!r}).find('<s>').tolist())"
    assert run_python(code) == "[(0, 3, 257)]"


@pytest.mark.parametrize("name", BUILDERS)
def test_threads_share_one_object(backend, name):
    texts = [long_text(["a", "b", "中", " ", "<s>", "x"], 10_000, seed) for seed in range(4)]
    expected = [use(BUILDERS[name]("trie"), text) for text in texts]
    subject = BUILDERS[name](backend)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: use(subject, text), texts * 4)) == expected * 4


def test_auto_keeps_its_answers_as_threads_give_it_more_work(run_python):
    code = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        from maxmunch import Matcher
        matcher = Matcher(["ab", "abc", "中"])
        text = "abc ab 中.." * 20_000
        expected = Matcher(["ab", "abc", "中"], backend="trie").find(text)
        with ThreadPoolExecutor(4) as pool:
            print(all(pool.map(lambda _: matcher.find(text) == expected, range(100))))
        print("numba" in sys.modules)
    """
    assert run_python(code).split() == ["True", "True"]


# In a new process, so that `auto` starts without Numba and moves while the threads are at work.
EIGHT_THREADS = """
    import json, sys, threading
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path
    from maxmunch import Matcher, Tokenizer

    texts = json.loads(Path("texts.json").read_bytes())
    start = threading.Barrier(8)

    def check(shared, alone, job):
        expected = [[job(alone, text, thread) for text in texts] for thread in range(8)]
        def work(thread):
            start.wait()
            for turn in range(20 * len(texts)):
                row = (turn + thread) % len(texts)
                assert job(shared, texts[row], thread) == expected[thread][row], (thread, row)
        print("numba" in sys.modules)
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
        print("numba" in sys.modules)
"""


def run_eight_threads(run_python, folder, code, texts, backend):
    (folder / "texts.json").write_text(json.dumps(texts))
    before, after = run_python(EIGHT_THREADS + code).split()
    assert (before, after) == (str(backend == "compiled"), "True")


@pytest.mark.parametrize("backend", ["auto", "compiled"])
@pytest.mark.parametrize("options", [{}, {"ignore_case": True, "whole_words": True}], ids=len)
def test_eight_threads_share_a_matcher(run_python, tmp_path, backend, options):
    code = f"""
    def job(matcher, text, thread):
        match thread % 4:
            case 0: return matcher.find(text), matcher.search(text)
            case 1: return matcher.find_overlapping(text), matcher.count(text)
            case 2: return list(matcher.find_batch([text, text[:99]])), matcher.replace(text, "_")
        stream = matcher.stream()
        return [*stream.feed(text[:999]), *stream.feed(text[999:]), *stream.finish()]

    def build(backend):
        return Matcher(["ab", "abb", "b a", "中"], backend=backend, **{options})
    check(build("{backend}"), build("trie"), job)
    """
    parts = ["a", "B", "b", "中", " ", "ab", "." * 100]
    texts = [long_text(parts, 10_000, seed) for seed in range(4)]
    run_eight_threads(run_python, tmp_path, code, texts, backend)


@pytest.mark.parametrize("backend", ["auto", "compiled"])
@pytest.mark.parametrize("pipeline", ["bert", "t5"])
def test_eight_threads_share_a_tokenizer(run_python, tmp_path, backend, pipeline):
    code = f"""
    def job(tokenizer, text, thread):
        allowed = dict(allow_special=[False, True, ["<s>"], ["</s>", "<pad>"]][thread % 4])
        if thread < 4:
            encoding = tokenizer.encode(text, **allowed)
            return encoding.ids, encoding.offsets, tokenizer.decode(encoding.ids)
        batch = tokenizer.encode_batch([text, text[::-1]], ["<s>", text], offsets=True, **allowed)
        return batch.tolist(), batch.offsets.tolist()

    def build(backend):
        return Tokenizer.from_file("tokenizer.json", backend=backend)
    check(build("{backend}"), build("interpreted"), job)
    """
    (tmp_path / "tokenizer.json").write_text(json.dumps(files.usual(pipeline)))
    texts = files.random_texts([*files.PLAIN, *files.SPECIAL, *"é中,ﬁ"], 8, 150)
    run_eight_threads(run_python, tmp_path, code, texts, backend)


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_processes_work_after_the_parent_has_used_threads(run_python, tmp_path, method):
    code = f"""
        import multiprocessing
        from maxmunch import Matcher, Segmenter, Tokenizer

        own = Matcher(["ab"]), Segmenter({{"[UNK]": 0, "ab": 1}}), Tokenizer.from_file(".")
        texts = ["ab " * row for row in range(1000)]

        def job(objects):
            matcher, *encoders = objects or own
            results = [matcher.find_batch(texts, threads=2).matches]
            results += [encoder.encode_batch(texts, threads=2) for encoder in encoders]
            return [result.ids.tobytes() for result in results]

        if __name__ == "__main__":
            expected = job(own)
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                results = pool.map_async(job, [None, own] * 2, 1).get(timeout=200)
            print(results == [expected] * 4, job(own) == expected, len(expected[0]) // 4)
    """
    (tmp_path / "tokenizer.json").write_text(json.dumps(files.usual("bert")))
    assert run_script(run_python, tmp_path, code) == "True True 499500"
