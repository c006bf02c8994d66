"""What held-out examples say of a method's scores: their probabilities, and where to cut them."""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Mask
from whirl.tasks.classification.blending import blend
from whirl.tasks.learning.held_out import HeldOut, held_out
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.model import Model

# Where a text may have several labels, it gets those that are at least this likely.
LIKELY = 0.5
_USUAL, _TINY = np.array([0.5, 0.0, 0.0]), 1e-6


class Cut(NamedTuple):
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
    fits: Floats

    @classmethod
    def of(cls, model: Model, held: HeldOut | None = None) -> "Calibration":
        rows, scores, fits = held or held_out(model)
        members, is_known = model.training.members[rows], scores.any(axis=1)
        scores, members, weights = scores[is_known], members[is_known], np.zeros(0)
        if not model.is_calibrated:
            weights = blend(_views(scores), members.argmax(axis=1), _USUAL)
            # No weight is negative, and this one is not 0, so a text's labels keep their order.
            weights[0] = max(weights[0], 1e-3)
            scores = _probabilities(scores, weights)
        is_best = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
        is_given = is_best if model.training.sets is None else scores >= LIKELY
        order = np.argsort(-scores[is_given], kind="stable")
        return cls(weights, scores[is_given][order], members[is_given][order], np.sort(fits))

    def probabilities(self, scores: Floats) -> Floats:
        """By text and class. A row of zeros stays one."""
        return _probabilities(scores, self.weights) if len(self.weights) else scores

    def cut(self, precision: float) -> Cut | None:
        """The lowest at which enough held-out labels were right, had there been one more that was wrong."""
        rights, counts = self.is_right.cumsum(), np.arange(1, len(self.chances) + 1)
        ends_a_tie = np.diff(self.chances, append=-1) < 0
        if not len(enough := np.flatnonzero(ends_a_tie & (rights >= precision * (counts + 1)))):
            return None
        return Cut(float(self.chances[enough[-1]]), float(rights[enough[-1]] / counts[enough[-1]]))

    def least_fit(self, share: float) -> float:
        """A text like the examples falls below it with a chance of `share` at most."""
        below = min(int(share * (len(self.fits) + 1)), len(self.fits))
        return float(self.fits[below - 1]) if below else -np.inf


def _views(scores: Floats) -> Floats:
    """Some methods crowd their scores near 0, and some near 1."""
    return np.array([np.log(scores + _TINY), scores, -np.log(1 + _TINY - scores)])


def _probabilities(scores: Floats, weights: Floats) -> Floats:
    return softmax(np.tensordot(weights, _views(scores), 1)) * scores.any(axis=1, keepdims=True)
