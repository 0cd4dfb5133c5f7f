"""The built-in sample: a short chat, and a vocabulary of its words, their parts and its markers."""

import re

_MARKERS = ("<|system|>", "<|user|>", "<|assistant|>", "<|end|>")
_CHAT = """\
<|system|>You answer questions about tokenizers, briefly.<|end|>
<|user|>Why is "unbelievable" cut into three pieces?<|end|>
<|assistant|>The vocabulary has no entry for the whole word. The segmenter takes the longest entry
that fits, moves past it and starts again, which leaves un, believ and able.<|end|>
<|user|>And if I want every entry that fits, not only the longest?<|end|>
<|assistant|>Then you want overlapping matches. A trie finds them by walking down from each position
in turn. An automaton reads each character once, following a failure link when it is stuck.<|end|>
<|user|>Ça marche aussi en français ? Und mit größeren Wörterbüchern? 日本語でも使えますか。<|end|>
<|assistant|>Oui, ja, はい。A pattern is any run of characters, so even 🙂 can be one.<|end|>
"""
_COPIES = 100


def sample_text() -> str:
    """The chat, repeated until it is long enough to time."""
    return _CHAT * _COPIES


def sample_patterns() -> list[str]:
    """The markers, then each word of the chat with its first and last three letters."""
    words = re.findall(r"\w+", _CHAT)
    pieces = {piece for word in words for piece in (word, word[:3], word[-3:])}
    return [*_MARKERS, *sorted(pieces)]
