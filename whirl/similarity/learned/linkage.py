"""Groups records by average linkage, at every threshold at once.

Two groups merge at the mean probability of the pairs between them, so one weak bridge cannot join them. Two
records then score what their groups merged at, so those that pass any threshold together form a group.
"""

from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask, group, offsets_of, sort_order
from whirl.kernels.lining import Chains, Foes, line_up
from whirl.similarity.learned.candidates import Pairs
from whirl.support import runtime

LEAST_MERGE = 0.02
# A pair that was no candidate is likely no match, but a large group has too many for all to be compared.
_WEIGHT_OF_UNSEEN, _MOST_UNSEEN = 0.1, 2.0
# Means as close as this are equal. Many groups then merge in each round.
_GRAIN = 0.01


@dataclass(frozen=True, eq=False)
class Linkage:
    """Records stand in a line, at `places`, with every group in one stretch.

    `seams[k, p]` is the least score between any two that stand from p to `p + 2**k`.
    """

    places: Ints
    seams: Floats

    @classmethod
    def of(cls, places: Ints, seams: Floats, largest: int) -> "Linkage":
        levels = [seams]
        while (step := 2 ** (len(levels) - 1)) * 2 < largest:
            levels.append(np.minimum(levels[-1], np.append(levels[-1][step:], np.zeros(step))))
        return cls(places, np.array(levels))

    def obeying(self, answered: Pairs, same: Mask) -> "Linkage":
        """A "yes" joins the whole groups of its pair. A merge that would then defy a "no" is left out."""
        count, yes, no = len(self.places), *(answered.take(np.flatnonzero(own)) for own in (same, ~same))
        line, seams = sort_order([self.places]), self.seams[0]
        order = np.argsort(-seams, kind="stable")[: np.count_nonzero(seams)]
        ones, others = np.append(yes.ones, line[order]), np.append(yes.others, line[order + 1])
        haters, hated = np.concatenate(no), np.concatenate(no[::-1])
        foes = Foes(offsets_of(np.bincount(haters, minlength=count)), hated[sort_order([haters])])
        chains = Chains(
            np.arange(count), np.arange(count), np.ones(count, np.int64), np.full(count, -1), np.zeros(count)
        )
        places, joined = np.empty(count, np.int64), np.zeros(count + 1)
        line_up(ones, others, np.append(np.ones(len(yes.ones)), seams[order]), foes, chains, places)
        joined[places] = chains.seams
        return Linkage.of(places, joined, int(chains.sizes.max(initial=0)))

    def score(self, ones: Ints, others: Ints) -> Floats:
        """Of different records."""
        first, last = np.sort([self.places[ones], self.places[others]], 0)
        level = np.log2((last - first).clip(1)).astype(np.int64)
        known = level.clip(max=len(self.seams) - 1)
        least = np.minimum(self.seams[known, first], self.seams[known, last - 2**known])
        return np.asarray(np.where(level == known, least, 0))

    def groups(self, threshold: float) -> Ints:
        """A label for each record."""
        return offsets_of((self.seams[0] < threshold) | (self.seams[0] == 0))[self.places]

    @property
    def closest(self) -> Floats:
        """Each record's best score."""
        return np.asarray(np.maximum(self.seams[0][self.places], self.seams[0][self.places - 1]))


def link(pairs: Pairs, probabilities: Floats, count: int) -> Linkage:
    """Each round merges all the groups that are each other's best. A group is known by one of its records.

    A pair with a probability of minus infinity never comes into one group.
    """
    sizes, heights = np.ones(count, np.int64), np.ones(count)
    ones, others, sums, seen = *pairs, probabilities, np.ones(len(probabilities))
    merges: list[tuple[Ints, Ints, Ints, Floats]] = []
    best, renamed = np.zeros(count, np.int64), np.arange(count)
    while len(ones):
        runtime.current().report("grouping")
        unseen = np.minimum(sizes[ones] * sizes[others] - seen, _MOST_UNSEEN * seen)
        means = (sums / (seen + _WEIGHT_OF_UNSEEN * unseen)).clip(0)
        # A scrambled position breaks ties, the same on every run.
        scrambled = np.arange(len(means)) * 2654435761 % 2**32
        ranks = np.where(means >= LEAST_MERGE, (means / _GRAIN).astype(np.int64) << 32 | scrambled, 0)
        best[ones] = best[others] = 0
        np.maximum.at(best, ones, ranks)
        np.maximum.at(best, others, ranks)
        chosen = np.flatnonzero((ranks > 0) & (best[ones] == ranks) & (best[others] == ranks))
        stays, goes = ones[chosen], others[chosen]
        heights[stays] = np.minimum(means[chosen], np.minimum(heights[stays], heights[goes]))
        merges.append((stays, goes, sizes[stays], heights[stays]))
        sizes[stays] += sizes[goes]
        renamed[goes] = stays
        is_live = (best[ones] > 0) & (best[others] > 0) & (renamed[ones] != renamed[others])
        ones, others = np.sort([renamed[ones[is_live]], renamed[others[is_live]]], 0)
        same = group([ones, others], len(ones))
        sums, seen = (np.bincount(same.labels, values[is_live]).astype(np.float64) for values in (sums, seen))
        ones, others = ones[same.firsts], others[same.firsts]
    return _lined_up(merges, np.where(renamed == np.arange(count), sizes, 0))


def _lined_up(merges: list[tuple[Ints, Ints, Ints, Floats]], sizes: Ints) -> Linkage:
    """`sizes` is 0 for all but the records that name a final group."""
    places, seams = offsets_of(sizes)[:-1], np.zeros(len(sizes) + 1)
    for stays, goes, size, heights in reversed(merges):
        places[goes] = places[stays] + size
        seams[places[goes] - 1] = heights
    return Linkage.of(places, seams, int(sizes.max(initial=0)))
