"""`tcfp`: Ko and Seo's text categorisation by feature projections. Each term votes alone."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.classification.features.matrices import class_totals, presence, ratio, with_values
from whirl.classification.features.terms import Parameters
from whirl.classification.learners.linear import SupervisedLearner
from whirl.columns.arrays import Floats, Ints, offsets_of, ranges
from whirl.support import runtime

# Pairs grow with the square of the vocabulary, so only those among the most telling terms are counted.
_PAIRED_TERMS = 1000
_PAIRS_AT_ONCE = 2**21


def voting_ratios(weights: sparse.csr_array, labels: Ints, class_count: int) -> Floats:
    """r(c, t): each class's share of the weights of a term (a row) that reach the term's mean weight."""
    means = ratio(weights.sum(axis=0), presence(weights).sum(axis=0))
    # Equal weights, such as those of a term in one document, must all vote however their mean is rounded.
    votes = weights.data * (weights.data >= means[weights.indices] * (1 - 1e-9))
    totals = class_totals(with_values(weights, votes), labels, class_count)
    return ratio(totals, totals.sum(axis=1, keepdims=True))


def chi_squares(weights: sparse.csr_array, labels: Ints, class_count: int) -> Floats:
    """For each term, the greatest χ² between its presence and any one class."""
    both = class_totals(presence(weights), labels, class_count)
    count, holding, sizes = (
        len(labels),
        both.sum(axis=1, keepdims=True),
        np.bincount(labels, None, class_count),
    )
    spread = holding * (count - holding) * sizes * (count - sizes)
    greatest: Floats = ratio(count * (count * both - holding * sizes) ** 2, spread).max(axis=1)
    return greatest


def pair_gains(weights: sparse.csr_array, labels: Ints) -> Floats:
    """log(co + 1) / (log(max co + 1) · (1 + log cf)) for each pair of different terms.

    co is the most documents of one class that hold the pair, and cf the number of classes where any does.
    """
    held = presence(weights)
    most, spread = np.zeros((2, held.shape[1], held.shape[1]))
    for label in np.unique(labels):
        own = held[labels == label]
        pairs = (own.T @ own).tocoo()
        most[pairs.coords] = np.maximum(most[pairs.coords], pairs.data)
        spread[pairs.coords] += 1
    np.fill_diagonal(most, 0)
    return ratio(np.log1p(most), np.log1p(most.max(initial=0)) * (1 + np.log(np.maximum(spread, 1))))


def boosted(weights: sparse.csr_array, paired: Ints, gains: Floats) -> sparse.csr_array:
    """Each weight, times 1 plus the term's best gain in its document. `gains` is among the `paired` terms."""
    places = np.full(weights.shape[1], -1)
    places[paired] = np.arange(len(paired))
    is_paired = places[weights.indices] >= 0
    cells, offsets = np.flatnonzero(is_paired), offsets_of(is_paired)[weights.indptr]
    terms, lengths = places[weights.indices[cells]], np.diff(offsets)
    starts, partners = offsets[:-1].repeat(lengths), lengths.repeat(lengths)
    values = weights.data.copy()
    for part in runtime.slices(len(cells), _PAIRS_AT_ONCE // int(lengths.max(initial=1))):
        found = gains[terms[part].repeat(partners[part]), terms[ranges(starts[part], partners[part])]]
        values[cells[part]] *= 1 + np.maximum.reduceat(found, offsets_of(partners[part])[:-1])
    return with_values(weights, values)


def learn_projections(weights: sparse.csr_array, labels: Ints, class_count: int) -> Parameters:
    telling = chi_squares(weights, labels, class_count)
    paired = np.argsort(-telling, kind="stable")[:_PAIRED_TERMS]
    return {
        "weights": voting_ratios(weights, labels, class_count) * np.log1p(telling)[:, None],
        "paired": paired,
        "gains": pair_gains(weights[:, paired], labels).astype(np.float32),
    }


class Tcfp(SupervisedLearner):
    name = "tcfp"

    def fit(self) -> Parameters:
        training = self.training
        return learn_projections(
            self.vocabulary.weights(training.texts), training.labels, training.class_count
        )

    def features(self, texts: pa.Array) -> sparse.csr_array:
        return boosted(self.vocabulary.weights(texts), self.learned["paired"], self.learned["gains"])

    def scores(self, texts: pa.Array) -> Floats:
        """Each class's share of Σ tw(t, d) · r(c, t) · log(1 + χ²(t))."""
        votes = self.features(texts) @ self.learned["weights"]
        return ratio(votes, votes.sum(axis=1, keepdims=True))
