"""Stacking: weigh base learners by how well they did on examples that they had not seen."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize
from scipy.special import log_softmax

from whirl.classification.features.terms import Parameters
from whirl.classification.inputs.training import Training
from whirl.columns.arrays import Floats, Ints, Mask

# Matrices by name, sparse or dense, with a row for each text.
Matrices = dict[str, Any]

# How firmly the weights are held near their defaults: 1 over the variance of a normal prior.
_PRIOR_PRECISION = 0.5


class BaseLearners(ABC):
    """Learners that share features. Each gives every text a decision value for every class."""

    def __init__(self, training: Training, prepared: Parameters) -> None:
        """`prepared` has what `prepare` gave, by the time that any other method is called."""
        self.training, self.prepared = training, prepared

    @property
    @abstractmethod
    def default_weights(self) -> dict[str, float]:
        """Each learner's name, with its weight before any example is held out."""

    @abstractmethod
    def prepare(self) -> Parameters:
        """What does not depend on the labels, and so serves every fold."""

    @abstractmethod
    def features(self, texts: pa.Array) -> Matrices: ...

    @abstractmethod
    def learn(self, features: Matrices, indicators: Mask) -> Parameters:
        """`indicators` tell which example has which class."""

    @abstractmethod
    def decision_values(self, features: Matrices, learned: Parameters) -> Matrices: ...


def stacking_weights(values: Floats, labels: Ints, defaults: Floats) -> Floats:
    """The weights, none negative, that make the labels likeliest under a softmax of the weighted values.

    `values` is by learner, row and class. The weights stay near the `defaults` while the rows are few.
    """
    rows = np.arange(len(labels))
    on_truth = values[:, rows, labels].sum(axis=1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs, shift = log_softmax(np.tensordot(weights, values, 1), axis=1), weights - defaults
        gradient = (values * np.exp(logs)).sum(axis=(1, 2)) - on_truth + _PRIOR_PRECISION * shift
        return float(_PRIOR_PRECISION * shift @ shift / 2 - logs[rows, labels].sum()), gradient

    bounds = [(0, None)] * len(defaults)
    weights: Floats = minimize(loss, defaults, jac=True, method="L-BFGS-B", bounds=bounds).x
    return weights
