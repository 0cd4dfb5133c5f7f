"""Model files, read into plain descriptions."""

from maxmunch.formats.description import AddedToken
from maxmunch.formats.files import download, locate
from maxmunch.formats.tokenizer_json import read_added_tokens, read_vocabulary

__all__ = ["AddedToken", "download", "locate", "read_added_tokens", "read_vocabulary"]
