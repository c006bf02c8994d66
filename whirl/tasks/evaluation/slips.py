"""Which labels are probably wrong, from the scores of models that did not learn from those rows.

A label is taken to come about in one of two ways: from the text, with the chances that the scores give once
they are raised to some power; or, in some share of the rows, by a slip that has nothing to do with the text.
The power and the share are those under which the labels are likeliest. Bayes' rule does the rest.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from whirl.columns.arrays import Floats, Ints
from whirl.tasks.classification.outcomes import Ranking

_LEAST_SCORE, _ROWS_TO_FIT = 1e-4, 200_000
# On the log of the power, and on the log of the odds of a slip.
_BOUNDS = [(-3.0, 4.0), (-9.0, 0.0)]


def chances_of_slips(labels: Ints, ranking: Ranking) -> Floats:
    """For each row, the probability that its label is a slip; 0 if it is the best guess, or the only one."""
    sizes, is_own = np.bincount(labels), ranking.labels == labels[:, None]
    # A label that is not ranked gets the benefit of the doubt: the last score that is.
    last = ranking.scores[:, -1]
    own = np.where(is_own.any(axis=1), (ranking.scores * is_own).sum(axis=1), last)
    is_rival = (ranking.labels >= 0) & ~is_own
    scores = np.column_stack([own, ranking.scores, last])
    repeats = np.column_stack([np.ones(len(own)), is_rival, len(sizes) - 1 - is_rival.sum(axis=1)])
    is_judged = (sizes[labels] > 1) & (ranking.scores[:, 0] > 0)
    chances = np.zeros(len(labels))
    chances[is_judged] = _fitted(
        scores[is_judged], repeats[is_judged], sizes[labels[is_judged]] / len(labels)
    )
    return np.where(is_own[:, 0], 0.0, chances)


def _fitted(scores: Floats, repeats: Floats, shares: Floats) -> Floats:
    """A row's first score is its label's, and each stands for `repeats` labels. A slip picks by `shares`."""
    with np.errstate(divide="ignore"):
        logs, log_repeats = np.log(scores.clip(_LEAST_SCORE)), np.log(repeats)

    def likelihoods(guess: Floats, rows: Ints | slice) -> tuple[Floats, Floats]:
        """Of the label that each row has; and of having it wrongly, since a slip may hit the right one."""
        from_text = softmax(np.exp(guess[0]) * logs[rows] + log_repeats[rows], axis=1)[:, 0]
        slips = expit(guess[1])
        return (1 - slips) * from_text + slips * shares[rows], slips * shares[rows] * (1 - from_text)

    sample = np.random.default_rng(0).permutation(len(shares))[:_ROWS_TO_FIT]
    best = minimize(lambda guess: -np.log(likelihoods(guess, sample)[0]).sum(), [0.0, -3.0], bounds=_BOUNDS)
    at_all, wrongly = likelihoods(best.x, slice(None))
    return wrongly / at_all
