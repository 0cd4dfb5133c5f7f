"""`maxmunch encode` from Parquet to Parquet, against the same job done in memory."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maxmunch import Tokenizer
from maxmunch.cli import main

from .inputs import documents, model_file
from .tokenizer_peers import WORDPIECE

MEGABYTES = 100


def read_ids(path):
    ids = pq.read_table(path)["ids"].combine_chunks()
    return pa.concat_arrays([ids.value_lengths(), ids.flatten().cast(pa.int64())])


def test_parquet_to_parquet(bench, corpus, tmp_path):
    part = documents(corpus.text("english", MEGABYTES))
    texts = part * max(1, round(corpus.size(MEGABYTES) / sum(map(len, part))))
    source, output = str(tmp_path / "texts.parquet"), str(tmp_path / "ids.parquet")
    pq.write_table(pa.table({"text": texts}), source, use_dictionary=False)
    model = model_file(WORDPIECE)
    tokenizer = Tokenizer.from_file(model, backend="compiled")

    def command(_):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["encode", model, source, "-o", output])
        return output

    def in_memory(_):
        batch = tokenizer.encode_batch(pq.read_table(source)["text"])
        pq.write_table(pa.table({"ids": batch.to_arrow()}), output)
        return output

    ours = bench.time("maxmunch encode", command, texts, read=read_ids, rounds=2)
    peer = bench.time("encode_batch and pyarrow", in_memory, texts, read=read_ids, rounds=2)
    bench.ratio(f"`maxmunch encode`, Parquet to Parquet, {WORDPIECE}", ours, [peer], slowdown=2)
