"""Gives regrouped records their entities' ids, and logs what became of each entity."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from whirl.columns.arrays import Ints, Mask, find, group, ranges, run_starts, sort_order
from whirl.kernels.relational.graphs import match_greedily
from whirl.linkage.store.snapshot import NO_ENTITY
from whirl.linkage.tables import Matches

EVENTS = ("removed", "updated", "created", "joined", "split", "merged", "retired")
REMOVED, UPDATED, CREATED, JOINED, SPLIT, MERGED, RETIRED = range(len(EVENTS))


class Regrouping(NamedTuple):
    """Each record's entity `before`, and its group now, which is -1 if it has been removed.

    A record `is_cause` if it is new, has changed or gone, or an answer is about it.
    `links` are the scored pairs of records.
    """

    before: Ints
    groups: Ints
    is_cause: Mask
    is_updated: Mask
    links: Matches

    def affected(self, bereaved: Ints) -> Ints:
        """The records that may move: of the entities that a cause was in or joins, or that lost one."""
        entities = np.append(self.before[np.isin(self.groups, self.groups[self.is_cause])], bereaved)
        return np.flatnonzero(self.is_cause | np.isin(self.before, entities[entities != NO_ENTITY]))

    def take(self, places: Ints) -> "Regrouping":
        links = self.links.among(places, len(self.before))
        return Regrouping(
            self.before[places], self.groups[places], self.is_cause[places], self.is_updated[places], links
        )

    def with_removed(self, entities: Ints) -> "Regrouping":
        """They come last."""
        yes = np.ones(len(entities), np.bool_)
        return Regrouping(
            np.append(self.before, entities),
            np.append(self.groups, np.full(len(entities), -1)),
            np.append(self.is_cause, yes),
            np.append(self.is_updated, ~yes),
            self.links,
        )


class Events(NamedTuple):
    """Each is about an entity, perhaps an other one, and a record or -1."""

    kinds: Ints
    entities: Ints
    others: Ints
    records: Ints


NO_EVENTS = Events(*np.empty((4, 0), np.int64))


def renamed(regrouping: Regrouping, next_entity: int) -> tuple[Ints, Events]:
    """Each record's entity. An id goes to the group with most of its unchanged records; the oldest first."""
    before, groups, is_cause, is_updated, _ = regrouping
    stay = np.flatnonzero(groups >= 0)
    labels, firsts = group([groups[stay]], len(stay))
    were = np.flatnonzero(before[stay] != NO_ENTITY)
    overlaps = group([before[stay][were], labels[were]], len(were))
    old, new = before[stay][were][overlaps.firsts], labels[were][overlaps.firsts]
    unchanged = np.bincount(overlaps.labels, ~is_updated[stay][were]).astype(np.int64)
    order = sort_order([-unchanged, -np.bincount(overlaps.labels), old])
    old, new, inherits = old[order], new[order], np.zeros(len(order), np.bool_)
    match_greedily(old, new, np.zeros(next_entity, np.bool_), np.zeros(len(firsts), np.bool_), inherits)
    ids = np.full(len(firsts), NO_ENTITY)
    ids[new[inherits]] = old[inherits]
    is_fresh = ids == NO_ENTITY
    ids[is_fresh] = next_entity + np.arange(is_fresh.sum())
    after = np.full(len(groups), NO_ENTITY)
    after[stay] = ids[labels]

    # An entity that no group has inherited leads to the one that took most of it.
    retired = np.setdiff1d(before[before != NO_ENTITY], old[inherits])
    is_merge = np.isin(old, retired) & np.isin(np.arange(len(old)), group([old], len(old)).firsts)
    is_split = ~inherits & ~is_merge
    merged, into = old[is_merge], ids[new[is_merge]]
    bridges = _bridges(regrouping, after, merged, into)
    successors, retirers = np.full(len(retired), NO_ENTITY), _cause_in(before, is_cause, retired)
    successors[retired.searchsorted(merged)], retirers[retired.searchsorted(merged)] = into, bridges
    split, part = old[is_split], ids[new[is_split]]
    founders = stay[firsts[is_fresh]]
    moved = np.setdiff1d(stay[before[stay] != after[stay]], founders, assume_unique=True)
    gone, updated = np.flatnonzero(groups < 0), np.flatnonzero(is_updated)
    events = {
        REMOVED: (before[gone], after[gone], gone),
        UPDATED: (before[updated], np.zeros_like(updated), updated),
        CREATED: (after[founders], before[founders], founders),
        JOINED: (after[moved], before[moved], moved),
        SPLIT: (split, part, _splitters(regrouping, after, split, part)),
        MERGED: (into, merged, bridges),
        RETIRED: (retired, successors, retirers),
    }
    kinds = np.array(list(events)).repeat([len(each[0]) for each in events.values()])
    return after, Events(kinds, *map(np.concatenate, zip(*events.values(), strict=True)))


def _cause_in(entities: Ints, is_cause: Mask, wanted: Ints) -> Ints:
    """For each wanted entity, the first of its records that is a cause, or -1."""
    causes = np.flatnonzero(is_cause)
    known, firsts = np.unique(entities[causes], return_index=True)
    return np.append(causes[firsts], -1)[find(known, wanted)]


def _splitters(regrouping: Regrouping, after: Ints, split: Ints, parts: Ints) -> Ints:
    """For each part that was split off, the likeliest cause."""
    before, is_cause, found = regrouping.before, regrouping.is_cause, np.full(len(split), -1)
    suspects = (
        (before, after == NO_ENTITY, split),  # It has been removed.
        (before << 32 | after, is_cause, split << 32 | parts),  # It has left with the part.
        (before, is_cause & (before != after), split),  # It has left for elsewhere.
        (before, is_cause, split),
        (after, is_cause, parts),
        (after, is_cause, split),
    )
    for suspect in suspects:
        found = np.where(found < 0, _cause_in(*suspect), found)
    return found


def _bridges(regrouping: Regrouping, after: Ints, merged: Ints, into: Ints) -> Ints:
    """Of the causes in each merged entity, the one that is most like both of those that it came from."""
    before, _, is_cause, _, (pairs, probabilities) = regrouping
    causes = np.flatnonzero(is_cause)
    causes = causes[sort_order([after[causes]])]
    starts = after[causes].searchsorted(into)
    counts = after[causes].searchsorted(into, "right") - starts
    merges, options = np.arange(len(into)).repeat(counts), causes[ranges(starts, counts)]
    if not len(options):
        return np.full(len(into), -1)
    ones, others = np.concatenate([*pairs, causes]), np.concatenate([*pairs[::-1], causes])
    weights = np.concatenate([probabilities, probabilities, np.ones(len(causes))])
    ties = scipy.sparse.csr_array(
        (weights, (ones, before[others])), (len(before), max(before.max(), after.max()) + 1)
    )
    likeness = np.minimum(*(ties[options, side[merges]] for side in (merged, into)))
    order = np.lexsort([-likeness, merges])
    found = np.full(len(into), -1)
    found[counts > 0] = options[order[run_starts([merges[order]])]]
    return found
