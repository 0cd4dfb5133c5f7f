"""WordPiece and Unigram tokenizers: added tokens, normalizers, splitters, model, template."""

from maxmunch.tokenizer.encoding import Encoding
from maxmunch.tokenizer.tokenizer import Tokenizer

__all__ = ["Encoding", "Tokenizer"]
