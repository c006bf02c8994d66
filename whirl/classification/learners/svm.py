"""A linear support vector machine for each class against the rest.

The method `svm` is scikit-learn's, as a baseline. `auto` fits many, and has `fit_svm`: it reads a row
once for all the classes, which makes it three times as fast with 77 of them.
"""

import warnings

import numpy as np
from scipy import sparse

from whirl.classification.features.terms import Parameters
from whirl.classification.learners.linear import SupervisedLearner
from whirl.columns.arrays import Floats, Mask, Singles
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.svm import Examples, coordinate_descent
from whirl.support import runtime

# The value of the feature that every row has. The smaller, the more the bias is held to 0.
_INTERCEPT_SCALING = 0.5
_TOLERANCE, _MOST_EPOCHS = 0.1, 40
# An interrupt is noticed between calls of the kernel.
_ROWS_A_CALL = 2**11


class LinearSvm(SupervisedLearner):
    name = "svm"

    def fit(self) -> Parameters:
        features, class_count = self.features(self.training.texts), self.training.class_count
        if class_count == 1 or not features.nnz:
            return {"weights": np.zeros((features.shape[1], class_count)), "bias": np.zeros(class_count)}
        from sklearn.svm import LinearSVC

        with warnings.catch_warnings():
            # They are advice on settings that our users don't have.
            warnings.simplefilter("ignore", UserWarning)
            machine = LinearSVC(random_state=0).fit(features, self.training.labels)
        # Two classes share one machine, which speaks for the second.
        signs = np.array([-1, 1] if class_count == 2 else [1])
        return {"weights": np.ascontiguousarray(machine.coef_.T * signs), "bias": machine.intercept_ * signs}


def fit_svm(terms: sparse.csr_array, dense: Singles, indicators: Mask, cost: float) -> Singles:
    """On sparse and dense features together.

    The weights have a column for each class, and a row for each term, each dense feature and the bias.
    """
    count, class_count = indicators.shape
    dense = np.hstack([dense, np.full((count, 1), _INTERCEPT_SCALING)], dtype=np.float32)
    weights = np.zeros((terms.shape[1] + dense.shape[1], class_count), np.float32)
    ridge = 1 / (2 * cost)
    examples = Examples(
        terms.indptr.astype(np.int64),
        terms.indices.astype(np.uint32),
        terms.data.astype(np.float32),
        np.arange(terms.shape[1], len(weights), dtype=np.uint32),
        np.ascontiguousarray(dense),
        np.array(indicators, order="C"),
        (terms.power(2).sum(axis=1) + np.square(dense).sum(axis=1) + ridge).astype(np.float32),
        np.float32(ridge),
    )
    state = np.zeros((count, class_count), np.float32), weights, np.zeros(class_count, np.float32)
    rng = np.random.default_rng(0)
    prepare(coordinate_descent, examples, np.arange(0), *state)
    for _ in range(_MOST_EPOCHS):
        order = rng.permutation(count)
        error = sum(
            coordinate_descent(examples, order[part], *state) for part in runtime.slices(count, _ROWS_A_CALL)
        )
        if error < _TOLERANCE**2 * count:
            break
    weights[-1] *= _INTERCEPT_SCALING
    return weights


def svm_margins(terms: sparse.csr_array, dense: Singles, weights: Singles) -> Floats:
    # In single precision, the size of a batch would show in the last digits of a dense product.
    by_dense = dense.astype(np.float64) @ weights[terms.shape[1] : -1]
    found: Floats = terms.astype(np.float32, copy=False) @ weights[: terms.shape[1]] + by_dense + weights[-1]
    return found
