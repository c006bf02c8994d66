"""A column's terms after an append. Those of its earlier rows are read off their vectors."""

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import offsets_of
from whirl.kernels.search.vectors import Lists, flattened
from whirl.similarity.tfidf.terms import Tokens, tokenise
from whirl.similarity.tfidf.weights import WeightedTexts


def tokens_after(earlier: WeightedTexts, texts: pa.Array) -> Tokens:
    """Of all the texts, the first of which are those of `earlier`. Each term stands for a word of its own."""
    vocabulary, vectors = earlier.vocabulary, earlier.vectors
    later = tokenise(texts[len(earlier.present) :], vocabulary.options)
    numbers = vocabulary.find(later.terms)
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(vocabulary.terms) + np.arange(len(new))
    terms = pa.concat_arrays([vocabulary.terms, later.terms.take(arrow.from_numpy(new))])
    added = flattened(later.rows, later.words)
    offsets = offsets_of(vectors.counts)[vectors.offsets]
    rows = Lists(
        np.concatenate([offsets, offsets[-1] + added.offsets[1:]]),
        np.concatenate([vectors.terms.repeat(vectors.counts), numbers[added.values].astype(np.uint32)]),
    )
    return Tokens(rows, Lists(np.arange(len(terms) + 1), np.arange(len(terms), dtype=np.uint32)), terms)
