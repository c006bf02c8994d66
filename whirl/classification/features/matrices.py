"""Operations on matrices that have a row for each text. Results may share their indices with the argument."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from whirl.columns.arrays import Floats, Ints, Singles, rank_in_run
from whirl.support import runtime

_POWER_ROUNDS = 5


def with_values(matrix: sparse.csr_array, values: NDArray[Any]) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def presence(matrix: sparse.csr_array) -> sparse.csr_array:
    return with_values(matrix, np.ones_like(matrix.data))


def ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
    """A quotient in which 0 / 0 is 0."""
    quotient: NDArray[Any] = above / np.where(below == 0, 1, below)
    return quotient


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to a sum of 1, unless it is all zeros."""
    return with_values(matrix, ratio(matrix.data, matrix.sum(axis=1).repeat(np.diff(matrix.indptr))))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to length 1, unless it is all zeros."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return with_values(matrix, ratio(matrix.data, lengths.repeat(np.diff(matrix.indptr))))


def unit_vectors(vectors: NDArray[Any], noise: float = 0) -> NDArray[Any]:
    """The same for a dense matrix. A row that is shorter than `noise` is rounding error, and stays short."""
    return ratio(vectors, np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), noise))


def scaled_columns(matrix: sparse.csr_array, factors: NDArray[Any]) -> sparse.csr_array:
    return with_values(matrix, matrix.data * factors[matrix.indices])


def one_hot(labels: Ints, class_count: int) -> sparse.csr_array:
    starts = np.arange(len(labels) + 1)
    return sparse.csr_array((np.ones(len(labels)), labels, starts), (len(labels), class_count))


def class_totals(features: sparse.csr_array, labels: Ints, class_count: int) -> Floats:
    """By feature and class."""
    totals: Floats = (features.T @ one_hot(labels, class_count)).toarray()
    return totals


def strongest(owners: Ints, values: Floats, most: int) -> Ints:
    """The positions of each owner's greatest positive values."""
    order = np.lexsort([-values, owners])
    return order[(rank_in_run(owners[order]) < most) & (values[order] > 0)]


def truncated_svd(weights: sparse.csr_array, most: int) -> tuple[Singles, Singles]:
    """The greatest squared singular values, rising, and the left vectors as columns (subspace iteration).

    Texts are fewer than terms, so it factors on their side alone, which is faster than scikit-learn's way.
    """
    weights = weights.astype(np.float32)
    # A term of one text only adds to that text's similarity to itself. Most terms are such.
    is_shared = np.bincount(weights.indices, minlength=weights.shape[1]) > 1
    shared, private = weights[:, is_shared], weights[:, ~is_shared].power(2).sum(axis=1)[:, None]
    image = np.random.default_rng(0).standard_normal((len(private), min(most, len(private))), np.float32)
    for done in range(_POWER_ROUNDS):
        runtime.current().report("finding topics", done, _POWER_ROUNDS)
        basis = linalg.qr(image, mode="economic", overwrite_a=True, check_finite=False)[0]
        image = shared @ (shared.T @ basis) + private * basis
    squares, turns = np.linalg.eigh(basis.T @ image)
    return squares, basis @ turns
