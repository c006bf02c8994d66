"""A *crowd* is the many entries that share one value. Each probe that has the value must bound them all.

So the crowd gets postings of its own for each other field. A probe then adds up only the terms that it
shares with them, where it would have read every term of each.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask
from whirl.kernels.compiler import routine
from whirl.kernels.product_index import Asked, Factors, Numbers, ProductIndex, ProductScratch
from whirl.kernels.scores import SLACK, Vectors, weight_at
from whirl.kernels.sketches import TABLE_SIZE, UNIT, Sketches

# The postings lie in a stretch of an *arena*: the number of lists; where each starts, and the last ends;
# and pairs of a sketch's word and a member's place. Terms share lists by their low bits.
# The last list has the members whose value is missing.
_HEADER = 3
# Covers the rounding of sums in single precision.
_UPWARDS = 1.001


class Crowds(NamedTuple):
    """The postings of some values of the first field, each of which has at least `least` holders.

    A row of `places` has such a value, and where its postings start in the `arena` for each other field.
    `used` counts those rows and the arena's words. `reach` and `sums` have room for any value's holders.
    """

    least: int
    places: Ints
    arena: Numbers
    used: Ints
    reach: NDArray[np.float32]
    sums: NDArray[np.float32]


@routine
def _arrange(
    sketches: Sketches, present: Mask, values: Numbers, members: Numbers, arena: Numbers, start: int
) -> int:
    """Write the postings of `values[members]` from `start` on. Return their end, or -1 for want of room."""
    total, lists = 0, 1
    for member in members:
        total += max(sketches.starts[values[member] + 1] - sketches.starts[values[member]], 1)
    while lists < min(total, TABLE_SIZE):
        lists *= 2
    if start + _HEADER + lists + 2 * total > len(arena):
        return -1
    arena[start], ends = lists, arena[start + 1 : start + _HEADER + lists]
    ends[:] = 0
    for member in members:
        ends[lists] += 2 * (not present[values[member]])
        for word in sketches.words[sketches.starts[values[member]] : sketches.starts[values[member] + 1]]:
            ends[word & (lists - 1)] += 2
    end = start + _HEADER + lists
    for number in range(len(ends)):
        end += ends[number]
        ends[number] = end
    # Each list is filled from its end, which so becomes its start.
    for place in range(len(members)):
        value = values[members[place]]
        if not present[value]:
            ends[lists] -= 2
            arena[ends[lists] + 1] = place
        for word in sketches.words[sketches.starts[value] : sketches.starts[value + 1]]:
            ends[word & (lists - 1)] -= 2
            at = ends[word & (lists - 1)]
            arena[at], arena[at + 1] = word, place
    return int(end)


@routine
def _add_up(
    texts: Vectors, text: int, missing: float, arena: Numbers, start: int, sums: NDArray[np.float32]
) -> None:
    """Bound each member's cosine with the text. A missing value counts as the cosine `missing`."""
    lists, scale = int(arena[start]), 1 / (UNIT * math.sqrt(texts.norms[text]))
    starts = arena[start + 1 :]
    sums[:] = 0
    for position in range(texts.offsets[text], texts.offsets[text + 1]):
        term, weight = (
            texts.terms[position] & (TABLE_SIZE - 1),
            np.float32(weight_at(texts, position) * scale * _UPWARDS),
        )
        for at in range(starts[term & (lists - 1)], starts[(term & (lists - 1)) + 1], 2):
            word = arena[np.uint64(at)]
            sums[arena[np.uint64(at + 1)]] += weight * np.float32(
                (word >> 16) * (word & (TABLE_SIZE - 1) == term)
            )
    for at in range(starts[lists], starts[lists + 1], 2):
        sums[arena[at + 1]] = missing


@routine
def crowd_of(index: ProductIndex, value: int, may_add: bool, crowds: Crowds) -> int:
    """The value's row in `places`, or -1."""
    count, end = crowds.used[0], crowds.used[1]
    for crowd in range(count):
        if crowds.places[crowd, 0] == value:
            return crowd
    members = index.holders[index.holder_starts[value] : index.holder_starts[value + 1]]
    if not may_add or len(members) < crowds.least or count == len(crowds.places):
        return -1
    for field in range(1, index.held.shape[1]):
        crowds.places[count, field] = end
        end = _arrange(index.sketches, index.present, index.held[:, field], members, crowds.arena, end)
        if end < 0:
            return -1
    crowds.places[count, 0], crowds.used[0], crowds.used[1] = value, count + 1, end
    return int(count)


@routine
def bound_crowd(
    factors: Factors, asked: Asked, crowd: int, size: int, crowds: Crowds, scratch: ProductScratch
) -> None:
    """Set the share of the frontiers' product that each member can reach."""
    reach, sums = crowds.reach[:size], crowds.sums[:size]
    reach[:] = 1 / SLACK**2
    for field in range(1, len(scratch.fields)):
        text, frontier = scratch.fields[field]["text"], scratch.fields[field]["frontier"]
        if asked.present[text] and factors.shares[field]:
            missing = (factors.missing[field] - factors.unrelated[field]) / factors.shares[field]
            _add_up(asked.texts, text, missing, crowds.arena, crowds.places[crowd, field], sums)
            least = np.float32(factors.unrelated[field] / frontier)
            share = np.float32(factors.shares[field] / frontier)
            for place in range(size):
                reach[place] *= min((least + share * sums[place]) * np.float32(1 / SLACK), np.float32(1))
