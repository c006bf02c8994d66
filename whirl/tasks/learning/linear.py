"""Methods that add up a weight for each term."""

from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from whirl.columns.arrays import Floats, Ints
from whirl.tasks.learning.evidence import telling_words
from whirl.tasks.learning.matrices import TermMatrix, TermSpace
from whirl.tasks.learning.model import ScoringModel, Votes

Precision = TypeVar("Precision", np.float32, np.float64)


class LinearModel(ScoringModel):
    """It learns `weights`, a row for each term of `space` and a column for each class, and `bias`."""

    @cached_property
    def space(self) -> TermSpace:
        return TermSpace(self.training.texts)

    def features(self, terms: TermMatrix) -> sparse.csr_array:
        return terms.weights

    def scores(self, texts: pa.Array) -> Floats:
        features = self.features(self.space.matrix(texts))
        scores = softmax(features @ self.learned["weights"] + self.learned["bias"])
        scores[np.diff(features.indptr) == 0] = 0
        return scores

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        weights = self.learned["weights"]
        return telling_words(texts, votes, lambda some: self.features(self.space.matrix(some)), weights)


def softmax(logits: NDArray[Precision]) -> NDArray[Precision]:
    powers: NDArray[Precision] = np.exp(logits - logits.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def one_hot(labels: Ints, classes: int) -> sparse.csr_array:
    return sparse.csr_array(
        (np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(labels), classes)
    )
