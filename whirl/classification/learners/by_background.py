"""The base learners of `auto` that read the background."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import softmax

from whirl.classification.features.matrices import strongest
from whirl.classification.features.terms import HashedVocabulary, Parameters
from whirl.classification.features.topics import learn_topics, nearness, topics_of
from whirl.classification.learners.base import Votes
from whirl.classification.learners.naive_bayes import (
    EM_ROUNDS,
    EM_SMOOTHING,
    EmRound,
    expectation_maximisation,
    log_likelihoods,
)
from whirl.classification.learners.stacking import BaseLearners, Matrices
from whirl.classification.learners.svm import fit_svm, svm_margins
from whirl.columns.arrays import Mask, Singles
from whirl.errors import quoted

_COST = 0.3
# The wording is a unit vector, and so are the topics of both kinds together.
_TOPICS_SCALE = np.float32(0.7)
# A text is a unit vector, which is less evidence than its words would be.
_EM_SHARPNESS = 2.5


class ByBackground(BaseLearners):
    """An SVM on the wording and the topics; and where a text has one label, naive Bayes with EM."""

    @property
    def default_weights(self) -> dict[str, float]:
        weights = {"topics": 2.0} | ({"em": 1.0} if self.training.sets is None else {})
        return {
            name: weight / (3 if self.training.settings.meaning else 1) for name, weight in weights.items()
        }

    def prepare(self) -> Parameters:
        joint = HashedVocabulary.among(self.training.all_texts).to_arrays("joint")
        return self.training.background.derived(learn_topics) | joint

    def features(self, texts: pa.Array) -> Matrices:
        return {
            "topics": _TOPICS_SCALE * topics_of(texts, self.prepared),
            "joint": self._joint.weights(texts),
        }

    def learn(self, features: Matrices, indicators: Mask) -> Parameters:
        learned = {"topics": fit_svm(features["wording"], features["topics"], indicators, _COST)}
        if "em" not in self.default_weights:
            return learned

        def log_odds(latest: EmRound) -> Any:
            return self._unlabeled @ log_likelihoods(latest.totals, EM_SMOOTHING)

        # EM starts from the SVM's labels for the background, which are better than its own.
        leanings, log_shares = self._leanings(learned), np.log(indicators.mean(axis=0))
        shares = softmax((2 * leanings / (leanings.std() or 1) + log_shares).astype(np.float32), axis=1)
        totals = (features["joint"].T @ indicators.astype(np.float64)).astype(np.float32)
        last = expectation_maximisation(totals, self._unlabeled, shares, log_odds, EM_ROUNDS)
        return learned | {"log_shares": log_shares, "em": log_likelihoods(last.totals, EM_SMOOTHING)}

    def decision_values(self, features: Matrices, learned: Parameters) -> Matrices:
        values = {"topics": svm_margins(features["wording"], features["topics"], learned["topics"])}
        if "em" in self.default_weights:
            logits = _EM_SHARPNESS * (features["joint"] @ learned["em"]) + learned["log_shares"]
            values["em"] = softmax(logits, axis=1)
        return values

    def why(self, texts: pa.Array, votes: Votes, learned: Parameters) -> list[str]:
        """The background text that does most for each vote, by its nearness and its leaning."""
        background, lines = self.training.background, [""] * len(votes.rows)
        near, leanings = nearness(texts, background)[votes.rows].tocoo(), self._leanings(learned)
        kept = strongest(near.row, near.data * leanings[near.col, votes.labels[near.row]], 1)
        for vote, text in zip(near.row[kept].tolist(), near.col[kept].tolist(), strict=True):
            lines[vote] = quoted(background.texts[text].as_py())
        return lines

    def _leanings(self, learned: Parameters) -> Singles:
        """How much each background text speaks for each class, beside the average background text."""
        places = self.prepared["places"]
        width = places.shape[1]
        by_kind = learned["topics"][-1 - 2 * width : -1].reshape(2, width, -1)
        leanings: Singles = places @ by_kind.sum(axis=0)
        return leanings

    @cached_property
    def _joint(self) -> HashedVocabulary:
        """The words of the examples and the background together."""
        return HashedVocabulary.from_arrays(self.prepared, "joint")

    @cached_property
    def _unlabeled(self) -> sparse.csr_array:
        return self._joint.weights(self.training.background.texts).astype(np.float32)
