"""Evaluates views that read each other, semi-naively: a round joins only new or better rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Ints
from whirl.columns.relation import Relation
from whirl.errors import Span, WhirlError
from whirl.executor.clauses import ClauseRun, HeadRows, in_row_order
from whirl.executor.context import Context, Tables
from whirl.executor.domains import ScoredRows, domains_of
from whirl.executor.endless import Parents, Watch, watch_over
from whirl.executor.growing import Growing
from whirl.logical.plan import Clause, Table
from whirl.logical.views import View
from whirl.support import runtime
from whirl.support.memory import require_room


@dataclass(frozen=True)
class FixedPoint:
    """`rounds[name][row]` is when a row got its score. Its best derivation reads only earlier rows."""

    relations: dict[str, Relation]
    rounds: dict[str, Ints]
    notices: list[str]


def fixed_point(
    views: Mapping[str, View], clauses: Mapping[str, Sequence[Clause]], tables: Tables
) -> FixedPoint:
    seeds: dict[str, list[ScoredRows]] = {}
    recursive, notices = [], list[str]()
    for name, view in views.items():
        seeds[name] = [] if view.facts is None else [(view.facts.columns, view.facts.scores)]
        for clause in clauses[name]:
            if any(atom.table.name in views for atom in clause.atoms):
                recursive.append((name, clause))
                notices += clause.notices
                continue
            run = ClauseRun(Context(clause, [tables(atom.table) for atom in clause.atoms], tables))
            head = _head_rows(run)
            seeds[name].append((head.columns, head.scores))
            notices += run.notices
    domains = domains_of(views, seeds, recursive, tables)
    growing = {
        name: Growing(view, [domains[name, at] for at in range(len(view.names))])
        for name, view in views.items()
    }

    watch = watch_over(recursive, views, tables)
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
        for name, clause in recursive:
            for part, their_parents in _derive(clause, fresh, growing, tables):
                derived[name].append(part)
                parents[name].append(their_parents)
    finished = {name: rows.finish() for name, rows in growing.items()}
    return FixedPoint(
        {name: done[0] for name, done in finished.items()},
        {name: done[1] for name, done in finished.items()},
        notices,
    )


def _derive(
    clause: Clause, fresh: Mapping[str, Relation], growing: Mapping[str, Growing], tables: Tables
) -> Iterator[tuple[ScoredRows, Parents]]:
    """One run for each literal that has fresh rows. It reads only those, and the others read all."""

    def whole(table: Table) -> Relation:
        known = growing.get(table.name)
        return tables(table) if known is None else known.relation(np.arange(known.count))

    for place, driver in enumerate(clause.atoms):
        if len(fresh.get(driver.table.name, ())):
            relations = [
                fresh[driver.table.name] if other == place else whole(atom.table)
                for other, atom in enumerate(clause.atoms)
            ]
            head = _head_rows(ClauseRun(Context(clause, relations, tables, growing)))
            yield (head.columns, head.scores), (driver.table.name, head.derivations.rows[place])


def _head_rows(run: ClauseRun) -> HeadRows:
    return run.head_rows(in_row_order(run.derive()))


def _report(
    growing: Mapping[str, Growing], views: Mapping[str, View], span: Span, watch: Watch | None
) -> None:
    runtime.current().report(f"deriving {', '.join(views)}")
    for name, rows in growing.items():
        try:
            require_room(rows.count, len(views[name].names) + 3, 0.0, span)
        except WhirlError as error:
            raise (watch.error("gets more rows than fit in memory") if watch else error) from None
