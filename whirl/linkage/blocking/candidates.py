"""The candidate pairs of a table, in time linear in its size: records that share their rarest terms."""

from collections.abc import Iterator
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from whirl.columns.arrays import (
    Ints,
    Mask,
    Singles,
    find,
    offsets_of,
    ranges,
    run_starts,
    sort_order,
)
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.search.blocking import Numbers, Probes, Sparse, Sums, count_terms, list_terms, nominate
from whirl.linkage.blocking.terms import Postings, postings_of
from whirl.linkage.peers import Peers
from whirl.linkage.records import Records
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.support import allocators, runtime
from whirl.support.runtime import parallel_map

# What a table may spend in all, and what each record may at least.
_POSTINGS, _POSTINGS_EACH = 1e8, 100
_PAIRS, _PAIRS_EACH = 5e5, 3
# The room for further pairs, for each record of a large table: at first, and if that proves too little.
_FURTHER_EACH = (0.6, 2, 6)
_MOST_EACH, _MOST_FROM_LARGER = 30, 3
_ROWS_PER_TASK, _GLANCE = 2**13, 100_000
SAMPLED_PROBES = 2000
_NO_PAIRS = Pairs.of(np.empty(0, np.int64), 1)


class Candidates(NamedTuple):
    """Each pair has its `overlap`: the product of its records' vectors, in the terms that were read.

    `left_out` has the pairs for which there was no room, of the table's first `SAMPLED_PROBES`.
    """

    pairs: Pairs
    overlaps: Singles
    left_out: Pairs

    def take(self, places: Ints | Mask) -> "Candidates":
        return Candidates(self.pairs.take(places), self.overlaps[places], self.left_out)


class Blocker:
    """Records go by their numbers in the whole table."""

    def __init__(self, records: Records) -> None:
        runtime.current().report("indexing")
        allocators.release_before(len(records))
        self._records, self._postings = records, postings_of(records)
        allocators.release_before(len(records))

    def ever_more(self) -> Iterator[Candidates]:
        """A table of large groups needs more pairs than one of a few duplicates could afford.

        The last leaves none out, since nothing would come of trying those.
        """
        count = self._records.peers.sum(self._records.probes)
        rooms = [_room(count, each) for each in _FURTHER_EACH[: 1 if self._records.link_only else None]]
        *rooms, last = rooms[:1] + [room for room in rooms if room > 2 * rooms[0]]
        yield from map(self.candidates, rooms)
        yield self.candidates(last)._replace(left_out=_NO_PAIRS)

    def candidates(self, room: float | None = None) -> Candidates:
        """In ascending order. Each is with the peer that has its first record."""
        records, peers, probes = self._records, self._records.peers, range(self._records.probes)
        count = max(peers.sum(len(probes)), 1)
        width = int(np.clip(4 * (room or _room(count)) / count, 2 * _PAIRS_EACH, _MOST_EACH))
        found = [self._search(probes, records.targets, width, room)]
        if records.link_only:
            found.append(self._search(records.targets, probes, _MOST_FROM_LARGER))
        keys = np.concatenate([each.pairs.keys(records.total) for each in found])
        keys, overlaps = self._sent_home(keys, np.concatenate([each.overlaps for each in found]))
        order = sort_order([keys])
        firsts = np.flatnonzero(run_starts([keys[order]]))
        keys, overlaps = keys[order[firsts]], np.maximum.reduceat(overlaps[order], firsts)
        left_out = distinct_keys(*self._sent_home(found[0].left_out.keys(records.total)))
        left_out = left_out[find(keys, left_out) < 0]
        best = Candidates(Pairs.of(keys, records.total), overlaps, Pairs.of(left_out, records.total))
        return best if records.exclusive is None else best.take(records.may_match(best.pairs))

    def sample(self, count: int) -> Pairs:
        """The best candidates of the first few probes."""
        probes = range(min(count, self._records.probes))
        return self._search(probes, self._records.targets, _MOST_FROM_LARGER).pairs

    def neighbours(self) -> Pairs:
        """In a join, the nearest pairs among the targets: how alike different things are there."""
        if not self._records.link_only:
            return _NO_PAIRS
        return self._search(self._records.targets, self._records.targets, _MOST_FROM_LARGER).pairs

    def _sent_home(self, keys: Ints, *beside: Singles) -> list[Any]:
        peers, records = self._records.peers, self._records
        return peers.shuffle(peers.owners_of(keys // max(records.total, 1), len(records)), [keys, *beside])

    def _search(self, probing: range, indexed: range, width: int, room: float | None = None) -> Candidates:
        run, records, postings = runtime.current(), self._records, self._postings
        peers, count = records.peers, records.peers.sum(len(probing))
        budget, first = int(max(_POSTINGS / max(count, 1), _POSTINGS_EACH)), peers.before(len(records))
        own, rows = range(first, first + len(records)), range(first + probing.start, first + probing.stop)
        lists = _pooled(peers, postings, own, budget) if peers.count > 1 else postings.lists
        probes = _probes(postings, lists, rows)
        if len(indexed) < len(records):
            is_kept = (lists.columns >= indexed.start) & (lists.columns < indexed.stop)
            lists = Sparse(offsets_of(is_kept)[lists.starts], lists.columns[is_kept], lists.weights[is_kept])
        else:
            probes = probes._replace(are_indexed=not records.link_only)
        best, scores = np.empty((len(probing), width), np.int32), np.empty((len(probing), width), np.float32)
        work = partial(_nominees, probes, rows.start, lists, records.total, budget, width)
        work(slice(0, 0))  # loads the kernel on this thread
        parts = runtime.slices(len(probing), _ROWS_PER_TASK)
        for part, found in zip(parts, parallel_map(work, parts), strict=True):
            best[part], scores[part] = found
            run.report("finding candidates", part.stop, len(probing))
        del work, probes, lists
        return _best_of(peers, rows.start, best, scores, room or _room(count))


def _room(probes: int, further: float = _FURTHER_EACH[0]) -> float:
    return max(_PAIRS, probes * further)


def _best_of(peers: Peers, first: int, best: Numbers, scores: Singles, room: float) -> Candidates:
    """Each probe, from `first`, keeps its best few. Beyond those, there is `room` for the best of all."""
    count, width, glance = peers.sum(len(scores)), scores.shape[1], peers.head(scores, _GLANCE)
    sure = _PAIRS_EACH if count * _PAIRS_EACH <= room else 1
    further, kept = glance[:, sure:].ravel(), int(room * len(glance) / max(count, 1))
    floor = np.partition(further, -kept)[-kept] if len(further) > kept else 0
    floors = np.where(np.arange(width) < sure, 0, floor).astype(np.float32)

    def pairs_at(places: Ints) -> Pairs:
        return Pairs(first + places // width, best.ravel()[places].astype(np.int64))

    places, sample = np.flatnonzero(scores > floors), scores[: max(SAMPLED_PROBES - first, 0)]
    left_out = pairs_at(np.flatnonzero((sample > 0) & (sample <= floors)))
    return Candidates(pairs_at(places), scores.ravel()[places], left_out)


def _probes(postings: Postings, lists: Sparse, rows: range) -> Probes:
    """The terms of some records, from `lists` that have all their postings."""
    run, parts = runtime.current(), runtime.shares(len(rows))
    order = sort_order([postings.frequencies, postings.hashes]).astype(np.int32)

    def count(part: slice) -> Ints:
        counts = np.zeros(part.stop - part.start + 1, np.int64)
        count_terms(lists.columns, rows.start + part.start, counts)
        return counts[:-1]

    prepare(count_terms, lists.columns, 0, lists.starts)
    starts = offsets_of(np.concatenate(list(run.map(count, parts))))
    terms = np.empty((starts[-1], 2), np.uint32)
    prepare(list_terms, lists, order, 0, starts, terms)
    run.run(lambda part: list_terms(lists, order, rows.start + part.start, starts[part].copy(), terms), parts)
    return Probes(starts, terms, lists.weights)


def _nominees(
    probes: Probes, first: int, postings: Sparse, count: int, budget: int, width: int, part: slice
) -> tuple[Numbers, Singles]:
    """For some probes, which are the records from `first`: the best of so many, and their scores."""
    rows = np.arange(part.start, part.stop)
    best, scores = np.zeros((len(rows), width), np.int32), np.zeros((len(rows), width), np.float32)
    nominate(probes, rows, first + rows, postings, budget, Sums.new(count, budget), best, scores)
    return best, scores


def _pooled(peers: Peers, postings: Postings, own: range, budget: int) -> Sparse:
    """For this one's terms, all the peers' postings within `budget` places of its `own` records."""
    hashes, lists = postings.hashes, postings.lists
    sizes, homes = np.diff(lists.starts), peers.homes_of(hashes)
    held, counts = peers.shuffle(homes, [hashes, sizes])
    records, weights = peers.shuffle(homes.repeat(sizes), [lists.columns + own.start, lists.weights])
    order = sort_order([held])
    places, opens = ranges(offsets_of(counts)[order], counts[order]), run_starts([held[order]])
    records, weights, known = records[places], weights[places], held[order][opens]
    bounds = offsets_of(counts[order])[np.append(opens, True)]
    keys = np.arange(len(known)).repeat(np.diff(bounds)) << 32 | records

    def answer(wanted: Ints, asker: range) -> tuple[Ints, Numbers, Singles]:
        at = find(known, wanted)
        starts = np.maximum(keys.searchsorted(at << 32 | asker.start) - budget, bounds[at])
        counts = np.minimum(keys.searchsorted(at << 32 | asker.stop) + budget, bounds[at + 1]) - starts
        places = ranges(starts, counts)
        return counts, records[places], weights[places]

    used = np.flatnonzero(sizes)
    by_home = [used[homes[used] == home] for home in range(peers.count)]
    asked = peers.exchange([(hashes[some], own) for some in by_home])
    given, columns, values = map(np.concatenate, zip(*peers.exchange([*starmap(answer, asked)]), strict=True))
    starts, sizes = np.zeros((2, len(hashes)), np.int64)
    starts[np.concatenate(by_home)], sizes[np.concatenate(by_home)] = offsets_of(given)[:-1], given
    places = ranges(starts, sizes)
    return Sparse(offsets_of(sizes), columns[places], values[places])
