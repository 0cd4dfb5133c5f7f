"""Normalizers that keep track of where each character came from."""

from maxmunch.normalize.normalizer import Normalizer, make_normalizer, normalize_text
from maxmunch.normalize.tape import Tape, make_tape

__all__ = ["Normalizer", "Tape", "make_normalizer", "make_tape", "normalize_text"]
