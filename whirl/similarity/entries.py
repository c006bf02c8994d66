"""Items and requests in the form that kernels take."""

import numpy as np

from whirl.columns.arrays import Ints, Mask, group, offsets_of, sort_order
from whirl.kernels.selection import Entries, Heaps, Probes
from whirl.similarity.requests import Items, Request
from whirl.support.runtime import Runtime

# Without an order test, a request excludes only the mark 0.
NO_MARK = -1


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
