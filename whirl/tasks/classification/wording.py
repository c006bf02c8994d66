"""The sparse features of `auto`: a text's words, their letter n-grams, and its pairs of adjacent words."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.kernels.vectors import Lists
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import tokenise
from whirl.tasks.learning.matrices import WORDS

# Of each kind, only the commonest terms get weights, of which each has one for every class.
_MOST_TERMS, _MOST_WEIGHTS = 2**17, 2**24


class _Counts(NamedTuple):
    """A row for each text, and a column for each of `terms`."""

    matrix: sparse.csr_array
    terms: pa.Array


def _tallied(lists: Lists, width: int) -> sparse.csr_array:
    ones = np.ones(len(lists.values), np.float32)
    matrix = sparse.csr_array((ones, lists.values, lists.offsets), (len(lists.offsets) - 1, width), copy=True)
    matrix.sum_duplicates()
    return matrix


def _terms(options: TermOptions, texts: pa.Array) -> _Counts:
    rows, words, terms = tokenise(texts, options)
    return _Counts(_tallied(rows, len(words.offsets) - 1) @ _tallied(words, len(terms)), terms)


def _pairs(texts: pa.Array) -> _Counts:
    """A text's first and last words are paired with its edge."""
    rows, words, stems = tokenise(texts, WORDS)
    stream, edge = words.values[rows.values].astype(np.int64), len(stems)
    has_words = np.diff(rows.offsets) > 0
    firsts = np.insert(stream, rows.offsets[:-1][has_words], edge)
    seconds = np.insert(stream, rows.offsets[1:][has_words], edge)
    keys, numbers = np.unique(firsts * (edge + 1) + seconds, return_inverse=True)
    spellings = pa.concat_arrays([stems, arrow.from_strings([""])])
    halves = (spellings.take(arrow.from_numpy(half)) for half in np.divmod(keys, edge + 1))
    offsets = rows.offsets + np.concatenate([[0], has_words.cumsum()])
    matrix = _tallied(Lists(offsets, numbers.astype(np.uint32)), len(keys))
    return _Counts(matrix, pc.binary_join_element_wise(*halves, arrow.scalar(" ")))


# Each kind, with its share of a text's squared length.
_KINDS: list[tuple[Callable[[pa.Array], _Counts], float]] = [
    (partial(_terms, WORDS), 0.27),
    (partial(_terms, TermOptions(gram=3)), 0.27),
    (partial(_terms, TermOptions(gram=4)), 0.27),
    (_pairs, 0.19),
]


class Wording:
    """TF-IDF with the statistics of some texts. `own` holds those texts.

    Unlike in `~`, a term that every text has keeps some weight, since "not" or "how" can decide a class.
    Unknown terms leave a row shorter than 1, as the terms that only a held-out row has do in effect.
    """

    def __init__(self, texts: pa.Array, classes: int) -> None:
        self._unknown_idf = np.log(len(texts) + 1) + 1
        self._known: list[tuple[pa.Array, Floats]] = []
        counted = [count(texts) for count, _ in _KINDS]
        for matrix, terms in counted:
            frequencies = np.bincount(matrix.indices, minlength=len(terms))
            kept = np.argsort(-frequencies, kind="stable")[: min(_MOST_TERMS, _MOST_WEIGHTS // classes)]
            self._known.append(
                (terms.take(arrow.from_numpy(kept)), self._unknown_idf - np.log(frequencies[kept]))
            )
        self.own = self._weighed(counted)

    def matrix(self, texts: pa.Array) -> sparse.csr_array:
        return self._weighed([count(texts) for count, _ in _KINDS])

    def _weighed(self, counted: list[_Counts]) -> sparse.csr_array:
        parts = []
        for (matrix, terms), (known, idf), (_, share) in zip(counted, self._known, _KINDS, strict=True):
            columns = arrow.places_in(terms, known)[matrix.indices]
            rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
            values = (1 + np.log(matrix.data)) * np.append(idf, self._unknown_idf)[columns]
            values *= np.sqrt(share / np.bincount(rows, values**2)[rows])
            kept = columns >= 0
            cells = values[kept].astype(np.float32), (rows[kept], columns[kept])
            parts.append(sparse.csr_array(cells, (matrix.shape[0], len(known))))
        return sparse.hstack(parts, "csr")
