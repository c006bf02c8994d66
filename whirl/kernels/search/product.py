"""Searches for the greatest product of several cosines between the same two rows, each of its own *field*.

This is Fagin's threshold algorithm. A field gives out its distinct values, best first, and the entries that
hold a value are then scored. Its *frontier* bounds the values that it has not given out, and a probe is done
when the product of the frontiers is under its floor. The fields share the work by what each can rule out.
"""

import math

from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.search.product_index import (
    Asked,
    Factors,
    HeavyHitters,
    ProductIndex,
    ProductScratch,
    bound_holders,
    hitter_of,
)
from whirl.kernels.search.scores import SLACK, cosine, rounded
from whirl.kernels.search.sketches import sketch_product, wipe
from whirl.kernels.search.sorted_access import (
    bound_of,
    find_postings,
    read_term,
    start_field,
    survey,
    take_value,
)
from whirl.kernels.search.top_k import (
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

# Postings pay for themselves if so many probes have a heavy hitter. A holder then costs about this share.
_PROBES_OF_A_HITTER, _HEAVY_COST = 4, 1 / 8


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
            bound = bound_of(factors, field, similarity)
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


@routine
def _choose(
    index: ProductIndex, factors: Factors, asked: Asked, heavy: float, scratch: ProductScratch
) -> tuple[float, int, int]:
    """The most that an entry yet to be seen is worth; the field whose turn it is, or -1; and its next value.

    A value of the first field with `heavy` holders is a heavy hitter.
    """
    ceiling, chosen, value, least_price, least_cost = index.greatest_prior, -1, -1, math.inf, 0.0
    for field in range(len(scratch.fields)):
        (own, cost), state = survey(index, factors, asked, field, scratch), scratch.fields[field]
        cost *= _HEAVY_COST if field == 0 and own >= 0 and cost >= heavy else 1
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
        worth = _worth(product, entries.priors[entry])
        offer_items(heaps, probes, probe, entries, marks, entry, worth, product)


@kernel
def search_products(
    index: ProductIndex,
    entries: Entries,
    marks: Marks,
    factors: Factors,
    asked: Asked,
    probes: Probes,
    heaps: Heaps,
    hitters: HeavyHitters,
    scratch: ProductScratch,
) -> None:
    """Fill the heaps."""
    fields, read, scored = scratch.fields, 0, 0
    for probe in range(len(probes.rows)):
        if heaps.cancelled[0]:
            return
        if probe == 0 or asked.run_ends[probe - 1] == probe:
            hitters.used[:] = 0
        if probes.firsts[probe] == probes.lasts[probe]:
            continue
        is_shared = asked.run_ends[probe] - probe >= _PROBES_OF_A_HITTER
        for field in range(len(fields)):
            start_field(index, factors, asked, probe, field, scratch)
        while True:
            ceiling, chosen, value = _choose(
                index, factors, asked, hitters.least if is_shared else math.inf, scratch
            )
            share = floor_of(heaps, probes, probe) * SLACK / ceiling
            if share > 1 or ceiling == 0 or chosen < 0:
                break
            state = fields[chosen]
            if value < 0:
                read += state["stop"] - state["start"]
                read_term(index, factors, asked, probe, chosen, share * state["frontier"], scratch)
                find_postings(index, asked, asked.keys[probe], chosen, scratch)
                continue
            take_value(index, chosen, scratch)
            holders = index.holders[index.holder_starts[value] : index.holder_starts[value + 1]]
            hitter = hitter_of(index, value, is_shared, hitters) if chosen == 0 else -1
            if hitter >= 0:
                bound_holders(factors, asked, hitter, len(holders), hitters, scratch)
            for place in range(len(holders)):
                entry = int(holders[place])
                if (hitter >= 0 and hitters.reach[place] < share) or _is_excluded(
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
