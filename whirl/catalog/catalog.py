"""The relations and views that a database holds at one moment. Views are evaluated when first read."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from whirl.columns.arrays import Ints
from whirl.columns.relation import Relation
from whirl.executor.clauses import ClauseRun, project, with_floor
from whirl.executor.context import ClauseContext
from whirl.executor.graphs import derived
from whirl.executor.lookups import IndexLookup, index_lookup_for, keep_finder, notices_of
from whirl.executor.recursion.fixed_point import can_wait, fixed_point, seeded
from whirl.executor.splitting import parts_of
from whirl.logical.clauses import bind_rule
from whirl.logical.expansion import check_expression
from whirl.logical.plan import NO_TABLE, Clause, Table
from whirl.logical.prepared import LookupQuery, QueryBinder, lookup_in, searched_text
from whirl.logical.views import View, check_recursive, is_recursive, strata
from whirl.support import runtime

Definition = Relation | View


@dataclass(frozen=True)
class Materialized:
    """`rounds` is set for a recursive view."""

    relation: Relation
    notices: Sequence[str]
    rounds: Ints | None = None


@dataclass
class _Slot:
    """Where a view's rows are kept. Catalogs share it as long as nothing that the view reads changes."""

    evaluated: Materialized | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True, eq=False)
class Catalog:
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    _slots: Mapping[str, _Slot] = field(default_factory=dict)
    _stage: Callable[[Definition], Definition] = lambda definition: definition

    @cached_property
    def views(self) -> dict[str, View]:
        return {name: found for name, found in self.definitions.items() if isinstance(found, View)}

    @cached_property
    def named(self) -> dict[str, View]:
        """The named expressions."""
        return {name: view for name, view in self.views.items() if view.is_expression}

    @cached_property
    def schemas(self) -> dict[str, Sequence[str]]:
        return {name: found.names for name, found in self.definitions.items() if name not in self.named}

    @cached_property
    def binder(self) -> QueryBinder:
        return QueryBinder(self.schemas, self.named)

    def staging(self, stage: Callable[[Definition], Definition]) -> "Catalog":
        """The same catalog, except that its next change passes each definition through `stage`."""
        return replace(self, _stage=stage)

    def changed(self, changes: Mapping[str, Definition | None]) -> "Catalog":
        """A catalog with these names defined anew, or dropped. The new views are checked."""
        catalog = self.restored(
            {name: None if found is None else self._stage(found) for name, found in changes.items()}
        )
        for stratum in strata(changes, catalog.views):
            if not changes.keys().isdisjoint(stratum):
                catalog.clauses(stratum)
        return catalog

    def since(self, earlier: "Catalog") -> dict[str, Definition | None]:
        """The changes that make this catalog of an earlier one."""
        now, then = self.definitions, earlier.definitions
        return {name: now.get(name) for name in {**then, **now} if now.get(name) is not then.get(name)}

    def restored(self, changes: Mapping[str, Definition | None]) -> "Catalog":
        """`changed` with no check: a view may have outlived a relation that it reads."""
        if not changes:
            return self
        definitions = {
            name: found for name, found in {**self.definitions, **changes}.items() if found is not None
        }
        slots: dict[str, _Slot] = {}
        catalog, stale = Catalog(definitions, slots), set(changes)
        if (catalog.schemas, catalog.named) == (self.schemas, self.named):
            vars(catalog)["binder"] = self.binder
        for stratum in strata(catalog.views, catalog.views):
            if not stale.isdisjoint(
                [*stratum, *(read for name in stratum for read in catalog.views[name].reads)]
            ):
                stale.update(stratum)
            slots |= {name: _Slot() if name in stale else self._slots[name] for name in stratum}
        return catalog

    def clauses(self, stratum: Sequence[str]) -> dict[str, list[Clause]]:
        bound: dict[str, list[Clause]] = {name: [] for name in stratum}
        for name in stratum:
            view = self.views[name]
            if view.is_expression:
                check_expression(view, self.named)
                continue
            for rule in view.rules:
                clause = bind_rule(rule, self.schemas, view.constants, self.named)
                bound[name].append(check_recursive(name, rule, clause, stratum, self.views))
        return bound

    def evaluate(self, names: Iterable[str]) -> list[str]:
        """Make these relations ready to read; return the notices of all the views that it took.

        A recursive view may wait until it is read, since its reader may need only a part of it.
        """
        notices: list[str] = []
        for stratum in strata(names, self.views):
            if stratum[0] not in self.named and not self._waits(stratum):
                notices += self._made(stratum).notices
        return notices

    def _waits(self, stratum: Sequence[str]) -> bool:
        name, *others = stratum
        is_open = not others and self._slots[name].evaluated is None and is_recursive(stratum, self.views)
        return is_open and can_wait(self.clauses(stratum)[name])

    def _made(self, stratum: Sequence[str]) -> Materialized:
        with self._slots[stratum[0]].lock:
            if any(self._slots[name].evaluated is None for name in stratum):
                self._evaluate(stratum)
        return self.evaluated(stratum[0])

    def _evaluate(self, stratum: Sequence[str]) -> None:
        clauses = self.clauses(stratum)
        if is_recursive(stratum, self.views):
            found = fixed_point({name: self.views[name] for name in stratum}, clauses, self.table)
            for name in stratum:
                self._slots[name].evaluated = Materialized(
                    found.relations[name], found.notices, found.rounds[name]
                )
            return
        view = self.views[stratum[0]]
        self._slots[view.name].evaluated = self.answer(view.name, view.names, clauses[view.name], view.facts)

    def answer(
        self, name: str, names: Sequence[str], clauses: Sequence[Clause], facts: Relation | None = None
    ) -> Materialized:
        """The rows of clauses whose relations are ready."""
        lookup = lookup_in(clauses[0]) if len(clauses) == 1 and facts is None else None
        if lookup and (text := searched_text(lookup.clause)) is not None:
            index_lookup = self.index_lookup(lookup)
            if index_lookup and (rows := index_lookup.rows(text)) is not None:
                relation = Relation.of(name, names, rows.columns, rows.scores)
                return Materialized(relation, notices_of(lookup, rows))
        runs = [self.prepare(clause) for clause in clauses]
        relation = project(name, names, runs, facts)
        # A back end may hold the index, and this process none.
        if lookup and runtime.current().backend is None:
            keep_finder(lookup, runs[0])
        return Materialized(relation, [notice for run in runs for notice in run.notices])

    def index_lookup(self, lookup: LookupQuery) -> IndexLookup | None:
        relation = self.rows_at_hand(lookup.table)
        return None if relation is None else index_lookup_for(lookup, relation)

    def evaluated(self, name: str) -> Materialized:
        found = self.definitions[name]
        evaluated = Materialized(found, ()) if isinstance(found, Relation) else self._slots[name].evaluated
        return evaluated or self._made([name])

    def rows_at_hand(self, name: str) -> Relation | None:
        """None for a view that is not evaluated yet."""
        if not isinstance(found := self.definitions.get(name), View):
            return found
        evaluated = self._slots[name].evaluated
        return evaluated.relation if evaluated else None

    def table(self, table: Table) -> Relation:
        if table == NO_TABLE:
            return Relation("", (), (), np.ones(1))
        if table.split is not None:
            return parts_of(self.table(table.split.source), table.split)
        if table.via is None:
            return self.evaluated(table.name).relation
        return derived(table, lambda name: self.evaluated(name).relation)

    def prepare(self, clause: Clause) -> ClauseRun:
        """Plan a clause whose relations are ready."""
        parts = {
            place: part
            for place, atom in enumerate(clause.atoms)
            if (name := atom.table.name) in self.views and self._slots[name].evaluated is None
            if (part := seeded(clause, place, self.views[name], self.clauses([name])[name], self.table))
            is not None
        }
        relations = [
            parts[at] if at in parts else self.table(atom.table) for at, atom in enumerate(clause.atoms)
        ]
        context_of = partial(ClauseContext, relations=relations, tables=self.table, seeded=parts)
        return ClauseRun(
            context_of(with_floor(clause, [len(relation) for relation in relations], context_of))
        )
