"""Answers `query`. A lookup that has been asked before takes a short way, with no binding and no plan."""

from collections.abc import Sequence
from functools import partial

from whirl.columns.relation import Relation
from whirl.errors import WhirlError
from whirl.executor.lookups import notices_of
from whirl.formats.atomic import all_or_none
from whirl.logical.constants import Constants
from whirl.logical.prepared import LookupQuery
from whirl.result import Result
from whirl.session.interpreter import interpret, result_of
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
        return _result(session, statements, asked[0], rows)
    with within_memory(), all_or_none():
        outputs = interpret(session, statements)[1]
        if not outputs:
            raise WhirlError("this has no query or rule to answer", hint="`run` keeps loads and facts")
    return outputs[-1]


def last_outputs(
    session: Session, statements: Sequence[nodes.Statement], each: Sequence[Constants]
) -> list[Result]:
    """For each set of parameters. The first builds the index, and threads share the lookups of the rest."""
    catalog, sessions = session.catalog, [session._replace(constants=constants) for constants in each]
    with all_or_none(), session.runtime.active():
        results = {place: last_output(first, statements) for place, first in enumerate(sessions[:1])}
        asked = {
            place: one
            for place in range(1, len(each))
            if (one := catalog.binder.lookup(statements, each[place]))
        }
        lookup = next((lookup for lookup, _ in asked.values()), None)
        if lookup and (index_lookup := catalog.index_lookup(lookup)):
            texts = {place: text for place, (own, text) in asked.items() if own is lookup}
            for place, rows in zip(texts, index_lookup.rows_of_all(list(texts.values())), strict=True):
                if rows is not None:
                    results[place] = _result(sessions[place], statements, lookup, rows)
        return [
            results[place] if place in results else last_output(own, statements)
            for place, own in enumerate(sessions)
        ]


def _result(
    session: Session, statements: Sequence[nodes.Statement], lookup: LookupQuery, rows: Relation
) -> Result:
    [rule] = statements
    assert isinstance(rule, nodes.Rule)
    session.runtime.check_time()
    is_quiet = not session.file_notices and lookup.table not in session.catalog.views
    notices = [*(() if is_quiet else session.evaluate([lookup.table])), *notices_of(lookup, rows)]
    return result_of(session, rows, notices, partial(session.catalog.binder.bind, rule, session.constants))
