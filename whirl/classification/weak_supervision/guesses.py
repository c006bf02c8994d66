"""The start of self-training: a vote among the ways in which a document can resemble a class's cues.

A class's cues are its title, and any descriptions and examples.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whirl.classification.features.matrices import (
    one_hot,
    presence,
    ratio,
    row_shares,
    scaled_columns,
    truncated_svd,
    unit_rows,
    unit_vectors,
)
from whirl.classification.features.terms import WORDS, weights_of
from whirl.classification.inputs.titles import Titles
from whirl.classification.learners.naive_bayes import term_lifts
from whirl.classification.weak_supervision.base import title_matrix, unheld
from whirl.classification.weak_supervision.documents import Documents
from whirl.classification.weak_supervision.tuning import tuning_for
from whirl.columns.arrays import Floats, Ints
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import learn
from whirl.support import runtime

# Against 1 for all the votes of words together.
_MEANING_VOTES = 2
# A class that nothing points to would take whichever cluster the others leave.
_RULED_OUT = -100
_MOST_DIMENSIONS, _DOCUMENTS_AT_ONCE = 200, 2**15
_LETTERS, _LEAST_LIKENESS = TermOptions(gram=3), 0.3
# A vector that is shorter is only rounding error.
NOISE = 1e-3


def first_guesses(
    documents: Documents, cues: Documents, titles: Titles, rows: Ints, terms: Ints
) -> tuple[Floats, Floats]:
    """How well each of these documents fits each class, and how strongly it names its title.

    `terms` are those that can carry a subject from one text to another.
    """
    vocabulary, class_count, given = documents.vocabulary, len(titles.labels), titles.cues[0]
    tuning = tuning_for(vocabulary)
    weights = unit_rows(documents.weights[rows][:, terms])
    examples = unit_rows(cues.weights[class_count:][:, terms])
    owners = one_hot(given[class_count:], class_count)
    rarities = np.minimum(vocabulary.idf, tuning.most_title_idf)
    title_words = row_shares(scaled_columns(title_matrix(titles, vocabulary, WORDS), rarities))[:, terms]
    mean_examples = unit_rows((owners.T @ examples).tocsr())

    named, direct = mentions(weights, title_words), (weights @ mean_examples.T).toarray()
    if tuning.direct_votes:
        direct += spelling_cosines(documents, cues.weights[:class_count])[rows]
        direct /= np.sqrt(1 + mean_examples.power(2).sum(axis=1))
    is_heard = (named + direct).any(axis=0) | documents.vectors.any()
    if not is_heard.any():
        raise unheld("a title", titles.texts)

    votes = np.zeros_like(named)
    if len(terms):
        lifts = term_lifts(sparse.vstack([weights, examples], "csr"), np.vstack([named, owners.toarray()]))
        targets = unit_rows(title_words) + mean_examples
        latent = latent_cosines(weights, targets, dimensions_for(*named.shape))
        votes = standardised(row_shares(weights) @ lifts) + standardised(latent)
    votes = standardised(votes + tuning.direct_votes * standardised(direct))
    meant = meaning_cosines(centred(documents.vectors[rows]), cues.vectors, given)
    votes = standardised(votes + _MEANING_VOTES * standardised(meant))
    if tuning.quotation_bonus:
        quoted = quotations(documents.weights[rows], cues.weights[:class_count])
        votes += tuning.quotation_bonus * quoted
    guesses = np.where(is_heard, votes, _RULED_OUT)
    return guesses.astype(np.float32), named.astype(np.float32)


def mentions(weights: sparse.csr_array, titles: sparse.csr_array) -> Floats:
    """How strongly each document (a row) names each title. Among those that do, the mean is 1."""
    strengths = ((weights @ titles.T) * (presence(weights) @ titles.T).power(2)).toarray()
    return ratio(strengths * np.count_nonzero(strengths, axis=0), strengths.sum(axis=0))


def dimensions_for(documents: int, class_count: int) -> list[int]:
    """No one number suits both broad and narrow classes. With an axis a document, nothing would be latent.

    >>> dimensions_for(10_000, 20), dimensions_for(40, 4)
    ([25, 50, 100, 200], [4, 5, 10, 20])
    """
    most = min(_MOST_DIMENSIONS, documents // 2)
    return [max(most // parts, class_count) for parts in (8, 4, 2, 1)]


def latent_cosines(weights: sparse.csr_array, titles: sparse.csr_array, dimensions: list[int]) -> Floats:
    """The similarity of each document to each title, along the main axes of the documents (LSA)."""
    sample = weights[:: -(-weights.shape[0] // _DOCUMENTS_AT_ONCE)]
    squares, left = truncated_svd(sample, min(max(dimensions), sample.shape[1]))
    # Beyond the matrix's rank there is only rounding error.
    kept = np.flatnonzero(squares > 1e-5 * squares[-1])[::-1]
    axes = sample.T @ (left[:, kept] / np.sqrt(squares[kept]))
    targets, cosines = titles @ axes, np.zeros((weights.shape[0], titles.shape[0]))
    for part in runtime.slices(len(cosines), _DOCUMENTS_AT_ONCE):
        places = weights[part] @ axes
        for size in dimensions:
            cosines[part] += unit_vectors(places[:, :size], NOISE) @ unit_vectors(targets[:, :size], NOISE).T
    return cosines / len(dimensions)


def spelling_cosines(documents: Documents, titles: sparse.csr_array) -> Floats:
    """The cosine of each document and each title, where `withdraw` also partly matches `withdrew`."""
    words = np.unique(titles.indices)
    letters = weights_of(learn(documents.vocabulary.terms, _LETTERS))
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
    """The cosine of each document and each class's mean cue, less what all of either kind share."""
    means = row_shares(one_hot(given, given.max() + 1).T.tocsr()) @ cues
    cosines: Floats = documents @ unit_vectors(means - means.mean(axis=0), NOISE).T
    return cosines


def centred(vectors: NDArray[Any]) -> NDArray[Any]:
    """The direction of each row from the mean row. Rows of zeros stay so."""
    return unit_vectors((vectors - vectors.mean(axis=0)) * vectors.any(axis=1, keepdims=True), NOISE)


def standardised(scores: Floats) -> Floats:
    """Each row centred, and the whole scaled to a deviation of 1."""
    shifted = scores - scores.mean(axis=1, keepdims=True)
    return ratio(shifted, shifted.std())
