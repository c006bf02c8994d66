"""Finds the points that are at least as great as a query in every dimension."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Bytes, Ints
from whirl.kernels.jit.compiler import kernel, routine

Points = NDArray[np.int32]

# With a key, they fit in one pass of `sort_order` for up to a million points.
_CURVE_BITS = 42


class Queries(NamedTuple):
    """Query q wants the points from `starts[q]` to `stops[q]` that are nowhere below `least[q]`."""

    least: Points
    starts: Ints
    stops: Ints


@kernel
def interleave(points: Points, widths: Ints, places: Ints) -> None:
    """Each point's place on a Z-order curve. The values of dimension d have `widths[d]` bits."""
    for point in range(len(points)):
        place = 0
        for level in range(1, _CURVE_BITS // len(widths) + 1):
            for dimension in range(len(widths)):
                place = 2 * place + ((np.int64(points[point, dimension]) << level >> widths[dimension]) & 1)
        places[point] = place


@routine
def _may_hold(tree: Points, node: int, queries: Queries, query: int) -> bool:
    is_open = True
    for dimension in range(queries.least.shape[1]):
        is_open &= tree[node, dimension] >= queries.least[query, dimension]
    return is_open


@kernel
def find_dominant(
    tree: Points, queries: Queries, first: int, cancelled: Bytes, owners: Ints, places: Ints
) -> tuple[int, int]:
    """Answers the queries from `first` on, while a whole answer surely fits. Returns the next, and the pairs.

    Node n of the tree has the greatest values of nodes 2n and 2n + 1. Its second half is the points.
    """
    count = 0
    for query in range(first, len(queries.least)):
        place, stop = queries.starts[query], queries.stops[query]
        if cancelled[0] or count + stop - place > len(places):
            return query, count
        node, width = len(tree) // 2 + place, 1
        while place < stop:
            while node % 2 == 0:
                node, width = node // 2, width * 2
            # Down the left edge, for as long as a node may hold an answer.
            while True:
                is_open = _may_hold(tree, node, queries, query)
                if not is_open or width == 1:
                    break
                node, width = node * 2, width // 2
            if is_open:
                owners[count], places[count] = query, place
                count += 1
            node, place = node + 1, place + width
    return len(queries.least), count


@routine
def _offer(tree: Points, node: int, queries: Queries, query: int, heap: Ints, size: int) -> int:
    """Adds the node to the heap, if it may hold an answer. Returns the heap's new size."""
    if not _may_hold(tree, node, queries, query):
        return size
    entry, hole = (np.int64(tree[node, -1]) << 32) + node, size
    while hole and heap[(hole - 1) // 2] < entry:
        heap[hole], hole = heap[(hole - 1) // 2], (hole - 1) // 2
    heap[hole] = entry
    return size + 1


@routine
def _take_top(heap: Ints, size: int) -> int:
    """The best node. `size` is the heap's size without it."""
    top, entry, hole = heap[0], heap[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] < entry:
            break
        heap[hole], hole = heap[child], child
    heap[hole] = entry
    return int(top & 0xFFFFFFFF)


@kernel
def find_greatest(
    tree: Points,
    queries: Queries,
    first: int,
    cancelled: Bytes,
    owners: Ints,
    places: Ints,
    k: int,
    heap: Ints,
) -> tuple[int, int]:
    """`find_dominant`, best first, for the k answers that are greatest in one more dimension, the last."""
    count, points = 0, len(tree) // 2
    for query in range(first, len(queries.least)):
        low, high, size, end = points + queries.starts[query], points + queries.stops[query], 0, count + k
        if cancelled[0] or count + min(k, high - low) > len(places):
            return query, count
        while low < high:
            if low % 2:
                size = _offer(tree, low, queries, query, heap, size)
            if high % 2:
                size = _offer(tree, high - 1, queries, query, heap, size)
            low, high = (low + 1) // 2, high // 2
        while size and count < end:
            size -= 1
            node = _take_top(heap, size)
            if node >= points:
                owners[count], places[count] = query, node - points
                count += 1
            else:
                size = _offer(tree, 2 * node, queries, query, heap, size)
                size = _offer(tree, 2 * node + 1, queries, query, heap, size)
    return len(queries.least), count
