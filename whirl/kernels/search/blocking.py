"""Finds the records that share the most with each probe, reading a bounded number of postings for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.scores import first_at_least

Numbers = NDArray[np.int32]

_FEWEST_SLOTS, _AHEAD = 2000, 8
# So many postings of a list are fetched ahead, and so many fill a line of the cache.
_FETCHED, _LINE = 64, 16


class Sparse(NamedTuple):
    """Row r holds `columns[starts[r]:starts[r + 1]]`, ascending, with their `weights`."""

    starts: Ints
    columns: Numbers
    weights: NDArray[np.float32]


class Sums(NamedTuple):
    """A hash table from records to scores, in which a free slot has the score 0. It lists those `touched`."""

    records: Numbers
    scores: NDArray[np.float32]
    touched: Numbers

    @classmethod
    def new(cls, count: int, budget: int) -> "Sums":
        """For so many records. It is at most half full, or has a slot for each."""
        size = 1 << min(count, max(2 * budget, _FEWEST_SLOTS)).bit_length()
        touched = np.empty(min(count, budget) + 1, np.int32)
        return cls(np.zeros(size, np.int32), np.zeros(size, np.float32), touched)


@kernel
def affordable_terms(
    postings: Sparse,
    order: Numbers,
    sizes: Ints,
    factors: NDArray[np.float32],
    first: int,
    width: int,
    left: Numbers,
    may_lack: NDArray[np.bool_],
    found: Sparse,
) -> None:
    """For each term in this `order`, fill `found` with the probes for which `nominate` may read it.

    The probes are the records from `first`. Each has so much of its budget `left`, and at first `may_lack`
    partners. A term costs its size, and its weights are multiplied by its factor.
    """
    count = 0
    for place in range(len(order)):
        if place + 2 * _AHEAD < len(order):
            prefetch(postings.starts, order[place + 2 * _AHEAD])
            prefetch(sizes, order[place + 2 * _AHEAD])
            prefetch(factors, order[place + 2 * _AHEAD])
            prefetch(postings.columns, postings.starts[order[place + _AHEAD]])
            prefetch(postings.weights, postings.starts[order[place + _AHEAD]])
        term = order[place]
        size, end = sizes[term], postings.starts[term + 1]
        for at in range(
            first_at_least(postings.columns, postings.starts[term], end, first), end if size else 0
        ):
            probe = postings.columns[at] - first
            if probe >= len(left):
                break
            if left[probe] > 0:
                found.columns[count], found.weights[count] = probe, postings.weights[at] * factors[term]
                count += (size <= left[probe]) | may_lack[probe]
                left[probe] = max(left[probe] - size, 0)
                may_lack[probe] &= size <= width
        found.starts[place + 1] = count


@routine
def _window(postings: Sparse, term: int, near: int, size: int) -> tuple[int, int]:
    """The term's postings, or `size` of them round the record `near`. So no large group is left unlinked."""
    first, end = postings.starts[term], postings.starts[term + 1]
    if end - first <= size:
        return first, end
    low = first_at_least(postings.columns, first, end, near)
    start = min(max(low - size // 2, first), end - size)
    return start, start + size


@routine
def _fetch_ahead(probes: Sparse, postings: Sparse, later: int, next: int) -> None:
    """Most lists are short, so finding one costs more than reading it."""
    for term in probes.columns[probes.starts[later] : probes.starts[later + 1]]:
        prefetch(postings.starts, term)
    for term in probes.columns[probes.starts[next] : probes.starts[next + 1]]:
        first, end = postings.starts[term], postings.starts[term + 1]
        for at in range(first, min(end, first + _FETCHED) + _LINE - 1, _LINE):
            prefetch(postings.columns, min(at, end - 1))
            prefetch(postings.weights, min(at, end - 1))


@kernel
def nominate(
    probes: Sparse,
    rows: Ints,
    selves: Ints,
    postings: Sparse,
    budget: int,
    sums: Sums,
    best: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    """Fill a row of `best` and of `scores`, which start at zero, for each of `rows`.

    None finds itself: the record that it has in `selves`, or -1. Terms are read in order, from rare to
    frequent, until the budget is spent.
    """
    width, mask = best.shape[1], np.uint64(len(sums.scores) - 1)
    for place in range(len(rows)):
        row, left, count = rows[place], budget, 0
        if place + 2 < len(rows):
            _fetch_ahead(probes, postings, rows[place + 2], rows[place + 1])
        for at in range(probes.starts[row], probes.starts[row + 1]):
            size = postings.starts[probes.columns[at] + 1] - postings.starts[probes.columns[at]]
            if size > left and count > width:
                break
            start, end = _window(postings, probes.columns[at], selves[place], left)
            weight = probes.weights[at]
            for posting in range(np.uint64(start), np.uint64(end)):
                record = postings.columns[posting]
                home = np.uint64(record) & mask
                while (sums.records[home] != record) & (sums.scores[home] != 0):
                    home = (home + np.uint64(1)) & mask
                before = sums.scores[home]
                sums.records[home], sums.touched[np.uint64(count)] = record, home
                sums.scores[home] = before + weight * postings.weights[posting]
                count += before == 0
            left -= end - start
        least = np.float32(0)
        for touched in sums.touched[:count]:
            home = np.uint64(touched)
            record, score, sums.scores[home] = sums.records[home], sums.scores[home], 0
            if score > least and record != selves[place]:
                slot = width - 1
                while slot and scores[place, slot - 1] < score:
                    scores[place, slot], best[place, slot] = scores[place, slot - 1], best[place, slot - 1]
                    slot -= 1
                scores[place, slot], best[place, slot] = score, record
                least = scores[place, width - 1]


@kernel
def share_neighbours(links: Sparse, ones: Ints, others: Ints, found: NDArray[np.float32]) -> None:
    """For each pair of rows: their product, and the strongest way from one to the other through a third."""
    for pair in range(len(ones)):
        i, j = links.starts[ones[pair]], links.starts[others[pair]]
        product = strongest = 0.0
        while i < links.starts[ones[pair] + 1] and j < links.starts[others[pair] + 1]:
            mine, theirs = links.columns[i], links.columns[j]
            if mine == theirs:
                product += links.weights[i] * links.weights[j]
                strongest = max(strongest, min(links.weights[i], links.weights[j]))
            i += mine <= theirs
            j += theirs <= mine
        found[0, pair], found[1, pair] = product, strongest
