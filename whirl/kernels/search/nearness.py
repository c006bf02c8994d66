"""How near two numbers are, and the search for the nearest among sorted ones."""

from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.search.scores import ALMOST_ONE, rounded
from whirl.kernels.search.top_k import PAIRS_SCORED, Heaps, Probes, admits, floor_of, push, sort_heap

LEAF_BITS = 2
# From here up, a float has no digits to spare.
_WHOLE = 1e15
_NOISE = 1e-12


class Points(NamedTuple):
    """Point p is `values[p] + rests[p]`. A rest is what a float loses of a long integer."""

    values: Floats
    rests: Floats


class Window(NamedTuple):
    """Nearness ends at the distance `width`, plus this `share` of the larger of the two numbers."""

    width: float
    share: float


class NumberLine(NamedTuple):
    """Items in the order of their keys and points, under a binary tree whose leaves hold a few each.

    Node n has the children 2n and 2n + 1, and the extremes of all items below it.
    """

    points: Points
    items: Ints
    priors: Floats
    marks: Ints
    height: int
    greatest_priors: Floats
    least_items: Ints
    least_marks: Ints
    greatest_marks: Ints


class _Asked(NamedTuple):
    """A probe, and its `place` among the items from `first` to `last`, which have its key."""

    probe: int
    value: float
    rest: float
    first: int
    place: int
    last: int


@routine
def _nearness(value: float, rest: float, points: Points, at: int, window: Window, is_bound: bool) -> float:
    """The gap keeps 15 digits of the larger number, so that 0.3 - 0.1 is 0.2. A bound allows for that."""
    other = points.values[at]
    gap, size = abs((value - other) + (rest - points.rests[at])), max(abs(value), abs(other))
    if is_bound:
        gap = gap * (1 - _NOISE) - (1e-13 * size if size < _WHOLE else 0.0)
    elif gap != np.floor(gap):
        scale = 1.0
        while size * scale < _WHOLE / 10 and scale < 1e300:
            scale *= 10
        gap = np.rint(gap * scale) / scale
    if gap <= 0:
        return 1.0
    exact = 1 - gap / (window.width + window.share * size)
    return min(rounded(exact), ALMOST_ONE) if exact > (0.0 if is_bound else _NOISE) else 0.0


@kernel
def score_points(
    left: Points, rows: Ints, right: Points, others: Ints, window: Window, scores: Floats
) -> None:
    for pair in range(len(rows)):
        row = rows[pair]
        scores[pair] = _nearness(left.values[row], left.rests[row], right, others[pair], window, False)


@routine
def _place(points: Points, first: int, last: int, value: float, rest: float) -> int:
    while first < last:
        middle = (first + last) >> 1
        if points.values[middle] < value or (points.values[middle] == value and points.rests[middle] < rest):
            first = middle + 1
        else:
            last = middle
    return first


@routine
def _stretch(line: NumberLine, asked: _Asked, node: int, level: int) -> tuple[int, int]:
    """The probe's items under a node that is `level` above the leaves."""
    start = ((node << level) - (1 << line.height)) << LEAF_BITS
    return max(start, asked.first), min(start + (1 << (level + LEAF_BITS)), asked.last)


@routine
def _most_near(line: NumberLine, asked: _Asked, window: Window, node: int, level: int) -> float:
    """For a node on one side of the probe. It is exact if all its points are equal, so ties can be pruned."""
    start, stop = _stretch(line, asked, node, level)
    if start >= stop:
        return 0.0
    points = line.points
    differ = points.values[start] != points.values[stop - 1] or points.rests[start] != points.rests[stop - 1]
    return _nearness(
        asked.value, asked.rest, points, start if start >= asked.place else stop - 1, window, differ
    )


@routine
def _worth(nearness: float, prior: float, heaps: Heaps) -> float:
    if nearness <= 0 or prior <= 0 or nearness < heaps.threshold:
        return 0.0
    return nearness if prior == 1 else rounded(nearness * prior)


@routine
def _offer_leaf(
    line: NumberLine, asked: _Asked, window: Window, leaf: int, probes: Probes, heaps: Heaps
) -> None:
    start, stop = _stretch(line, asked, leaf, 0)
    for at in range(start, stop):
        if not probes.lows[asked.probe] <= line.marks[at] <= probes.highs[asked.probe]:
            nearness = _nearness(asked.value, asked.rest, line.points, at, window, False)
            worth = _worth(nearness, line.priors[at], heaps)
            heaps.work[PAIRS_SCORED] += 1
            if admits(heaps, probes, asked.probe, worth, line.items[at]):
                push(heaps, asked.probe, worth, nearness, line.items[at])


@routine
def _descend(
    line: NumberLine, asked: _Asked, window: Window, probes: Probes, heaps: Heaps, stack: Ints, worths: Floats
) -> None:
    """Depth first from the node on the stack, the better child first. The stack has a node, then a level."""
    size, probe = 1, asked.probe
    while size:
        size -= 1
        node, level = stack[2 * size], stack[2 * size + 1]
        if not admits(heaps, probes, probe, worths[size], line.least_items[node]) or (
            probes.lows[probe] <= line.least_marks[node] and line.greatest_marks[node] <= probes.highs[probe]
        ):
            continue
        if not level:
            _offer_leaf(line, asked, window, node, probes, heaps)
            continue
        one, other = 2 * node, 2 * node + 1
        mine = _worth(_most_near(line, asked, window, one, level - 1), line.greatest_priors[one], heaps)
        theirs = _worth(_most_near(line, asked, window, other, level - 1), line.greatest_priors[other], heaps)
        if mine > theirs or (mine == theirs and line.least_items[one] < line.least_items[other]):
            one, other, mine, theirs = other, one, theirs, mine
        stack[2 * size], stack[2 * size + 1], worths[size] = one, level - 1, mine
        stack[2 * size + 2], stack[2 * size + 3], worths[size + 1] = other, level - 1, theirs
        size += 2


@kernel
def search_line(
    line: NumberLine,
    queries: Points,
    window: Window,
    probes: Probes,
    heaps: Heaps,
    stack: Ints,
    worths: Floats,
) -> None:
    """Climb from the probe's own leaf, and visit each sibling on the way, until both sides are too far."""
    for probe in range(len(probes.rows)):
        first, last = probes.firsts[probe], probes.lasts[probe]
        if first == last or heaps.cancelled[0]:
            continue
        value, rest = queries.values[probes.rows[probe]], queries.rests[probes.rows[probe]]
        asked = _Asked(probe, value, rest, first, _place(line.points, first, last, value, rest), last)
        node = (1 << line.height) + (min(asked.place, last - 1) >> LEAF_BITS)
        _offer_leaf(line, asked, window, node, probes, heaps)
        open_sides = 3
        for level in range(line.height):
            sibling, side = (node >> level) ^ 1, 1 + ((node >> level) & 1)
            if not open_sides & side:
                continue
            nearness = _most_near(line, asked, window, sibling, level)
            most = _worth(nearness, line.greatest_priors[1], heaps)
            if most <= 0 or most < floor_of(heaps, probes, probe):
                open_sides -= side
                continue
            stack[0], stack[1] = sibling, level
            worths[0] = _worth(nearness, line.greatest_priors[sibling], heaps)
            _descend(line, asked, window, probes, heaps, stack, worths)
        sort_heap(heaps, probe)
