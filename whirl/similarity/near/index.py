"""Sorted points under a tree of bounds, so that a probe's cost does not grow with its window."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask, ordinals, sort_order
from whirl.kernels.search.nearness import LEAF_BITS, NumberLine, Points, Window, search_line
from whirl.similarity.entries import (
    NO_MARK,
    best_hits,
    findable,
    heaps_for,
    hits_in,
    in_order_of,
    probes_of,
)
from whirl.similarity.protocols import Hits, Items, Request
from whirl.similarity.scanning import search_in_parts
from whirl.support import runtime

_FIRST_ROOM = 32
_SLOTS_PER_TASK = 2**18
_CHUNKS_PER_TASK = 8
_DEEPEST = 64


class LineIndex:
    """`indexed` and `probing` are the two sides' points, and where they are present."""

    def __init__(
        self,
        items: Items,
        name: Hashable,
        indexed: tuple[Points, Mask],
        probing: tuple[Points, Mask],
        window: Window,
    ) -> None:
        self._queries, self._present = probing
        self._window = window
        self._line, self._keys = items.kept(name, lambda: _line_of(items, *indexed))
        self.least_prior = float(self._line.priors.min(initial=1))
        self.greatest_prior = float(self._line.greatest_priors[1])

    def search(self, request: Request) -> Hits:
        return best_hits(request, len(self._line.items), _FIRST_ROOM, self._search)

    def _search(self, request: Request, k: int) -> Hits:
        """Probes go in the order of the line, so that each finds its part of it in the cache."""
        run = runtime.current()
        order = sort_order([request.keys, ordinals(self._queries.values[request.rows]) >> 24])
        request = request.take(order)
        probes = probes_of(request, request.rows, self._present[request.rows], self._keys)

        def search(part: slice) -> tuple[Hits, Ints]:
            heaps = heaps_for(part.stop - part.start, k, run, request.threshold)
            scratch = np.empty(2 * _DEEPEST, np.int64), np.empty(_DEEPEST)
            search_line(self._line, self._queries, self._window, probes.take(part), heaps, *scratch)
            return hits_in(heaps), heaps.work

        size = max(min(_CHUNKS_PER_TASK * run.tuning.chunk_probes, _SLOTS_PER_TASK // k), 1)
        return in_order_of(order, search_in_parts(request, size, search))


def _line_of(items: Items, points: Points, present: Mask) -> tuple[NumberLine, Ints]:
    """The line, and the key at each place on it."""
    members = findable(present[items.rows], items.priors, items.keys)
    keys = np.zeros(len(members), np.int64) if items.keys is None else items.keys[members]
    rows = items.rows[members]
    order = sort_order([keys, ordinals(points.values[rows]), ordinals(points.rests[rows])])
    members, rows = members[order], rows[order]
    priors = items.priors[members]
    marks = np.full(len(members), NO_MARK) if items.marks is None else items.marks[members]
    height = (max(len(members) - 1, 0) >> LEAF_BITS).bit_length()
    largest = np.iinfo(np.int64).max
    line = NumberLine(
        Points(points.values[rows], points.rests[rows]),
        members,
        priors,
        marks,
        height,
        _tree(priors, height, np.maximum, 0),
        _tree(members, height, np.minimum, largest),
        _tree(marks, height, np.minimum, largest),
        _tree(marks, height, np.maximum, -largest),
    )
    return line, keys[order]


def _tree(values: NDArray[Any], height: int, extreme: np.ufunc, neutral: int) -> NDArray[Any]:
    tree = np.full(2 << height, neutral, values.dtype)
    leaves = extreme.reduceat(values, np.arange(0, len(values), 1 << LEAF_BITS))
    tree[1 << height :][: len(leaves)] = leaves
    for level in reversed(range(height)):
        below = tree[2 << level : 4 << level]
        tree[1 << level : 2 << level] = extreme(below[::2], below[1::2])
    return tree
