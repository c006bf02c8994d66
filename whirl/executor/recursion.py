"""Evaluates views that read each other, semi-naively: a round joins only new or better rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, best_first, find, group, sort_order
from whirl.columns.relation import Relation
from whirl.errors import Span
from whirl.executor.clauses import ClauseRun, in_row_order
from whirl.executor.context import Context, Tables
from whirl.executor.domains import Domain, ScoredRows, domains_of
from whirl.executor.noisy_or import best_of
from whirl.logical.plan import Clause, Table
from whirl.logical.views import View
from whirl.support import runtime
from whirl.support.memory import require_room


class _Growing:
    """A view's rows so far, in order of discovery. `rounds` tells when each got its present score.

    They are looked up in sorted runs, each at least twice as long as the next, so a round costs
    what it adds, however many rounds there are.
    """

    def __init__(self, view: View, domains: list[Domain]) -> None:
        self._view, self._domains = view, domains
        self._values = np.empty((len(domains), 0), np.int64)
        self._scores, self._rounds = np.empty(0), np.empty(0, np.int64)
        self._runs: list[tuple[NDArray[Any], Ints]] = []
        self.count = 0

    def relation(self, rows: Ints) -> Relation:
        columns = [
            domain.cells.take(values[rows])
            for domain, values in zip(self._domains, self._values, strict=True)
        ]
        return Relation.of(self._view.name, self._view.names, columns, self._scores[rows])

    def absorb(self, parts: list[ScoredRows], round_number: int) -> Ints:
        """Take in derived rows; return those that are new or score higher than before."""
        if not parts:
            return np.empty(0, np.int64)
        scores = np.concatenate([scores for _, scores in parts])
        values = np.empty((len(self._domains), len(scores)), np.int64)
        for place, domain in enumerate(self._domains):
            values[place] = np.concatenate([domain.values_of(columns[place]) for columns, _ in parts])
        groups = group(list(values), len(scores))
        values, scores = values[:, groups.firsts], best_of(groups, scores)
        keys, rows = self._keys(values), np.full(len(scores), -1)
        for known, their_rows in self._runs:
            found = find(known, keys)
            rows[found >= 0] = their_rows[found[found >= 0]]
        new = np.flatnonzero(rows < 0)
        rows[new] = self._append(values[:, new], keys[new])
        is_better = scores > self._scores[rows]
        better: Ints = rows[is_better]
        self._scores[better], self._rounds[better] = scores[is_better], round_number
        return better

    def finish(self) -> tuple[Relation, Ints]:
        order = sort_order([best_first(self._scores[: self.count])])
        return self.relation(order), self._rounds[order]

    def _keys(self, values: Ints) -> NDArray[Any]:
        sizes = [max(len(domain.cells), 1) for domain in self._domains]
        if not sizes:
            return np.zeros(values.shape[1], np.int64)
        if math.prod(sizes) < 2**63:
            return np.asarray(np.ravel_multi_index(tuple(values), sizes))
        return np.ascontiguousarray(values.T).view(f"S{8 * len(sizes)}").ravel()

    def _append(self, values: Ints, keys: NDArray[Any]) -> Ints:
        rows = np.arange(self.count, self.count + len(keys))
        self.count += len(keys)
        if self.count > len(self._scores):
            more = (0, 2 * self.count - len(self._scores))
            self._values = np.pad(self._values, ((0, 0), more))
            self._scores, self._rounds = np.pad(self._scores, more), np.pad(self._rounds, more)
        self._values[:, rows] = values
        run = (keys, rows)
        while self._runs and len(self._runs[-1][0]) < 2 * len(run[0]):
            older = self._runs.pop()
            run = (np.concatenate([older[0], run[0]]), np.concatenate([older[1], run[1]]))
        if len(keys):
            order = np.argsort(run[0], kind="stable")
            self._runs.append((run[0][order], run[1][order]))
        return rows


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
            seeds[name].append(_rows_of(run))
            notices += run.notices
    domains = domains_of(views, seeds, recursive, tables)
    growing = {
        name: _Growing(view, [domains[name, at] for at in range(len(view.names))])
        for name, view in views.items()
    }

    derived, round_number = seeds, 0
    while True:
        fresh = {
            name: rows.relation(rows.absorb(derived[name], round_number)) for name, rows in growing.items()
        }
        if not any(map(len, fresh.values())):
            break
        _report(growing, views, recursive[0][1].span)
        derived, round_number = {name: [] for name in views}, round_number + 1
        for name, clause in recursive:
            derived[name] += _derive(clause, fresh, growing, tables)
    finished = {name: rows.finish() for name, rows in growing.items()}
    return FixedPoint(
        {name: done[0] for name, done in finished.items()},
        {name: done[1] for name, done in finished.items()},
        notices,
    )


def _derive(
    clause: Clause, fresh: Mapping[str, Relation], growing: Mapping[str, _Growing], tables: Tables
) -> Iterator[ScoredRows]:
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
            yield _rows_of(ClauseRun(Context(clause, relations, tables, growing)))


def _rows_of(run: ClauseRun) -> ScoredRows:
    rows = run.head_rows(in_row_order(run.derive()))
    return rows.columns, rows.scores


def _report(growing: Mapping[str, _Growing], views: Mapping[str, View], span: Span) -> None:
    runtime.current().report(f"deriving {', '.join(views)}")
    for name, rows in growing.items():
        require_room(rows.count, len(views[name].names) + 3, 0.0, span)
