"""Documents as the terms of a vocabulary: in order, and as matrices."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from whirl.columns.arrays import Ints, offsets_of
from whirl.similarity.tfidf.terms import split_words, tokenise
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.bootstrapping.algebra import with_values
from whirl.tasks.learning.matrices import unit_rows

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model


class Sequences(NamedTuple):
    """Row i has the terms `terms[offsets[i]:offsets[i + 1]]`, in order and with repeats, out of `width`."""

    offsets: Ints
    terms: Ints
    width: int

    def summed(self, values: NDArray[Any]) -> sparse.csr_array:
        """A value for each occurrence, added up by row and term."""
        shape = len(self.offsets) - 1, self.width
        matrix = sparse.csr_array((values, self.terms, self.offsets), shape, copy=True)
        matrix.sum_duplicates()
        return matrix


class Documents:
    """Words that the vocabulary lacks are left out, so a row may be all zeros."""

    def __init__(self, texts: pa.Array, vocabulary: Vocabulary, meaning: "Model | None" = None) -> None:
        self.texts, self.vocabulary, self.meaning = texts, vocabulary, meaning
        rows, words, spellings = tokenise(texts, vocabulary.options)
        terms = vocabulary.find(spellings)[words.values][rows.values]
        known = terms >= 0
        self.sequences = Sequences(offsets_of(known)[rows.offsets], terms[known], len(vocabulary.terms))

    @cached_property
    def counts(self) -> sparse.csr_array:
        return self.sequences.summed(np.ones(len(self.sequences.terms)))

    @cached_property
    def weights(self) -> sparse.csr_array:
        """TF-IDF, as `~` has it."""
        counts = self.counts
        return unit_rows(with_values(counts, (1 + np.log(counts.data)) * self.vocabulary.idf[counts.indices]))

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """Sentence embeddings. With no model for `meaning`, they have no columns."""
        if self.meaning is None:
            return np.zeros((len(self.texts), 0), np.float32)
        from whirl.similarity.meaning.encoders import embed

        return embed(self.texts, self.meaning)

    def spelled(self, groups: list[Ints]) -> list[list[str]]:
        """Terms are stems, so people are shown the commonest word that has each."""
        rows, words = split_words(self.texts)
        stems = Documents(words, self.vocabulary).counts.tocsc()
        uses = np.bincount(rows.values, minlength=len(words))

        def spelling(term: int) -> str:
            forms = stems.indices[stems.indptr[term] : stems.indptr[term + 1]]
            return str(
                (words[forms[uses[forms].argmax()]] if len(forms) else self.vocabulary.terms[term]).as_py()
            )

        return [list(map(spelling, terms.tolist())) for terms in groups]
