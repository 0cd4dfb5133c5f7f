"""A process that times tokenizers, ours included, on a fixed number of threads.

Some peers size their thread pool once, from the environment or from the cores that they may use,
and tokenizers 0.23 needs an interpreter of its own. So this is a script that needs only NumPy and
the library in hand. It answers pickled requests on standard input with pickles on standard output.
"""

import gc
import os
import pickle
import sys
import time
import traceback
from functools import cache, lru_cache, partial

ALPHA = 0.1
WINDOW, STRIDE = 128, 16
SECONDS_PER_CALLER = 0.5
MOST_ROUNDS = 15


def split(flat, bounds):
    return [flat[bounds[row] : bounds[row + 1]] for row in range(len(bounds) - 1)]


def each_ids(tokenizer, texts):
    encode = tokenizer.encode
    return [encode(text).ids for text in texts]


def each_decoded(tokenizer, rows):
    return list(map(tokenizer.decode, rows))


# A library is a function of a model file and a thread count. It gives a function that makes a
# tokenizer, and for each job the call to time and a reader that gives one item for each input.


def maxmunch(path, threads):
    from maxmunch import Tokenizer
    from maxmunch.formats import read_model

    def read(batch):
        return split(batch.ids, batch.bounds)

    def read_offsets(batch):
        return list(zip(read(batch), split(batch.offsets, batch.bounds), strict=True))

    description = cache(partial(read_model, path))
    return lambda: Tokenizer(description(), backend="compiled"), {
        "batch": (partial(Tokenizer.encode_batch, threads=threads), read),
        "offsets": (partial(Tokenizer.encode_batch, offsets=True, threads=threads), read_offsets),
        "sample": (partial(Tokenizer.sample_batch, alpha=ALPHA, seed=0, threads=threads), read),
        "sentences": (each_ids, list),
        "decode": (each_decoded, list),
        "load": (partial(Tokenizer.from_file, path, backend="compiled"), each_ids),
    }


def tokenizers_1(path, threads):
    import tokenizers

    def load():
        return tokenizers.Tokenizer.from_file(path).compile()

    tokenizers.set_max_threads(threads)
    return load, {
        "batch": (tokenizers.CompiledTokenizer.encode_batch, lambda rows: [r.ids for r in rows]),
        "sentences": (each_ids, list),
        "decode": (each_decoded, list),
        "load": (load, each_ids),
    }


def tokenizers_0(path, threads):
    import tokenizers

    def read(rows):
        return [(row.ids, row.offsets) for row in rows]

    if tokenizers.__version__ != "0.23.3":
        raise RuntimeError(f"{sys.executable} has tokenizers {tokenizers.__version__}, not 0.23.3")

    def spans(tokenizer, texts):
        return read(map(tokenizer.encode, texts))

    def words(tokenizer, lists):
        return [tokenizer.encode(words, is_pretokenized=True).ids for words in lists]

    def windows(tokenizer, texts):
        tokenizer.enable_truncation(WINDOW, stride=STRIDE)
        firsts = map(tokenizer.encode, texts)
        return [[first.ids, *(row.ids for row in first.overflowing)] for first in firsts]

    return partial(tokenizers.Tokenizer.from_file, path), {
        "offsets": (tokenizers.Tokenizer.encode_batch, read),
        "spans": (spans, list),
        "words": (words, list),
        "windows": (windows, list),
    }


def nanotoken(path, threads):
    from nanotoken import Tokenizer

    def sentences(tokenizer, texts):
        encode = tokenizer.backend.encode
        return [encode(text).tolist() for text in texts]

    return partial(Tokenizer, path), {
        "batch": (
            partial(Tokenizer.encode_batch, parallel=threads > 1),
            lambda ragged: split(ragged.ids, ragged.offsets),
        ),
        "sentences": (sentences, list),
    }


def tokie(path, threads):
    from tokie import Tokenizer

    def read(result):
        ids, lengths = result
        return split(ids, [0, *lengths.cumsum().tolist()])

    return partial(Tokenizer.from_json, path), {
        "batch": (Tokenizer.encode_batch_flat, read),
        "sentences": (each_ids, list),
    }


def sentencepiece(path, threads):
    from sentencepiece import SentencePieceProcessor

    def sentences(processor, texts):
        encode = processor.encode
        return [encode(text) for text in texts]

    @cache  # It remembers nothing between calls.
    def load():
        processor = SentencePieceProcessor(model_file=path)
        # The same template as the tokenizer.json files have.
        ends = {"add_bos": processor.bos_id() >= 0, "add_eos": True}
        return SentencePieceProcessor(model_file=path, num_threads=threads, **ends)

    batch = partial(SentencePieceProcessor.encode, return_type="numpy")
    return load, {
        "batch": (batch, list),
        "sample": (partial(batch, enable_sampling=True, alpha=ALPHA, nbest_size=-1), list),
        "sentences": (sentences, list),
    }


LIBRARIES = {
    "maxmunch": cache(maxmunch),
    "tokenizers 1.0.1": tokenizers_1,
    "tokenizers 0.23.3": tokenizers_0,
    "nanotoken": nanotoken,
    "tokie": tokie,
    "sentencepiece": cache(sentencepiece),
}
warmed = set()


def needs_another_round(times, seconds_spent):
    """Three rounds of a quick call, two of a slow one, one of a very slow one; more if cheap."""
    best = min(times)
    fewest = 3 if best < 0.15 else 2 if best < 0.5 else 1
    return len(times) < fewest or (seconds_spent < SECONDS_PER_CALLER and len(times) < MOST_ROUNDS)


@lru_cache(1)
def kept_tokenizer(threads, library, path, job):
    return LIBRARIES[library](path, threads)[0]()


def measure(threads, library, path, family, job, data, kept):
    """The best time, and the last round's output. Each round has a new tokenizer and new text."""
    make, jobs = LIBRARIES[library](path, threads)
    call, read = jobs[job]
    if job == "load":
        call, read = (lambda *_, load=call: load()), partial(read, texts=data)
        make = tuple
    if kept:
        make = partial(kept_tokenizer, threads, library, path, job)
    elif (library, family, job) not in warmed:
        call(make(), data[:200])  # Loads kernels and starts thread pools.
        warmed.add((library, family, job))
    pickled, times, began = pickle.dumps(data), [], time.perf_counter()
    while not times or (not kept and needs_another_round(times, time.perf_counter() - began)):
        result = arguments = None
        gc.collect(0)  # With the collector off, all that the last round made is still young.
        arguments = make(), pickle.loads(pickled)
        started = time.perf_counter()
        result = call(*arguments)
        times.append(time.perf_counter() - started)
    return min(times), read(result)


def serve(threads):
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    os.environ["TOKENIZERS_PARALLELISM"] = "true" if threads > 1 else "false"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    gc.disable()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not garble a reply.
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        try:
            reply = measure(threads, *request)
        except Exception:
            reply = traceback.format_exc()
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
