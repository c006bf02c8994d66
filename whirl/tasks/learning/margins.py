"""A linear SVM for each class against the rest, on sparse and dense features together."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Mask
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.svm import Examples, Singles, descend
from whirl.support import runtime

# The value of the feature that every row has. The smaller, the more the bias is held to 0.
_CONSTANT = 0.5
_TOLERANCE, _MOST_PASSES = 0.1, 40
# An interrupt is noticed between calls of the kernel.
_ROWS_A_CALL = 2**11


def fit_margins(terms: sparse.csr_array, dense: Singles, members: Mask, cost: float) -> Singles:
    """A column for each class, and a row for each term, then for each dense feature, then for the bias."""
    count, classes = members.shape
    dense = np.hstack([dense, np.full((count, 1), _CONSTANT)], dtype=np.float32)
    weights = np.zeros((terms.shape[1] + dense.shape[1], classes), np.float32)
    slack = 1 / (2 * cost)
    examples = Examples(
        terms.indptr.astype(np.int64),
        terms.indices.astype(np.uint32),
        terms.data.astype(np.float32),
        np.arange(terms.shape[1], len(weights), dtype=np.uint32),
        np.ascontiguousarray(dense),
        np.array(members, order="C"),
        (terms.power(2).sum(axis=1) + np.square(dense).sum(axis=1) + slack).astype(np.float32),
        np.float32(slack),
    )
    state = np.zeros((count, classes), np.float32), weights, np.zeros(classes, np.float32)
    chance = np.random.default_rng(0)
    prepare(descend, examples, np.arange(0), *state)
    for _ in range(_MOST_PASSES):
        order = chance.permutation(count)
        error = sum(descend(examples, order[part], *state) for part in runtime.slices(count, _ROWS_A_CALL))
        if error < _TOLERANCE**2 * count:
            break
    weights[-1] *= _CONSTANT
    return weights


def margins(terms: sparse.csr_array, dense: Singles, weights: Singles) -> Floats:
    # In single precision, the size of a batch would show in the last digits of a dense product.
    by_dense = dense.astype(np.float64) @ weights[terms.shape[1] : -1]
    found: Floats = terms.astype(np.float32, copy=False) @ weights[: terms.shape[1]] + by_dense + weights[-1]
    return found
