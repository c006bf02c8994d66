"""Bounds a row's score by which of a probe's terms it may have, for the `ordered` strategy.

With TF-IDF, what a shared term adds is known from the probe, but for the row's norm and its repeats. So a bit
for each term is enough. A tile of postings is tried at once with coarse weights. One that passes is tried
with the true weights, on its row's wide signature if it has one.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Singles
from whirl.kernels.jit.compiler import routine
from whirl.kernels.jit.simd import TILE, WIDE_LANES, lowest_bit, prefetch, promising, sum_matching, sum_where
from whirl.kernels.search.ordered_index import (
    OrderedIndex,
    PackedRows,
    Postings,
    addend_at,
    run_at,
    signature_bit,
    wide_bit,
    widened,
)
from whirl.kernels.search.scores import (
    SLACK,
    Vectors,
    count_at,
    damped,
    weight_at,
)

_POSTINGS_AHEAD, _POSTINGS_IN_A_LINE = 64, 4
_MOST_BOUNDED = 256
_WORTH_FETCHING = 6  # rows, which wait for memory together
_STEPS = 7  # what three planes can count to
# Below this, a product of float32 may come out as 0.
_LEAST_SINGLE = 1e-30
# Keeps a sum in float32 above the true one.
_UPWARDS = 1 / SLACK


class OrderedScratch(NamedTuple):
    """For each term of the probe, `onwards` has the norm from it on, and `addends` its side of a product.

    `masses[b]` is what the later terms with signature bit b add. The same terms are dealt out to
    `wide_masses`, each in its lane of a wide signature, with their bits there in `masks`. `waiting`,
    `entries` and `bounds` hold postings whose rows are being fetched from memory. `packed` may be empty. Its
    marks leave probe p only the entries `firsts[p]:lasts[p]`.
    """

    firsts: Ints
    lasts: Ints
    onwards: Floats
    addends: Floats
    masses: Singles
    wide_masses: Singles
    masks: NDArray[np.uint32]
    waiting: Ints
    entries: Ints
    bounds: Floats
    second_table: NDArray[np.uint32]
    packed: PackedRows


@routine
def start_probe(queries: Vectors, query: int, scratch: OrderedScratch) -> float:
    """Fill in the scratch for a probe; return the most that its repeats multiply a term's weight by."""
    start, onwards, most = queries.offsets[query], 0.0, 1
    for at in range(queries.offsets[query + 1] - 1, start - 1, -1):
        onwards += weight_at(queries, at) ** 2 / queries.norms[query]
        scratch.onwards[at - start], scratch.addends[at - start] = math.sqrt(onwards), addend_at(queries, at)
        most = max(most, count_at(queries, at))
    return damped(most)


class _Walk(NamedTuple):
    """A probe on one term's list. That term adds `base`, and a row's excess counts `repeats` times.

    `planes` hold the binary digits of each signature bit's mass, in `unit`s.
    """

    base: float
    repeats: float
    signature: np.uint64
    planes: tuple[np.uint64, np.uint64, np.uint64]
    unit: float
    onwards: float


@routine
def walk_of(
    terms: NDArray[np.uint32],
    first: int,
    scale: float,
    repeats: float,
    is_wide: bool,
    scratch: OrderedScratch,
) -> _Walk:
    """Fill in the masses of the terms after `first`."""
    scratch.masses[:], scratch.wide_masses[:], scratch.masks[:] = 0.0, 0.0, 0
    # So many terms would fill the signatures, and dealing them out for each list is quadratic.
    is_long, signature = len(terms) - first > _MOST_BOUNDED, np.uint64(0)
    for step in range(first + 1, 0 if is_long else len(terms)):
        term, mass = terms[np.uint64(step)], scratch.addends[np.uint64(step)] * scale
        scratch.masses[term & 63] = (scratch.masses[term & 63] + mass) * _UPWARDS
        signature |= signature_bit(term)
        if is_wide:
            slot = np.uint64(term % WIDE_LANES)
            while scratch.masks[slot] and slot < 64 - WIDE_LANES:
                slot += np.uint64(WIDE_LANES)
            scratch.wide_masses[slot] = (scratch.wide_masses[slot] + mass) * _UPWARDS
            scratch.masks[slot] |= wide_bit(term)
    planes, unit = _planes_of(scratch.masses, signature)
    base = math.inf if is_long else scratch.addends[first] * scale
    return _Walk(base, repeats * scale, signature, planes, unit, scratch.onwards[first])


@routine
def _planes_of(masses: Singles, signature: np.uint64) -> tuple[tuple[np.uint64, np.uint64, np.uint64], float]:
    """The masses in whole steps, rounded up; and the size of a step."""
    bits, unit, one = signature, 0.0, np.uint64(1)
    while bits:
        unit = max(unit, masses[np.uint64(lowest_bit(bits))] * _UPWARDS / _STEPS)
        bits &= bits - one
    bits, fours, twos, ones = signature, np.uint64(0), np.uint64(0), np.uint64(0)
    while bits:
        bit = np.uint64(lowest_bit(bits))
        steps = np.uint64(masses[bit] / unit) + one
        fours |= steps >> np.uint64(2) << bit
        twos |= (steps >> one & one) << bit
        ones |= (steps & one) << bit
        bits &= bits - one
    return (fours, twos, ones), unit


@routine
def _mass_of(masses: Singles, bits: np.uint64) -> float:
    """Short texts seldom have more than one bit in common."""
    if bits & bits - np.uint64(1):
        return sum_where(masses, bits)
    return masses[np.uint64(lowest_bit(bits))] if bits else 0.0


@routine
def _bound_of(postings: Postings, position: int, walk: _Walk, shared: float) -> float:
    posting = postings[np.uint64(position)]
    return float((walk.base + shared + walk.repeats * widened(posting["excess"])) * widened(posting["scale"]))


@routine
def _scan(
    index: OrderedIndex,
    walk: _Walk,
    probe: int,
    position: int,
    stop: int,
    floor: float,
    count: int,
    room: int,
    scratch: OrderedScratch,
) -> tuple[int, int, int]:
    """`nominate` by the postings alone, after the `count` that wait already."""
    postings, is_wide, read = index.postings, len(index.wide) > 0, 0
    least, weakest = floor if floor > _LEAST_SINGLE else 0.0, floor / walk.onwards
    while position < stop and count < room:
        for ahead in range(_POSTINGS_AHEAD, _POSTINGS_AHEAD + TILE, _POSTINGS_IN_A_LINE):
            prefetch(postings, position + ahead)
        prefetch(index.reaches, (position + 4 * _POSTINGS_AHEAD) // TILE)
        width, passed = min(TILE, stop - position), -1
        lanes = promising(postings, position, walk.planes, walk.unit, walk.base, walk.repeats, least)
        lanes &= np.uint64((1 << width) - 1)
        while lanes:
            here, bound = position + lowest_bit(lanes), math.inf
            lanes &= lanes - np.uint64(1)
            entry = postings[np.uint64(here)]["entry"]
            if not is_wide:
                shared = _mass_of(scratch.masses, postings[np.uint64(here)]["signature"] & walk.signature)
                bound = _bound_of(postings, here, walk, shared)
            if bound >= floor and entry < scratch.lasts[probe]:
                scratch.waiting[np.uint64(count)], scratch.bounds[np.uint64(count)] = here, bound
                passed = here
                if is_wide:
                    prefetch(index.wide, entry * WIDE_LANES)
                elif len(scratch.packed):
                    prefetch(scratch.packed, int(entry))
                # An entry that is too early is still scored if that may rule out its run.
                count += entry >= scratch.firsts[probe] or run_at(index, here) > 1
        read += width
        position += width
        # A row that is ruled out takes its run with it.
        if position < stop and passed < position - 1:
            position += run_at(index, position - 1) - 1
        if position < stop and index.reaches[np.uint64(position) // np.uint64(TILE)] < weakest:
            position = stop
    return position, count, read


@routine
def _sift_by_wide(
    index: OrderedIndex, walk: _Walk, first: int, count: int, floor: float, scratch: OrderedScratch
) -> tuple[int, int]:
    """Of the waiting postings `first:count`, keep those that their wide signatures cannot rule out.

    Return how many wait then, and where the run of the last ends, if that is ruled out.
    """
    kept, latest, bound = np.uint64(first), scratch.waiting[count - 1], 0.0
    for position in scratch.waiting[first:count]:
        line = index.postings[np.uint64(position)]["entry"] * WIDE_LANES
        shared = sum_matching(scratch.wide_masses, scratch.masks, index.wide, line)
        bound = _bound_of(index.postings, position, walk, shared)
        scratch.waiting[kept], scratch.bounds[kept] = position, bound
        kept += np.uint64(bound >= floor)
    return int(np.int64(kept)), 0 if bound >= floor else latest + run_at(index, latest)


@routine
def nominate(
    index: OrderedIndex,
    walk: _Walk,
    probe: int,
    position: int,
    stop: int,
    floor: float,
    room: int,
    scratch: OrderedScratch,
) -> tuple[int, int, int]:
    """Fill the waiting list from `position:stop`. Return the place reached, how many wait, and were read."""
    count = read = 0
    while position < stop and count < _WORTH_FETCHING:
        first = count
        position, count, more = _scan(index, walk, probe, position, stop, floor, first, room, scratch)
        read += more
        if len(index.wide) and count > first:
            count, lost_until = _sift_by_wide(index, walk, first, count, floor, scratch)
            position = max(position, lost_until)
    return position, count, read


@routine
def fetch_list(index: OrderedIndex, term: int) -> None:
    """As far as a scan of it fetches ahead."""
    prefetch(index.reaches, index.starts[term] // TILE)
    for ahead in range(0, _POSTINGS_AHEAD, _POSTINGS_IN_A_LINE):
        prefetch(index.postings, index.starts[term] + ahead)
