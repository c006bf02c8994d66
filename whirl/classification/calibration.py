"""What held-out examples say of a learner's scores: their probabilities, and where to cut them."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, softmax

from whirl.classification.learners.base import LIKELY, Learner
from whirl.classification.learners.stacking import stacking_weights
from whirl.columns.arrays import Floats, Mask

_DEFAULT_WEIGHTS, _TINY = np.array([0.5, 0.0, 0.0]), 1e-6
# The precision is to hold in nine draws of ten. The bound is surer than that, since the lowest of many
# thresholds is taken. And it uses only part of the errors allowed, since examples are more like each other
# than new texts are like them.
_RISK, _SHARE_OF_ERRORS = 0.05, 0.75


class Threshold(NamedTuple):
    """The least probability that keeps a label; and the precision of the held-out labels that reach it."""

    least: float
    precision: float


class Calibration(NamedTuple):
    """`weights` turn scores into probabilities, and are empty if the scores are that already.

    `chances` are those of the labels that held-out examples got, highest first, as is `is_right`.
    """

    weights: Floats
    chances: Floats
    is_right: Mask
    typicality: Floats

    @classmethod
    def of(cls, learner: Learner) -> "Calibration":
        rows, scores, typicality = learner.held_out()
        indicators, is_known = learner.training.indicators[rows], scores.any(axis=1)
        scores, indicators, weights = scores[is_known], indicators[is_known], np.zeros(0)
        if not learner.is_calibrated:
            weights = stacking_weights(_views(scores), indicators.argmax(axis=1), _DEFAULT_WEIGHTS)
            # No weight is negative, and this one is not 0, so a text's labels keep their order.
            weights[0] = max(weights[0], 1e-3)
            scores = _probabilities(scores, weights)
        is_best = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
        is_given = is_best if learner.training.sets is None else scores >= LIKELY
        order = np.argsort(-scores[is_given], kind="stable")
        return cls(weights, scores[is_given][order], indicators[is_given][order], np.sort(typicality))

    def probabilities(self, scores: Floats) -> Floats:
        """By text and class. A row of zeros stays one."""
        return _probabilities(scores, self.weights) if len(self.weights) else scores

    def threshold(self, precision: float) -> Threshold | None:
        """The lowest at which the Clopper-Pearson bound on the share of held-out errors is low enough."""
        rights, counts = self.is_right.cumsum(), np.arange(1, len(self.chances) + 1)
        errors = 1 - np.nan_to_num(betaincinv(rights, counts - rights + 1, _RISK))
        ends_a_tie = np.diff(self.chances, append=-1) < 0
        if not len(enough := np.flatnonzero(ends_a_tie & (errors <= _SHARE_OF_ERRORS * (1 - precision)))):
            return None
        return Threshold(float(self.chances[enough[-1]]), float(rights[enough[-1]] / counts[enough[-1]]))

    def least_typicality(self, share: float) -> float:
        """A text like the examples falls below it with a chance of `share` at most."""
        below = min(int(share * (len(self.typicality) + 1)), len(self.typicality))
        return float(self.typicality[below - 1]) if below else -np.inf


def _views(scores: Floats) -> Floats:
    """Some methods crowd their scores near 0, and some near 1."""
    return np.array([np.log(scores + _TINY), scores, -np.log(1 + _TINY - scores)])


def _probabilities(scores: Floats, weights: Floats) -> Floats:
    chances: Floats = softmax(np.tensordot(weights, _views(scores), 1), axis=1)
    return chances * scores.any(axis=1, keepdims=True)
