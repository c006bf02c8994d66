"""What the search strategies share: their inputs, and each probe's heap of best items.

A *second* cosine between the same two rows can be multiplied in while the first one's index is searched.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.kernels.jit.compiler import routine
from whirl.kernels.jit.simd import prefetch
from whirl.kernels.search.scores import Vectors, cosine, fetch_row, rounded
from whirl.kernels.search.sketches import Sketches, sketch_product


class SecondCosine(NamedTuple):
    """Entry e has the text `rows[e]` of `vectors`. A search with none has no `rows`.

    The literal scores `unrelated + weight * cosine`, or `missing`, and fails below `threshold`.
    """

    queries: Vectors
    queries_present: Mask
    vectors: Vectors
    present: Mask
    rows: Ints
    sketches: Sketches
    unrelated: float
    weight: float
    missing: float
    threshold: float


@routine
def second_bound(second: SecondCosine, query: int, entry: int, table: NDArray[np.uint32], mask: int) -> float:
    """`table` holds the query."""
    sketches = second.sketches
    bound = second.unrelated + second.weight * min(sketch_product(sketches, entry, table, mask), 1.0)
    if sketches.starts[entry] == sketches.starts[entry + 1] or not second.queries_present[query]:
        bound = max(bound, second.missing)
    return bound if bound + 1e-8 >= second.threshold else 0.0


@routine
def second_score(second: SecondCosine, query: int, entry: int) -> float:
    row, score = second.rows[entry], second.missing
    if second.queries_present[query] and second.present[row]:
        score = second.unrelated + second.weight * cosine(second.queries, query, second.vectors, row)
    score = rounded(score) if score > 0 else 0.0
    return score if score >= second.threshold else 0.0


SUMMARY_BITS = 7
# How many rows are fetched together. With more, too many are outdone by the time their turn comes.
WAITING = 12
POSTINGS_READ, PAIRS_SCORED = 0, 1


class Entries(NamedTuple):
    """What is indexed. Items with the same vectors, prior and key are one entry, scored once.

    Entries are ordered by key, then by first item. Entry e's items, ascending, are
    `items[starts[e]:starts[e + 1]]`. An item is worth its similarity times its prior.
    """

    rows: Ints
    priors: Floats
    starts: Ints
    items: Ints


class Probes(NamedTuple):
    """Probe p searches entries `firsts[p]:lasts[p]` for items worth at least `floors[p]`.

    It may not take an item whose mark lies in `lows[p]..highs[p]`, which is how `i < j` and `i != j`
    get inside the search. `second_rows[p]` is its text for the second cosine, if there is one.
    """

    rows: Ints
    firsts: Ints
    lasts: Ints
    floors: Floats
    lows: Ints
    highs: Ints
    second_rows: Ints

    def take(self, places: Ints | slice) -> "Probes":
        return Probes._make(column[places] for column in self)


class Marks(NamedTuple):
    """A mark for each of `Entries.items`, or none at all, with the extremes of each stretch of them."""

    values: Ints
    least: Ints
    greatest: Ints


class Heaps(NamedTuple):
    """Probe p owns slots `p * k` onwards: a heap with the worst on top, and finally a list, best first.

    `worth_threshold` is what `threshold` implies for the similarity times the prior. With a second cosine,
    `similarities` holds the product of the two.
    """

    k: int
    threshold: float
    worth_threshold: float
    sizes: Ints
    values: Floats
    similarities: Floats
    items: Ints
    work: Ints
    cancelled: NDArray[np.uint8]


@routine
def fetch_entries(waiting: Ints, vectors: Vectors, entries: Entries, marks: Marks) -> None:
    """A row is three dependent loads away. Rows that wait together wait only once for each."""
    for entry in waiting:
        prefetch(entries.rows, entry)
        prefetch(entries.priors, entry)
        prefetch(entries.starts, entry)
    for entry in waiting:
        prefetch(vectors.offsets, entries.rows[entry])
        prefetch(vectors.norms, entries.rows[entry])
        prefetch(entries.items, entries.starts[entry])
        if len(marks.values):
            prefetch(marks.values, entries.starts[entry])
    for entry in waiting:
        fetch_row(vectors, entries.rows[entry])


@routine
def floor_of(heaps: Heaps, probes: Probes, probe: int) -> float:
    """The value below which an item is of no use to this probe."""
    return float(heaps.values[probe * heaps.k] if heaps.sizes[probe] == heaps.k else probes.floors[probe])


@routine
def admits(heaps: Heaps, probes: Probes, probe: int, value: float, item: int) -> bool:
    if heaps.sizes[probe] < heaps.k:
        return bool(value >= probes.floors[probe] and value > 0)
    return _beats(value, item, heaps, probe * heaps.k)


@routine
def _beats(value: float, item: int, heaps: Heaps, slot: int) -> bool:
    return bool(value > heaps.values[slot] or (value == heaps.values[slot] and item < heaps.items[slot]))


@routine
def _put(heaps: Heaps, slot: int, value: float, similarity: float, item: int) -> None:
    heaps.values[slot] = value
    heaps.similarities[slot] = similarity
    heaps.items[slot] = item


@routine
def _move(heaps: Heaps, source: int, target: int) -> None:
    _put(heaps, target, heaps.values[source], heaps.similarities[source], heaps.items[source])


@routine
def _replace_worst(heaps: Heaps, base: int, size: int, value: float, similarity: float, item: int) -> None:
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        left = base + child
        if child + 1 < size and _beats(heaps.values[left], heaps.items[left], heaps, left + 1):
            child += 1
        if not _beats(value, item, heaps, base + child):
            break
        _move(heaps, base + child, base + hole)
        hole = child
    _put(heaps, base + hole, value, similarity, item)


@routine
def push(heaps: Heaps, probe: int, value: float, similarity: float, item: int) -> None:
    base, hole = probe * heaps.k, heaps.sizes[probe]
    if hole == heaps.k:
        _replace_worst(heaps, base, hole, value, similarity, item)
        return
    heaps.sizes[probe] += 1
    while hole and not _beats(value, item, heaps, base + ((hole - 1) >> 1)):
        _move(heaps, base + ((hole - 1) >> 1), base + hole)
        hole = (hole - 1) >> 1
    _put(heaps, base + hole, value, similarity, item)


@routine
def worth_of(similarity: float, prior: float) -> float:
    return similarity if prior == 1 else rounded(similarity * prior)


@routine
def offer(
    heaps: Heaps,
    probes: Probes,
    probe: int,
    entries: Entries,
    marks: Marks,
    second: SecondCosine,
    entry: int,
    similarity: float,
) -> None:
    """Give the probe those of the entry's items that are allowed and good enough."""
    if similarity < heaps.threshold:
        return
    value = worth_of(similarity, entries.priors[entry])
    if len(second.rows):
        similarity *= second_score(second, probes.second_rows[probe], entry)
        value = rounded(similarity * entries.priors[entry]) if similarity else 0.0
    offer_items(heaps, probes, probe, entries, marks, entry, value, similarity)


@routine
def offer_items(
    heaps: Heaps,
    probes: Probes,
    probe: int,
    entries: Entries,
    marks: Marks,
    entry: int,
    value: float,
    similarity: float,
) -> None:
    """`offer`, for an entry whose value is known."""
    low, high = probes.lows[probe], probes.highs[probe]
    position, end = entries.starts[entry], entries.starts[entry + 1]
    while position < end and admits(heaps, probes, probe, value, entries.items[position]):
        stretch = position >> SUMMARY_BITS
        if not len(marks.values) or not low <= marks.values[position] <= high:
            push(heaps, probe, value, similarity, entries.items[position])
        elif low <= marks.least[stretch] and marks.greatest[stretch] <= high:
            position |= (1 << SUMMARY_BITS) - 1
        position += 1


@routine
def sort_heap(heaps: Heaps, probe: int) -> None:
    base = probe * heaps.k
    for size in range(heaps.sizes[probe] - 1, 0, -1):
        last = base + size
        value, similarity, item = heaps.values[last], heaps.similarities[last], heaps.items[last]
        _move(heaps, base, last)
        _replace_worst(heaps, base, size, value, similarity, item)
