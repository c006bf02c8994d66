"""Finds the records that share the most with one new record, as `candidates` does for a whole table."""

import threading
from bisect import bisect_left

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array as Matrix
from scipy.sparse import hstack

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.kernels.nomination import Sparse, nominate
from whirl.similarity.learned.candidates import sparse_of

_POSTINGS, _WIDTH = 40_000, 20


class Directory:
    """The places of distinct texts. A dict of millions would take ten times the memory."""

    def __init__(self, texts: pa.Array) -> None:
        self._order = arrow.to_numpy(pc.sort_indices(texts)).astype(np.int64)
        letters, starts = arrow.bytes_of(texts)
        self._letters, self._starts = letters.data, starts.data

    def place_of(self, text: str | None) -> int:
        if text is None:
            return -1
        wanted, order = text.encode(), self._order.data
        rank = bisect_left(order, wanted, key=self._spelling)
        return order[rank] if rank < len(order) and self._spelling(order[rank]) == wanted else -1

    def _spelling(self, place: int) -> bytes:
        return bytes(self._letters[self._starts[place] : self._starts[place + 1]])


class Retriever:
    """Each of the `parts` has a row for each record, and a column for each term of one kind."""

    def __init__(self, parts: list[Matrix]) -> None:
        terms = hstack(parts, "csr")
        self._firsts = np.cumsum([0, *(part.shape[1] for part in parts)])
        self._frequencies = np.bincount(terms.indices, minlength=terms.shape[1])
        self._rarities = np.log((terms.shape[0] + 2) / self._frequencies.clip(1)).astype(np.float32)
        terms.data *= self._rarities[terms.indices]
        norms = np.sqrt(terms.power(2) @ np.ones(terms.shape[1], np.float32))
        terms.data /= norms.repeat(np.diff(terms.indptr))
        # A probe never finds its own number, so the records count from 1, and it is 0.
        postings = sparse_of(terms.tocsc())
        self._postings = postings._replace(columns=postings.columns + np.int32(1))
        self._sums, self._touched = (
            np.zeros(terms.shape[0] + 1, np.float32),
            np.empty(_POSTINGS + 1, np.int32),
        )
        self._lock = threading.Lock()

    def nearest(self, terms: list[Ints]) -> Ints:
        """The probe has these terms of each kind; -1 is one that no record has."""
        own = np.unique(
            np.concatenate(
                [first + some[some >= 0] for first, some in zip(self._firsts, terms, strict=False)]
            )
        )
        own = own[np.argsort(self._frequencies[own], kind="stable")].astype(np.int32)
        probe = Sparse(np.array([0, len(own)]), own, self._rarities[own])
        best, scores = np.zeros((1, _WIDTH), np.int32), np.zeros((1, _WIDTH), np.float32)
        with self._lock:
            nominate(
                probe,
                np.zeros(1, np.int64),
                self._postings,
                _POSTINGS,
                self._sums,
                self._touched,
                best,
                scores,
            )
        return np.sort(best[scores > 0].astype(np.int64)) - 1
