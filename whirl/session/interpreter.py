"""Carries out one input: first its definitions, then its outputs, and last its saves."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from whirl.errors import WhirlError
from whirl.formats.notices import Notice, with_notices
from whirl.result import Outputs
from whirl.session.answering import answer, queries_in, rows_of_view
from whirl.session.defining import definitions_in
from whirl.session.saving import saves_in, write_saves
from whirl.session.session import Session
from whirl.syntax import nodes


def interpret(session: Session, statements: Sequence[nodes.Statement]) -> tuple[Session, Outputs]:
    """The session with the input's definitions, and the input's outputs."""
    with session.runtime.active():
        if not session.allow_files:
            _refuse_files(statements)
        definitions, read = definitions_in(session, statements)
        replaced = [name for name in definitions if name in session.catalog.definitions]
        file_notices = {**session.file_notices, **read}

        # Everything is checked before anything long is run.
        with _recalling(file_notices):
            if definitions:
                catalog = session.catalog.changed(definitions)
                session = session._replace(catalog=catalog, file_notices=file_notices)
            saves, queries = saves_in(session, statements), queries_in(session, statements)
        results = [answer(session, query) for query in queries]
        if not queries and not saves and (view := _last_view(statements)):
            results.append(rows_of_view(session, view))
        notices = [str(notice) for own in read.values() for notice in own]
        notices += [notice for result in results for notice in result.notices]
        if saves:
            notices += write_saves(session, saves)
    return session, Outputs(results, notices, definitions, replaced)


@contextmanager
def _recalling(notices: Mapping[str, Sequence[Notice]]) -> Iterator[None]:
    """An error that names a relation, as one of a missing column does, also tells how that was read."""
    try:
        yield
    except WhirlError as error:
        named = dict.fromkeys(re.findall(r"\w+", error.message))
        raise with_notices(error, [notice for name in named for notice in notices.get(name, ())]) from None


def _refuse_files(statements: Sequence[nodes.Statement]) -> None:
    for statement in statements:
        if isinstance(statement, nodes.Load | nodes.Save):
            raise WhirlError("this database does not let programs read or write files", statement.span)


def _last_view(statements: Sequence[nodes.Statement]) -> str | None:
    heads = (rule.head for rule in reversed(statements) if isinstance(rule, nodes.Rule))
    return next((head.function.name for head in heads if head), None)
