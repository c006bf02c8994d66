"""Orders a clause's joins by their estimated size, whatever order they were written in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from whirl.logical.plan import Clause
from whirl.planner.agenda import ORDERS, Agenda
from whirl.planner.plan import ROOT, Checks, Join, Scan, Step
from whirl.similarity.protocols import Space
from whirl.support import runtime

Source = Scan | Join

_ROOTS_TRIED = 4
# An equality join is done first, and whole, if it is at most this many times its larger side.
_MERGE_GROWTH = 2
# Without a look ahead, a search takes about this many times the candidates that it keeps.
_BLIND_WIDENING = 8
# Indexing a row costs about this share of searching with one.
_INDEXING_COST = 0.05
# A similarity that has a weight, or whose texts each stand in this many rows, rules out too few by itself.
_MANY_REPEATS = 8
# Filters get an index if no more than this share of pairs pass.
_INDEXED_SHARE = 0.6
# Tuning sets the least sizes that are worth an index or a lookup, so that small tables can take those paths.
_INDEXED_PER_CHUNK, _INDEXED_PER_BATCH = 64, 16
# About how often texts are read if their parts do the probing.
_REREADINGS = 4


class Statistics(Protocol):
    def agreement(self, equalities: tuple[int, ...]) -> float:
        """The share of pairs of rows that pass these equalities, which are between the same two atoms."""

    def is_unique(self, equalities: tuple[int, ...], atom: int) -> bool:
        """Whether no two of the atom's rows agree on their sides of these equalities."""

    def passing(self, conditions: tuple[int, ...]) -> float:
        """About the share of random derivations that pass these filters."""

    def sign_towards(self, condition: int, atoms: frozenset[int]) -> str:
        """A comparison's sign, with these atoms on its right."""

    def ranks_partners(self, atoms: frozenset[int]) -> bool:
        """Whether these atoms' rows can be put in the order that `by` gives them beside any other rows."""

    def space(self, similarity: int) -> Space: ...


@dataclass
class Planner:
    clause: Clause
    agenda: Agenda
    statistics: Statistics

    def searched_similarity(self) -> int | None:
        """The similarity to a constant that an index can answer with no pass over the relation."""
        clause = self.clause
        has_filter = any(not needs.reads_score for needs in self.agenda.conditions.values())
        if len(clause.atoms) > 1 or clause.cut.per or has_filter:
            return None
        choices = [
            index
            for index, similarity in enumerate(clause.similarities)
            if index in self.agenda.similarities
            and similarity.weight is None
            and not similarity.compares_columns
        ]
        return min(choices, key=self._looseness) if choices[1:] else next(iter(choices), None)

    def search(self, scan: Scan, similarity: int) -> Join:
        root = Scan(None, self.agenda.take(frozenset()), 1)
        self.agenda.strike((), [similarity])
        estimate = min(scan.estimate, self._count or math.inf)
        step = Step(scan, (), self.agenda.take(scan.atoms), estimate)
        return Join(root, (self._with_strategy(step, similarity),), self._count)

    def join(self, scans: Sequence[Scan], grouped: frozenset[int] | None) -> Join:
        """`grouped` holds the atoms that `per` reads, or is None if it also reads a similarity's score."""
        sources = sorted(self._merge(list(scans)), key=lambda source: source.estimate)
        if len(sources) == 1 and isinstance(sources[0], Join) and self.clause.cut.count is None:
            return replace(sources[0], is_lookup=self._is_lookup(sources[0]))
        holders = [source for source in sources if grouped is not None and grouped <= source.atoms]
        width = self._count if holders else None
        roots = (holders if width else sources)[:_ROOTS_TRIED]
        plans = (self._from(root, sources, width, grouped) for root in roots)
        return min(plans, key=lambda found: (found[0], not self._looks_back(found[1])))[1]

    def _looks_back(self, join: Join) -> bool:
        """An index keeps equal texts with the first of them, so it passes over later rows best."""
        return join.width is None and any(
            step.order is not None and ">" in self.statistics.sign_towards(step.order, step.source.atoms)
            for step in join.steps
        )

    @property
    def _count(self) -> int | None:
        """`by` does not rank by score, so scores cannot bound it."""
        return None if self.clause.cut.by else self.clause.cut.count

    def _merge(self, sources: list[Source]) -> list[Source]:
        """Do the small equality joins first: their filters and scores then act inside the searches."""
        while True:
            choices = []
            for one, other, keys in self._keyed_pairs(sources):
                size = one.estimate * other.estimate * self._agreement(keys)
                if size <= _MERGE_GROWTH * max(one.estimate, other.estimate):
                    choices.append((size, one, other, keys))
            if not choices:
                return sources
            size, one, other, keys = min(choices, key=lambda choice: choice[0])
            small, large = sorted((one, other), key=lambda source: source.estimate)
            self.agenda.strike(keys)
            step = Step(small, keys, self.agenda.take(one.atoms | other.atoms), size)
            sources = [*(source for source in sources if source not in (one, other)), Join(large, (step,))]

    def _is_lookup(self, source: Source) -> bool:
        if isinstance(source, Scan):
            return source.estimate >= runtime.current().tuning.batch_rows // _INDEXED_PER_BATCH
        return (
            not self.clause.similarities
            and self._is_lookup(source.root)
            and all(
                isinstance(step.source, Scan) and self.statistics.is_unique(step.keys, min(step.source.atoms))
                for step in source.steps
            )
        )

    def _keyed_pairs(self, sources: list[Source]) -> list[tuple[Source, Source, tuple[int, ...]]]:
        places = {atom: place for place, source in enumerate(sources) for atom in source.atoms}
        pairs: dict[tuple[int, ...], list[int]] = {}
        for index, needs in self.agenda.conditions.items():
            if needs.sign == "=":
                pairs.setdefault(tuple(sorted(places[atom] for atom in needs.atoms)), []).append(index)
        return [(sources[one], sources[other], tuple(keys)) for (one, other), keys in pairs.items()]

    def _agreement(self, keys: tuple[int, ...]) -> float:
        by_atoms: dict[frozenset[int], list[int]] = {}
        for key in keys:
            by_atoms.setdefault(self.agenda.conditions[key].atoms, []).append(key)
        return math.prod(self.statistics.agreement(tuple(together)) for together in by_atoms.values())

    def _from(
        self, root: Source, sources: list[Source], width: int | None, grouped: frozenset[int] | None
    ) -> tuple[float, Join]:
        """The cost and the plan that result from always taking the step that multiplies the rows least."""
        agenda, bound, rows, cost = self.agenda.copy(), root.atoms, root.estimate, 0.0
        waiting, steps = [source for source in sources if source is not root], list[Step]()
        while waiting:
            runtime.current().check_time()
            touched = [
                atoms
                for atoms in (*agenda.similarities.values(), *(n.atoms for n in agenda.conditions.values()))
                if atoms & bound
            ]
            near = frozenset[int]().union(*touched)
            choices = [self._link(agenda, bound, source) for source in waiting if source.atoms & near]
            choices = [self._with_index(step, agenda, bound, rows, width) for step in choices]
            step = min(choices or [self._link(agenda, bound, waiting[0])], key=lambda step: step.estimate)
            waiting.remove(step.source)
            if not waiting and grouped is not None and grouped <= bound:
                step = self._ranked(step, agenda, bound, rows)
            agenda.strike([*step.keys, step.order], step.together or [step.similarity, step.second])
            indexed = {index: agenda.conditions[index] for index in step.indexed}
            agenda.strike(index for index, needs in indexed.items() if needs.is_decided)
            if any(needs.container in step.source.atoms for needs in indexed.values()):
                cost += _REREADINGS * step.source.estimate
            bound |= step.source.atoms
            cost += rows + _INDEXING_COST * step.source.estimate
            rows = min(rows * step.estimate, root.estimate * (width or math.inf), 1e300) if rows else 0.0
            cost += _INDEXING_COST * rows
            parent = self._parent(step, root, steps, width) if width and steps and not indexed else None
            steps.append(replace(step, checks=agenda.take(bound), estimate=rows, parent=parent))
        return cost, Join(root, tuple(steps), width)

    def _link(self, agenda: Agenda, bound: frozenset[int], source: Source) -> Step:
        """A step whose estimate is the rows that it gives for each that it takes."""
        keys = agenda.comparisons(bound, source.atoms, "=")
        step = Step(source, keys, Checks(), source.estimate * self._agreement(keys))
        if not (similarities := agenda.similar(bound, source.atoms)):
            return step
        driver, *others = sorted(similarities, key=self._looseness) if similarities[1:] else similarities
        similarity = self.clause.similarities[driver]
        step = self._with_strategy(step, driver)
        space = self.statistics.space(driver)
        carried = [other for other in others if space.carries(self.statistics.space(other))]
        if carried and (similarity.weight is not None or space.estimate().repeats >= _MANY_REPEATS):
            step, carried = replace(step, together=(driver, *carried), strategy="product kernel"), []
        elif similarity.weight is not None:
            return step
        overlap = min(space.estimate().overlap, 1) if similarity.weight is None else 1
        passing = overlap * (1 - similarity.threshold) ** 8
        orders = (
            *agenda.comparisons(bound, source.atoms, *ORDERS),
            *agenda.comparisons(bound, source.atoms, "!="),
        )
        estimate = max(step.estimate * passing, min(step.estimate, 1))
        return replace(
            step,
            second=next(iter(carried), None),
            order=next(iter(orders), None),
            estimate=estimate,
        )

    def _with_index(
        self, step: Step, agenda: Agenda, bound: frozenset[int], rows: float, width: int | None
    ) -> Step:
        """The step by an index of its filters, if that beats trying all the partners of each of the rows."""
        partners = step.estimate
        if not _is_worth_indexing(step, rows) or not (choices := agenda.indexable(bound, step.source.atoms)):
            return step
        indexed = min(choices, key=self.statistics.passing)
        share = self.statistics.passing(indexed)
        if width and indexed == agenda.orders(bound, step.source.atoms):
            return replace(step, indexed=indexed, estimate=partners * share)
        # This index lists all the partners that pass, where a beam stops after about `width / share` tries.
        if share > _INDEXED_SHARE or (width and partners * share > _BLIND_WIDENING**2 * width / share):
            return step
        return replace(step, indexed=indexed, estimate=partners * share)

    def _ranked(self, step: Step, agenda: Agenda, bound: frozenset[int], rows: float) -> Step:
        """The step as far as `by` needs it, given that all of a derivation's extensions are of one group."""
        cut, orders = self.clause.cut, agenda.orders(bound, step.source.atoms)
        if (
            not cut.by
            or cut.count is None
            or not (step.indexed == orders if step.indexed else _is_worth_indexing(step, rows))
            or not self.statistics.ranks_partners(step.source.atoms)
        ):
            return step
        return replace(step, indexed=orders, is_ranked=True, estimate=min(step.estimate, cut.count))

    def _looseness(self, index: int) -> tuple[bool, bool, float]:
        """Among those with an index, the one under which random pairs score least has fewest candidates."""
        similarity, cost = self.clause.similarities[index], self.statistics.space(index).estimate()
        if similarity.weight is not None:
            return True, not cost.is_indexed, -similarity.weight.share - similarity.threshold
        return False, not cost.is_indexed, cost.closeness * (1 - similarity.threshold) ** 8

    def _with_strategy(self, step: Step, similarity: int) -> Step:
        threshold = max(self.clause.similarities[similarity].threshold, self.clause.cut.threshold)
        strategy = self.statistics.space(similarity).strategy(threshold, step.source.estimate)
        return replace(step, similarity=similarity, strategy=strategy)

    def _parent(self, step: Step, root: Source, earlier: list[Step], width: int) -> int | None:
        """The source from which a step is searched ahead, if that costs less than searching blind."""
        conditions = (
            self.agenda.conditions[index] for index in (*step.keys, step.order) if index is not None
        )
        read = frozenset[int]().union(*(needs.atoms for needs in conditions))
        for index in step.together or (step.similarity, step.second):
            if index is not None:
                read |= self.clause.similarities[index].atoms
        for place, source in enumerate([root, *(before.source for before in earlier)], ROOT):
            if read - step.source.atoms <= source.atoms:
                return place if root.estimate * width * _BLIND_WIDENING >= source.estimate else None
        return None


def _is_worth_indexing(step: Step, rows: float) -> bool:
    tuning = runtime.current().tuning
    return (
        step.similarity is None
        and min(rows, step.estimate) >= tuning.chunk_probes // _INDEXED_PER_CHUNK
        and rows * step.estimate >= tuning.batch_rows // _INDEXED_PER_BATCH
    )
