"""Answers `query`. A lookup that has been asked before takes a short way, with no binding and no plan."""

from collections.abc import Iterable, Sequence
from functools import partial

from whirl.columns.relation import Relation
from whirl.errors import WhirlError
from whirl.executor.lookups import notices_of
from whirl.formats.atomic import all_or_none
from whirl.logical.constants import Constants
from whirl.logical.prepared import LookupQuery
from whirl.result import Origin, Result
from whirl.session.interpreter import interpret, origin_of
from whirl.session.session import Session
from whirl.support.memory import within_memory
from whirl.syntax import nodes


def last_output(session: Session, statements: Sequence[nodes.Statement]) -> Result:
    catalog = session.catalog
    asked = catalog.binder.lookup(statements, session.constants)
    if (
        asked
        and (index_lookup := catalog.index_lookup(asked[0]))
        and (rows := index_lookup.rows(asked[1])) is not None
    ):
        return _results(session, statements, asked[0], [(session.constants, rows)])[0]
    with within_memory(), all_or_none():
        outputs = interpret(session, statements)[1]
        if not outputs:
            raise WhirlError("this has no query or rule to answer", hint="`run` keeps loads and facts")
    return outputs[-1]


def last_outputs(
    session: Session, statements: Sequence[nodes.Statement], each: Sequence[Constants]
) -> list[Result]:
    """For each set of parameters. The first builds the index, and threads share the lookups of the rest."""
    catalog = session.catalog

    def alone(place: int) -> Result:
        return last_output(session._replace(constants=each[place]), statements)

    with all_or_none(), session.runtime.active():
        results = {0: alone(0)} if each else {}
        asked = {
            place: one
            for place in range(1, len(each))
            if (one := catalog.binder.lookup(statements, each[place]))
        }
        lookup = next((lookup for lookup, _ in asked.values()), None)
        if lookup and (index_lookup := catalog.index_lookup(lookup)):
            texts = {place: text for place, (own, text) in asked.items() if own is lookup}
            picks = zip(texts, index_lookup.rows_of_all(list(texts.values())), strict=True)
            found = {place: (each[place], rows) for place, rows in picks if rows is not None}
            results.update(zip(found, _results(session, statements, lookup, found.values()), strict=True))
        return [results[place] if place in results else alone(place) for place in range(len(each))]


def _results(
    session: Session,
    statements: Sequence[nodes.Statement],
    lookup: LookupQuery,
    found: Iterable[tuple[Constants, Relation]],
) -> list[Result]:
    session.runtime.check_time()
    is_quiet = not session.file_notices and lookup.table not in session.catalog.views
    shared, threads = [] if is_quiet else session.evaluate([lookup.table]), session.runtime.threads
    return [
        Result(
            rows,
            [*shared, *notices_of(lookup, rows)],
            origin=partial(_origin, session, statements[0], constants, rows),
            threads=threads,
        )
        for constants, rows in found
    ]


def _origin(session: Session, rule: nodes.Statement, constants: Constants, rows: Relation) -> Origin:
    assert isinstance(rule, nodes.Rule)
    return origin_of(
        session._replace(constants=constants), rows, partial(session.catalog.binder.bind, rule, constants)
    )
