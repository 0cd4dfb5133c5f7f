"""Unigram models and their lattices."""

from maxmunch.lattice.lattice import Lattice
from maxmunch.lattice.segmentation import Segmentation
from maxmunch.lattice.unigram import Unigram

__all__ = ["Lattice", "Segmentation", "Unigram"]
