"""Methods that add up a weight for each term."""

from abc import abstractmethod
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from whirl.columns.arrays import Floats, Ints
from whirl.tasks.learning.evidence import telling_words
from whirl.tasks.learning.hashing import HashedVocabulary
from whirl.tasks.learning.matrices import TermMatrix
from whirl.tasks.learning.model import Learned, ScoringModel, Votes

Precision = TypeVar("Precision", np.float32, np.float64)


class LinearModel(ScoringModel):
    @property
    def needs_texts(self) -> bool:
        return False

    def learn(self) -> Learned:
        texts = self.known_texts()
        vocabulary = HashedVocabulary.among(texts)
        return vocabulary.plain("words") | self.fit(vocabulary.matrix(texts))

    def known_texts(self) -> pa.Array:
        return self.training.texts

    @abstractmethod
    def fit(self, known: TermMatrix) -> Learned:
        """`weights`, with a row for each term and a column for each class, and `bias`."""

    @cached_property
    def vocabulary(self) -> HashedVocabulary:
        return HashedVocabulary.from_plain(self.learned, "words")

    def features(self, terms: TermMatrix) -> sparse.csr_array:
        return terms.weights

    def scores(self, texts: pa.Array) -> Floats:
        features = self.features(self.vocabulary.matrix(texts))
        scores = softmax(features @ self.learned["weights"] + self.learned["bias"])
        scores[np.diff(features.indptr) == 0] = 0
        return scores

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        weights = self.learned["weights"]
        return telling_words(texts, votes, lambda some: self.features(self.vocabulary.matrix(some)), weights)


def softmax(logits: NDArray[Precision]) -> NDArray[Precision]:
    powers: NDArray[Precision] = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def one_hot(labels: Ints, classes: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(labels), classes)
    )
