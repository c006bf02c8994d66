"""The candidate pairs of a table, in time linear in its size.

A record is a bag of terms: its words, its whole values, its fields two at a time and, in a table that is
small enough, the 3-grams of its words. Those that share its rarest terms are its candidates.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array as Matrix
from scipy.sparse import hstack

from whirl.columns.arrays import Ints, group, offsets_of
from whirl.kernels.search.blocking import Sparse, nominate
from whirl.linkage.records import Field, Records
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import tokenise
from whirl.support import runtime
from whirl.support.runtime import parallel_map

# What a table may spend in all, and what each record may at least.
_POSTINGS, _POSTINGS_EACH = 1e8, 100
_PAIRS, _PAIRS_EACH = 5e5, 3
_MOST_EACH, _MOST_FROM_LARGER = 30, 3
_MOST_WORDS_FOR_GRAMS = 5e5
_COMBINED_FIELDS, _FEW_FIELDS = 6, 3
# A field of more words than this is scaled down, so that a description does not drown a name.
_USUAL_WORDS = 8
_GRAM_WEIGHT, _COMBINED_WEIGHT = 0.45, 0.5
_ROWS_PER_TASK = 2**13

# What makes the terms of one kind, and whether they count towards a record's length. The others are a bonus.
TermSource = tuple[Callable[[], Matrix], bool]


class Blocker:
    def __init__(self, records: Records) -> None:
        runtime.current().report("indexing")
        self._records, self._terms = records, _terms(records)

    def candidates(self) -> Pairs:
        """In ascending order."""
        records, probes = self._records, range(self._records.probes)
        width = int(np.clip(4 * _PAIRS / max(len(probes), 1), 2 * _PAIRS_EACH, _MOST_EACH))
        found = [_search(self._terms, probes, records.targets, width)]
        if records.link_only:
            found.append(_search(self._terms, records.targets, probes, _MOST_FROM_LARGER))
        pairs = Pairs.of(distinct_keys(Pairs.stacked(found).keys(len(records))), len(records))
        return pairs if records.exclusive is None else pairs.take(records.may_match(pairs))

    def sample(self, count: int) -> Pairs:
        """The best candidates of the first few probes."""
        probes = range(min(count, self._records.probes))
        return _search(self._terms, probes, self._records.targets, _MOST_FROM_LARGER)

    def neighbours(self) -> Pairs:
        """In a join, the nearest pairs among the targets: how alike different things are there."""
        if not self._records.link_only:
            return Pairs.of(np.empty(0, np.int64), 1)
        return _search(self._terms, self._records.targets, self._records.targets, _MOST_FROM_LARGER)


def sparse_of(matrix: Matrix) -> Sparse:
    return Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


def _search(terms: Matrix, probing: range, indexed: range, width: int) -> Pairs:
    """Each probe keeps its best few. Beyond those, the best pairs stay, whichever probe they belong to."""
    run, rows = runtime.current(), np.arange(probing.start, probing.stop)
    by_term = (terms if len(indexed) == terms.shape[0] else terms[indexed.start : indexed.stop]).tocsc()
    probes = sparse_of(terms)
    postings = Sparse(
        by_term.indptr.astype(np.int64), (by_term.indices + indexed.start).astype(np.int32), by_term.data
    )
    del by_term
    budget = int(max(_POSTINGS / max(len(rows), 1), _POSTINGS_EACH))
    best, scores = np.zeros((len(rows), width), np.int32), np.zeros((len(rows), width), np.float32)

    parts = runtime.slices(len(rows), _ROWS_PER_TASK)
    work = partial(_nominees, probes, postings, budget, width)
    work(rows[:0])  # loads the kernel on this thread
    for part, found in zip(parts, parallel_map(work, [rows[part] for part in parts]), strict=True):
        best[part], scores[part] = found
        run.report("finding candidates", part.stop, len(rows))
    sure = _PAIRS_EACH if len(rows) * _PAIRS_EACH <= _PAIRS else 1
    further, room = scores[:, sure:].ravel(), int(max(_PAIRS, len(rows) * 0.6))
    floor = np.partition(further, -room)[-room] if len(further) > room else 0
    owners, ranks = np.nonzero(scores > np.where(np.arange(width) < sure, 0, floor))
    return Pairs(rows[owners], best[owners, ranks].astype(np.int64))


def _nominees(
    probes: Sparse, postings: Sparse, budget: int, width: int, rows: Ints
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The best records for each of these, and their scores."""
    count = len(probes.starts) - 1
    sums, touched = np.zeros(count, np.float32), np.empty(min(budget, count) + 1, np.int32)
    best, scores = np.zeros((len(rows), width), np.int32), np.zeros((len(rows), width), np.float32)
    nominate(probes, rows, rows, postings, budget, sums, touched, best, scores)
    return best, scores


def _terms(records: Records) -> Matrix:
    """A unit vector for each record, without the terms that no other has, numbered from rare to frequent."""
    blocks = None if records.blocks is None else group([records.blocks], len(records)).labels

    def weighed(kind: TermSource) -> tuple[Matrix, NDArray[np.float32] | int]:
        make, is_counted = kind
        matrix = make() if blocks is None else _within(make(), blocks)
        frequencies = np.bincount(matrix.indices, minlength=matrix.shape[1])
        matrix.data *= np.log((len(records) + 2) / frequencies.clip(1)).astype(np.float32)[matrix.indices]
        norms = matrix.power(2) @ np.ones(matrix.shape[1], np.float32) if is_counted else 0
        is_shared = frequencies > 1
        kept = is_shared[matrix.indices]
        numbers = (np.cumsum(is_shared) - 1).astype(np.int32)
        starts = offsets_of(kept)[matrix.indptr].astype(np.int32)
        shared = matrix.data[kept], numbers[matrix.indices[kept]], starts
        return Matrix(shared, (len(records), int(is_shared.sum()))), norms

    parts, squares = zip(*runtime.current().map(weighed, list(_kinds_of_term(records))), strict=True)
    terms, norms = hstack(parts, "csr"), sum(squares, np.zeros(len(records), np.float32))
    del parts
    ranks = np.empty(terms.shape[1], np.int32)
    ranks[np.argsort(np.bincount(terms.indices, minlength=len(ranks)), kind="stable")] = np.arange(len(ranks))
    weights = terms.data / np.sqrt(norms.clip(1e-6)).repeat(np.diff(terms.indptr))
    terms = Matrix((weights, ranks[terms.indices], terms.indptr), terms.shape)
    terms.sort_indices()
    return terms


def _kinds_of_term(records: Records) -> Iterator[TermSource]:
    words = Matrix((len(records), len(records.words)), dtype=np.float32)
    for field in records.fields:
        if field.has_words:
            own = field.word_matrix()
            lengths = np.diff(own.indptr)
            own.data *= np.sqrt(_USUAL_WORDS / lengths.clip(_USUAL_WORDS)).astype(np.float32).repeat(lengths)
            words = words.maximum(own)
            if lengths.max(initial=0) > 1:
                yield partial(_one_each, field.codes, _COMBINED_WEIGHT), False
        else:
            yield (
                (partial(_one_each, field.codes, 1.0) if field.values.words is None else field.word_matrix),
                True,
            )
    if 0 < words.nnz <= _MOST_WORDS_FOR_GRAMS:
        grams = _grams(records, words)
        yield lambda: grams, True
    yield lambda: words, True
    is_broad = len(records.fields) <= _FEW_FIELDS
    keys = [own for field in records.fields if (own := _blocking_keys(field, is_broad))]
    keys.sort(key=lambda keys: -len(np.unique(keys[0][:10_000])))
    # With few fields, two that agree may not be enough, and three are affordable.
    sizes = (2, 3) if is_broad else (2,)
    for chosen in (chosen for size in sizes for chosen in combinations(keys[:_COMBINED_FIELDS], size)):
        ways = list(product(*chosen))
        for way in ways:
            yield partial(_together, way, _COMBINED_WEIGHT / len(ways) ** 0.25), False


def _together(keys: Sequence[Ints], weight: float) -> Matrix:
    is_given = np.all([key >= 0 for key in keys], 0)
    return _one_each(np.where(is_given, group(keys, len(is_given)).labels, -1), weight)


def _blocking_keys(field: Field, is_broad: bool) -> list[Ints]:
    return [np.append(keys, -1)[field.codes] for keys in field.kind.blocking_keys(field.values, is_broad)]


def _one_each(codes: Ints, weight: float) -> Matrix:
    is_given = codes >= 0
    weights: NDArray[np.float32] = np.full(int(is_given.sum()), weight, np.float32)
    parts = (weights, codes[is_given].astype(np.int32), offsets_of(is_given).astype(np.int32))
    return Matrix(parts, (len(codes), int(codes.max(initial=0)) + 1))


def _grams(records: Records, words: Matrix) -> Matrix:
    tokens = tokenise(records.words, TermOptions(gram=3, stem=None))
    spelled, grams = (
        Matrix(
            (np.ones(len(values), np.float32), values.astype(np.int32), offsets), (len(offsets) - 1, width)
        )
        for (offsets, values), width in (
            (tokens.rows, len(tokens.words.offsets) - 1),
            (tokens.words, len(tokens.terms)),
        )
    )
    found = words @ (spelled @ grams)
    found.data = np.minimum(found.data, 1) * np.float32(_GRAM_WEIGHT)
    return found


def _within(matrix: Matrix, blocks: Ints) -> Matrix:
    """The same term in two blocks becomes two."""
    labels = group(
        [matrix.indices.astype(np.int64), blocks.repeat(np.diff(matrix.indptr))], matrix.nnz
    ).labels
    return Matrix((matrix.data, labels, matrix.indptr), (matrix.shape[0], int(labels.max(initial=0)) + 1))
