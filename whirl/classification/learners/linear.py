"""What the learners share that add up a weight for each term."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import softmax

from whirl.classification.features.terms import HashedVocabulary, Parameters
from whirl.classification.learners.base import ScoringLearner, Votes
from whirl.classification.learners.evidence import telling_words
from whirl.columns.arrays import Floats


class LinearLearner(ScoringLearner):
    """It learns a vocabulary; `weights`, with a row for each term and a column for each class; and `bias`."""

    @property
    def needs_texts(self) -> bool:
        return False

    @cached_property
    def vocabulary(self) -> HashedVocabulary:
        return HashedVocabulary.from_arrays(self.learned, "words")

    def features(self, texts: pa.Array) -> sparse.csr_array:
        """What the weights are applied to."""
        return self.vocabulary.weights(texts)

    def scores(self, texts: pa.Array) -> Floats:
        features = self.features(texts)
        scores: Floats = softmax(features @ self.learned["weights"] + self.learned["bias"], axis=1)
        scores[np.diff(features.indptr) == 0] = 0
        return scores

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return telling_words(texts, votes, self.features, self.learned["weights"])


class SupervisedLearner(LinearLearner):
    """Its vocabulary is that of the examples, and of the background if it takes one."""

    def learn(self) -> Parameters:
        self.vocabulary = HashedVocabulary.among(self.training.all_texts)
        return self.vocabulary.to_arrays("words") | self.fit()

    @abstractmethod
    def fit(self) -> Parameters: ...
