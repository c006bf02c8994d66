"""Texts as SciPy matrices, one row a text, with the terms and the weights of `~`."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.columns.arrays import Floats
from whirl.kernels.search.scores import Vectors
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import learn, weigh

WORDS = TermOptions()


class TermMatrix:
    """A missing text, or one with no known term, is a row of zeros."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors

    @cached_property
    def counts(self) -> sparse.csr_array:
        return self._filled(self._vectors.counts.astype(np.float64))

    @cached_property
    def weights(self) -> sparse.csr_array:
        """The product of two rows is their similarity. Unknown terms leave a row shorter than 1."""
        vectors = self._vectors
        return self._filled(vectors.weights() / np.sqrt(vectors.norms).repeat(np.diff(vectors.offsets)))

    def _filled(self, values: Floats) -> sparse.csr_array:
        offsets, terms, *_, norms, idf = self._vectors
        # scikit-learn's linear models take only 32-bit indices.
        index = np.int32 if len(terms) < 2**31 else np.int64
        return sparse.csr_array((values, terms.astype(index), offsets.astype(index)), (len(norms), len(idf)))


class TermSpace:
    """The terms of some texts, as columns from rare to frequent. `own` holds those texts.

    >>> from whirl.columns.arrow import from_strings
    >>> space = TermSpace(from_strings(["red horses", "a horse"]))
    >>> space.terms, space.matrix(from_strings(["horse, horse and cart", None])).counts.toarray().tolist()
    (['red', 'a', 'hors'], [[0.0, 0.0, 2.0], [0.0, 0.0, 0.0]])
    """

    def __init__(self, texts: pa.Array, options: TermOptions = WORDS) -> None:
        learned = learn(texts, options)
        self.vocabulary, self.own = learned.vocabulary, TermMatrix(learned.vectors)

    @cached_property
    def terms(self) -> list[str]:
        return list(self.vocabulary.terms.to_pylist())

    def matrix(self, texts: pa.Array) -> TermMatrix:
        """Other texts, by this space's statistics."""
        return TermMatrix(weigh(texts, self.vocabulary).vectors)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row scaled to length 1, unless it is all zeros."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    scaled = matrix.copy()
    scaled.data /= np.where(lengths > 0, lengths, 1).repeat(np.diff(matrix.indptr))
    return scaled
