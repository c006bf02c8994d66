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

Numbers = NDArray[np.uint32]

# A waiting value is one integer: its bound in these steps, rounded up, above its number.
_STEPS, _VALUE_BITS = 2**24, 32
_AHEAD = 4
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
    """The probe with the row r has the text `f * len(keys) + r` for field f, and the key `keys[r]`."""

    texts: Vectors
    present: Mask
    keys: Ints


# A probe's progress in a field. Its term `at` is the next to be read, and has the postings `start:stop`.
# `unread` is the squared norm from there on, and `spent` counts the values and entries looked at.
FIELD = np.dtype(
    [(name, "i8") for name in ("text", "mask", "at", "start", "stop", "waiting", "spent")]
    + [(name, "f8") for name in ("unread", "frontier")]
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
    index: ProductIndex, factors: Factors, asked: Asked, row: int, field: int, scratch: ProductScratch
) -> None:
    state, texts, key = scratch.fields[field], asked.texts, asked.keys[row]
    text, first = field * len(asked.keys) + row, index.key_starts[field, key]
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


@kernel
def search_products(
    index: ProductIndex,
    entries: Entries,
    marks: Marks,
    factors: Factors,
    asked: Asked,
    probes: Probes,
    heaps: Heaps,
    scratch: ProductScratch,
) -> None:
    """Fill the heaps."""
    fields, read, scored = scratch.fields, 0, 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        if probes.firsts[probe] == probes.lasts[probe]:
            continue
        row = probes.rows[probe]
        for field in range(len(fields)):
            _start_field(index, factors, asked, row, field, scratch)
        while True:
            ceiling, chosen, value, least_price = index.greatest_prior, -1, -1, math.inf
            for field in range(len(fields)):
                own, cost = _survey(index, factors, asked, field, scratch)
                ceiling *= fields[field]["frontier"]
                price = (fields[field]["spent"] + cost) * fields[field]["frontier"] / factors.shares[field]
                if price < least_price:
                    chosen, value, least_price = field, own, price
            floor = floor_of(heaps, probes, probe) * SLACK
            if ceiling < floor or ceiling == 0 or chosen < 0:
                break
            state = fields[chosen]
            if value < 0:
                read += state["stop"] - state["start"]
                state["spent"] += state["stop"] - state["start"]
                _read_term(index, factors, asked, probe, chosen, floor / ceiling * state["frontier"], scratch)
                _find_postings(index, asked, asked.keys[row], chosen, scratch)
                continue
            state["waiting"] -= 1
            _drop_top(scratch.waiting, index.key_starts[chosen, 0], state["waiting"])
            for entry in index.holders[index.holder_starts[value] : index.holder_starts[value + 1]]:
                state["spent"] += 1
                if ceiling < floor:
                    break
                if _is_excluded(entries, marks, probes, probe, entry):
                    continue
                scored += 1
                if (
                    _may_reach(index, factors, asked, entry, chosen, floor / ceiling, scratch)
                    and scratch.seen_entries[entry] != probe + 1
                ):
                    scratch.seen_entries[entry] = probe + 1
                    product = _product(index, factors, asked, entry, scratch)
                    offer_items(
                        heaps,
                        probes,
                        probe,
                        entries,
                        marks,
                        entry,
                        _worth(product, entries.priors[entry]),
                        product,
                    )
                    floor = floor_of(heaps, probes, probe) * SLACK

        # Where every field has a weight, entries that share nothing with the probe score too, and alike.
        unrelated = _worth(_unrelated_product(factors, asked, scratch), index.greatest_prior)
        for entry in range(probes.firsts[probe], probes.lasts[probe] if chosen < 0 else 0):
            if not admits(heaps, probes, probe, unrelated, entries.items[entries.starts[entry]]):
                break
            if scratch.seen_entries[entry] != probe + 1 and not _is_excluded(
                entries, marks, probes, probe, entry
            ):
                scored += 1
                product = _product(index, factors, asked, entry, scratch)
                offer_items(
                    heaps,
                    probes,
                    probe,
                    entries,
                    marks,
                    entry,
                    _worth(product, entries.priors[entry]),
                    product,
                )
        for field in range(len(fields)):
            wipe(asked.texts, fields[field]["text"], scratch.tables[field], fields[field]["mask"])
        sort_heap(heaps, probe)
    heaps.work[POSTINGS_READ] += read
    heaps.work[PAIRS_SCORED] += scored
