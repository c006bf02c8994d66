"""The learners whose opinions `auto` blends. Each gives every text a number for every class."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.similarity.tfidf.options import TermOptions
from whirl.tasks.learning.bayes import (
    EM_ROUNDS,
    EM_SMOOTHING,
    class_totals,
    joint_space,
    log_likelihoods,
)
from whirl.tasks.learning.linear import one_hot, softmax
from whirl.tasks.learning.matrices import WORDS, TermMatrix, TermSpace
from whirl.tasks.learning.model import Learned, Training
from whirl.tasks.learning.ridge import ridge
from whirl.tasks.learning.topics import Dense, described, nearness

# Each of the four kinds of feature is a unit vector.
_PENALTY, _PENALTY_WITH_TOPICS = 1.0, 3.0
# A text is a unit vector, which is less evidence than its words would be.
_EM_SHARPNESS = 2.5


class Features(NamedTuple):
    """Of some texts: their words and 4-grams, their topics, and their words among the background's too."""

    terms: sparse.csr_array
    topics: Dense
    joint: sparse.csr_array

    def take(self, rows: Ints) -> "Features":
        return Features(*(part[rows] for part in self))

    @property
    def is_silent(self) -> Mask:
        known = np.diff(self.terms.indptr) + np.diff(self.joint.indptr)
        return np.asarray((known == 0) & ~self.topics.any(axis=1))


class Experts:
    """Ridge regression on a text's terms; and with a background, the same with its topics, and EM."""

    def __init__(self, training: Training, topics: Dense) -> None:
        self._training, self._topics = training, topics
        self.spaces = [TermSpace(training.texts, options) for options in (WORDS, TermOptions(gram=4))]
        self._joint = joint_space(training) if len(topics) else None

    def features(self, texts: pa.Array) -> Features:
        terms = _side_by_side([space.matrix(texts) for space in self.spaces])
        if self._joint is None:
            return Features(terms, np.zeros((len(texts), 0), np.float32), terms[:, :0])
        topics = described(nearness(texts, self._training.background), self._topics)
        return Features(terms, topics, self._joint.matrix(texts).weights)

    def learn(self, features: Features, labels: Ints) -> Learned:
        """Every class has at least one of these rows."""
        members = one_hot(labels, self._training.classes)
        shares = members.sum(axis=0) / len(labels)
        targets = (members.toarray() - shares).astype(np.float32)
        learned = {
            "shares": shares,
            "plain": ridge(features.terms, features.topics[:, :0], targets, _PENALTY)[0],
        }
        if self._joint is not None:
            by_terms, by_topics = ridge(features.terms, features.topics, targets, _PENALTY_WITH_TOPICS)
            likelihoods = self._re_estimated(class_totals(features.joint, members), by_topics, shares)
            learned |= {"by_terms": by_terms, "by_topics": by_topics, "likelihoods": likelihoods}
        return learned

    def opinions(self, features: Features, learned: Learned) -> list[Floats]:
        shares = learned["shares"]
        plain = features.terms @ learned["plain"] + shares
        if self._joint is None:
            return [plain]
        # In single precision, the size of a batch would show in the last digits of a matrix product.
        by_topics = features.topics.astype(np.float64) @ learned["by_topics"]
        by_em = softmax(_EM_SHARPNESS * (features.joint @ learned["likelihoods"]) + np.log(shares))
        return [plain, features.terms @ learned["by_terms"] + by_topics + shares, by_em]

    def leanings(self, by_topics: Dense) -> Dense:
        """How much each background text speaks for each class, beside the average background text."""
        by_kind = by_topics.reshape(-1, self._topics.shape[1], by_topics.shape[1])
        leanings: Dense = self._topics @ by_kind.sum(axis=0)
        leanings -= leanings.mean(axis=0)
        return leanings

    def _re_estimated(self, totals: Floats, by_topics: Dense, shares: Floats) -> Dense:
        """EM starts from the regression's labels for the background, which are better than its own."""
        leanings = self.leanings(by_topics).astype(np.float64)
        logits = 2 * leanings / (leanings.std() or 1) + np.log(shares)
        for _ in range(EM_ROUNDS):
            likelihoods = log_likelihoods(totals + self._unlabeled.T @ softmax(logits), EM_SMOOTHING)
            logits = self._unlabeled @ likelihoods
        return likelihoods.astype(np.float32)

    @cached_property
    def _unlabeled(self) -> sparse.csr_array:
        assert self._joint is not None
        return self._joint.own.weights[len(self._training.labels) :]


def _side_by_side(matrices: list[TermMatrix]) -> sparse.csr_array:
    return sparse.hstack([matrix.weights for matrix in matrices], "csr", np.float32)
