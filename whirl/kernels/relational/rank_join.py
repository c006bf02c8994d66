"""Picks each group's best extensions from its partial derivations' sorted lists of neighbours."""

from typing import NamedTuple

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.jit.compiler import kernel, routine
from whirl.kernels.search.scores import rounded


class Streams(NamedTuple):
    """Stream s extends a partial derivation by `items[cursors[s]:ends[s]]`, which are in order of worth.

    An item is worth the stream's base, times its similarity, times its prior. Ties go by
    `rows[s] + item_rows[item]`: each has a column for every relation literal, and zeros in the other's.
    `heads` is room for each stream's current worth.
    """

    bases: Floats
    cursors: Ints
    ends: Ints
    rows: Ints
    items: Ints
    similarities: Floats
    priors: Floats
    item_rows: Ints
    heads: Floats


@routine
def _precedes(streams: Streams, one: int, other: int) -> bool:
    if streams.heads[one] != streams.heads[other]:
        return bool(streams.heads[one] > streams.heads[other])
    item, other_item = streams.items[streams.cursors[one]], streams.items[streams.cursors[other]]
    for literal in range(streams.rows.shape[1]):
        mine = streams.rows[one, literal] + streams.item_rows[item, literal]
        theirs = streams.rows[other, literal] + streams.item_rows[other_item, literal]
        if mine != theirs:
            return bool(mine < theirs)
    return False


@routine
def _sift_down(streams: Streams, heap: Ints, size: int, hole: int) -> None:
    stream = heap[hole]
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _precedes(streams, heap[child + 1], heap[child]):
            child += 1
        if not _precedes(streams, heap[child], stream):
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = stream


@routine
def _has_head(streams: Streams, stream: int) -> bool:
    if streams.cursors[stream] == streams.ends[stream]:
        return False
    at = streams.cursors[stream]
    value = streams.similarities[at] * streams.priors[streams.items[at]]
    streams.heads[stream] = rounded(streams.bases[stream] * value)
    return True


@kernel
def merge_streams(
    streams: Streams, group_starts: Ints, width: int, heap: Ints, chosen: Ints, positions: Ints
) -> int:
    """Take up to `width` extensions for each group, best first; return how many in all.

    The cursors end at what was not taken.
    """
    count = 0
    for group in range(len(group_starts) - 1):
        size = 0
        for stream in range(group_starts[group], group_starts[group + 1]):
            heap[size] = stream
            size += _has_head(streams, stream)
        for hole in range(size // 2 - 1, -1, -1):
            _sift_down(streams, heap, size, hole)
        stop = count + width
        while size and count < stop:
            stream = heap[0]
            chosen[count], positions[count] = stream, streams.cursors[stream]
            count += 1
            streams.cursors[stream] += 1
            if not _has_head(streams, stream):
                size -= 1
                heap[0] = heap[size]
            _sift_down(streams, heap, size, 0)
    return count
