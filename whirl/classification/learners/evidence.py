"""Put the evidence for votes into words."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from whirl.classification.features.matrices import strongest
from whirl.classification.features.neighbours import Neighbours
from whirl.classification.inputs.training import Training
from whirl.classification.learners.base import Votes
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, best_first, find, offsets_of, ranges, rank_in_run, sort_order
from whirl.errors import quoted
from whirl.similarity.folding import words_of

_MATCHES, _WORDS = 3, 5


def matched_examples(training: Training, votes: Votes, *found: Neighbours, most: int = _MATCHES) -> list[str]:
    """For each vote, the best matches that have its label."""
    matches = Neighbours(*map(np.concatenate, zip(*found, strict=True)))
    keys = votes.rows * training.class_count + votes.labels
    order = np.argsort(keys)
    owners = find(keys[order], matches.rows * training.class_count + training.labels[matches.examples])
    kept = np.flatnonzero(owners >= 0)
    kept = kept[sort_order([owners[kept], best_first(matches.scores[kept])])]
    kept = kept[rank_in_run(owners[kept]) < most]
    phrases = [
        f"{score:.2g} {quoted(training.texts[example].as_py())}"
        + (f" via {quoted(training.background.texts[bridge].as_py())}" if bridge >= 0 else "")
        for example, bridge, score in zip(*(column[kept].tolist() for column in matches[1:]), strict=True)
    ]
    return _lines(len(keys), order[owners[kept]], phrases, "; ")


def telling_words(
    texts: pa.Array, votes: Votes, features: Callable[[pa.Array], sparse.csr_array], weights: Floats
) -> list[str]:
    """For each vote, the words of its text whose terms do most to lift its label above the average class."""
    holders, words = _written_words(texts)
    said, cells = holders[votes.rows].tocoo(), features(texts)[votes.rows].tocoo()
    cells.data = cells.data * (weights[cells.col, votes.labels[cells.row]] - weights.mean(axis=1)[cells.col])
    terms = features(words)[said.col].tocoo()
    keys = cells.row.astype(np.int64) * cells.shape[1] + cells.col
    order = np.argsort(keys)
    places = find(keys[order], said.row[terms.row].astype(np.int64) * cells.shape[1] + terms.col)
    lifts = np.bincount(terms.row, np.append(cells.data[order], 0)[places], said.nnz).astype(np.float64)
    kept = strongest(said.row, lifts, _WORDS)
    phrases = words.take(arrow.from_numpy(said.col[kept])).to_pylist()
    return _lines(len(votes.rows), said.row[kept], phrases, ", ")


def _written_words(texts: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """Which words each text holds, and their spellings. In a script with no spaces, they are its terms."""
    pieces = pc.split_pattern_regex(texts, r"[^\pL\pN\pM'’]+")
    encoded = pc.dictionary_encode(pc.utf8_trim(pieces.flatten(), "'’"))
    numbers: dict[str, int] = {}
    parts = [
        [numbers.setdefault(word, len(numbers)) for word in ([piece] if len(split) == 1 else split)]
        for piece in encoded.dictionary.to_pylist()
        for split in [words_of(piece.replace("'", "").replace("’", ""))]
    ]
    offsets, codes = offsets_of(np.array(list(map(len, parts)), np.int64)), arrow.to_numpy(encoded.indices)
    counts = np.diff(offsets)[codes]
    columns = np.fromiter(chain.from_iterable(parts), np.int64)[ranges(offsets[codes], counts)]
    rows = arrow.to_numpy(pc.list_parent_indices(pieces)).repeat(counts)
    holders = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(texts), len(numbers)))
    return holders, arrow.from_strings(list(numbers))


def _lines(count: int, owners: Ints, phrases: list[str], separator: str) -> list[str]:
    lines: list[list[str]] = [[] for _ in range(count)]
    for owner, phrase in zip(owners.tolist(), phrases, strict=True):
        lines[owner].append(phrase)
    return list(map(separator.join, lines))
