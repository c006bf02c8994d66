"""The learners whose opinions `auto` blends. Each gives every text a number for every class."""

from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.columns.arrays import Floats, Mask
from whirl.tasks.classification.wording import learn_wording, wording_of
from whirl.tasks.learning.bayes import EM_ROUNDS, EM_SMOOTHING, joint_texts, log_likelihoods
from whirl.tasks.learning.hashing import HashedVocabulary
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.margins import fit_margins, margins
from whirl.tasks.learning.model import Learned, Training
from whirl.tasks.learning.topics import Dense, described, topics_of

# Matrices, sparse or dense, with a row for each text.
Features = dict[str, Any]

_WORDING_COST, _WORDS_COST, _TOPICS_COST = 2.0, 0.7, 0.3
# The wording is a unit vector, and so are the topics of both kinds together.
_TOPICS_SCALE = np.float32(0.7)
# A text is a unit vector, which is less evidence than its words would be.
_EM_SHARPNESS = 2.5


class Experts(Protocol):
    """Learners that share features. `usual` names each, with its weight before any row is held out.

    They are made from a model's `learned`. Until that has a blend, they add what does not depend on labels.
    """

    usual: dict[str, float]

    def features(self, texts: pa.Array) -> Features: ...

    def learn(self, features: Features, members: Mask) -> Learned:
        """`members` is by row and class."""

    def opinions(self, features: Features, learned: Learned) -> dict[str, Floats]: ...


class ByWording:
    """An SVM on all the wording, and one on the words alone, which suits long texts."""

    def __init__(self, training: Training, learned: Learned) -> None:
        if "blend" not in learned:
            learned |= learn_wording(training.texts, training.classes)
            learned |= HashedVocabulary.among(training.texts).plain("words")
        self._fixed, self._words = learned, HashedVocabulary.from_plain(learned, "words")
        is_alone = not (len(training.background) or training.meaning)
        self.usual = {"wording": 3.0, "words": 0.7} if is_alone else {"wording": 0.8, "words": 0.2}

    def features(self, texts: pa.Array) -> Features:
        return {"wording": wording_of(texts, self._fixed), "words": self._words.matrix(texts).weights}

    def learn(self, features: Features, members: Mask) -> Learned:
        costs = {"wording": _WORDING_COST, "words": _WORDS_COST}
        return {
            name: fit_margins(features[name], _nothing(features), members, costs[name]) for name in self.usual
        }

    def opinions(self, features: Features, learned: Learned) -> dict[str, Floats]:
        return {name: margins(features[name], _nothing(features), learned[name]) for name in self.usual}


class ByBackground:
    """An SVM on the wording and the topics; and where a text has one label, EM."""

    def __init__(self, training: Training, learned: Learned) -> None:
        if "blend" not in learned:
            learned["places"], by_term = training.background.derived(topics_of)
            learned |= by_term | HashedVocabulary.among(joint_texts(training)).plain("joint")
        self._training, self._fixed = training, learned
        self._joint = HashedVocabulary.from_plain(learned, "joint")
        self.usual = {"topics": 2.0} | ({"em": 1.0} if training.sets is None else {})
        if training.meaning:
            self.usual = {name: weight / 3 for name, weight in self.usual.items()}

    def features(self, texts: pa.Array) -> Features:
        topics = described(texts, self._fixed)
        return {"topics": _TOPICS_SCALE * topics, "joint": self._joint.matrix(texts).weights}

    def learn(self, features: Features, members: Mask) -> Learned:
        learned = {"topics": fit_margins(features["wording"], features["topics"], members, _TOPICS_COST)}
        if "em" in self.usual:
            learned["log_shares"] = np.log(members.mean(axis=0))
            learned["em"] = self._re_estimated(features["joint"].T @ members.astype(np.float64), learned)
        return learned

    def opinions(self, features: Features, learned: Learned) -> dict[str, Floats]:
        opinions = {"topics": margins(features["wording"], features["topics"], learned["topics"])}
        if "em" in self.usual:
            logits = _EM_SHARPNESS * (features["joint"] @ learned["em"]) + learned["log_shares"]
            opinions["em"] = softmax(logits)
        return opinions

    def leanings(self, learned: Learned) -> Dense:
        """How much each background text speaks for each class, beside the average background text."""
        places = self._fixed["places"]
        width = places.shape[1]
        by_kind = learned["topics"][-1 - 2 * width : -1].reshape(2, width, -1)
        leanings: Dense = places @ by_kind.sum(axis=0)
        return leanings

    def _re_estimated(self, totals: Floats, learned: Learned) -> Dense:
        """EM starts from the SVM's labels for the background, which are better than its own."""
        leanings, known = self.leanings(learned), totals.astype(np.float32)
        logits = (2 * leanings / (leanings.std() or 1) + learned["log_shares"]).astype(np.float32)
        for _ in range(EM_ROUNDS):
            likelihoods = log_likelihoods(known + self._unlabeled.T @ softmax(logits), EM_SMOOTHING)
            logits = self._unlabeled @ likelihoods
        return likelihoods

    @cached_property
    def _unlabeled(self) -> sparse.csr_array:
        return self._joint.matrix(self._training.background.texts).weights.astype(np.float32)


def _nothing(features: Features) -> Dense:
    return np.zeros((features["words"].shape[0], 0), np.float32)
