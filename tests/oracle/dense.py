"""The same definitions on whole matrices, for tables that are too large for nested loops."""

import numpy as np

from tests.oracle.scores import ALMOST_ONE


def rounded(scores):
    scale = np.full(scores.shape, 1e9)
    while (small := (scores > 0) & (scores * scale < 1e8)).any():
        scale[small] *= 10
    return np.floor(scores * scale + 0.4999713) / scale


def similarities(space, left, right, weight=None):
    """The score of each text of `left` against each text of `right`."""
    vectors = [[{} if text is None else space.vector(text) for text in side] for side in (left, right)]
    shared = set().union(*vectors[0]) & set().union(*vectors[1])
    places = {term: place for place, term in enumerate(sorted(shared))}
    matrices = [np.zeros((len(side), len(places))) for side in vectors]
    for side, matrix in zip(vectors, matrices, strict=True):
        for row, vector in enumerate(side):
            for term in shared.intersection(vector):
                matrix[row, places[term]] = vector[term]
    exact = matrices[0] @ matrices[1].T
    cosines = np.where(exact >= 1 - 1e-13, 1.0, np.minimum(rounded(exact), ALMOST_ONE))
    if weight is None:
        return cosines
    missing = np.logical_or.outer(*([text is None for text in side] for side in (left, right)))
    return rounded(np.where(missing, 1 - weight / 2, 1 - weight + weight * cosines))


def best(scores, count, per):
    """Rows of indexes and a score, best first: `count` of them for each index of the axis `per`, or in all.

    `scores` has an axis for each relation literal, in their order, so a stable sort leaves ties in row order.
    """
    indexes = np.nonzero(scores)
    found = scores[indexes]
    ranked = np.argsort(-found, kind="stable")
    groups = np.zeros_like(ranked) if per is None else indexes[per][ranked]
    kept = np.zeros(len(ranked), bool)
    for group in np.unique(groups):
        kept[np.flatnonzero(groups == group)[:count]] = True
    chosen = ranked[kept]
    return list(zip(*(axis[chosen].tolist() for axis in indexes), found[chosen].tolist(), strict=True))
