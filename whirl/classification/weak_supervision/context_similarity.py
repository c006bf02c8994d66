"""Stage 4 of `paper`: Karov and Edelman's similarity. Contexts are alike if their words are."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from whirl.classification.features.matrices import presence, ratio, row_shares, with_values
from whirl.columns.arrays import Floats, Ints, Singles, find
from whirl.kernels.jit.compiler import kernel
from whirl.support import runtime

BLOCK = 200
_ROUNDS = 3
_COMMONEST = 5
_TRUSTED_COUNT = 10
_WORDS_IN_CACHE = 128


class ContextBlock(NamedTuple):
    """Some contexts, over their own `terms`.

    Words that occur in just the same contexts are equally similar to any other word. They form one
    *kind*, and the costly steps run on kinds: that is several times faster, and changes no result.
    """

    terms: Ints
    counts: sparse.csr_array
    kind_of_word: Ints
    kinds_by_context: sparse.csr_array
    contexts_by_kind: sparse.csr_array

    @classmethod
    def of(cls, contexts: sparse.csr_array) -> "ContextBlock":
        terms, columns = np.unique(contexts.indices, return_inverse=True)
        shape = contexts.shape[0], len(terms)
        counts = sparse.csr_array((contexts.data.astype(np.float32), columns, contexts.indptr), shape)
        by_word = presence(counts).T.tocsr()
        patterns = np.packbits(by_word.astype(np.bool_).toarray(), axis=1)
        _, firsts, kinds = np.unique(patterns.view(f"V{patterns.shape[1]}").ravel(), True, True)
        return cls(terms, counts, kinds, by_word[firsts].T.tocsr(), row_shares(by_word[firsts]))


def word_factors(overall: Floats, in_centroids: Floats) -> Floats:
    """What each word weighs for a class, from its counts in all contexts and in that one's centroids."""
    rarity = np.maximum(1 - overall / np.sort(overall)[-_COMMONEST:].mean(), 0)
    lift = ratio(in_centroids / in_centroids.sum(), overall / overall.sum())
    trust = np.minimum(in_centroids / _TRUSTED_COUNT, 1)
    factors: Floats = rarity * (1 + trust * np.log(np.maximum(lift, 1)))
    return factors


def context_similarities(
    remaining: ContextBlock, centroids: ContextBlock, factors: Floats, rounds: int = _ROUNDS
) -> Singles:
    """sim(X1, X2) for each remaining context (a row) and each centroid context (a column)."""
    own_factors = factors[remaining.terms].astype(np.float32)
    weights = row_shares(with_values(remaining.counts, own_factors[remaining.counts.indices]))
    words = find(remaining.terms, centroids.terms)[centroids.counts.indices]
    owners = np.arange(centroids.counts.shape[0]).repeat(np.diff(centroids.counts.indptr))
    identical = words[words >= 0], owners[words >= 0]

    affinities = np.zeros((len(remaining.terms), centroids.counts.shape[0]), np.float32)
    affinities[identical] = 1
    for _ in range(rounds - 1):
        affinities = _word_affinities(weights @ affinities, remaining, centroids)[remaining.kind_of_word]
        affinities[identical] = 1
    similarities: Singles = weights @ affinities
    return similarities


def _word_affinities(similarities: Singles, remaining: ContextBlock, centroids: ContextBlock) -> Singles:
    """aff(W, X2) for each kind of remaining word. The word matrix is made and used a strip at a time."""
    context_affinities = np.ascontiguousarray(_maxima(centroids.contexts_by_kind, similarities.T).T)
    by_kind = remaining.contexts_by_kind
    affinities = np.empty((by_kind.shape[0], similarities.shape[1]), np.float32)
    for strip in runtime.slices(len(affinities), _WORDS_IN_CACHE):
        word_similarities = by_kind[strip] @ context_affinities
        affinities[strip] = _maxima(centroids.kinds_by_context, word_similarities.T).T
    return affinities


def _maxima(lists: sparse.csr_array, values: Singles) -> Singles:
    """Like `lists @ values`, with the greatest in place of the sum."""
    greatest = np.zeros((lists.shape[0], values.shape[1]), np.float32)
    offsets, indicators = lists.indptr.astype(np.int64), lists.indices.astype(np.int64)
    _fill_maxima(offsets, indicators, np.ascontiguousarray(values), greatest)
    return greatest


@kernel
def _fill_maxima(offsets: Ints, indicators: Ints, values: Singles, greatest: Singles) -> None:
    for row in range(len(greatest)):
        best = greatest[row]
        for at in range(offsets[row], offsets[row + 1]):
            other = values[indicators[at]]
            for column in range(len(best)):
                best[column] = max(best[column], other[column])


def class_similarities(contexts: sparse.csr_array, remaining: Ints, centroids: list[Ints]) -> Floats:
    """The mean similarity of each remaining context (a row) to each class's centroid contexts."""
    overall = contexts.sum(axis=0)
    classes = [
        (label, ContextBlock.of(contexts[rows]), word_factors(overall, contexts[rows].sum(axis=0)))
        for label, rows in enumerate(centroids)
        if len(rows)
    ]
    means = np.zeros((len(remaining), len(centroids)))

    def compare(part: slice) -> int:
        block = ContextBlock.of(contexts[remaining[part]])
        for label, own, factors in classes:
            means[part, label] = context_similarities(block, own, factors).mean(axis=1)
        return int(part.stop)

    for done in runtime.current().map(compare, runtime.slices(len(remaining), BLOCK)):
        runtime.current().report("comparing contexts", done, len(remaining))
    return means
