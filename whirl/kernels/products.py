"""Searches for the greatest product of several cosines between the same two rows, each of its own *field*.

This is Fagin's threshold algorithm. A field gives out its distinct values, best first, and the entries that
hold a value are then scored. Its *frontier* bounds the values that it has not given out, and a probe is done
when the product of the frontiers is under its floor. The fields share the work by what each can rule out.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.crowds import Numbers, add_up, arrange
from whirl.kernels.scores import SLACK, Vectors, cosine, first_at_least, rounded, weight_at
from whirl.kernels.selection import (
    PAIRS_SCORED,
    POSTINGS_READ,
    Entries,
    Heaps,
    Marks,
    Probes,
    admits,
    floor_of,
    offer_items,
    sort_heap,
)
from whirl.kernels.simd import prefetch
from whirl.kernels.sketches import Sketches, fetch_sketch, sketch_product, spread, wipe

# A waiting value is one integer: its bound in these steps, rounded up, above its number.
_STEPS, _VALUE_BITS = 2**24, 32
_AHEAD = 4
# Postings pay for themselves if so many probes have a crowd's value. A member then costs about this share.
_PROBES_OF_A_CROWD, _CROWDED_COST = 4, 1 / 8
# What rounding a factor to nine digits may add to it.
_ROUNDING = 1e-8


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


@kernel
def fill_postings(values: Vectors, cursors: Ints, postings: Numbers) -> None:
    for value in range(len(values.norms)):
        for term in values.terms[values.offsets[value] : values.offsets[value + 1]]:
            postings[cursors[term]] = value
            cursors[term] += 1


@routine
def _passing(factors: Factors, field: int, bound: float) -> float:
    return bound if bound + _ROUNDING >= factors.thresholds[field] else 0.0


@routine
def _bound_of(factors: Factors, field: int, similarity: float) -> float:
    return _passing(factors, field, factors.unrelated[field] + factors.shares[field] * min(similarity, 1.0))


@routine
def _push(heap: Ints, base: int, size: int, value: int, bound: float) -> None:
    word, hole = (int(bound * _STEPS) + 1) << _VALUE_BITS | value, size
    while hole and heap[base + ((hole - 1) >> 1)] < word:
        heap[base + hole] = heap[base + ((hole - 1) >> 1)]
        hole = (hole - 1) >> 1
    heap[base + hole] = word


@routine
def _drop_top(heap: Ints, base: int, size: int) -> None:
    """`size` is what remains."""
    word, hole = heap[base + size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += child + 1 < size and heap[base + child + 1] > heap[base + child]
        if heap[base + child] <= word:
            break
        heap[base + hole], hole = heap[base + child], child
    heap[base + hole] = word


@routine
def _find_postings(index: ProductIndex, asked: Asked, key: int, field: int, scratch: ProductScratch) -> None:
    """Those of the field's next term that have the probe's key."""
    state = scratch.fields[field]
    if state["at"] == asked.texts.offsets[state["text"] + 1]:
        state["start"], state["unread"] = -1, 0.0
        return
    term = asked.texts.terms[state["at"]]
    start, stop = index.term_starts[term], index.term_starts[term + 1]
    if index.key_starts.shape[1] > 2:
        start = first_at_least(index.postings, start, stop, index.key_starts[field, key])
        stop = first_at_least(index.postings, start, stop, index.key_starts[field, key + 1])
    state["start"], state["stop"] = start, stop


@routine
def _start_field(
    index: ProductIndex, factors: Factors, asked: Asked, probe: int, field: int, scratch: ProductScratch
) -> None:
    state, texts, key = scratch.fields[field], asked.texts, asked.keys[probe]
    text, first = field * len(asked.keys) + probe, index.key_starts[field, key]
    state["text"], state["at"], state["waiting"], state["spent"] = text, texts.offsets[text], 0, 0
    state["mask"], state["unread"] = spread(texts, text, scratch.tables[field]), 0.0
    for at in range(texts.offsets[text], texts.offsets[text + 1]):
        state["unread"] += weight_at(texts, at) ** 2 / texts.norms[text]
    _find_postings(index, asked, key, field, scratch)
    if asked.present[text] and not index.present[first] and _passing(factors, field, factors.missing[field]):
        _push(scratch.waiting, index.key_starts[field, 0], 0, first, factors.missing[field])
        state["waiting"] = 1


@routine
def _survey(
    index: ProductIndex, factors: Factors, asked: Asked, field: int, scratch: ProductScratch
) -> tuple[int, float]:
    """Set the field's frontier. Return the value that is next, or -1 to read a term; and the cost of that."""
    state = scratch.fields[field]
    if not asked.present[state["text"]]:
        state["frontier"] = _passing(factors, field, factors.missing[field])
        return -1, math.inf
    has_terms = state["start"] >= 0
    state["frontier"] = _bound_of(factors, field, math.sqrt(state["unread"] + 1e-12) if has_terms else 0.0)
    if state["waiting"]:
        top = scratch.waiting[index.key_starts[field, 0]]
        bound, value = (top >> _VALUE_BITS) / _STEPS, top & (1 << _VALUE_BITS) - 1
        if bound >= state["frontier"] or not has_terms:
            state["frontier"] = bound
            return value, float(index.holder_starts[value + 1] - index.holder_starts[value])
    return -1, float(state["stop"] - state["start"]) if has_terms else math.inf


@routine
def _read_term(
    index: ProductIndex,
    factors: Factors,
    asked: Asked,
    probe: int,
    field: int,
    least: float,
    scratch: ProductScratch,
) -> None:
    """Have the values of the field's next term wait, if they are new and can reach `least`."""
    state, table, postings = scratch.fields[field], scratch.tables[field], index.postings
    for at in range(state["start"], state["stop"]):
        prefetch(index.sketches.starts, int(postings[min(at + 2 * _AHEAD, state["stop"] - 1)]))
        fetch_sketch(index.sketches, int(postings[min(at + _AHEAD, state["stop"] - 1)]))
        value = int(postings[at])
        if scratch.seen_values[value] != probe + 1:
            scratch.seen_values[value] = probe + 1
            bound = _bound_of(factors, field, sketch_product(index.sketches, value, table, state["mask"]))
            if bound >= least and bound > 0:
                _push(scratch.waiting, index.key_starts[field, 0], state["waiting"], value, bound)
                state["waiting"] += 1
    state["unread"] = max(
        state["unread"] - weight_at(asked.texts, state["at"]) ** 2 / asked.texts.norms[state["text"]], 0.0
    )
    state["at"] += 1


@routine
def _may_reach(
    index: ProductIndex,
    factors: Factors,
    asked: Asked,
    entry: int,
    known: int,
    share: float,
    scratch: ProductScratch,
) -> bool:
    """Whether the entry can score this share of the frontiers' product. The field `known` is at its own."""
    reached = 1.0
    for field in range(len(scratch.fields)):
        state, value = scratch.fields[field], int(index.held[entry, field])
        if field == known or not asked.present[state["text"]]:
            continue
        if index.present[value]:
            similarity = sketch_product(index.sketches, value, scratch.tables[field], state["mask"])
            bound = _bound_of(factors, field, similarity)
        else:
            bound = factors.missing[field]
        reached *= min(bound / state["frontier"], 1.0)
        if reached < share or reached == 0:
            return False
    return True


@routine
def _crowd_of(index: ProductIndex, value: int, may_add: bool, crowds: Crowds) -> int:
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
        end = arrange(index.sketches, index.present, index.held[:, field], members, crowds.arena, end)
        if end < 0:
            return -1
    crowds.places[count, 0], crowds.used[0], crowds.used[1] = value, count + 1, end
    return int(count)


@routine
def _bound_crowd(
    factors: Factors, asked: Asked, crowd: int, size: int, crowds: Crowds, scratch: ProductScratch
) -> None:
    """Set the share of the frontiers' product that each member can reach."""
    reach, sums = crowds.reach[:size], crowds.sums[:size]
    reach[:] = 1 / SLACK**2
    for field in range(1, len(scratch.fields)):
        text, frontier = scratch.fields[field]["text"], scratch.fields[field]["frontier"]
        if asked.present[text] and factors.shares[field]:
            missing = (factors.missing[field] - factors.unrelated[field]) / factors.shares[field]
            add_up(asked.texts, text, missing, crowds.arena, crowds.places[crowd, field], sums)
            least, share = (
                np.float32(factors.unrelated[field] / frontier),
                np.float32(factors.shares[field] / frontier),
            )
            for place in range(size):
                reach[place] *= min((least + share * sums[place]) * np.float32(1 / SLACK), np.float32(1))


@routine
def _factor(factors: Factors, field: int, is_present: bool, similarity: float) -> float:
    score = (
        factors.unrelated[field] + factors.shares[field] * similarity
        if is_present
        else factors.missing[field]
    )
    score = rounded(score) if score > 0 else 0.0
    return score if score >= factors.thresholds[field] else 0.0


@routine
def _product(
    index: ProductIndex, factors: Factors, asked: Asked, entry: int, scratch: ProductScratch
) -> float:
    product = 1.0
    for field in range(len(scratch.fields)):
        text, value = scratch.fields[field]["text"], int(index.held[entry, field])
        is_present = asked.present[text] and index.present[value]
        product *= _factor(factors, field, is_present, cosine(asked.texts, text, index.values, value))
    return product


@routine
def _unrelated_product(factors: Factors, asked: Asked, scratch: ProductScratch) -> float:
    product = 1.0
    for field in range(len(scratch.fields)):
        product *= _factor(factors, field, asked.present[scratch.fields[field]["text"]], 0.0)
    return product


@routine
def _worth(product: float, prior: float) -> float:
    return rounded(product * prior) if product > 0 else 0.0


@routine
def _is_excluded(entries: Entries, marks: Marks, probes: Probes, probe: int, entry: int) -> bool:
    """By the order test. An entry of several items is left to `offer_items`."""
    if not len(marks.values) or entries.starts[entry + 1] - entries.starts[entry] > 1:
        return False
    return bool(probes.lows[probe] <= marks.values[entries.starts[entry]] <= probes.highs[probe])


@routine
def _choose(
    index: ProductIndex, factors: Factors, asked: Asked, crowded: float, scratch: ProductScratch
) -> tuple[float, int, int]:
    """The most that an entry yet to be seen is worth; the field whose turn it is, or -1; and its next value.

    A value of the first field with `crowded` holders counts as a crowd.
    """
    ceiling, chosen, value, least_price, least_cost = index.greatest_prior, -1, -1, math.inf, 0.0
    for field in range(len(scratch.fields)):
        (own, cost), state = _survey(index, factors, asked, field, scratch), scratch.fields[field]
        cost *= _CROWDED_COST if field == 0 and own >= 0 and cost >= crowded else 1
        ceiling *= state["frontier"]
        price = (state["spent"] + cost) * state["frontier"] / factors.shares[field]
        if price < least_price:
            chosen, value, least_price, least_cost = field, own, price, cost
    if chosen >= 0:
        scratch.fields[chosen]["spent"] += least_cost
    return ceiling, chosen, value


@routine
def _offer(
    index: ProductIndex,
    entries: Entries,
    marks: Marks,
    factors: Factors,
    asked: Asked,
    probes: Probes,
    probe: int,
    entry: int,
    heaps: Heaps,
    scratch: ProductScratch,
) -> None:
    if scratch.seen_entries[entry] != probe + 1:
        scratch.seen_entries[entry] = probe + 1
        product = _product(index, factors, asked, entry, scratch)
        offer_items(
            heaps, probes, probe, entries, marks, entry, _worth(product, entries.priors[entry]), product
        )


@kernel
def search_products(
    index: ProductIndex,
    entries: Entries,
    marks: Marks,
    factors: Factors,
    asked: Asked,
    probes: Probes,
    heaps: Heaps,
    crowds: Crowds,
    scratch: ProductScratch,
) -> None:
    """Fill the heaps."""
    fields, read, scored = scratch.fields, 0, 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        if probe == 0 or asked.run_ends[probe - 1] == probe:
            crowds.used[:] = 0
        if probes.firsts[probe] == probes.lasts[probe]:
            continue
        is_shared = asked.run_ends[probe] - probe >= _PROBES_OF_A_CROWD
        for field in range(len(fields)):
            _start_field(index, factors, asked, probe, field, scratch)
        while True:
            ceiling, chosen, value = _choose(
                index, factors, asked, crowds.least if is_shared else math.inf, scratch
            )
            share = floor_of(heaps, probes, probe) * SLACK / ceiling
            if share > 1 or ceiling == 0 or chosen < 0:
                break
            state = fields[chosen]
            if value < 0:
                read += state["stop"] - state["start"]
                _read_term(index, factors, asked, probe, chosen, share * state["frontier"], scratch)
                _find_postings(index, asked, asked.keys[probe], chosen, scratch)
                continue
            state["waiting"] -= 1
            _drop_top(scratch.waiting, index.key_starts[chosen, 0], state["waiting"])
            holders = index.holders[index.holder_starts[value] : index.holder_starts[value + 1]]
            crowd = _crowd_of(index, value, is_shared, crowds) if chosen == 0 else -1
            if crowd >= 0:
                _bound_crowd(factors, asked, crowd, len(holders), crowds, scratch)
            for place in range(len(holders)):
                entry = int(holders[place])
                if (crowd >= 0 and crowds.reach[place] < share) or _is_excluded(
                    entries, marks, probes, probe, entry
                ):
                    continue
                scored += 1
                if _may_reach(index, factors, asked, entry, chosen, share, scratch):
                    _offer(index, entries, marks, factors, asked, probes, probe, entry, heaps, scratch)
                    share = floor_of(heaps, probes, probe) * SLACK / ceiling
                    if share > 1:
                        break

        # Where every field has a weight, entries that share nothing with the probe score too, and alike.
        unrelated = _worth(_unrelated_product(factors, asked, scratch), index.greatest_prior)
        for entry in range(probes.firsts[probe], probes.lasts[probe] if chosen < 0 else 0):
            if not admits(heaps, probes, probe, unrelated, entries.items[entries.starts[entry]]):
                break
            if not _is_excluded(entries, marks, probes, probe, entry):
                scored += 1
                _offer(index, entries, marks, factors, asked, probes, probe, entry, heaps, scratch)
        for field in range(len(fields)):
            wipe(asked.texts, fields[field]["text"], scratch.tables[field], fields[field]["mask"])
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
