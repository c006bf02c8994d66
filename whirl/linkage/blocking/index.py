"""An inverted index of records, in which new ones find their candidates. It is all arrays, to be stored."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Ints, offsets_of, ranges, sort_order
from whirl.kernels.search.blocking import Probes, Sparse, Sums, nominate
from whirl.kernels.strings.tokens import split_pieces
from whirl.linkage.kinds.base import Kind
from whirl.linkage.kinds.values import hashes_of
from whirl.linkage.records import Cells
from whirl.linkage.tables import Pairs, distinct_keys

Hashes = NDArray[np.uint64]

_POSTINGS, _WIDTH = 40_000, 20
# A term with an odd hash says again what the record's words do, and counts for less.
_WEIGHTS, _ODD = np.array([1, 0.5], np.float32), np.uint64(1)
_LONGEST_WITH_GRAMS = 80


class Terms(NamedTuple):
    """The record `records[n]` has the term `hashes[places[n]]`. Both may repeat."""

    hashes: Hashes
    records: Ints
    places: Ints
    count_of_records: int


def terms_of(fields: Sequence[Cells], kinds: Sequence[Kind], blocks: Ints | None, has_grams: bool) -> Terms:
    """Each field's values, and its words and their 3-grams, which are the same terms in any field."""
    (texts, cells, _), count = Cells.stacked(fields), len(fields[0].places)
    sizes, is_given = [len(field.texts) for field in fields], arrow.validity(texts)
    has_words = np.array([kind.splits == "words" for kind in kinds]).repeat(sizes)
    is_split = np.array([kind.splits is not None for kind in kinds]).repeat(sizes)
    salts = np.arange(2, 2 * len(fields) + 1, 2, dtype=np.uint64).repeat(sizes)
    data, offsets = arrow.bytes_of(texts)

    # Each part has its terms, text by text, and where each text's begin and how many they are.
    wholes = (hashes_of(texts) ^ salts) & ~_ODD | has_words
    parts = [(wholes, np.arange(len(texts)), is_given & (has_words | ~is_split))]
    starts, letters, ends = split_pieces(data, offsets, is_given & is_split)
    counts = starts[1:] - starts[:-1]
    pieces = hashes_of(arrow.from_bytes(letters, ends)) ^ (salts * ~has_words).repeat(counts)
    parts.append((pieces & ~_ODD, starts[:-1], counts))
    if has_grams:
        lengths = offsets[1:] - offsets[:-1]
        counts = np.maximum(lengths - 2, 0) * (has_words & is_given & (lengths <= _LONGEST_WITH_GRAMS))
        at = ranges(offsets[:-1], counts)
        grams = sum(data[at + step].astype(np.uint64) << np.uint64(8 * step + 1) for step in range(3))
        parts.append((grams | _ODD, offsets_of(counts)[:-1], counts))

    filled = np.flatnonzero(cells >= 0)
    owners, cells, first = filled % max(count, 1), cells[filled], 0
    records, places = [], []
    for hashes, starts, counts in parts:
        own = counts[cells].astype(np.int64)
        records.append(owners.repeat(own))
        places.append(ranges(first + starts[cells], own))
        first += len(hashes)
    found = [hashes for hashes, _, _ in parts]
    if blocks is not None:
        found.append(blocks.view(np.uint64) & ~_ODD)
        records.append(np.arange(count))
        places.append(first + np.arange(count))
    return Terms(np.concatenate(found), np.concatenate(records), np.concatenate(places), count)


class TermIndex(NamedTuple):
    """The `postings` of each term, in the order of their `hashes`."""

    hashes: Hashes
    postings: Sparse
    size: int

    @classmethod
    def of(cls, terms: Terms, searched: range) -> Self:
        """Only the records that are `searched` can be found."""
        hashes, numbers = np.unique(terms.hashes, return_inverse=True)
        is_kept = (terms.records >= searched.start) & (terms.records < searched.stop)
        keys = distinct_keys(numbers[terms.places[is_kept]] << 32 | terms.records[is_kept])
        records, frequencies = keys.astype(np.int32), np.bincount(keys >> 32, minlength=len(hashes))
        hashes, frequencies = hashes[frequencies > 0], frequencies[frequencies > 0]
        weights = _weights(hashes, frequencies, terms.count_of_records).repeat(frequencies)
        weights /= np.sqrt(np.bincount(records, weights**2)).astype(np.float32)[records]
        return cls(hashes, Sparse(offsets_of(frequencies), records, weights), terms.count_of_records)

    def candidates(self, terms: Terms) -> Pairs:
        """Each new record with those that share the most."""
        ranks = self.hashes.searchsorted(terms.hashes)[terms.places]
        is_known = ranks < len(self.hashes)
        is_known[is_known] = self.hashes[ranks[is_known]] == terms.hashes[terms.places[is_known]]
        probes, numbers = np.divmod(distinct_keys((terms.records << 32 | ranks)[is_known]), 2**32)
        frequencies = self.postings.starts[numbers + 1] - self.postings.starts[numbers]
        order, count = sort_order([probes, frequencies]), terms.count_of_records
        vectors = Probes(
            offsets_of(np.bincount(probes, minlength=count)),
            np.column_stack([numbers[order], order]).astype(np.uint32),
            _weights(self.hashes[numbers], frequencies, self.size),
        )
        best, scores = np.zeros((count, _WIDTH), np.int32), np.zeros((count, _WIDTH), np.float32)
        rows, selves, sums = np.arange(count), np.full(count, -1), Sums.new(self.size, _POSTINGS)
        nominate(vectors, rows, selves, self.postings, _POSTINGS, sums, best, scores)
        return Pairs(scores.nonzero()[0], best[scores > 0].astype(np.int64))


def _weights(hashes: Hashes, frequencies: Ints, count: int) -> NDArray[np.float32]:
    return np.asarray(np.log((count + 2) / frequencies) * _WEIGHTS[hashes & _ODD], np.float32)
