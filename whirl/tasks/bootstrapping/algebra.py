"""Small operations on sparse matrices. Results may share their indices with the argument."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def with_values(matrix: sparse.csr_array, values: NDArray[Any]) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def presence(matrix: sparse.csr_array) -> sparse.csr_array:
    return with_values(matrix, np.ones_like(matrix.data))


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to a sum of 1, unless it is all zeros."""
    return with_values(matrix, ratio(matrix.data, matrix.sum(axis=1).repeat(np.diff(matrix.indptr))))


def ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
    """A quotient in which 0 / 0 is 0."""
    quotient: NDArray[Any] = above / np.where(below == 0, 1, below)
    return quotient
