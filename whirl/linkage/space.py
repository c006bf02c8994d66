"""A fitted matcher as a `Space`. It knows every pair that scores, so a search only looks them up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whirl.columns.arrays import (
    Floats,
    Ints,
    Mask,
    dense_ranks,
    group,
    is_sorted,
    offsets_of,
    ordinals,
    ranges,
    run_starts,
    sort_order,
)
from whirl.linkage.explanation import evidence_for
from whirl.linkage.matcher import Matcher
from whirl.similarity.protocols import Cost, Evidence, Hits, Items, Request, Side, opposite
from whirl.similarity.scanning import PairSpace, ScanIndex, bounded_runs, gather_hits

# Scores are rounded after the groups are formed.
_SLACK = 1 - 1e-8
_FEW_COPIES = 16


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

    def by_label(self, labels: Ints, count: int, places: Ints | slice = slice(None)) -> tuple[Ints, Ints]:
        """Some findable items in the order of their labels, and where each label's begin."""
        some = labels[places]
        return self.findable[places][sort_order([some])], offsets_of(np.bincount(some, minlength=count))


class _GroupIndex(_RecordIndex):
    """A probe's candidates are its group at the threshold."""

    def __init__(self, space: LearnedSpace, items: Items) -> None:
        super().__init__(space, items)
        # A blank row finds the last label, which no item has.
        groups = self.matcher.dendrogram.groups(items.threshold * _SLACK)
        self._groups, self._members = np.append(groups, len(groups)), dict[int, tuple[Ints, Ints]]()
        self._rows, self._most_copies = space.rows, int(np.bincount(self.of_items).max(initial=0))

    def candidates(self, request: Request) -> tuple[Ints, Ints, Ints]:
        is_cut = max(request.k, _FEW_COPIES) < self._most_copies and self._looks_back(request)
        if (copies := request.k if is_cut else self._most_copies) not in self._members:
            places = self._unbeaten(copies) if is_cut else slice(None)
            self._members[copies] = self.by_label(self._groups[self.of_items], len(self._groups), places)
        (members, starts), own = self._members[copies], self._groups[self.of_probes[request.rows]]
        return starts[own], starts[own + 1] - starts[own], members

    def _looks_back(self, request: Request) -> bool:
        """Whether each probe wants only items before its own row. Then copies are equally like it."""
        if (marks := self.items.marks) is None or self._own_marks is None:
            return False
        return bool(((request.highs >= marks[-1]) & (request.lows <= self._own_marks[request.rows])).all())

    @cached_property
    def _own_marks(self) -> Ints | None:
        """If the marks ascend: for each probe, the least among the items that are its own row."""
        if (marks := self.items.marks) is None or not is_sorted([marks]):
            return None
        least = np.full(len(self.matcher.nodes.of_rows[0]), marks[-1] + 1)
        np.minimum.at(least, self._rows[self.items.side][self.items.rows], marks)
        return least[self._rows[opposite(self.items.side)]]

    def _unbeaten(self, k: int) -> Ints:
        """The places of the findable items, less some that have k earlier copies with no lower prior."""
        labels = group([self.of_items, self.keys[self.findable]], len(self.findable)).labels
        values = labels << 32 | dense_ranks(ordinals(self.items.priors[self.findable]))
        rest, is_kept = sort_order([labels]), np.zeros(len(labels), np.bool_)
        for _ in range(k):
            leads = run_starts([np.maximum.accumulate(values[rest])])
            is_kept[rest[leads]], rest = True, rest[~leads]
        return np.flatnonzero(is_kept)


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
