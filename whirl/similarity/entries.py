"""Items and requests in the form that kernels take."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, ranges, sort_order
from whirl.kernels.search.top_k import SUMMARY_BITS, Entries, Heaps, Marks, Probes
from whirl.similarity.protocols import Hits, Request
from whirl.support.runtime import Runtime

# Without an order test, a request excludes only the mark 0.
NO_MARK = -1
_ROOM_GROWTH = 16


def findable(present: Mask, priors: Floats, keys: Ints | None) -> Ints:
    """The items that an index holds: all but those with no value, a prior of 0 or a key of -1."""
    usable = present & (priors > 0)
    return np.flatnonzero(usable if keys is None else usable & (keys >= 0))


def entries_of(values: Ints, priors: Floats, keys: Ints | None, *others: Ints) -> tuple[Entries, Ints]:
    """Items that share a value, a prior, a key and the `others` are one entry; and each entry's key.

    -1 is no value.
    """
    members = findable(values >= 0, priors, keys)
    if keys is not None:
        members, others = members[sort_order([keys[members]])], (*others, keys)
    alike = group([each[members] for each in (values, priors.view(np.int64), *others)], len(members))
    firsts = members[alike.firsts]
    members = members if alike.all_distinct else members[sort_order([alike.labels])]
    entries = Entries(values[firsts], priors[firsts], offsets_of(np.bincount(alike.labels)), members)
    return entries, np.zeros(len(firsts), np.int64) if keys is None else keys[firsts]


def marks_of(entries: Entries, marks: Ints | None) -> Marks:
    values = np.empty(0, np.int64) if marks is None else marks[entries.items]
    stretches = np.arange(0, len(values), 1 << SUMMARY_BITS)
    return Marks(values, *(extreme.reduceat(values, stretches) for extreme in (np.minimum, np.maximum)))


def probes_of(request: Request, rows: Ints, present: Mask, sorted_keys: Ints) -> Probes:
    """Each searches the stretch that has its key, or nothing if its value is missing."""
    firsts = np.searchsorted(sorted_keys, request.keys)
    lasts = np.where(present, np.searchsorted(sorted_keys, request.keys, "right"), firsts)
    return Probes(rows, firsts, lasts, request.floors, request.lows, request.highs, rows)


def heaps_for(probes: int, k: int, run: Runtime, threshold: float = 0.0, least_prior: float = 0.0) -> Heaps:
    return Heaps(
        k=k,
        threshold=threshold,
        worth_threshold=threshold * least_prior,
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


def with_growing_room(k: int, room: int, search: Callable[[Ints | None, int], Hits]) -> Hits:
    """A heap's room is set beforehand. Few probes need much, so only those that fill theirs get more.

    `search` takes the places of those probes, or None for all, and the room.
    """
    room = max(min(k, room), 1)
    found = search(None, room)
    while room < k and len(full := np.flatnonzero(found.counts == room)):
        room = min(k, room * _ROOM_GROWTH)
        more = search(full, room)
        found.starts[full], found.counts[full] = more.starts + len(found.items), more.counts
        found = found._replace(
            items=np.concatenate([found.items, more.items]),
            similarities=np.concatenate([found.similarities, more.similarities]),
        )
    return found


def best_hits(request: Request, items: int, room: int, search: Callable[[Request, int], Hits]) -> Hits:
    """`with_growing_room`, for a search that takes a request."""

    def again(full: Ints | None, k: int) -> Hits:
        return search(request if full is None else replace(request.take(full), advance=None), k)

    return with_growing_room(min(request.k, items), room, again)
