"""Multinomial logistic regression on dense features."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from whirl.columns.arrays import Floats, Mask
from whirl.tasks.learning.topics import Dense

_STOPPING = {"maxiter": 60, "ftol": 1e-4, "maxcor": 5}


def fit_softmax(features: Dense, members: Mask, penalty: float) -> Dense:
    """Weights by feature and class. Each row of `members` has one class."""
    shape = features.shape[1], members.shape[1]

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(features @ weights.reshape(shape).astype(np.float32), axis=1)
        slope = (features.T @ (np.exp(logs) - members)).ravel() + penalty * weights
        return float(penalty * weights @ weights / 2 - logs[members].sum(dtype=np.float64)), slope

    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=_STOPPING)
    weights: Dense = found.x.reshape(shape).astype(np.float32)
    return weights
