"""`nb` and `em`: multinomial naive Bayes, alone or re-estimated on unlabeled texts."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from whirl.columns.arrays import Floats, Ints
from whirl.support import runtime
from whirl.tasks.learning.linear import LinearModel, Precision, one_hot, softmax
from whirl.tasks.learning.matrices import TermMatrix
from whirl.tasks.learning.model import Learned, Training

# EM counts term weights, so that a long text cannot outvote many short ones. They are far below 1, so adding
# 1 to each, as `nb` does, would drown them.
EM_ROUNDS, EM_SMOOTHING = 10, 0.03
# Over all the terms. With more, a few examples are lost in a large vocabulary, and one class takes all.
_MOST_SMOOTHING = 300


class NaiveBayes(LinearModel):
    name = "nb"

    def features(self, terms: TermMatrix) -> sparse.csr_array:
        return terms.counts

    def fit(self, known: TermMatrix) -> Learned:
        training = self.training
        totals = class_totals(known.counts, one_hot(training.labels, training.classes))
        return _estimate(totals, training.sizes, smoothing=1)


class ExpectationMaximisation(LinearModel):
    name = "em"

    def known_texts(self) -> pa.Array:
        return joint_texts(self.training)

    def fit(self, known: TermMatrix) -> Learned:
        training, weights, labeled = self.training, known.weights, len(self.training.labels)
        totals = class_totals(weights[:labeled], one_hot(training.labels, training.classes))
        smoothing = min(EM_SMOOTHING, _MOST_SMOOTHING / max(len(totals), 1))
        unlabeled, learned = weights[labeled:], _estimate(totals, training.sizes, smoothing)
        for done in range(EM_ROUNDS):
            runtime.current().report("learning", done, EM_ROUNDS)
            guesses = softmax(unlabeled @ learned["weights"] + learned["bias"])
            sizes = training.sizes + guesses.sum(axis=0)
            learned = _estimate(totals + unlabeled.T @ guesses, sizes, smoothing)
        return learned


def joint_texts(training: Training) -> pa.Array:
    return pa.concat_arrays([training.texts, training.background.texts])


def class_totals(features: sparse.csr_array, members: sparse.csr_array) -> Floats:
    totals: Floats = (features.T @ members).toarray()
    return totals


def log_likelihoods(totals: NDArray[Precision], smoothing: float) -> NDArray[Precision]:
    smoothed = totals + smoothing
    likelihoods: NDArray[Precision] = np.log(smoothed / smoothed.sum(axis=0))
    return likelihoods


def _estimate(totals: Floats, sizes: Ints | Floats, smoothing: float) -> Learned:
    return {"weights": log_likelihoods(totals, smoothing), "bias": np.log(sizes / sizes.sum())}
