"""The middle of self-training: naive Bayes, re-estimated on its own guesses and held to the titles."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from whirl.classification.features.matrices import ratio, row_shares, unit_vectors
from whirl.classification.learners.naive_bayes import EmRound, expectation_maximisation, log_lifts
from whirl.classification.weak_supervision.guesses import NOISE
from whirl.classification.weak_supervision.tuning import SelfTrainingTuning
from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run

_MEANING, _EXAMPLE_WEIGHT = 6, 6


class Collection(NamedTuple):
    """The documents, and after them the cues, whose classes are `given`: titles, then examples.

    `vectors` have no columns where meaning is not used.
    """

    features: sparse.csr_array
    vectors: Floats
    given: Ints


def refined(collection: Collection, guesses: Floats, named: Floats, tuning: SelfTrainingTuning) -> Floats:
    """Each document's log odds for each class, after annealed EM.

    Left alone, EM drifts to the collection's own clusters, whatever the titles. So the cues keep their
    classes, a document that names its title counts for more, and the first guesses stay as a prior.
    """
    (features, vectors, given), (count, class_count) = collection, guesses.shape
    cues = np.eye(class_count, dtype=np.float32)[given]
    cues[:class_count] *= tuning.title_weight
    cues[class_count:] *= _EXAMPLE_WEIGHT
    documents, overall = features[:count], ratio(features.sum(axis=0), features.sum())
    rounds, emphases = round(tuning.rounds), 1 + tuning.mention_bonus * named

    def log_odds(latest: EmRound) -> Floats:
        counted = latest.shares * emphases
        per_word = mean_lifts(documents, counted, latest.totals, overall, tuning.own_discount)
        centroids = unit_vectors(np.vstack([counted, cues]).T @ vectors, NOISE)
        per_word += _MEANING * vectors[:count] @ centroids.T
        prior = np.log(tuning.prior_texts + latest.shares.sum(axis=0)) + tuning.anchor * guesses
        odds: Floats = tuning.last_words * latest.number / rounds * per_word + prior
        return odds

    first, of_cues = surest(guesses, tuning.first_share).astype(np.float32), features[count:].T @ cues
    return log_odds(expectation_maximisation(of_cues, documents, first, log_odds, rounds, emphases))


def mean_lifts(
    documents: sparse.csr_array, indicators: Floats, totals: Floats, overall: Floats, own_discount: float
) -> Floats:
    """The mean `log_lifts` of each document's words. `totals` include the documents, by their `indicators`.

    A document's own part in its main class is discounted: its rare words would hold it there for good.
    """
    shares, sizes = row_shares(documents), totals.sum(axis=0)
    means: Floats = shares @ log_lifts(ratio(totals, sizes), overall[:, None])
    rows, mains = np.arange(len(indicators)), indicators.argmax(axis=1)
    owners, terms = rows.repeat(np.diff(documents.indptr)), documents.indices
    own = documents.data * indicators[rows, mains][owners]
    others = ratio(totals[terms, mains[owners]] - own_discount * own, sizes[mains[owners]])
    means[rows, mains] = np.bincount(owners, shares.data * log_lifts(others, overall[terms]), len(rows))
    return means


def surest(scores: Floats, share: float) -> Mask:
    """Each row's best class, for that share of each class's rows which lead by the widest margin."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    labels, rows = scores.argmax(axis=1), np.flatnonzero(best > second)
    rows = rows[np.lexsort([(second - best)[rows], labels[rows]])]
    rows = rows[rank_in_run(labels[rows]) < share * np.bincount(labels[rows])[labels[rows]]]
    chosen = np.zeros(scores.shape, np.bool_)
    chosen[rows, labels[rows]] = True
    return chosen
