"""What a search for a product of cosines reads and writes.

A *heavy hitter* is a value that many entries hold, and each probe that has it must bound them all. So they
get postings of their own for each other field. A probe then adds up only the terms that it shares with them,
where it would have read every term of each.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.search.scores import SLACK, Vectors, weight_at
from whirl.kernels.search.sketches import TABLE_SIZE, UNIT, Sketches

Numbers = NDArray[np.uint32]


class Factors(NamedTuple):
    """A field scores `unrelated + share * cosine`, or `missing`, and fails below its threshold."""

    unrelated: Floats
    shares: Floats
    missing: Floats
    thresholds: Floats


class ProductIndex(NamedTuple):
    """The fields' distinct values, each with terms of its own. Entry e has the value `held[e, f]` in field f.

    Those of field f under key c start at `key_starts[f, c]`, with the missing value first if there is one.
    Term t's values are `postings[term_starts[t]:term_starts[t + 1]]`, and value v's entries are likewise in
    `holders`. Both ascend.
    """

    values: Vectors
    present: Mask
    sketches: Sketches
    key_starts: Ints
    term_starts: Ints
    postings: Numbers
    holder_starts: Ints
    holders: Numbers
    held: Numbers
    greatest_prior: float


class Asked(NamedTuple):
    """Probe p has the text `f * len(keys) + p` for field f, and the key `keys[p]`.

    The probes from it up to `run_ends[p]` have the same key and first text.
    """

    texts: Vectors
    present: Mask
    keys: Ints
    run_ends: Ints


# A probe's progress in a field. Its term `at` is the next to be read, and has the postings `start:stop`.
# `unread` is the squared norm from there on, and `spent` counts the values and entries looked at.
FIELD = np.dtype(
    [(name, "i8") for name in ("text", "mask", "at", "start", "stop", "waiting")]
    + [(name, "f8") for name in ("unread", "spent", "frontier")]
)


class ProductScratch(NamedTuple):
    """`waiting` has a heap for each field, in the places of its values. The last two note a probe, plus 1."""

    fields: NDArray[np.void]
    tables: Numbers
    waiting: Ints
    seen_values: Numbers
    seen_entries: Numbers


@kernel
def fill_postings(values: Vectors, cursors: Ints, postings: Numbers) -> None:
    for value in range(len(values.norms)):
        for term in values.terms[values.offsets[value] : values.offsets[value + 1]]:
            postings[cursors[term]] = value
            cursors[term] += 1


# The postings lie in a stretch of an *arena*: the number of lists; where each starts, and the last ends;
# and pairs of a sketch's word and a member's place. Terms share lists by their low bits.
# The last list has the members whose value is missing.
_HEADER = 3
# Covers the rounding of sums in single precision.
_UPWARDS = 1.001


class HeavyHitters(NamedTuple):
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
def hitter_of(index: ProductIndex, value: int, may_add: bool, hitters: HeavyHitters) -> int:
    """The value's row in `places`, or -1."""
    count, end = hitters.used[0], hitters.used[1]
    for hitter in range(count):
        if hitters.places[hitter, 0] == value:
            return hitter
    members = index.holders[index.holder_starts[value] : index.holder_starts[value + 1]]
    if not may_add or len(members) < hitters.least or count == len(hitters.places):
        return -1
    for field in range(1, index.held.shape[1]):
        hitters.places[count, field] = end
        end = _arrange(index.sketches, index.present, index.held[:, field], members, hitters.arena, end)
        if end < 0:
            return -1
    hitters.places[count, 0], hitters.used[0], hitters.used[1] = value, count + 1, end
    return int(count)


@routine
def bound_holders(
    factors: Factors, asked: Asked, hitter: int, size: int, hitters: HeavyHitters, scratch: ProductScratch
) -> None:
    """Set the share of the frontiers' product that each member can reach."""
    reach, sums = hitters.reach[:size], hitters.sums[:size]
    reach[:] = 1 / SLACK**2
    for field in range(1, len(scratch.fields)):
        text, frontier = scratch.fields[field]["text"], scratch.fields[field]["frontier"]
        if asked.present[text] and factors.shares[field]:
            missing = (factors.missing[field] - factors.unrelated[field]) / factors.shares[field]
            _add_up(asked.texts, text, missing, hitters.arena, hitters.places[hitter, field], sums)
            least = np.float32(factors.unrelated[field] / frontier)
            share = np.float32(factors.shares[field] / frontier)
            for place in range(size):
                reach[place] *= min((least + share * sums[place]) * np.float32(1 / SLACK), np.float32(1))
