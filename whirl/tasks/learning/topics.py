"""Describe a text by the topics of the background texts that have its terms."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import linalg, sparse

from whirl.columns.arrays import offsets_of
from whirl.jobs.programs import positions
from whirl.similarity.tfidf.options import TermOptions
from whirl.support import runtime
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.hashing import HashedVocabulary
from whirl.tasks.learning.matches import ask
from whirl.tasks.learning.matrices import WORDS, TermSpace
from whirl.tasks.learning.model import Learned

Dense = NDArray[np.float32]

_TOPICS = 300
_MOST_TERMS = 2**17
_NEIGHBOURS = 100
_ROUNDS = 4
# The grams find a word's relatives where the background lacks the word itself.
_KINDS = {"topic_words": WORDS, "topic_grams": TermOptions(gram=4)}


class Topics(NamedTuple):
    """The `places` of the background's texts; and in `learned`, its terms and their places."""

    places: Dense
    learned: Learned


def topics_of(background: Corpus) -> Topics:
    """A term's place is the sum of those of the texts that have it. Squared weights favour close ties."""
    places = _places(background)
    learned: Learned = {}
    for name, options in _KINDS.items():
        vocabulary = HashedVocabulary.among(background.texts, options, _MOST_TERMS)
        sums = _squared(background.texts, vocabulary).T @ places
        # They are most of a saved model, and a byte each is precise enough.
        steps = np.abs(sums).max(axis=1) / 127
        codes = np.rint(sums / np.where(steps > 0, steps, 1)[:, None]).astype(np.int8)
        learned |= vocabulary.plain(name) | {f"{name}_steps": steps, f"{name}_codes": codes}
    return Topics(places, learned)


def described(texts: pa.Array, learned: Learned) -> Dense:
    """A unit vector of topics for each kind of term, side by side."""
    parts = []
    for name, options in _KINDS.items():
        weights = _squared(texts, HashedVocabulary.from_plain(learned, name, options))
        used = np.unique(weights.indices)
        term_places = learned[f"{name}_codes"][used] * learned[f"{name}_steps"][used, None]
        parts.append(unit_vectors(weights[:, used] @ term_places))
    return np.hstack(parts)


def nearness(texts: pa.Array, background: Corpus) -> sparse.csr_array:
    """For each text, its squared similarities to its nearest background texts, added up over the kinds."""
    total = sparse.csr_array((len(texts), len(background)), dtype=np.float32)
    for options in _KINDS.values():
        body = f"Test(@row: i, text: x) ∧ Background(@row: n, text: b) ∧ x ~[{options}, idf=b] b"
        program = f"Near(i, n) ?- {body} top {_NEIGHBOURS} per i."
        rows, (near,), scores = ask(background.database, texts, program, _NEIGHBOURS)
        cells = np.square(scores, dtype=np.float32), positions(near)
        offsets = offsets_of(np.bincount(rows, minlength=len(texts)))
        total += sparse.csr_array((*cells, offsets), total.shape)
    return total


def _squared(texts: pa.Array, vocabulary: HashedVocabulary) -> sparse.csr_array:
    return vocabulary.matrix(texts).weights.power(2).astype(np.float32)


def _places(background: Corpus) -> Dense:
    """Each text's place on the main axes of the texts' similarities (LSA), from the mean of them all.

    An axis counts by its eigenvalue, so the broad ones lead and their number matters little.
    """
    space = TermSpace(background.texts)
    weights, is_shared = space.own.weights.astype(np.float32), space.vocabulary.frequencies > 1
    # A term of one text only adds to that text's similarity to itself. Most terms are such.
    shared, private = weights[:, is_shared], weights[:, ~is_shared].power(2).sum(axis=1)[:, None]
    shape = len(background), min(_TOPICS, len(background))
    image = np.random.default_rng(0).standard_normal(shape, np.float32)
    for done in range(_ROUNDS + 1):
        runtime.current().report("finding topics", done, _ROUNDS + 1)
        basis = linalg.qr(image, mode="economic", overwrite_a=True, check_finite=False)[0]
        image = shared @ (shared.T @ basis) + private * basis
    values, axes = np.linalg.eigh(basis.T @ image)
    # The first axis is what all the texts have in common, and would drown the others.
    values[-1] = values[-2:][0]
    places = unit_vectors(basis @ (axes * values))
    # Else the common terms of a long text would add up to the mean place, and drown its subject.
    places -= places.mean(axis=0)
    return places


def unit_vectors(vectors: Dense) -> Dense:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.ascontiguousarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
