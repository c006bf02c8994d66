"""`nb` and `em`: multinomial naive Bayes, alone or re-estimated on unlabeled texts."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl import runtime
from whirl.arrays import Floats
from whirl.tasks.classification.linear import LinearModel, one_hot, softmax
from whirl.tasks.classification.matrices import TermMatrix, TermSpace
from whirl.tasks.classification.model import Learned, Training

_ROUNDS = 10


class NaiveBayes(LinearModel):
    name = "nb"

    def features(self, terms: TermMatrix) -> sparse.csr_array:
        return terms.counts

    def learn(self) -> Learned:
        training = self.training
        counts = self.space.own.counts[: len(training.labels)]
        return _estimate(class_totals(counts, one_hot(training.labels, training.classes)), training.sizes)


class ExpectationMaximisation(NaiveBayes):
    name = "em"

    @cached_property
    def space(self) -> TermSpace:
        return joint_space(self.training)

    def learn(self) -> Learned:
        training, learned = self.training, super().learn()
        counts, labeled = self.space.own.counts, len(training.labels)
        totals = class_totals(counts[:labeled], one_hot(training.labels, training.classes))
        unlabeled = counts[labeled:]
        for done in range(_ROUNDS):
            runtime.current().report("learning", done, _ROUNDS)
            guesses = softmax(unlabeled @ learned["weights"] + learned["bias"])
            learned = _estimate(totals + unlabeled.T @ guesses, training.sizes + guesses.sum(axis=0))
        return learned


def joint_space(training: Training) -> TermSpace:
    """Its own rows are the training texts, and then the background."""
    return TermSpace(pa.concat_arrays([training.texts, training.background.texts]))


def class_totals(features: sparse.csr_array, members: sparse.csr_array) -> Floats:
    totals: Floats = (features.T @ members).toarray()
    return totals


def log_likelihoods(totals: Floats, smoothing: float = 1.0) -> Floats:
    smoothed = totals + smoothing
    likelihoods: Floats = np.log(smoothed / smoothed.sum(axis=0))
    return likelihoods


def _estimate(totals: Floats, sizes: np.ndarray) -> Learned:
    return {"weights": log_likelihoods(totals), "bias": np.log(sizes / sizes.sum())}
