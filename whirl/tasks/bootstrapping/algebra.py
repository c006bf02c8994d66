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


def scaled_columns(matrix: sparse.csr_array, factors: NDArray[Any]) -> sparse.csr_array:
    return with_values(matrix, matrix.data * factors[matrix.indices])


def directions(vectors: NDArray[Any]) -> NDArray[Any]:
    """Each row scaled to length 1. The floor keeps one that is only rounding error from counting."""
    units: NDArray[Any] = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-3)
    return units


def centred(vectors: NDArray[Any]) -> NDArray[Any]:
    """The direction of each row from the mean row. Rows of zeros stay so."""
    return directions((vectors - vectors.mean(axis=0)) * vectors.any(axis=1, keepdims=True))
