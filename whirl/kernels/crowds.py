"""A *crowd* is the many entries that share one value. Each probe that has the value must bound them all.

So the crowd gets postings of its own for each other field. A probe then adds up only the terms that it
shares with them, where it would have read every term of each.
"""

import math

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Mask
from whirl.kernels.compiler import routine
from whirl.kernels.scores import Vectors, weight_at
from whirl.kernels.sketches import TABLE_SIZE, UNIT, Sketches

Numbers = NDArray[np.uint32]

# The postings lie in a stretch of an *arena*: the number of lists; where each starts, and the last ends;
# and pairs of a sketch's word and a member's place. Terms share lists by their low bits.
# The last list has the members whose value is missing.
_HEADER = 3
# Covers the rounding of sums in single precision.
_UPWARDS = 1.001


@routine
def arrange(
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
def add_up(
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
