"""What a way of learning from titles must provide."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.learning.model import Learned


class Outcome(NamedTuple):
    """`sizes` counts the documents that each category got while learning."""

    learned: Learned
    keywords: list[Ints]
    sizes: Ints


class Method(ABC):
    @abstractmethod
    def terms(self, vocabulary: Vocabulary) -> Mask:
        """The terms that it works with, besides the title words."""

    @abstractmethod
    def learn(self, documents: Documents, titles: sparse.csr_array) -> Outcome:
        """There are at least two titles, and each occurs in some document."""

    @abstractmethod
    def scores(self, documents: Documents, learned: Learned) -> Floats:
        """A row for each document, which adds up to 1, or is all zeros where nothing is known."""
