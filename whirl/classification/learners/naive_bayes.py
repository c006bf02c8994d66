"""`nb` and `em`: multinomial naive Bayes, alone or re-estimated on unlabeled texts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from whirl.classification.features.matrices import class_totals, ratio
from whirl.classification.features.terms import Parameters, counts_of
from whirl.classification.learners.linear import SupervisedLearner
from whirl.similarity.tfidf.weights import weigh
from whirl.support import runtime

Numbers = NDArray[Any]

# EM counts term weights, so that a long text cannot outvote many short ones. They are far below 1, so adding
# 1 to each, as `nb` does, would drown them.
EM_ROUNDS, EM_SMOOTHING = 10, 0.03
# Over all the terms. With more, a few examples are lost in a large vocabulary, and one class takes all.
_MOST_SMOOTHING = 300
# The share of each class's terms that `log_lifts` takes to be those of all the texts.
_COMMON_SHARE = 0.3


class EmRound(NamedTuple):
    """`shares` say how far each unlabeled text belongs to each class. `totals` are by term and class."""

    number: int
    shares: Numbers
    totals: Numbers


def expectation_maximisation(
    labeled_totals: Numbers,
    unlabeled: sparse.csr_array,
    shares: Numbers,
    log_odds: Callable[[EmRound], Numbers],
    rounds: int,
    emphases: Numbers | float = 1,
) -> EmRound:
    """The last round. Each counts the terms by the `shares`, and the next takes its own from `log_odds`."""
    latest = EmRound(1, shares, labeled_totals + unlabeled.T @ (shares * emphases))
    for number in range(2, rounds + 1):
        runtime.current().report("refining", number, rounds)
        shares = softmax(log_odds(latest), axis=1)
        latest = EmRound(number, shares, labeled_totals + unlabeled.T @ (shares * emphases))
    return latest


def log_likelihoods(totals: Numbers, smoothing: float) -> Numbers:
    """log P(t|c), with `smoothing` added to each total."""
    likelihoods: Numbers = np.log((totals + smoothing) / (totals + smoothing).sum(axis=0))
    return likelihoods


def log_lifts(in_class: Numbers, overall: Numbers) -> Numbers:
    """log(P(t|c) / P(t)), where P(t|c) is smoothed towards P(t)."""
    lifts: Numbers = np.log(_COMMON_SHARE + (1 - _COMMON_SHARE) * ratio(in_class, overall))
    return lifts


def term_lifts(features: sparse.csr_array, indicators: Numbers) -> Numbers:
    """`log_lifts` by term and class, from how much each text counts for each class."""
    totals, overall = features.T @ indicators, features.sum(axis=0)
    return log_lifts(ratio(totals, totals.sum(axis=0)), ratio(overall, overall.sum())[:, None])


class NaiveBayes(SupervisedLearner):
    name = "nb"

    def features(self, texts: pa.Array) -> sparse.csr_array:
        return counts_of(weigh(texts, self.vocabulary))

    def fit(self) -> Parameters:
        training = self.training
        totals = class_totals(self.features(training.texts), training.labels, training.class_count)
        return _estimate(totals, training.sizes, smoothing=1)


class SemiSupervisedBayes(SupervisedLearner):
    name = "em"

    def fit(self) -> Parameters:
        training, unlabeled = self.training, self.features(self.training.background.texts)
        totals = class_totals(self.features(training.texts), training.labels, training.class_count)
        smoothing = min(EM_SMOOTHING, _MOST_SMOOTHING / max(len(totals), 1))

        def estimate(latest: EmRound) -> Parameters:
            return _estimate(latest.totals, training.sizes + latest.shares.sum(axis=0), smoothing)

        def log_odds(latest: EmRound) -> Any:
            learned = estimate(latest)
            return unlabeled @ learned["weights"] + learned["bias"]

        # A first round, in which the background has no share, counts the examples alone.
        none = np.zeros((unlabeled.shape[0], training.class_count))
        return estimate(expectation_maximisation(totals, unlabeled, none, log_odds, 1 + EM_ROUNDS))


def _estimate(totals: Numbers, sizes: Numbers, smoothing: float) -> Parameters:
    return {"weights": log_likelihoods(totals, smoothing), "bias": np.log(sizes / sizes.sum())}
