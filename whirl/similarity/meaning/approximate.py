"""Approximate search. FAISS nominates from the nearest clusters, and its nominees are scored exactly."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.kernels.search.dense import offer_nominees
from whirl.kernels.search.top_k import Heaps, Probes
from whirl.similarity.meaning.hub import needing_extra
from whirl.similarity.meaning.index import DenseIndex
from whirl.similarity.meaning.network import Vectors
from whirl.similarity.meaning.sides import Embedded
from whirl.similarity.protocols import Items
from whirl.support import runtime

with needing_extra():
    import faiss

# A smaller column is searched exactly in about the time that its index would take to build.
LEAST_VECTORS = 20_000
_TRAINED_A_CLUSTER, _ADDED_AT_ONCE = 64, 2**15
_NOMINEES_A_HIT, _SPARE_NOMINEES = 4, 32
# The error of a compressed product, in standard deviations, times the root of the number of dimensions.
_ERROR = 4 * 0.4


def approximate_index(items: Items, indexed: Embedded, probing: Embedded, clusters: int) -> DenseIndex:
    """The clusters know nothing of keys, priors or filters. Where those decide, the search is exact."""
    exact, count = DenseIndex(items, indexed, probing), len(indexed.dense.norms)
    is_plain = items.keys is None and exact.least_prior == exact.greatest_prior
    if is_plain and len(exact.given.entries.rows) >= max(LEAST_VECTORS, count // 2):
        return _ClusteredIndex(items, indexed, probing, clusters)
    return exact


class _ClusteredIndex(DenseIndex):
    first_room = 32

    def __init__(self, items: Items, indexed: Embedded, probing: Embedded, clusters: int) -> None:
        super().__init__(items, indexed, probing)
        self._clusters = clusters
        self._lists = indexed.memo.get("lists", lambda: _lists_of(indexed))
        # The last is for the -1 with which FAISS fills a short row.
        self._entry_of = np.full(len(indexed.dense.norms) + 1, -1)
        self._entry_of[self.given.entries.rows] = np.arange(len(self.given.entries.rows))

    def offer(self, probes: Probes, heaps: Heaps, tuning: runtime.Tuning) -> None:
        width = heaps.k * _NOMINEES_A_HIT + _SPARE_NOMINEES
        if not len(probes.rows) or width * self._lists.nlist > self._clusters * self._lists.ntotal:
            return super().offer(probes, heaps, tuning)
        queries, wish = self.given.queries.values[probes.rows], faiss.SearchParametersIVF()
        wish.nprobe = self._clusters
        with _threads(1):
            products, rows = self._lists.search(_padded(queries), width, params=wish)
        rough = self.given._replace(error=_ERROR / math.sqrt(queries.shape[1]))
        offer_nominees(rough, probes, heaps, self._entry_of[rows], products)


def _lists_of(indexed: Embedded) -> Any:
    def build() -> NDArray[np.uint8]:
        image: NDArray[np.uint8] = faiss.serialize_index(_built(indexed.dense.values[:-1]))
        return image

    return faiss.deserialize_index(indexed.derived(("lists", faiss.__version__), build))


def _built(vectors: Vectors) -> Any:
    """As many clusters as each has vectors. A vector is kept as four bits for each pair of its numbers."""
    run, count, width = runtime.current(), len(vectors), _padded(vectors[:0]).shape[1]
    clusters = math.isqrt(count)
    lists = faiss.index_factory(width, f"IVF{clusters},PQ{width // 2}x4fsr", faiss.METRIC_INNER_PRODUCT)
    sample = np.random.default_rng(0).choice(count, min(clusters * _TRAINED_A_CLUSTER, count), replace=False)
    run.report("clustering")
    with _threads(run.threads):
        lists.train(_padded(vectors[sample]))
        for part in runtime.slices(count, _ADDED_AT_ONCE):
            run.report("indexing", part.start, count)
            lists.add(_padded(vectors[part]))
    return lists


def _padded(vectors: Vectors) -> Vectors:
    return np.pad(vectors, [(0, 0), (0, 1)]) if vectors.shape[1] % 2 else vectors


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
