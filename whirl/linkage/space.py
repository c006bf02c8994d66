"""A fitted matcher as a `Space`. It knows every pair that scores, so a search only looks them up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask, offsets_of, ranges, sort_order
from whirl.linkage.explanation import evidence_for
from whirl.linkage.matcher import Matcher
from whirl.similarity.protocols import Cost, Evidence, Hits, Items, Request, Side, opposite
from whirl.similarity.scanning import PairSpace, ScanIndex, bounded_runs, gather_hits

# Scores are rounded after the groups are formed.
_SLACK = 1 - 1e-8


@dataclass(eq=False)
class LearnedSpace(PairSpace):
    """Each side's rows are these `rows` of the matcher's."""

    matcher: Matcher
    rows: tuple[Ints, Ints]

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.rows[0]), len(self.rows[1])

    def score(self, left: Ints, right: Ints) -> Floats:
        return self.matcher.score(self.rows[0][left], self.rows[1][right])

    def nodes(self, side: Side) -> Ints:
        return self.matcher.nodes.of_rows[side][self.rows[side]]

    def present(self, side: Side, rows: Ints) -> Mask:
        return self.matcher.nodes.of_rows[side][self.rows[side][rows]] >= 0

    def identities(self, side: Side, rows: Ints) -> Ints:
        """Within one table, a row is surer of itself than of its copies."""
        return self.nodes(side)[rows] if self.matcher.records.link_only else rows

    def estimate(self) -> Cost:
        records = self.matcher.records
        share = (
            min(len(self.matcher.matches.probabilities) / max(records.probes, 1) + 1, records.size)
            / records.size
        )
        return Cost(share, share / 2, is_indexed=True)

    def strategy(self, threshold: float, rows: float) -> str:
        return "known pairs"

    def index(self, items: Items) -> ScanIndex:
        return (_PairIndex if self.matcher.records.link_only else _GroupIndex)(self, items)

    def explain(self, left: int, right: int) -> Evidence:
        return evidence_for(self.matcher, int(self.rows[0][left]), int(self.rows[1][right]))

    def describe(self) -> str:
        fields = ", ".join(f"{field.name} as {field.kind.name}" for field in self.matcher.records.fields)
        return f"learned from {fields}"


class _RecordIndex(ScanIndex):
    is_precomputed = True

    def __init__(self, space: LearnedSpace, items: Items) -> None:
        super().__init__(space, items)
        self.matcher = space.matcher
        self.of_probes = space.nodes(opposite(items.side))
        self.of_items = space.nodes(items.side)[items.rows[self.findable]]

    def by_label(self, labels: Ints, count: int) -> tuple[Ints, Ints]:
        """The findable items in the order of their labels, and where each label's begin."""
        return self.findable[sort_order([labels])], offsets_of(np.bincount(labels, minlength=count))


class _GroupIndex(_RecordIndex):
    """A probe's candidates are its group at the threshold."""

    @cached_property
    def _groups(self) -> tuple[Ints, Ints, Ints]:
        groups = self.matcher.dendrogram.groups(self.items.threshold * _SLACK)
        # A blank row finds the last label, which no item has.
        count = len(groups) + 1
        return np.append(groups, count - 1), *self.by_label(groups[self.of_items], count)

    def candidates(self, request: Request) -> tuple[Ints, Ints, Ints]:
        groups, members, starts = self._groups
        own = groups[self.of_probes[request.rows]]
        return starts[own], starts[own + 1] - starts[own], members


class _PairIndex(_RecordIndex):
    """A probe's candidates are the copies of the records that it is paired with."""

    @cached_property
    def _partners(self) -> tuple[Ints, Ints]:
        matches = self.matcher.matches
        pairs = matches.pairs.take(matches.probabilities >= self.items.threshold * _SLACK)
        ones, others = np.concatenate(pairs), np.concatenate(pairs[::-1])
        return others[sort_order([ones])], offsets_of(
            np.bincount(ones, minlength=len(self.matcher.nodes) + 1)
        )

    @cached_property
    def _copies(self) -> tuple[Ints, Ints]:
        return self.by_label(self.of_items, len(self.matcher.nodes))

    def search(self, request: Request) -> Hits:
        (partners, firsts), (members, starts) = self._partners, self._copies
        own = self.of_probes[request.rows] % (len(self.matcher.nodes) + 1)
        degrees = firsts[own + 1] - firsts[own]
        records = partners[ranges(firsts[own], degrees)]
        sizes, bounds = starts[records + 1] - starts[records], offsets_of(degrees)
        if self.items.keys is None and self.items.marks is None and self.least_prior == self.greatest_prior:
            # Copies tie, and ties go to the earliest.
            sizes = np.minimum(sizes, request.k)
        counts = np.diff(offsets_of(sizes)[bounds])

        def hits(part: slice) -> tuple[slice, Hits]:
            within = slice(bounds[part.start], bounds[part.stop])
            owners = np.arange(part.stop - part.start).repeat(counts[part])
            return part, self.best(
                request.take(part), owners, members[ranges(starts[records[within]], sizes[within])]
            )

        return gather_hits(request, map(hits, bounded_runs(counts)))
