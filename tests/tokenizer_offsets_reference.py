"""A script for the interpreter that has tokenizers 0.23.3, the last release with offsets.

Reads a JSON list of [tokenizer.json's content, texts]. For each text it writes C ints: the
number of tokens, their ids, their word ids, and their spans.
"""

import json
import sys
from array import array
from itertools import chain

import tokenizers

assert tokenizers.__version__ == "0.23.3", tokenizers.__version__
for source, texts in json.load(sys.stdin):
    tokenizer = tokenizers.Tokenizer.from_str(source)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    for first in range(0, len(texts), 200):
        for encoding in tokenizer.encode_batch(texts[first : first + 200]):
            words = [-1 if word is None else word for word in encoding.word_ids]
            spans = chain.from_iterable(encoding.offsets)
            sys.stdout.buffer.write(array("i", [len(words), *encoding.ids, *words, *spans]))
