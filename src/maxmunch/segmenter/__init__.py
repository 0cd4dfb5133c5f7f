"""Greedy longest-match and WordPiece segmentation."""

from maxmunch.segmenter.function import tokenize
from maxmunch.segmenter.segmenter import Segmenter

__all__ = ["Segmenter", "tokenize"]
