"""Put the evidence for votes into words."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, best_first, find, rank_in_run, sort_order
from whirl.errors import quoted
from whirl.tasks.learning.matches import Matches
from whirl.tasks.learning.model import Training, Votes

_MATCHES, _TERMS = 3, 5


def matched_examples(training: Training, votes: Votes, *found: Matches, most: int = _MATCHES) -> list[str]:
    """For each vote, the best matches that have its label."""
    matches = Matches(*map(np.concatenate, zip(*found, strict=True)))
    keys = votes.rows * training.classes + votes.labels
    order = np.argsort(keys)
    owners = find(keys[order], matches.rows * training.classes + training.labels[matches.examples])
    kept = np.flatnonzero(owners >= 0)
    kept = kept[sort_order([owners[kept], best_first(matches.scores[kept])])]
    kept = kept[rank_in_run(owners[kept]) < most]
    phrases = [
        f"{score:.2g} {quoted(training.texts[example].as_py())}"
        + (f" via {quoted(training.background.texts[bridge].as_py())}" if bridge >= 0 else "")
        for example, bridge, score in zip(*(column[kept].tolist() for column in matches[1:]), strict=True)
    ]
    return _lines(len(keys), order[owners[kept]], phrases, "; ")


def telling_terms(matrix: sparse.csr_array, weights: Floats, terms: list[str], votes: Votes) -> list[str]:
    """For each vote, the terms of its text that do most to lift its label above the average class."""
    cells = matrix[votes.rows].tocoo()
    lifts = cells.data * (weights[cells.col, votes.labels[cells.row]] - weights.mean(axis=1)[cells.col])
    kept = strongest(cells.row, lifts, _TERMS)
    return _lines(len(votes.rows), cells.row[kept], [terms[term] for term in cells.col[kept].tolist()], ", ")


def strongest(owners: Ints, lifts: Floats, most: int) -> Ints:
    """The positions of each owner's greatest positive lifts."""
    order = np.lexsort([-lifts, owners])
    return order[(rank_in_run(owners[order]) < most) & (lifts[order] > 0)]


def _lines(count: int, owners: Ints, phrases: list[str], separator: str) -> list[str]:
    lines: list[list[str]] = [[] for _ in range(count)]
    for owner, phrase in zip(owners.tolist(), phrases, strict=True):
        lines[owner].append(phrase)
    return list(map(separator.join, lines))
