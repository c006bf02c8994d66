"""The cosine of dense vectors: its one definition, and searches that offer pairs to it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.search.scores import rounded
from whirl.kernels.search.top_k import (
    PAIRS_SCORED,
    Entries,
    Heaps,
    Marks,
    Probes,
    SecondCosine,
    floor_of,
    offer,
    sort_heap,
)

_STRETCH = 64


class Dense(NamedTuple):
    """Vectors of length 1, as nearly as float32 allows. `norms` holds their squared lengths."""

    values: NDArray[np.float32]
    norms: Floats


class DenseSearch(NamedTuple):
    """No entry's prior exceeds `greatest_prior`, and no product is off its cosine by more than `error`."""

    queries: Dense
    vectors: Dense
    entries: Entries
    marks: Marks
    second: SecondCosine
    greatest_prior: float
    error: float


@routine
def _dot(one: NDArray[np.float32], i: int, other: NDArray[np.float32], j: int) -> float:
    """Products of float32 are exact in float64, and the sums have a fixed order, so every machine agrees."""
    width = one.shape[1]
    first = second = third = fourth = 0.0
    for step in range(width >> 2):
        at = step << 2
        first += np.float64(one[i, at]) * other[j, at]
        second += np.float64(one[i, at + 1]) * other[j, at + 1]
        third += np.float64(one[i, at + 2]) * other[j, at + 2]
        fourth += np.float64(one[i, at + 3]) * other[j, at + 3]
    for at in range(width & ~3, width):
        first += np.float64(one[i, at]) * other[j, at]
    return (first + second) + (third + fourth)


@routine
def _cosine(one: Dense, i: int, other: Dense, j: int) -> float:
    """Equal vectors score exactly 1, and those that point apart 0."""
    product = _dot(one.values, i, other.values, j)
    return rounded(min(product / math.sqrt(one.norms[i] * other.norms[j]), 1.0)) if product > 0 else 0.0


@kernel
def fill_norms(vectors: Dense) -> None:
    for row in range(len(vectors.norms)):
        vectors.norms[row] = _dot(vectors.values, row, vectors.values, row)


@kernel
def dense_cosines(one: Dense, rows: Ints, other: Dense, other_rows: Ints, scores: Floats) -> None:
    for pair in range(len(scores)):
        scores[pair] = _cosine(one, rows[pair], other, other_rows[pair])


@routine
def _consider(search: DenseSearch, probes: Probes, heaps: Heaps, probe: int, entry: int) -> None:
    similarity = _cosine(search.queries, probes.rows[probe], search.vectors, search.entries.rows[entry])
    heaps.work[PAIRS_SCORED] += 1
    offer(heaps, probes, probe, search.entries, search.marks, search.second, entry, similarity)


@routine
def _least_product(search: DenseSearch, probes: Probes, heaps: Heaps, probe: int, prior: float) -> np.float32:
    return np.float32(max(floor_of(heaps, probes, probe) / prior, heaps.threshold) - search.error)


@kernel
def offer_products(
    search: DenseSearch,
    probes: Probes,
    heaps: Heaps,
    first_probe: int,
    first_entry: int,
    products: NDArray[np.float32],
) -> None:
    """`products` has a row for each of a run of probes, and a column for each of a run of entries."""
    count, priors = products.shape[1], search.entries.priors
    for row in range(len(products)):
        probe = first_probe + row
        if probes.firsts[probe] == probes.lasts[probe]:
            continue
        least = _least_product(search, probes, heaps, probe, search.greatest_prior)
        for start in range(0, count, _STRETCH):
            if start + _STRETCH <= count:
                is_reached = False
                for lane in range(_STRETCH):
                    is_reached |= products[row, np.uint64(start + lane)] >= least
                if not is_reached:
                    continue
            for column in range(start, min(start + _STRETCH, count)):
                product, entry = products[row, column], first_entry + column
                if product >= least and product >= _least_product(
                    search, probes, heaps, probe, priors[entry]
                ):
                    _consider(search, probes, heaps, probe, entry)
                    least = _least_product(search, probes, heaps, probe, search.greatest_prior)


@kernel
def offer_stretches(search: DenseSearch, probes: Probes, heaps: Heaps, chosen: Ints) -> None:
    """Scores every entry that has the key of one of the chosen probes."""
    for probe in chosen:
        for entry in range(probes.firsts[probe], probes.lasts[probe]):
            _consider(search, probes, heaps, probe, entry)


@kernel
def offer_nominees(
    search: DenseSearch, probes: Probes, heaps: Heaps, nominees: Ints, products: NDArray[np.float32]
) -> None:
    """Each probe has a row of entries, or of -1, and a row of their products."""
    for probe in range(len(nominees)):
        for place in range(nominees.shape[1]):
            entry = nominees[probe, place]
            least = _least_product(search, probes, heaps, probe, search.greatest_prior)
            if probes.firsts[probe] <= entry < probes.lasts[probe] and products[probe, place] >= least:
                _consider(search, probes, heaps, probe, entry)


@kernel
def sort_heaps(heaps: Heaps) -> None:
    for probe in range(len(heaps.sizes)):
        sort_heap(heaps, probe)
