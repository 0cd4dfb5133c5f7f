"""Answers each path on standard input with a line: the reference library's ids and decoded text.

It runs as a child process, because a damaged file may crash those libraries or hang them.
"""

import faulthandler
import json
import sys

import sentencepiece
import tokenizers


def answer(path, texts):
    if path.endswith(".model"):
        model = sentencepiece.SentencePieceProcessor(path)
        return [[ids, model.decode(ids)] for ids in map(model.encode, texts)]
    model = tokenizers.Tokenizer.from_file(path)
    model.padding = model.truncation = None
    model = model.compile()
    rows = [list(model.encode(text).ids) for text in texts]
    return [[ids, model.decode(ids)] for ids in rows]


if __name__ == "__main__":
    for line in sys.stdin:
        faulthandler.dump_traceback_later(20, exit=True)
        try:
            rows = answer(*json.loads(line))
        except BaseException:  # A panic in Rust is not an Exception.
            rows = None
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(rows), flush=True)
