"""Which vocabulary entries occur here?"""

from maxmunch.added import AddedTokens
from maxmunch.backends import Backend
from maxmunch.batch import Batch
from maxmunch.errors import LimitError, ModelError
from maxmunch.formats import AddedToken
from maxmunch.lattice import Lattice, Segmentation, Unigram
from maxmunch.matcher import Matcher
from maxmunch.radix import Prefix, RadixTree
from maxmunch.results import Match, Matches
from maxmunch.segmenter import Segmenter, tokenize
from maxmunch.stops import StopScanner
from maxmunch.streams import Stream
from maxmunch.tokenizer import Encoding, Tokenizer
from maxmunch.trie import Trie

__version__ = "0.1.0"

__all__ = [
    "AddedToken",
    "AddedTokens",
    "Backend",
    "Batch",
    "Encoding",
    "Lattice",
    "LimitError",
    "Match",
    "Matcher",
    "Matches",
    "ModelError",
    "Prefix",
    "RadixTree",
    "Segmentation",
    "Segmenter",
    "StopScanner",
    "Stream",
    "Tokenizer",
    "Trie",
    "Unigram",
    "tokenize",
]
