"""The results of an input's queries and `explain` statements."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from whirl.columns import arrow
from whirl.columns.relation import Relation
from whirl.executor.explain import describe_plan
from whirl.executor.projection import project
from whirl.explanations.tracing import Tracer
from whirl.logical.plan import Clause, Table
from whirl.result import Origin, Result
from whirl.session.session import Session
from whirl.syntax import nodes


class Query(NamedTuple):
    """A bound clause, and the statement that asks for its plan instead of its rows."""

    clause: Clause
    explain: nodes.Explain | None


def queries_in(session: Session, statements: Sequence[nodes.Statement]) -> list[Query]:
    bind = partial(session.catalog.binder.bind, constants=session.constants)
    queries = []
    for statement in statements:
        if isinstance(statement, nodes.Explain):
            queries.append(Query(bind(statement.rule), statement))
        elif isinstance(statement, nodes.Rule) and not statement.head:
            queries.append(Query(bind(statement), None))
    return queries


def answer(session: Session, query: Query) -> Result:
    """Even a plan needs the views that the clause reads, since it depends on their rows."""
    clause = query.clause
    notices = session.evaluate(table.name for table in clause.tables)
    if query.explain is not None:
        run = session.catalog.prepare(clause)
        plan = describe_plan(run, len(project("", clause.names, [run])) if query.explain.analyze else None)
        return Result(_lines_of(plan), [*notices, *run.notices], plan)
    found = session.catalog.answer("", clause.names, [clause])
    return result_of(session, found.relation, [*notices, *found.notices], lambda: clause)


def result_of(session: Session, rows: Relation, notices: list[str], clause: Callable[[], Clause]) -> Result:
    origin = Origin(lambda: [clause()], lambda row: _tracer(session).answer(rows, clause(), row))
    return Result(rows, notices, origin=origin, threads=session.runtime.threads)


def rows_of_view(session: Session, name: str) -> Result:
    catalog = session.catalog
    notices = session.evaluate([name])
    origin = Origin(lambda: catalog.clauses([name])[name], partial(_tracer(session).row, Table(name)))
    return Result(catalog.evaluated(name).relation, notices, origin=origin)


def _tracer(session: Session) -> Tracer:
    return Tracer(session.catalog, session.runtime.afresh())


def _lines_of(plan: str) -> Relation:
    lines = plan.split("\n")
    return Relation.stored("", ["plan"], [arrow.from_strings(lines)], np.ones(len(lines)))
