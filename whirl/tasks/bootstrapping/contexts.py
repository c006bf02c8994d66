"""Stage 1: cut documents into overlapping windows of content words."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import offsets_of, ranges
from whirl.tasks.bootstrapping.documents import Sequences


def contexts_of(documents: Sequences, size: int = 60, step: int = 30) -> sparse.csr_array:
    """Term counts, a row for each window. A document's last window is the first that reaches its end."""
    lengths = np.diff(documents.offsets)
    windows = np.where(lengths > 0, 1 + -(-np.maximum(lengths - size, 0) // step), 0)
    starts = documents.offsets[:-1].repeat(windows) + step * ranges(np.zeros_like(windows), windows)
    sizes = np.minimum(documents.offsets[1:].repeat(windows) - starts, size)
    terms = documents.terms[ranges(starts, sizes)]
    return Sequences(offsets_of(sizes), terms, documents.width).summed(np.ones(len(terms)))
