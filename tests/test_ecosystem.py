"""The recipes of docs/scaling.md and docs/embeddings.md, on real text, against references.

The packages of the extra `ecosystem` are imported only by the recipes, once a test runs.
"""

import json
import multiprocessing
import textwrap

import numpy as np
import oracles
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers
from test_docs import CHECKOUT, examples, run_script

pytestmark = pytest.mark.real

BERT = "google-bert/bert-base-uncased"
PLACES = ["Paris", "New York", "London"]
FILES, ROWS = 8, 600

# Goes before a recipe, and so runs in each of its processes. Each keeps a log of its calls.
SPY = """
    import json, os, psutil, maxmunch

    def listening():
        family = psutil.Process(int(os.environ.setdefault("FIRST_PROCESS", str(os.getpid()))))
        sockets = [s for p in [family, psutil.Process()] for s in p.net_connections()]
        return [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN]

    def spy(cls, name):
        method = getattr(cls, name)
        def logged(self, argument, **options):
            storage = type(getattr(argument, "array", None)).__name__
            entry = [f"{cls.__name__}.{name}", storage, listening()]
            with open(f"calls-{os.getpid()}.jsonl", "a") as log:
                print(json.dumps(entry), file=log)
            return method(self, argument, **options)
        setattr(cls, name, logged)

    listening()
    spy(maxmunch.Tokenizer, "__init__")
    spy(maxmunch.Tokenizer, "encode_batch")
    spy(maxmunch.Matcher, "__init__")
    spy(maxmunch.Matcher, "find_batch")
"""


def recipe(page, phrase):
    [code] = [code for _, code in examples(CHECKOUT / "docs" / page) if phrase in code]
    return code


def reference(path):
    content = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
    return tokenizers.Tokenizer.from_str(json.dumps(content)).compile()


@pytest.fixture(scope="module")
def texts(corpus):
    text = corpus("english", 400_000) + corpus("multilingual", 300_000) + corpus("social", 300_000)
    step = len(text) // (FILES * ROWS)
    rows = [text[row * step : (row + 1) * step] for row in range(FILES * ROWS)]
    rows[::500] = ["😀 New York, Paris; 倫敦 London"] * len(rows[::500])
    rows[1], rows[2] = None, ""
    rows[-ROWS:] = [None] * ROWS
    return rows


@pytest.fixture(scope="module")
def ids(texts, hub_file):
    bert = reference(hub_file(BERT))
    return [None if text is None else bert.encode(text).ids for text in texts]


@pytest.fixture
def run_recipe(run_python, tmp_path, texts):
    """Runs a script of docs/scaling.md. Gives what it printed, and each process's calls."""
    (tmp_path / "corpus").mkdir()
    for part in range(FILES):
        column = pa.array(texts[part * ROWS : (part + 1) * ROWS], pa.string())
        pq.write_table(pa.table({"text": column}), tmp_path / f"corpus/part-{part}.parquet")

    def run(phrase, first=""):
        code = textwrap.dedent(SPY) + first + recipe("scaling.md", phrase)
        printed = run_script(run_python, tmp_path, code)
        logs = [log.read_text().splitlines() for log in tmp_path.glob("calls-*.jsonl")]
        return printed, [list(map(json.loads, log)) for log in logs]

    return run


def count(logs, method):
    """How often each process called the method, least first."""
    return sorted(sum(name == method for name, _, _ in log) for log in logs)


def test_dask(run_recipe, tmp_path, texts, ids):
    _, logs = run_recipe("LocalCluster")
    table = pq.read_table(tmp_path / "annotated")
    assert table["text"].to_pylist() == texts
    assert table["ids"].to_pylist() == ids
    places = [row and [tuple(one.values()) for one in row] for row in table["places"].to_pylist()]
    assert places == [None if text is None else oracles.leftmost(PLACES, text) for text in texts]

    assert count(logs, "Tokenizer.__init__") == count(logs, "Matcher.__init__") == [1, 1]
    assert sum(count(logs, "Tokenizer.encode_batch")) == FILES
    calls = [call for log in logs for call in log]
    assert all("Arrow" in storage for name, storage, _ in calls if name.endswith("_batch"))
    assert {address for _, _, addresses in calls for address in addresses} == {"127.0.0.1"}


def test_datasets(run_recipe, tmp_path, texts, ids):
    _, logs = run_recipe("num_proc=2")
    table = pq.read_table(tmp_path / "tokenized.parquet")
    assert table.to_pydict() == {"text": texts, "input_ids": ids}
    assert count(logs, "Tokenizer.__init__") == [1, 1, 1]
    assert count(logs, "Tokenizer.encode_batch") == [0, 3, 3]


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_multiprocessing(run_recipe, ids, method):
    choose = f"import multiprocessing; multiprocessing.set_start_method('{method}', force=True)\n"
    printed, logs = run_recipe("multiprocessing.Pool", choose)
    assert int(printed) == sum(len(row or ()) for row in ids)
    builds = count(logs, "Tokenizer.__init__")
    assert sum(builds) == 1 if method == "fork" else set(builds) == {1}


def test_embeddings_equal_those_of_the_reference_tokenizer(texts, hub_file):
    page = {}
    exec(recipe("embeddings.md", "def embed"), page)
    sentences = ["", "Héllo, 世界 😀", "long " * 1000, *texts[3:-ROWS:300]]

    theirs = reference(hub_file(page["MODEL"]))
    rows = [theirs.encode(sentence).ids for sentence in sentences]
    rows = [[*row[:-1][:255], row[-1]] for row in rows]
    ids = np.array([row + [0] * (256 - len(row)) for row in rows])
    inputs = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    [states] = page["session"].run(["last_hidden_state"], inputs)
    means = [state[: len(row)].mean(axis=0) for state, row in zip(states, rows, strict=True)]
    expected = [mean / np.linalg.norm(mean) for mean in means]

    np.testing.assert_allclose(page["embed"](sentences), expected, rtol=0, atol=1e-6)
