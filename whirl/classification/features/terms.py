"""Texts as sparse matrices, with the terms and the TF-IDF weights of `~`."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray
from scipy import sparse

from whirl.classification.features.matrices import unit_rows, with_values
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.kernels.search.scores import Vectors
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts, learn, weigh

# What a learner keeps: plain arrays by name, which a saved model holds.
Parameters = dict[str, Any]

WORDS = TermOptions()


def counts_of(texts: WeightedTexts) -> sparse.csr_array:
    """A row for each text and a column for each term. A text with no known term is a row of zeros."""
    return _matrix(texts.vectors, texts.vectors.counts.astype(np.float64))


def weights_of(texts: WeightedTexts) -> sparse.csr_array:
    """The product of two rows is their similarity. Unknown terms leave a row shorter than 1."""
    return _matrix(
        texts.vectors, texts.vectors.weights() / np.sqrt(texts.vectors.norms).repeat(texts.lengths)
    )


def weighed(counts: sparse.csr_array, idf: Floats) -> sparse.csr_array:
    """The same weights, from counts and an IDF for each of their columns."""
    vectors = Vectors.of(counts.indptr, counts.indices, counts.data, np.ones(counts.shape[0]), idf)
    return unit_rows(with_values(counts, vectors.weights()))


def _matrix(vectors: Vectors, values: NDArray[Any]) -> sparse.csr_array:
    # scikit-learn's linear models take only 32-bit indices.
    index = np.int32 if len(vectors.terms) < 2**31 else np.int64
    cells = values, vectors.terms.astype(index), vectors.offsets.astype(index)
    return sparse.csr_array(cells, (len(vectors.norms), len(vectors.idf)))


class HashedVocabulary(Vocabulary):
    """Its `terms` are hashes, so that a saved model has no word of the texts that it learned from.

    They also settle ties of frequency, since the order of the texts would give those words away.

    >>> vocabulary = HashedVocabulary.among(arrow.from_strings(["red horses", "horse"]))
    >>> counts_of(weigh(arrow.from_strings(["horse and cart"]), vocabulary)).toarray().tolist()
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

    def to_arrays(self, name: str) -> Parameters:
        return {
            f"{name}_hashes": arrow.to_numpy(self.terms),
            f"{name}_frequencies": self.frequencies,
            f"{name}_documents": np.array(self.documents),
        }

    @classmethod
    def from_arrays(cls, learned: Parameters, name: str, options: TermOptions = WORDS) -> Self:
        terms = arrow.from_numpy(learned[f"{name}_hashes"])
        return cls(options, terms, learned[f"{name}_frequencies"], int(learned[f"{name}_documents"]))

    def find(self, terms: pa.Array) -> Ints:
        return super().find(_hashes(terms))

    def weights(self, texts: pa.Array) -> sparse.csr_array:
        return weights_of(weigh(texts, self))


def _hashes(terms: pa.Array) -> pa.Array:
    """Saved models depend on this function: it can never change."""
    encoded = terms.cast(pa.large_binary()).to_pylist()
    return arrow.from_numpy(np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(terms)))
