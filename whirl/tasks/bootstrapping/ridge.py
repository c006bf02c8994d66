"""Ridge regression on sparse and dense features together, for all classes at once."""

import numpy as np
from scipy import sparse

from whirl.tasks.learning.topics import Dense

_TOLERANCE = 0.01
_MOST_STEPS = 100


def ridge(terms: sparse.csr_array, topics: Dense, targets: Dense, penalty: float) -> tuple[Dense, Dense]:
    """The weights of the terms and of the topics.

    Conjugate gradients on the dual problem need no matrix of rows by rows, so the cost is linear in the rows.
    """
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    error = _products(residual, residual)
    enough = _TOLERANCE**2 * error
    for _ in range(_MOST_STEPS):
        if (error <= enough).all():
            break
        image = terms @ (terms.T @ direction) + topics @ (topics.T @ direction) + penalty * direction
        step = _ratios(error, _products(direction, image))
        solution += step * direction
        residual -= step * image
        error, before = _products(residual, residual), error
        direction = residual + _ratios(error, before) * direction
    return terms.T @ solution, topics.T @ solution


def _products(one: Dense, other: Dense) -> Dense:
    products: Dense = np.einsum("ij,ij->j", one, other)
    return products


def _ratios(above: Dense, below: Dense) -> Dense:
    ratios: Dense = np.divide(above, below, out=np.zeros_like(above), where=below > 0)
    return ratios
