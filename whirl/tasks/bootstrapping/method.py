"""What a way of learning from titles must provide."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import pyarrow as pa
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.learning.model import Learned


class Outcome(NamedTuple):
    """The rest is about the categories in `found` alone. `sizes` counts the documents that each got."""

    found: Mask
    learned: Learned
    keywords: list[Ints]
    sizes: Ints


class Method(ABC):
    """It learns at least `weights`, with a row for each term and a column for each category."""

    name: ClassVar[str]
    title_options: ClassVar[TermOptions]

    def prepared(self, texts: pa.Array) -> pa.Array:
        """The texts as it reads them."""
        return texts

    def usable(self, titles: Titles) -> Titles:
        """What it makes use of, among all that the user knows."""
        return titles

    @abstractmethod
    def vocabulary(self, whole: Vocabulary, titles: Titles) -> Vocabulary:
        """The terms that it works with, given those of the documents."""

    @abstractmethod
    def learn(self, documents: Documents, titles: Titles) -> Outcome: ...

    @abstractmethod
    def features(self, documents: Documents, learned: Learned) -> sparse.csr_array:
        """What `weights` are applied to."""

    @abstractmethod
    def scores(self, documents: Documents, learned: Learned) -> Floats:
        """A row for each document, which adds up to 1, or is all zeros where nothing is known."""
