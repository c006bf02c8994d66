"""Finds the records that share the most with each probe, reading a bounded number of postings for it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.jit.simd import prefetch

Numbers = NDArray[np.int32]


class Sparse(NamedTuple):
    """Row r holds `columns[starts[r]:starts[r + 1]]`, ascending, with their `weights`."""

    starts: Ints
    columns: Numbers
    weights: NDArray[np.float32]


@routine
def _window(postings: Sparse, term: int, near: int, size: int) -> tuple[int, int]:
    """The term's postings, or `size` of them round the record `near`. So no large group is left unlinked."""
    first, end = postings.starts[term], postings.starts[term + 1]
    if end - first <= size:
        return first, end
    low, high = first, end
    while low < high:
        middle = (low + high) >> 1
        if postings.columns[middle] < near:
            low = middle + 1
        else:
            high = middle
    start = min(max(low - size // 2, first), end - size)
    return start, start + size


@routine
def _fetch_ahead(probes: Sparse, postings: Sparse, later: int, next: int) -> None:
    """Most lists are short, so finding one costs more than reading it."""
    for term in probes.columns[probes.starts[later] : probes.starts[later + 1]]:
        prefetch(postings.starts, term)
    for term in probes.columns[probes.starts[next] : probes.starts[next + 1]]:
        prefetch(postings.columns, postings.starts[term])
        prefetch(postings.weights, postings.starts[term])


@kernel
def nominate(
    probes: Sparse,
    rows: Ints,
    selves: Ints,
    postings: Sparse,
    budget: int,
    sums: NDArray[np.float32],
    touched: Numbers,
    best: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    """Fill a row of `best` and of `scores`, which start at zero, for each of `rows`.

    None finds itself: the record that it has in `selves`, or -1. Terms are read in order, from rare to
    frequent, until the budget is spent. `sums` has a zero for each record, before and after;
    `touched` has room for one more than the budget.
    """
    width = best.shape[1]
    for place in range(len(rows)):
        row, left, count = rows[place], budget, 0
        if place + 2 < len(rows):
            _fetch_ahead(probes, postings, rows[place + 2], rows[place + 1])
        for at in range(probes.starts[row], probes.starts[row + 1]):
            size = postings.starts[probes.columns[at] + 1] - postings.starts[probes.columns[at]]
            if size > left and count > width:
                break
            start, end = _window(postings, probes.columns[at], selves[place], left)
            for posting in range(start, end):
                record = postings.columns[posting]
                touched[count] = record
                count += sums[record] == 0
                sums[record] += probes.weights[at] * postings.weights[posting]
            left -= end - start
        for record in touched[:count]:
            score, sums[record] = sums[record], 0
            if score > scores[place, width - 1] and record != selves[place]:
                slot = width - 1
                while slot and scores[place, slot - 1] < score:
                    scores[place, slot], best[place, slot] = scores[place, slot - 1], best[place, slot - 1]
                    slot -= 1
                scores[place, slot], best[place, slot] = score, record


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
