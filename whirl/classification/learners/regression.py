"""Ridge and logistic regression, for all classes at once. Each takes about half of scikit-learn's time."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from whirl.classification.features.matrices import ratio
from whirl.columns.arrays import Floats, Mask, Singles

_TOLERANCE = 0.01
_MOST_STEPS = 100
_STOPPING = {"maxiter": 60, "ftol": 1e-4, "maxcor": 5}


def fit_ridge(terms: sparse.csr_array, dense: Singles, targets: Singles, penalty: float) -> Singles:
    """The weights of the sparse terms, and then of the dense features.

    Conjugate gradients on the dual problem need no matrix of rows by rows, so the cost is linear in the rows.
    """
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    error = _products(residual, residual)
    enough = _TOLERANCE**2 * error
    for _ in range(_MOST_STEPS):
        if (error <= enough).all():
            break
        image = terms @ (terms.T @ direction) + dense @ (dense.T @ direction) + penalty * direction
        step = ratio(error, _products(direction, image))
        solution += step * direction
        residual -= step * image
        error, before = _products(residual, residual), error
        direction = residual + ratio(error, before) * direction
    return np.vstack([terms.T @ solution, dense.T @ solution])


def _products(one: Singles, other: Singles) -> Singles:
    products: Singles = np.einsum("ij,ij->j", one, other)
    return products


def fit_logistic(features: Singles, indicators: Mask, penalty: float) -> Singles:
    """Multinomial weights, by feature and class. Each row of `indicators` has one class."""
    shape = features.shape[1], indicators.shape[1]

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(features @ weights.reshape(shape).astype(np.float32), axis=1)
        gradient = (features.T @ (np.exp(logs) - indicators)).ravel() + penalty * weights
        return float(penalty * weights @ weights / 2 - logs[indicators].sum(dtype=np.float64)), gradient

    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=_STOPPING)
    weights: Singles = found.x.reshape(shape).astype(np.float32)
    return weights
