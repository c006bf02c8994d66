"""Finds the points that are at least as great as a query in every dimension."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Bytes, Ints
from whirl.kernels.jit.compiler import kernel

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
                is_open = True
                for dimension in range(tree.shape[1]):
                    is_open &= tree[node, dimension] >= queries.least[query, dimension]
                if not is_open or width == 1:
                    break
                node, width = node * 2, width // 2
            if is_open:
                owners[count], places[count] = query, place
                count += 1
            node, place = node + 1, place + width
    return len(queries.least), count
