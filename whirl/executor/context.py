"""A clause together with its data: rows, terms and spaces. It tests derivations and informs the planner."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from whirl.columns.arrays import Floats
from whirl.columns.relation import Relation
from whirl.executor.atoms import counted_singly, distinct_rows, every_row
from whirl.executor.scorers import BoundSimilarity, scorer_of
from whirl.expressions.arithmetic import checked
from whirl.expressions.bands import Difference, difference_of
from whirl.expressions.comparisons import JoinCondition, KeyTable
from whirl.expressions.compiler import Compiler, Condition
from whirl.expressions.derivations import Derivations
from whirl.logical.plan import Absence, Clause, Expression, Table
from whirl.planner.agenda import Agenda, Needs
from whirl.planner.plan import Checks, Scan
from whirl.similarity.protocols import Space
from whirl.support import runtime

Tables = Callable[[Table], Relation]

_SAMPLED_PAIRS, _SAMPLED_ROWS = 2**12, 2**17


@dataclass(slots=True)
class Work:
    """What one operator did, for `explain analyze`."""

    rows: int = 0
    postings: int = 0
    pairs: int = 0
    candidates: int = 0
    seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - started


def compiled(compiler: Compiler, condition: Expression | Absence, tables: Tables) -> Condition:
    if isinstance(condition, Absence):
        return compiler.absence(condition, tables(condition.table))
    return compiler.condition(condition)


class ClauseContext:
    """`relations[a]` is what atom a reads. Equal rows of the views in `cycle` count as the best of them.

    `earlier` is of the same clause. What it computed from relations that are still the same is kept.
    `seeded` are the atoms whose recursive view was derived only as far as their filters need.
    The equal rows of the atoms in `uncollapsed` stay apart.
    """

    def __init__(
        self,
        clause: Clause,
        relations: list[Relation],
        tables: Tables,
        cycle: Collection[str] = (),
        earlier: "ClauseContext | None" = None,
        seeded: Collection[int] = (),
        uncollapsed: Collection[int] = (),
    ) -> None:
        self.clause, self.relations, self.seeded, self.uncollapsed = clause, relations, seeded, uncollapsed
        self.work: dict[object, Work] = defaultdict(Work)
        singly = counted_singly(clause, relations)
        self.distinct = [
            every_row(relation)
            if place == singly or place in uncollapsed
            else distinct_rows(relation, atom.columns, atom.table.name in cycle)
            for place, (atom, relation) in enumerate(zip(clause.atoms, relations, strict=True))
        ]
        scores, kept = [rows.scores for rows in self.distinct], dict[int, Condition]()
        self.compiler: Compiler = Compiler(relations, scores, clause.similarities)
        if earlier is not None:
            same = {atom for atom, relation in enumerate(relations) if relation is earlier.relations[atom]}
            self.compiler = earlier.compiler.over(relations, scores)
            kept = {at: found for at, found in enumerate(earlier.conditions) if found.holds.atoms <= same}
        self.conditions: list[Condition] = [
            kept.get(index) or compiled(self.compiler, condition, tables)
            for index, condition in enumerate(clause.conditions)
        ]
        with self.work["weigh"].timed():
            self.scorers = [scorer_of(each, self.compiler, relations, tables) for each in clause.similarities]
        self._ignored: Collection[int] = ()
        self.scanned: dict[int, Derivations] = {}
        self._agreements: dict[tuple[int, ...], float] = {}
        self._shares: dict[tuple[int, ...], float] = {}

    def relaxed(
        self,
        clause: Clause,
        conditions: list[Condition],
        scorers: list[BoundSimilarity],
        ignored: Collection[int],
    ) -> "ClauseContext":
        """For a clause that asks less of the same rows. `ignored` similarities keep their numbers."""
        other = copy(self)
        other.clause, other.conditions, other.scorers, other._ignored = clause, conditions, scorers, ignored
        other.scanned, other._agreements, other._shares = {}, {}, {}
        return other

    def agenda(self) -> Agenda:
        needs = [
            Needs(
                found.holds.atoms,
                bool(found.holds.similarities),
                found.pairing.sign if found.pairing else None,
                found.factor is not None,
                found.band is not None,
                found.containment.text.atom if found.containment else None,
                found.band.is_exact if found.band else found.pairing is not None,
            )
            for found in self.conditions
        ]
        agenda = Agenda(needs, [similarity.atoms for similarity in self.clause.similarities])
        agenda.strike((), self._ignored)
        return agenda

    def pairing(self, condition: int) -> JoinCondition:
        pairing = self.conditions[condition].pairing
        assert pairing is not None
        return pairing

    def sign_towards(self, condition: int, atoms: frozenset[int]) -> str:
        return self.pairing(condition).towards(atoms).sign

    def scan(self, atom: int, checks: Checks) -> Scan:
        """Scans run before the joins are planned, so that the planner knows their true sizes."""
        work = Work()
        with work.timed():
            self.scanned[atom] = self.check(self.distinct[atom].derivations(atom), checks, work)
        work.rows = len(self.scanned[atom])
        scan = Scan(atom, checks, work.rows)
        self.work[scan] = work
        return scan

    def check(self, batch: Derivations, checks: Checks, work: Work) -> Derivations:
        """The derivations that pass, with the similarities' scores multiplied in."""
        for index in checks.early:
            runtime.current().check_time()
            batch = batch.where(self.conditions[index].holds.over(batch))
        for index in checks.similarities:
            work.pairs += len(batch)
            scores = self.scorers[index].scores(batch)
            named = {index: scores} if self.clause.similarities[index].is_named else {}
            batch = Derivations(batch.scores * scores, batch.rows, batch.similarities | named, batch.tags)
            batch = batch.where(scores > 0)
        for index in checks.late:
            batch = batch.where(self.conditions[index].holds.over(batch))
        for index in checks.factors:
            scores = self.factor(index, batch)
            batch = replace(batch, scores=batch.scores * scores).where(scores > 0)
        return batch

    def factor(self, condition: int, batch: Derivations) -> Floats:
        term = self.conditions[condition].factor
        assert term is not None
        return checked(term.over(batch), self.clause.conditions[condition].span)

    def agreement(self, equalities: tuple[int, ...]) -> float:
        if equalities not in self._agreements:
            small, large = sorted(
                self.conditions[equalities[0]].holds.atoms, key=lambda a: len(self.scanned[a])
            )
            table, asking = self._key_table(equalities, small), self.scanned[large]
            asking = asking.take(slice(None, None, len(asking) // _SAMPLED_ROWS | 1))
            codes = [
                self.pairing(index).towards(frozenset([small])).left.over(asking) for index in equalities
            ]
            partners = np.sum(table.sizes()[table.look_up(codes, len(asking))])
            self._agreements[equalities] = float(partners / max(len(asking) * len(table.keys), 1))
        return self._agreements[equalities]

    def is_unique(self, equalities: tuple[int, ...], atom: int) -> bool:
        return bool(self._key_table(equalities, atom).sizes().max() <= 1)

    def _key_table(self, equalities: tuple[int, ...], atom: int) -> KeyTable:
        pairings, rows = (
            (self.pairing(index).towards(frozenset([atom])) for index in equalities),
            self.scanned[atom],
        )
        return KeyTable([pairing.right.over(rows) for pairing in pairings], len(rows))

    def passing(self, conditions: tuple[int, ...]) -> float:
        if conditions not in self._shares:
            atoms = frozenset[int]().union(*(self.conditions[index].holds.atoms for index in conditions))
            rows = {atom: self.scanned[atom].rows[atom] for atom in atoms}
            draw, count = np.random.default_rng(0).choice, _SAMPLED_PAIRS * all(map(len, rows.values()))
            sample = Derivations(np.ones(count), {atom: draw(own, count) for atom, own in rows.items()})
            passed = len(self.check(sample, Checks(conditions), Work()))
            self._shares[conditions] = max(passed, 0.1) / _SAMPLED_PAIRS
        return self._shares[conditions]

    def ranks_partners(self, atoms: frozenset[int]) -> bool:
        keys = self.clause.cut.by[1:] if self.difference_across(atoms) else self.clause.cut.by
        return not any(self._reads_across(key, atoms) for key in keys)

    def difference_across(self, atoms: frozenset[int]) -> Difference | None:
        """The first key of `by`, if it is the difference between a value of these atoms and another's."""
        first = self.clause.cut.by[0]
        return difference_of(first, self.compiler.operand) if self._reads_across(first, atoms) else None

    def _reads_across(self, key: Expression, atoms: frozenset[int]) -> bool:
        read = self.compiler.value(key).atoms
        return bool(read & atoms and read - atoms)

    def space(self, similarity: int) -> Space:
        return self.scorers[similarity].space
