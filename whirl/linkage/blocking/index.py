"""The terms of a table's records, kept so that new records can find their candidates there."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array

from whirl.columns.arrays import Ints, offsets_of, sort_order
from whirl.columns.column import Column
from whirl.kernels.search.blocking import Sparse, nominate
from whirl.linkage.blocking.candidates import sparse_of
from whirl.linkage.kinds.values import hashes_of
from whirl.linkage.records import Records
from whirl.linkage.tables import Pairs, distinct_keys

_POSTINGS, _WIDTH = 40_000, 20
# Of a term that says again what a record's words do.
_REPEATED = 0.5


class Directory:
    """The places of distinct texts, by their hashes. A dict of millions would take ten times the memory."""

    def __init__(self, texts: pa.Array) -> None:
        hashes = hashes_of(texts)
        order = np.argsort(hashes)
        self._hashes, self._places = np.append(hashes[order], np.uint64(0)), np.append(order, -1)

    def find(self, texts: pa.Array) -> Ints:
        """-1 for one that is not there. One more -1 follows, for the code of a blank."""
        hashes = hashes_of(texts)
        ranks = self._hashes[:-1].searchsorted(hashes)
        return np.append(np.where(self._hashes[ranks] == hashes, self._places[ranks], -1), -1)


class Terms(NamedTuple):
    """The record `records[n]` has the term `texts[places[n]]`, or none if that place is -1."""

    texts: pa.Array
    records: Ints
    places: Ints
    weight: float = 1.0

    @classmethod
    def of(cls, column: Column) -> "Terms":
        """A term for each record."""
        return cls(column.distinct, np.arange(len(column)), column.codes)


def terms_of(records: Records) -> Iterator[Terms]:
    """The words, and then each field's values."""
    everyone, (offsets, words) = np.arange(len(records)), records.bags
    yield Terms(records.words, everyone.repeat(np.diff(offsets)), words.astype(np.int64))
    for field in records.fields:
        values = field.values
        if field.has_words or values.words is None:
            yield Terms(values.texts, everyone, field.codes, _REPEATED if field.has_words else 1)
        else:
            owners, parts = values.words_of(field.codes)
            yield Terms(values.vocabulary, owners, parts.astype(np.int64))


class TermIndex:
    """Of so many records, those that are `searched` can be found."""

    def __init__(self, terms: Sequence[Terms], count: int, searched: range) -> None:
        self._vocabularies = [(each.texts, Directory(each.texts)) for each in terms]
        self._firsts = offsets_of(np.array([len(each.texts) for each in terms]))
        parts = []
        for (_, records, places, weight), first in zip(terms, self._firsts, strict=False):
            kept = (places >= 0) & (records >= searched.start) & (records < searched.stop)
            own = records[kept].astype(np.int32), (places[kept] + first).astype(np.int32)
            parts.append((np.full(len(own[0]), weight, np.float32), *own))
        weights, records, numbers = map(np.concatenate, zip(*parts, strict=True))
        self._frequencies = np.bincount(numbers, minlength=self._firsts[-1])
        self._rarities = np.log((len(searched) + 2) / self._frequencies.clip(1)).astype(np.float32)
        weights *= self._rarities[numbers]
        weights /= np.sqrt(np.bincount(records, weights**2, count)).astype(np.float32)[records]
        self._postings = sparse_of(csc_array((weights, (records, numbers)), (count, self._firsts[-1])))
        self._sums, self._touched = np.zeros(count, np.float32), np.empty(_POSTINGS + 1, np.int32)
        self._lock = threading.Lock()

    def candidates(self, terms: Sequence[Terms], count: int) -> Pairs:
        """Each of so many new records, which have these terms, with the indexed ones that share the most."""
        keys = []
        for own, (texts, directory), first in zip(terms, self._vocabularies, self._firsts, strict=False):
            places = own.places if own.texts is texts else directory.find(own.texts)[own.places]
            keys.append((own.records << 32 | places + first)[places >= 0])
        probes, numbers = np.divmod(distinct_keys(np.concatenate(keys)), 2**32)
        numbers = numbers[sort_order([probes, self._frequencies[numbers]])].astype(np.int32)
        vectors = Sparse(offsets_of(np.bincount(probes, minlength=count)), numbers, self._rarities[numbers])
        best, scores = np.zeros((count, _WIDTH), np.int32), np.zeros((count, _WIDTH), np.float32)
        rows, selves = np.arange(count), np.full(count, -1)
        with self._lock:
            nominate(
                vectors, rows, selves, self._postings, _POSTINGS, self._sums, self._touched, best, scores
            )
        return Pairs(scores.nonzero()[0], best[scores > 0].astype(np.int64))
