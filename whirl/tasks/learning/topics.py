"""Describe a short text by the topics of the background texts that are nearest to it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import linalg, sparse

from whirl.columns import arrow
from whirl.columns.arrays import offsets_of
from whirl.support import runtime
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.matches import ask
from whirl.tasks.learning.matrices import TermSpace
from whirl.tasks.programs import positions

Dense = NDArray[np.float32]

_TOPICS = 300
_NEIGHBOURS = 100
_ROUNDS = 4
# The grams find a word's relatives where the background lacks the word itself.
_SIMILARITIES = ("words", "chars=4")


def topics_of(background: Corpus) -> Dense:
    """A unit vector for each text: its place on the main axes of the texts' similarities (LSA).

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
    return unit_vectors(basis @ (axes * values))


def nearness(texts: pa.Array, background: Corpus) -> list[sparse.csr_array]:
    """For each kind of term, how much each background text counts for each text."""
    if background.expected is None:
        return _search(texts, background)
    rows = arrow.to_numpy(pc.index_in(texts, background.expected))
    return [matrix[rows] for matrix in background.derived(_search_expected)]


def _search_expected(background: Corpus) -> list[sparse.csr_array]:
    return _search(background.expected, background)


def _search(texts: pa.Array, background: Corpus) -> list[sparse.csr_array]:
    matrices = []
    for kind in _SIMILARITIES:
        body = f"Test(@row: i, text: x) ∧ Background(@row: n, text: b) ∧ x ~[{kind}, idf=b] b"
        program = f"Near(i, n) ?- {body} top {_NEIGHBOURS} per i."
        rows, (near,), scores = ask(background.database, texts, program, _NEIGHBOURS)
        cells = np.square(scores, dtype=np.float32), positions(near)
        offsets = offsets_of(np.bincount(rows, minlength=len(texts)))
        matrices.append(sparse.csr_array((*cells, offsets), (len(texts), len(background))))
    return matrices


def described(near: list[sparse.csr_array], topics: Dense) -> Dense:
    """A unit vector of topics for each kind of term, side by side."""
    return np.hstack([unit_vectors(matrix @ topics) for matrix in near])


def unit_vectors(vectors: Dense) -> Dense:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.ascontiguousarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
