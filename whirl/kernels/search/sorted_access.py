"""Gives out one field's distinct values to a probe, best first.

The probe's terms are read from the rarest. Their values wait in a heap, until no unread term could bring a
better one.
"""

import math

from whirl.columns.arrays import Ints
from whirl.kernels.jit.compiler import routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.product_index import Asked, Factors, ProductIndex, ProductScratch
from whirl.kernels.search.scores import first_at_least, weight_at
from whirl.kernels.search.sketches import fetch_sketch, sketch_product, spread

# A waiting value is one integer: its bound in these steps, rounded up, above its number.
_STEPS, _VALUE_BITS = 2**24, 32
_AHEAD = 4
# What rounding a factor to nine digits may add to it.
_ROUNDING = 1e-8


@routine
def _passing(factors: Factors, field: int, bound: float) -> float:
    return bound if bound + _ROUNDING >= factors.thresholds[field] else 0.0


@routine
def bound_of(factors: Factors, field: int, similarity: float) -> float:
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
def find_postings(index: ProductIndex, asked: Asked, key: int, field: int, scratch: ProductScratch) -> None:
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
def start_field(
    index: ProductIndex, factors: Factors, asked: Asked, probe: int, field: int, scratch: ProductScratch
) -> None:
    state, texts, key = scratch.fields[field], asked.texts, asked.keys[probe]
    text, first = field * len(asked.keys) + probe, index.key_starts[field, key]
    state["text"], state["at"], state["waiting"], state["spent"] = text, texts.offsets[text], 0, 0
    state["mask"], state["unread"] = spread(texts, text, scratch.tables[field]), 0.0
    for at in range(texts.offsets[text], texts.offsets[text + 1]):
        state["unread"] += weight_at(texts, at) ** 2 / texts.norms[text]
    find_postings(index, asked, key, field, scratch)
    if asked.present[text] and not index.present[first] and _passing(factors, field, factors.missing[field]):
        _push(scratch.waiting, index.key_starts[field, 0], 0, first, factors.missing[field])
        state["waiting"] = 1


@routine
def survey(
    index: ProductIndex, factors: Factors, asked: Asked, field: int, scratch: ProductScratch
) -> tuple[int, float]:
    """Set the field's frontier. Return the value that is next, or -1 to read a term; and the cost of that."""
    state = scratch.fields[field]
    if not asked.present[state["text"]]:
        state["frontier"] = _passing(factors, field, factors.missing[field])
        return -1, math.inf
    has_terms = state["start"] >= 0
    state["frontier"] = bound_of(factors, field, math.sqrt(state["unread"] + 1e-12) if has_terms else 0.0)
    if state["waiting"]:
        top = scratch.waiting[index.key_starts[field, 0]]
        bound, value = (top >> _VALUE_BITS) / _STEPS, top & (1 << _VALUE_BITS) - 1
        if bound >= state["frontier"] or not has_terms:
            state["frontier"] = bound
            return value, float(index.holder_starts[value + 1] - index.holder_starts[value])
    return -1, float(state["stop"] - state["start"]) if has_terms else math.inf


@routine
def read_term(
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
            bound = bound_of(factors, field, sketch_product(index.sketches, value, table, state["mask"]))
            if bound >= least and bound > 0:
                _push(scratch.waiting, index.key_starts[field, 0], state["waiting"], value, bound)
                state["waiting"] += 1
    mass = weight_at(asked.texts, state["at"]) ** 2 / asked.texts.norms[state["text"]]
    state["unread"] = max(state["unread"] - mass, 0.0)
    state["at"] += 1


@routine
def take_value(index: ProductIndex, field: int, scratch: ProductScratch) -> None:
    """The one that `survey` named."""
    scratch.fields[field]["waiting"] -= 1
    _drop_top(scratch.waiting, index.key_starts[field, 0], scratch.fields[field]["waiting"])
