"""Groups records by average linkage, at every threshold at once.

Two groups merge at the mean probability of the pairs between them, so one weak bridge cannot join them. Two
records then score what their groups merged at, so those that pass any threshold together form a group.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, sort_order
from whirl.kernels.relational.graphs import CannotLink, Chains, line_up
from whirl.linkage.clustering.constraints import Constraints
from whirl.linkage.peers import scrambled
from whirl.linkage.tables import Matches, Pairs, printed
from whirl.support import runtime

LEAST_MERGE = 0.02
# A pair that was no candidate is likely no match, but a large group has too many for all to be compared.
_WEIGHT_OF_UNSEEN, _MOST_UNSEEN = 0.1, 2.0
# Means as close as this are equal. Many groups then merge in each round.
_GRAIN = 0.01


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """Records stand in a line, at `places`, with every group in one stretch.

    `heights[k, p]` is the least merge height between any two that stand from p to `p + 2**k`.
    """

    places: Ints
    heights: Floats

    @classmethod
    def of(cls, places: Ints, heights: Floats, largest: int) -> "Dendrogram":
        levels = np.zeros((max((largest - 1).bit_length(), 1), len(heights)))
        levels[0] = heights
        for level, (before, now) in enumerate(pairwise(levels)):
            np.minimum(before[: -(2**level)], before[2**level :], out=now[: -(2**level)])
        return cls(places, levels)

    def constrained(self, labelled: Pairs, same: Mask) -> "Dendrogram":
        """A "yes" joins the whole groups of its pair. A merge that would then defy a "no" is left out."""
        count, yes, no = len(self.places), *(labelled.take(np.flatnonzero(own)) for own in (same, ~same))
        line, heights = sort_order([self.places]), self.heights[0]
        order = np.argsort(-heights, kind="stable")[: np.count_nonzero(heights)]
        ones, others = np.append(yes.ones, line[order]), np.append(yes.others, line[order + 1])
        ends, opposites = np.concatenate(no), np.concatenate(no[::-1])
        apart = CannotLink(offsets_of(np.bincount(ends, minlength=count)), opposites[sort_order([ends])])
        chains = Chains(
            np.arange(count), np.arange(count), np.ones(count, np.int64), np.full(count, -1), np.zeros(count)
        )
        places, joined = np.empty(count, np.int64), np.zeros(count + 1)
        line_up(ones, others, np.append(np.ones(len(yes.ones)), heights[order]), apart, chains, places)
        joined[places] = chains.heights
        return Dendrogram.of(places, joined, int(chains.sizes.max(initial=0)))

    def score(self, ones: Ints, others: Ints) -> Floats:
        """Of different records."""
        ends = self.places.take(ones), self.places.take(others)
        first, last = np.minimum(*ends), np.maximum(*ends)
        level = np.log2((last - first).clip(1)).astype(np.int64)
        known = level.clip(max=len(self.heights) - 1)
        least = np.minimum(self.heights[known, first], self.heights[known, last - 2**known])
        return np.asarray(np.where(level == known, least, 0))

    def groups(self, threshold: float) -> Ints:
        """A label for each record."""
        return offsets_of((self.heights[0] < threshold) | (self.heights[0] == 0))[self.places]

    @property
    def closest(self) -> Floats:
        """Each record's best score."""
        return np.asarray(np.maximum(self.heights[0][self.places], self.heights[0][self.places - 1]))

    def merges(self, sizes: Ints) -> "Merges":
        """All of them. Each record stands for so many rows."""
        lined = np.empty_like(sizes)
        lined[self.places] = sizes
        before, gaps = offsets_of(lined).astype(np.float64), np.flatnonzero(self.heights[0])
        scores, first, last = self.heights[0][gaps], gaps, gaps + 1
        # Each side reaches as far as the next lower merge. Of equal ones, the earlier counts as lower.
        for level in reversed(range(len(self.heights))):
            step, least = 2**level, self.heights[level]
            first = first - step * ((first >= step) & (least[(first - step).clip(0)] > scores))
            last = last + step * (least[last] >= scores)
        return Merges(scores, (before[gaps + 1] - before[first]) * (before[last + 1] - before[gaps + 1]))

    def to_arrow(self, threshold: float = 0.5) -> pa.Table:
        """Each record's entity."""
        records = np.arange(len(self.places))
        entities = group([self.groups(threshold)], len(records)).labels
        return pa.Table.from_arrays(
            [arrow.from_numpy(records), arrow.from_numpy(entities)], ["record", "entity"]
        )

    def __str__(self) -> str:
        return printed(self.to_arrow())


class Merges(NamedTuple):
    """Each has a score, and makes so many `pairs` of rows."""

    scores: Floats
    pairs: Floats


def constrained_clustering(
    matches: Matches, count: int, constraints: Constraints, exclusive: Ints | None = None
) -> Dendrogram:
    pairs, probabilities = matches
    evidence = Matches(pairs, np.where(constraints.about(pairs) < 0, -np.inf, probabilities))
    # A "yes" joins whole groups. As evidence it would come first, and pull its rows out of theirs.
    evidence = evidence.take(
        ~np.isin(pairs.keys(count), constraints.pairs.take(constraints.same).keys(count))
    )
    return cluster(evidence, count, exclusive).constrained(constraints.pairs, constraints.same)


def cluster(
    matches: Matches, count: int, exclusive: Ints | None = None, numbers: Ints | None = None
) -> Dendrogram:
    """Each round merges all the groups that are each other's best. A group is known by one of its records.

    A pair with a probability of minus infinity never comes into one group. Nor do two records that have
    a bit of `exclusive` in common. Given their `numbers` in a whole table, records group as they do there.
    """
    sizes, heights = np.ones(count, np.int64), np.ones(count)
    (pairs, probabilities), sources = matches, None if exclusive is None else exclusive.copy()
    ones, others, sums, seen = *pairs, probabilities, np.ones(len(probabilities))
    merges: list[tuple[Ints, Ints, Ints, Floats]] = []
    best, renamed = np.zeros(count, np.int64), np.arange(count)
    lot_bits = 62 - int(1 / _GRAIN).bit_length()
    while len(ones):
        runtime.current().report("grouping")
        means = average_linkage(sums, seen, sizes[ones] * sizes[others])
        if sources is not None:
            means[sources[ones] & sources[others] != 0] = 0
        # Ties are broken at random, but the same on every run.
        keys = ones << 32 | others if numbers is None else numbers[ones] << 32 | numbers[others]
        lots = (scrambled(keys) >> np.uint64(64 - lot_bits)).view(np.int64)
        ranks = np.where(means >= LEAST_MERGE, (means / _GRAIN).astype(np.int64) << lot_bits | lots, 0)
        best[ones] = best[others] = 0
        np.maximum.at(best, ones, ranks)
        np.maximum.at(best, others, ranks)
        chosen = np.flatnonzero((ranks > 0) & (best[ones] == ranks) & (best[others] == ranks))
        stays, goes = ones[chosen], others[chosen]
        heights[stays] = np.minimum(means[chosen], np.minimum(heights[stays], heights[goes]))
        merges.append((stays, goes, sizes[stays], heights[stays]))
        sizes[stays] += sizes[goes]
        renamed[goes] = stays
        if sources is not None:
            sources[stays] |= sources[goes]
        is_live = (best[ones] > 0) & (best[others] > 0) & (renamed[ones] != renamed[others])
        ends = renamed[ones[is_live]], renamed[others[is_live]]
        ones, others = np.minimum(*ends), np.maximum(*ends)
        same = group([ones, others], len(ones))
        sums, seen = (np.bincount(same.labels, values[is_live]).astype(np.float64) for values in (sums, seen))
        ones, others = ones[same.firsts], others[same.firsts]
    return _lined_up(merges, np.where(renamed == np.arange(count), sizes, 0))


def average_linkage(sums: Floats, seen: Floats, possible: Ints) -> Floats:
    """Of the `possible` pairs between two groups, so many were `seen`, with scores that have these `sums`."""
    unseen = np.minimum(possible - seen, _MOST_UNSEEN * seen)
    return np.asarray(sums / (seen + _WEIGHT_OF_UNSEEN * unseen)).clip(0)


def _lined_up(merges: list[tuple[Ints, Ints, Ints, Floats]], sizes: Ints) -> Dendrogram:
    """`sizes` is 0 for all but the records that name a final group."""
    places, heights = offsets_of(sizes)[:-1], np.zeros(len(sizes) + 1)
    for stays, goes, size, merged_at in reversed(merges):
        places[goes] = places[stays] + size
        heights[places[goes] - 1] = merged_at
    return Dendrogram.of(places, heights, int(sizes.max(initial=0)))
