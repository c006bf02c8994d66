"""The middle of `auto`: naive Bayes, re-estimated on its own guesses and held to the titles."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run
from whirl.support import runtime
from whirl.tasks.bootstrapping.algebra import directions, ratio, row_shares
from whirl.tasks.bootstrapping.settings import Settings
from whirl.tasks.learning.linear import softmax

# The share of each category's words that is taken to be those of the whole collection.
_SMOOTHING = 0.3
_MEANING = 6
_EXAMPLE_WEIGHT = 6


class Collection(NamedTuple):
    """The documents, and after them the cues, whose categories are `given`: titles, then examples.

    `vectors` have no columns where meaning is not used.
    """

    features: sparse.csr_array
    vectors: Floats
    given: Ints


def log_lifts(features: sparse.csr_array, members: Floats) -> Floats:
    """log(P(t|c) / P(t)) for each term and category, from how much each document counts for each."""
    totals = features.T @ members
    return _smoothed(ratio(totals, totals.sum(axis=0)), _term_shares(features)[:, None])


def mean_lifts(features: sparse.csr_array, members: Floats, own_discount: float) -> Floats:
    """The mean `log_lifts` of each document's words.

    A document's own part in its main category is discounted: its rare words would hold it there for good.
    """
    shares, totals = row_shares(features), features.T @ members
    sizes, overall = totals.sum(axis=0), _term_shares(features)
    means: Floats = shares @ _smoothed(ratio(totals, sizes), overall[:, None])
    rows, mains = np.arange(len(members)), members.argmax(axis=1)
    owners, terms = rows.repeat(np.diff(features.indptr)), features.indices
    own = features.data * members[rows, mains][owners]
    others = ratio(totals[terms, mains[owners]] - own_discount * own, sizes[mains[owners]])
    means[rows, mains] = np.bincount(owners, shares.data * _smoothed(others, overall[terms]), len(rows))
    return means


def surest(scores: Floats, share: float) -> Mask:
    """Each row's best category, for that share of each category's rows which lead by the widest margin."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    labels, rows = scores.argmax(axis=1), np.flatnonzero(best > second)
    rows = rows[np.lexsort([(second - best)[rows], labels[rows]])]
    rows = rows[rank_in_run(labels[rows]) < share * np.bincount(labels[rows])[labels[rows]]]
    chosen = np.zeros(scores.shape, np.bool_)
    chosen[rows, labels[rows]] = True
    return chosen


def refined(collection: Collection, guesses: Floats, named: Floats, settings: Settings) -> Floats:
    """Each document's log odds for each category, after annealed EM.

    Left alone, EM drifts to the collection's own clusters, whatever the titles. So the cues keep their
    categories, a document that names its title counts for more, and the first guesses stay as a prior.
    """
    features, vectors, given = collection
    categories = guesses.shape[1]
    cues = np.eye(categories, dtype=np.float32)[given]
    cues[:categories] *= settings.title_weight
    cues[categories:] *= _EXAMPLE_WEIGHT
    members: NDArray[Any] = surest(guesses, settings.first_share).astype(np.float32)
    odds = guesses
    rounds, emphases = round(settings.rounds), 1 + settings.mention_bonus * named
    for done in range(rounds):
        runtime.current().report("refining", done, rounds)
        counted = np.vstack([members * emphases, cues])
        per_word = mean_lifts(features, counted, settings.own_discount)
        per_word += _MEANING * vectors @ directions(counted.T @ vectors).T
        words = settings.last_words * (done + 1) / rounds
        prior = np.log(settings.prior_texts + members.sum(axis=0)) + settings.anchor * guesses
        odds = words * per_word[: len(guesses)] + prior
        members = softmax(odds)
    return odds


def _term_shares(features: sparse.csr_array) -> Floats:
    overall = features.sum(axis=0)
    return ratio(overall, overall.sum())


def _smoothed(in_category: Floats, overall: Floats) -> Floats:
    smoothed: Floats = np.log(_SMOOTHING + (1 - _SMOOTHING) * ratio(in_category, overall))
    return smoothed
