"""The sparse features of `auto`: a text's words, their letter n-grams, and its pairs of adjacent words."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from whirl.columns import arrow
from whirl.kernels.search.vectors import Lists
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import tokenise
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.learning.hashing import HashedVocabulary
from whirl.tasks.learning.matrices import WORDS
from whirl.tasks.learning.model import Learned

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
_KINDS: dict[str, tuple[Callable[[pa.Array], _Counts], float]] = {
    "stems": (partial(_terms, WORDS), 0.27),
    "grams3": (partial(_terms, TermOptions(gram=3)), 0.27),
    "grams4": (partial(_terms, TermOptions(gram=4)), 0.27),
    "pairs": (_pairs, 0.19),
}


def learn_wording(texts: pa.Array, classes: int) -> Learned:
    """The terms of each kind, and their statistics."""
    learned: Learned = {}
    for name, (count, _) in _KINDS.items():
        matrix, terms = count(texts)
        spelled = Vocabulary(WORDS, terms, np.bincount(matrix.indices, minlength=len(terms)), len(texts))
        learned |= HashedVocabulary.of(spelled, min(_MOST_TERMS, _MOST_WEIGHTS // classes)).plain(name)
    return learned


def wording_of(texts: pa.Array, learned: Learned) -> sparse.csr_array:
    """TF-IDF. Unlike in `~`, a term that every text has keeps some weight, as "not" can decide a class.

    Unknown terms leave a row shorter than 1, as the terms that only a held-out row has do in effect.
    """
    parts = []
    for name, (count, share) in _KINDS.items():
        (matrix, terms), known = count(texts), HashedVocabulary.from_plain(learned, name)
        columns = known.find(terms)[matrix.indices]
        rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
        idf = 1 + np.append(known.idf, known.idf_of_unknown(""))
        values = (1 + np.log(matrix.data)) * idf[columns]
        values *= np.sqrt(share / np.bincount(rows, values**2)[rows])
        kept = columns >= 0
        cells = values[kept].astype(np.float32), (rows[kept], columns[kept])
        parts.append(sparse.csr_array(cells, (matrix.shape[0], len(known.terms))))
    return sparse.hstack(parts, "csr")
