"""Items and requests in the form that kernels take."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import Ints, Mask, group, offsets_of, ranges, sort_order
from whirl.kernels.search.top_k import SUMMARY_BITS, Entries, Heaps, Marks, Probes
from whirl.similarity.requests import Hits, Items, Request
from whirl.support.runtime import Runtime

# Without an order test, a request excludes only the mark 0.
NO_MARK = -1
_ROOM_GROWTH = 8


def usable_items(items: Items, present: Mask) -> tuple[Ints, Ints]:
    """The items that can be found, and their keys."""
    keys = np.zeros(len(items.rows), np.int64) if items.keys is None else items.keys
    usable = np.flatnonzero(present & (items.priors > 0) & (keys >= 0))
    return usable, keys[usable]


def entries_of(items: Items, values: Ints) -> tuple[Entries, Ints]:
    """Items that share a value, a prior and a key are one entry; and each entry's key. -1 is no value."""
    members, keys = usable_items(items, values >= 0)
    order = sort_order([keys])
    members, keys = members[order], keys[order]
    alike = group([keys, values[members], items.priors[members].view(np.int64)], len(members))
    firsts = members[alike.firsts]
    members = members if alike.all_distinct else members[sort_order([alike.labels])]
    entries = Entries(values[firsts], items.priors[firsts], offsets_of(np.bincount(alike.labels)), members)
    return entries, keys[alike.firsts]


def marks_of(entries: Entries, marks: Ints | None) -> Marks:
    values = np.empty(0, np.int64) if marks is None else marks[entries.items]
    stretches = np.arange(0, len(values), 1 << SUMMARY_BITS)
    return Marks(values, *(extreme.reduceat(values, stretches) for extreme in (np.minimum, np.maximum)))


def probes_of(request: Request, rows: Ints, present: Mask, sorted_keys: Ints) -> Probes:
    """Each searches the stretch that has its key, or nothing if its value is missing."""
    firsts = np.searchsorted(sorted_keys, request.keys)
    lasts = np.where(present, np.searchsorted(sorted_keys, request.keys, "right"), firsts)
    return Probes(rows, firsts, lasts, request.floors, request.lows, request.highs, rows)


def heaps_for(probes: int, k: int, run: Runtime, threshold: float = 0.0) -> Heaps:
    return Heaps(
        k=k,
        threshold=threshold,
        worth_threshold=0.0,
        sizes=np.zeros(probes, np.int64),
        values=np.empty(probes * k),
        similarities=np.empty(probes * k),
        items=np.empty(probes * k, np.int64),
        work=np.zeros(2, np.int64),
        cancelled=run.cancelled,
    )


def hits_in(heaps: Heaps) -> Hits:
    """Of heaps that have been sorted."""
    filled = ranges(np.arange(0, len(heaps.items), heaps.k), heaps.sizes)
    return Hits(offsets_of(heaps.sizes)[:-1], heaps.sizes, heaps.items[filled], heaps.similarities[filled])


def in_order_of(order: Ints, found: Hits) -> Hits:
    """The hits of a request, from those of `request.take(order)`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return found._replace(starts=found.starts[places], counts=found.counts[places])


def with_growing_room(
    request: Request, items: int, room: int, search: Callable[[Request, int], Hits]
) -> Hits:
    """A heap's room is set beforehand. Few probes need much, so only those that fill theirs get more."""
    k = max(min(request.k, items), 1)
    room = min(k, room)
    found = search(request, room)
    while room < k and len(full := np.flatnonzero(found.counts == room)):
        room = min(k, room * _ROOM_GROWTH)
        more = search(replace(request.take(full), advance=None), room)
        found.starts[full], found.counts[full] = more.starts + len(found.items), more.counts
        found = found._replace(
            items=np.concatenate([found.items, more.items]),
            similarities=np.concatenate([found.similarities, more.similarities]),
        )
    return found
