"""Weigh experts by how well they did on rows that they had not seen (stacking)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from whirl.columns.arrays import Floats, Ints

# How firmly the weights are held near their usual values: 1 over the variance of a normal prior.
_FIRMNESS = 0.5


def blend(opinions: Floats, labels: Ints, usual: Floats) -> Floats:
    """The weights, none negative, that make the labels likeliest under a softmax of the weighted opinions.

    `opinions` is by expert, row and class. The weights stay near `usual` while the rows are few.
    """
    rows = np.arange(len(labels))
    on_truth = opinions[:, rows, labels].sum(axis=1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs, shift = log_softmax(np.tensordot(weights, opinions, 1), axis=1), weights - usual
        slope = (opinions * np.exp(logs)).sum(axis=(1, 2)) - on_truth + _FIRMNESS * shift
        return float(_FIRMNESS * shift @ shift / 2 - logs[rows, labels].sum()), slope

    weights: Floats = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(usual)).x
    return weights
