"""Carries out one input: first its definitions, then its outputs, and last its saves."""

from collections.abc import Sequence
from dataclasses import replace

from whirl.catalog.catalog import Catalog
from whirl.errors import Source, WhirlError
from whirl.result import Outputs
from whirl.session.answering import answer, queries_in, rows_of_view
from whirl.session.defining import definitions_in
from whirl.session.saving import saves_in, write_saves
from whirl.session.session import Session
from whirl.syntax import nodes
from whirl.syntax.parser import parse


def interpret(session: Session, source: Source) -> tuple[Catalog, Outputs]:
    """The session's catalog with the input's definitions, and the input's outputs."""
    with session.runtime.active():
        statements = parse(source)
        if not session.allow_files:
            _refuse_files(statements)
        definitions = definitions_in(session, statements)
        replaced = [name for name in definitions if name in session.catalog.definitions]
        session = replace(session, catalog=session.catalog.changed(definitions))

        # Everything is checked before anything long is run.
        saves, queries = saves_in(session, statements), queries_in(session, statements)
        results = [answer(session, query) for query in queries]
        if not queries and not saves and (view := _last_view(statements)):
            results.append(rows_of_view(session, view))
        notices = [notice for result in results for notice in result.notices]
        notices += write_saves(session, saves)
    return session.catalog, Outputs(results, notices, definitions, replaced)


def _refuse_files(statements: Sequence[nodes.Statement]) -> None:
    for statement in statements:
        if isinstance(statement, nodes.Load | nodes.Save):
            raise WhirlError("this database does not let programs read or write files", statement.span)


def _last_view(statements: Sequence[nodes.Statement]) -> str | None:
    heads = (rule.head for rule in reversed(statements) if isinstance(rule, nodes.Rule))
    return next((head.function.name for head in heads if head), None)
