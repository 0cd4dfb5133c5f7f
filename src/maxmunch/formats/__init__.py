"""Model files, read into plain descriptions."""

from maxmunch.formats.description import AddedToken, Description
from maxmunch.formats.files import download, locate
from maxmunch.formats.numbering import number_tokens
from maxmunch.formats.reading import read_added_tokens, read_model, read_vocabulary

__all__ = [
    "AddedToken",
    "Description",
    "download",
    "locate",
    "number_tokens",
    "read_added_tokens",
    "read_model",
    "read_vocabulary",
]
