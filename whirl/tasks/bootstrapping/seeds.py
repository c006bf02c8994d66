"""What the titles say of each document, directly or through other words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from whirl.columns.arrays import Floats, Ints
from whirl.similarity.tfidf.options import TermOptions
from whirl.support import runtime
from whirl.tasks.bootstrapping.algebra import directions, presence, ratio, row_shares
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.learning.linear import one_hot
from whirl.tasks.learning.matrices import TermSpace

_MOST_DIMENSIONS = 200
_ROUNDS = 4
_DOCUMENTS_AT_ONCE = 2**15
_LETTERS = TermOptions(gram=3)
_LEAST_LIKENESS = 0.3


def mentions(weights: sparse.csr_array, titles: sparse.csr_array) -> Floats:
    """How strongly each document (a row) names each title. Among those that do, the mean is 1."""
    strengths = ((weights @ titles.T) * (presence(weights) @ titles.T).power(2)).toarray()
    return ratio(strengths * np.count_nonzero(strengths, axis=0), strengths.sum(axis=0))


def main_axes(weights: sparse.csr_array, most: int) -> Floats:
    """The leading right singular vectors, as columns, by subspace iteration (LSA)."""
    weights = weights.astype(np.float32)
    shape = weights.shape[0], min(most, *weights.shape)
    basis = np.random.default_rng(0).standard_normal(shape, np.float32)
    for done in range(_ROUNDS):
        runtime.current().report("finding topics", done, _ROUNDS)
        basis = linalg.qr(weights @ (weights.T @ basis), mode="economic", check_finite=False)[0]
    image = weights.T @ basis
    squares, turns = np.linalg.eigh(image.T @ image)
    # Beyond the matrix's rank there is only rounding error.
    kept = np.flatnonzero(squares > 1e-5 * squares[-1])[::-1]
    axes: Floats = image @ (turns[:, kept] / np.sqrt(squares[kept]))
    return axes


def dimensions_for(documents: int, categories: int) -> list[int]:
    """No one number suits both broad and narrow categories. With an axis a document, nothing would be latent.

    >>> dimensions_for(10_000, 20), dimensions_for(40, 4)
    ([25, 50, 100, 200], [4, 5, 10, 20])
    """
    most = min(_MOST_DIMENSIONS, documents // 2)
    return [max(most // parts, categories) for parts in (8, 4, 2, 1)]


def latent_cosines(weights: sparse.csr_array, titles: sparse.csr_array, dimensions: list[int]) -> Floats:
    """The similarity of each document to each title, along the main axes of the documents."""
    sample = weights[:: -(-weights.shape[0] // _DOCUMENTS_AT_ONCE)]
    axes = main_axes(sample, max(dimensions)).astype(np.float64)
    targets, cosines = titles @ axes, np.zeros((weights.shape[0], titles.shape[0]))
    for part in runtime.slices(len(cosines), _DOCUMENTS_AT_ONCE):
        places = weights[part] @ axes
        for size in dimensions:
            cosines[part] += directions(places[:, :size]) @ directions(targets[:, :size]).T
    return cosines / len(dimensions)


def spelling_cosines(documents: Documents, titles: sparse.csr_array) -> Floats:
    """The cosine of each document and each title, where `withdraw` also partly matches `withdrew`."""
    words = np.unique(titles.indices)
    letters = TermSpace(documents.vocabulary.terms, _LETTERS).own.weights
    likenesses = letters @ letters[words].T
    likenesses.data = likenesses.data**2 * (likenesses.data >= _LEAST_LIKENESS)
    cosines: Floats = (documents.weights @ (likenesses @ titles[:, words].T)).toarray()
    return cosines


def quotations(weights: sparse.csr_array, titles: sparse.csr_array) -> Floats:
    """A document's cosine with the nearest of the titles of several words that it holds in full, else 0."""
    lengths = np.diff(titles.indptr)
    is_whole = ((presence(weights) @ presence(titles).T).toarray() == lengths) & (lengths > 1)
    cosines = (weights @ titles.T).toarray() * is_whole
    nearest: Floats = cosines * (cosines == cosines.max(axis=1, keepdims=True))
    return nearest


def meaning_cosines(documents: NDArray[Any], cues: NDArray[Any], given: Ints) -> Floats:
    """The cosine of each document and each category's mean cue, less what all of either kind share."""
    means = row_shares(one_hot(given, given.max() + 1).T.tocsr()) @ cues
    cosines: Floats = documents @ directions(means - means.mean(axis=0)).T
    return cosines


def standardised(scores: Floats) -> Floats:
    """Each row centred, and the whole scaled to a deviation of 1."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return ratio(centred, centred.std())
