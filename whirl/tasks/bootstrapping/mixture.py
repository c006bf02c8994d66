"""The middle of `auto`: naive Bayes, re-estimated on its own guesses and held to the titles."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Mask, rank_in_run
from whirl.support import runtime
from whirl.tasks.bootstrapping.algebra import ratio, row_shares
from whirl.tasks.learning.linear import softmax

_ROUNDS = 20
# The share of each category's words that is taken to be those of the whole collection.
_SMOOTHING = 0.3
_ANCHOR = 0.5


def log_lifts(features: sparse.csr_array, members: Floats) -> Floats:
    """log(P(t|c) / P(t)) for each term and category, from how much each document counts for each."""
    totals, overall = features.T @ members, features.sum(axis=0)
    lifts = ratio(ratio(totals, totals.sum(axis=0)), ratio(overall, overall.sum())[:, None])
    smoothed: Floats = np.log(_SMOOTHING + (1 - _SMOOTHING) * lifts)
    return smoothed


def surest(scores: Floats, share: float) -> Mask:
    """Each row's best category, for that share of each category's rows which lead by the widest margin."""
    second, best = np.sort(scores, axis=1)[:, -2:].T
    labels, rows = scores.argmax(axis=1), np.flatnonzero(best > second)
    rows = rows[np.lexsort([(second - best)[rows], labels[rows]])]
    rows = rows[rank_in_run(labels[rows]) < share * np.bincount(labels[rows])[labels[rows]]]
    chosen = np.zeros(scores.shape, np.bool_)
    chosen[rows, labels[rows]] = True
    return chosen


def refined(features: sparse.csr_array, guesses: Floats, named: Floats) -> Floats:
    """Each document's log odds for each category, after annealed EM.

    Left alone, EM drifts to the collection's own clusters, whatever the titles. So a document that names
    its category's title counts for more, and the first guesses stay in every round as a prior.
    """
    shares, members, odds = row_shares(features), surest(guesses, 0.5).astype(np.float64), guesses
    for done in range(_ROUNDS):
        runtime.current().report("refining", done, _ROUNDS)
        per_word = shares @ log_lifts(features, members * (1 + named))
        # Any document counts as one word in round 1, two in round 2, and so on: early mistakes stay soft.
        odds = (done + 1) * per_word + np.log1p(members.sum(axis=0)) + _ANCHOR * guesses
        members = softmax(odds)
    return odds
