"""A model knows its terms by their hashes, so that its file has no word of the texts that it learned from."""

from typing import Self

import numpy as np
import pyarrow as pa
import xxhash

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary, learn, weigh
from whirl.tasks.learning.matrices import WORDS, TermMatrix
from whirl.tasks.learning.model import Learned


class HashedVocabulary(Vocabulary):
    """Its `terms` are hashes. They settle ties of frequency: the order of the texts would give these away.

    >>> vocabulary = HashedVocabulary.among(arrow.from_strings(["red horses", "horse"]))
    >>> vocabulary.matrix(arrow.from_strings(["horse and cart"])).counts.toarray().tolist()
    [[0.0, 1.0]]
    """

    @classmethod
    def of(cls, spelled: Vocabulary, most: int | None = None) -> Self:
        """With `most`, only so many of the commonest terms."""
        kept = np.argsort(-spelled.frequencies, kind="stable")[:most]
        hashes, frequencies = _hashes(spelled.terms.take(arrow.from_numpy(kept))), spelled.frequencies[kept]
        order = np.lexsort([arrow.to_numpy(hashes), frequencies])
        terms = hashes.take(arrow.from_numpy(order))
        return cls(spelled.options, terms, frequencies[order], spelled.documents)

    @classmethod
    def among(cls, texts: pa.Array, options: TermOptions = WORDS, most: int | None = None) -> Self:
        return cls.of(learn(texts, options).vocabulary, most)

    def plain(self, name: str) -> Learned:
        return {
            f"{name}_hashes": arrow.to_numpy(self.terms),
            f"{name}_frequencies": self.frequencies,
            f"{name}_documents": np.array(self.documents),
        }

    @classmethod
    def from_plain(cls, learned: Learned, name: str, options: TermOptions = WORDS) -> Self:
        terms = arrow.from_numpy(learned[f"{name}_hashes"])
        return cls(options, terms, learned[f"{name}_frequencies"], int(learned[f"{name}_documents"]))

    def find(self, terms: pa.Array) -> Ints:
        return super().find(_hashes(terms))

    def matrix(self, texts: pa.Array) -> TermMatrix:
        return TermMatrix(weigh(texts, self).vectors)


def _hashes(terms: pa.Array) -> pa.Array:
    """Saved models depend on this function: it can never change."""
    encoded = terms.cast(pa.large_binary()).to_pylist()
    return arrow.from_numpy(np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(terms)))
