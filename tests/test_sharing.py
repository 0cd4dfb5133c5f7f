"""Objects shared by threads, forked processes and pickles."""

import copy
import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import oracles
import pytest
from strategies import long_text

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
    with ThreadPoolExecutor(4) as pool:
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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threaded_batches_work_after_fork(run_python):
    code = """
        import multiprocessing
        from maxmunch import Matcher, Segmenter
        matcher = Matcher(["ab"], backend="compiled")
        segmenter = Segmenter({"[UNK]": 0, "ab": 1}, backend="compiled")
        texts = ["ab " * 1000] * 1000
        def job():
            rows = matcher.find_batch(texts, threads=2)
            return sum(map(len, rows)), len(segmenter.encode_batch(texts, threads=2).ids)
        print(job())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(job).get(timeout=120))
    """
    assert run_python(code).splitlines() == ["(1000000, 2000000)"] * 2
