"""Evaluates views that read each other, semi-naively: a round joins only new or better rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Ints, all_ones
from whirl.columns.relation import Relation
from whirl.errors import Span, WhirlError
from whirl.executor.atoms import only_repeated
from whirl.executor.clauses import ClauseRun
from whirl.executor.context import ClauseContext, Tables
from whirl.executor.recursion.domains import Domain, ScoredRows, domains_of
from whirl.executor.recursion.rounds import Rounds
from whirl.executor.recursion.row_sets import GrowingView
from whirl.executor.recursion.termination import Parents, TerminationCheck, termination_check
from whirl.expressions.compiler import Compiler
from whirl.logical.goals import Goal, goal_of
from whirl.logical.plan import Cell, Clause, Table
from whirl.logical.views import View
from whirl.support import runtime
from whirl.support.memory import require_room


@dataclass(frozen=True)
class Derived:
    """`rounds[name][row]` is when a row got its score. Its best derivation reads only earlier rows."""

    relations: dict[str, Relation]
    rounds: dict[str, Ints]
    notices: list[str]


def fixed_point(
    views: Mapping[str, View],
    clauses: Mapping[str, Sequence[Clause]],
    tables: Tables,
    goal: Goal | None = None,
) -> Derived:
    """With a goal, there is one view, and only the rows that pass its filters are derived."""
    seeds: dict[str, list[ScoredRows]] = {}
    recursive, notices = [], list[str]()
    for name, view in views.items():
        seeds[name] = [] if view.facts is None else [(view.facts.columns, view.facts.scores)]
        for clause in clauses[name]:
            if any(atom.table.name in views for atom in clause.atoms):
                recursive.append((name, clause))
                notices += clause.notices
                continue
            # A view keeps the best of equal rows, so finding them first pays only before a join.
            relations = [tables(atom.table) for atom in clause.atoms]
            alone = [] if relations[1:] else only_repeated(clause, relations, [0])
            run = ClauseRun(ClauseContext(clause, relations, tables, uncollapsed=alone))
            head = run.all_head_rows()
            seeds[name].append((head.columns, head.scores))
            notices += run.notices
    domains = domains_of(views, seeds, recursive, tables)
    extents = {place: domain.extent for place, domain in domains.items()}
    if goal is not None:
        [(name, view)] = views.items()
        seeds[name], extents[name, goal.column] = _passing(
            seeds[name], goal, view, domains[name, goal.column]
        )
    growing = {}
    for name, view in views.items():
        places = [(name, at) for at in range(len(view.names))]
        growing[name] = GrowingView(
            view, [domains[place] for place in places], [extents[place] for place in places]
        )
    runs = [
        (name, Rounds(clause, place, tables, views))
        for name, clause in recursive
        for place, atom in enumerate(clause.atoms)
        if atom.table.name in views
    ]
    watch = termination_check(recursive, views, tables)
    derived, round_number = seeds, 0
    parents: dict[str, list[Parents]] = {}
    while True:
        added = {name: rows.absorb(derived[name], round_number) for name, rows in growing.items()}
        if not any(len(new.rows) for new in added.values()):
            break
        if watch is not None:
            watch.check(growing, added, parents)
        _report(growing, views, recursive[0][1].span, watch)
        fresh = {name: rows.relation(added[name].rows) for name, rows in growing.items()}
        derived, round_number = {name: [] for name in views}, round_number + 1
        parents = {name: [] for name in views}
        for name, rounds in runs:
            if len(fresh[read := rounds.clause.atoms[rounds.driver].table.name]):
                head = rounds.run(_relations(rounds, fresh[read], growing, tables))
                derived[name].append((head.columns, head.scores))
                parents[name].append((read, head.derivations.rows[rounds.driver]))
    finished = {name: rows.finish() for name, rows in growing.items()}
    return Derived(
        {name: done[0] for name, done in finished.items()},
        {name: done[1] for name, done in finished.items()},
        notices,
    )


def _passing(
    seeds: list[ScoredRows], goal: Goal, view: View, domain: Domain
) -> tuple[list[ScoredRows], range]:
    """The seeds that pass, and where their values lie, which are all that the goal's column will have.

    The filters see the cells that the whole view's column would have, and in its type.
    """
    if not seeds:
        return seeds, range(0)
    values = np.concatenate([domain.values_of(columns[goal.column]) for columns, _ in seeds])
    cells = domain.cells.take(values)
    relation = Relation.of(view.name, view.names, [cells] * len(view.names), np.broadcast_to(1.0, len(cells)))
    compiler = Compiler([relation] * (goal.atom + 1), (), ())
    passes = np.all([compiler.condition(test).holds.values for test in goal.filters], 0)
    parts = np.split(passes, np.cumsum([len(scores) for _, scores in seeds[:-1]], dtype=np.int64))
    kept = values[passes]
    return [
        ([column.take(rows) for column in columns], scores[rows])
        for (columns, scores), rows in zip(seeds, map(np.flatnonzero, parts), strict=True)
    ], range(kept.min(), kept.max() + 1) if len(kept) else range(0)


def _relations(
    rounds: Rounds, fresh: Relation, growing: Mapping[str, GrowingView], tables: Tables
) -> list[Relation]:
    """One literal reads only the fresh rows, and the others read all."""

    def whole(table: Table) -> Relation:
        known = growing.get(table.name)
        return tables(table) if known is None else known.relation(np.arange(known.count))

    return [
        fresh if place == rounds.driver else whole(atom.table)
        for place, atom in enumerate(rounds.clause.atoms)
    ]


def _report(
    growing: Mapping[str, GrowingView], views: Mapping[str, View], span: Span, watch: TerminationCheck | None
) -> None:
    runtime.current().report(f"deriving {', '.join(views)}")
    for name, rows in growing.items():
        try:
            require_room(rows.count, len(views[name].names) + 3, 0.0, span)
        except WhirlError as error:
            raise (watch.error("gets more rows than fit in memory") if watch else error) from None


def can_wait(clauses: Sequence[Clause]) -> bool:
    """Whether a recursive view may be left until it is read, since deriving it gives no notice."""
    return not any(clause.notices or clause.cut.is_default for clause in clauses)


def seeded(
    reader: Clause, atom: int, view: View, clauses: Sequence[Clause], tables: Tables
) -> Relation | None:
    """The view's rows that can pass the atom's filters, or None if only the whole view will do."""
    goal = goal_of(reader, atom, clauses, view.facts is None and _has_plain_edges(view, clauses, tables))
    if goal is None:
        return None
    return fixed_point({view.name: view}, {view.name: goal.clauses}, tables, goal).relations[view.name]


def _has_plain_edges(view: View, clauses: Sequence[Clause], tables: Tables) -> bool:
    """The first rows are copied from columns of one type, and all score 1."""
    base = min(clauses, key=lambda clause: len(clause.atoms))
    if len(base.atoms) != 1 or base.atoms[0].table.name == view.name:
        return False
    edges = tables(base.atoms[0].table)
    copied = [cell.column for cell in base.outputs if isinstance(cell, Cell) and cell.column >= 0]
    types = {edges.columns[column].type for column in copied}
    return len(copied) == len(base.outputs) and len(types) == 1 and all_ones(edges.scores)
