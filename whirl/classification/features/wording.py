"""A text's wording: its words, their letter n-grams, and its pairs of adjacent words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from whirl.classification.features.terms import WORDS, HashedVocabulary, Parameters, counts_of, weighed
from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.kernels.search.vectors import Lists
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import Tokens, tokenise
from whirl.similarity.tfidf.weights import WeightedTexts, learn

# Of each kind, only the commonest terms get weights, of which each has one for every class.
_MOST_TERMS, _MOST_WEIGHTS = 2**17, 2**24


def _pairs(texts: pa.Array) -> WeightedTexts:
    """A text's first and last words are paired with its edge."""
    rows, words, stems = tokenise(texts, WORDS)
    stream, edge = words.values[rows.values].astype(np.int64), len(stems)
    has_words = np.diff(rows.offsets) > 0
    firsts = np.insert(stream, rows.offsets[:-1][has_words], edge)
    seconds = np.insert(stream, rows.offsets[1:][has_words], edge)
    keys, numbers = np.unique(firsts * (edge + 1) + seconds, return_inverse=True)
    spellings = pa.concat_arrays([stems, arrow.from_strings([""])])
    halves = (spellings.take(arrow.from_numpy(half)) for half in np.divmod(keys, edge + 1))
    tokens = Tokens(
        Lists(rows.offsets + np.concatenate([[0], has_words.cumsum()]), numbers.astype(np.uint32)),
        Lists(np.arange(len(keys) + 1), np.arange(len(keys), dtype=np.uint32)),
        pc.binary_join_element_wise(*halves, arrow.scalar(" ")),
    )
    return learn(texts, WORDS, tokens)


# How to find each kind of term, and its share of a text's squared length.
_KINDS: dict[str, tuple[Callable[[pa.Array], WeightedTexts], float]] = {
    "stems": (partial(learn, options=WORDS), 0.27),
    "grams3": (partial(learn, options=TermOptions(gram=3)), 0.27),
    "grams4": (partial(learn, options=TermOptions(gram=4)), 0.27),
    "pairs": (_pairs, 0.19),
}


def learn_wording(texts: pa.Array, class_count: int) -> Parameters:
    """The terms of each kind, and their statistics."""
    learned: Parameters = {}
    for name, (terms_in, _) in _KINDS.items():
        spelled = replace(terms_in(texts).vocabulary, documents=len(texts))
        learned |= HashedVocabulary.of(spelled, min(_MOST_TERMS, _MOST_WEIGHTS // class_count)).to_arrays(
            name
        )
    return learned


def wording_of(texts: pa.Array, learned: Parameters) -> sparse.csr_array:
    """Unlike in `~`, a term that every text has keeps some weight, as "not" can decide a class.

    Unknown terms leave a row shorter than 1, as the terms that only a held-out row has do in effect.
    """
    parts = []
    for name, (terms_in, share) in _KINDS.items():
        own, known = terms_in(texts), HashedVocabulary.from_arrays(learned, name)
        columns = known.find(own.vocabulary.terms)
        idf = 1 + np.append(known.idf, known.idf_of_unknown(""))
        kept = np.flatnonzero(columns >= 0)
        cells = np.full(len(kept), np.sqrt(share)), (kept, columns[kept])
        to_known = sparse.csr_array(cells, (len(columns), len(known.terms)))
        parts.append((weighed(counts_of(own), idf[columns]) @ to_known).astype(np.float32))
    return sparse.hstack(parts, "csr").sorted_indices()


def factors_for(shares: dict[str, float], learned: Parameters) -> Floats:
    """For each column of the wording, the factor that gives its kind this share in place of its own."""
    factors = [np.sqrt(shares.get(name, 0) / own) for name, (_, own) in _KINDS.items()]
    return np.repeat(factors, [len(learned[f"{name}_hashes"]) for name in _KINDS])
