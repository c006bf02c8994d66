"""Carries out one input: first its definitions, then its outputs, and last its saves."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from whirl.catalog.catalog import Definition
from whirl.columns import arrow
from whirl.columns.relation import Relation
from whirl.errors import WhirlError
from whirl.executor.clauses import project
from whirl.executor.explain import describe_plan
from whirl.explanations.tracing import Provenance, Tracer
from whirl.explanations.why_not import why_not
from whirl.formats.batching import batches_of
from whirl.formats.notices import Notice, with_notices
from whirl.formats.overwriting import refuse_to_lose_answers, refuse_to_overwrite
from whirl.formats.writing import check_destination, write_file
from whirl.logical.constants import Constants
from whirl.logical.plan import Clause
from whirl.logical.relations import columns_of
from whirl.logical.views import gather, require_free_name
from whirl.result import Origin, Outputs, Result
from whirl.session.imports import with_imports
from whirl.session.loading import load_relation, sharing_files
from whirl.session.session import Session
from whirl.syntax import nodes


def interpret(session: Session, statements: Sequence[nodes.Statement]) -> tuple[Session, Outputs]:
    """The session with the input's definitions, and the input's outputs."""
    with session.runtime.active():
        if not session.allow_files:
            _refuse_files(statements)
        view, statements = _last_view(statements), with_imports(statements)
        session = session._replace(constants=session.constants.with_defaults(statements))
        definitions, read = _definitions_in(session, statements)
        replaced = [name for name in definitions if name in session.catalog.definitions]
        file_notices = {**session.file_notices, **read}

        # Everything is checked before anything long is run.
        with _recalling(file_notices):
            if definitions:
                catalog = session.catalog.changed(definitions)
                session = session._replace(catalog=catalog, file_notices=file_notices)
            saves, queries = _saves_in(session, statements), _queries_in(session, statements)
        results = [_answer(session, query) for query in queries]
        if not queries and not saves and view:
            results.append(_rows_of_view(session, view))
        misspellings = session.constants.misspellings(statements)
        notices = [*misspellings, *(str(notice) for own in read.values() for notice in own)]
        notices += [notice for result in results for notice in result.notices]
        for result in results:
            result.notices[:0] = misspellings
        if saves:
            notices += _write_saves(session, saves)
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
        if isinstance(statement, nodes.Load | nodes.Save | nodes.Import):
            raise WhirlError("this database does not let programs read or write files", statement.span)


def _last_view(statements: Sequence[nodes.Statement]) -> str | None:
    heads = (rule.head for rule in reversed(statements) if type(rule) is nodes.Rule)
    return next((head.function.name for head in heads if head), None)


@sharing_files()
def _definitions_in(
    session: Session, statements: Sequence[nodes.Statement]
) -> tuple[dict[str, Definition], dict[str, list[Notice]]]:
    """With the notices of each. Files are read now; views are only gathered."""
    definitions = gather(statements, session.constants)
    notices: dict[str, list[Notice]] = {name: [] for name in definitions}
    for load in statements:
        if not isinstance(load, nodes.Load):
            continue
        name = load.relation.name
        require_loadable(load, definitions)
        try:
            path, options = session.constants.path(load.path), load_options(load, session.constants)
            definitions[name] = load_relation(name, path, options, notices.setdefault(name, []))
        except WhirlError as error:
            raise error.at(load.span) from None
    return definitions, notices


def require_loadable(load: nodes.Load, defined: Collection[str]) -> None:
    require_free_name(name := load.relation.name, load.relation.span)
    if name in defined:
        hint = f"load it under another name, and add a rule that copies that into {name}"
        raise WhirlError(f"{name} is defined twice in this input", load.relation.span, hint)


def load_options(load: nodes.Load, constants: Constants) -> dict[str, object]:
    options: dict[str, object] = {}
    for option in load.options:
        name, value = option.name.name, option.value
        if name in options:
            raise WhirlError(f"the option `{name}` is given twice", option.name.span)
        if isinstance(value, nodes.Name):
            options[name] = value.name
        else:
            options[name] = True if value is None else constants.value(value)
    return options


class Query(NamedTuple):
    """A bound clause, and the statement that asks for its plan instead of its rows."""

    clause: Clause
    explain: nodes.Explain | None


def _queries_in(session: Session, statements: Sequence[nodes.Statement]) -> list[Query]:
    bind = partial(session.catalog.binder.bind, constants=session.constants)
    queries = []
    for statement in statements:
        if isinstance(statement, nodes.Explain):
            queries.append(Query(bind(statement.rule), statement))
        elif isinstance(statement, nodes.Rule) and not statement.head:
            queries.append(Query(bind(statement), None))
    return queries


def _answer(session: Session, query: Query) -> Result:
    """Even a plan needs the views that the clause reads, since it depends on their rows."""
    clause = query.clause
    notices = session.evaluate(table.name for table in clause.tables)
    if query.explain is not None:
        run = session.catalog.prepare(clause)
        plan = describe_plan(run, len(project("", clause.names, [run])) if query.explain.analyze else None)
        return Result(_lines_of(plan), [*notices, *run.notices], plan)
    found = session.catalog.answer("", clause.names, [clause])
    origin = partial(origin_of, session, found.relation, lambda: clause)
    return Result(found.relation, [*notices, *found.notices], origin=origin, threads=session.runtime.threads)


def origin_of(session: Session, rows: Relation, clause: Callable[[], Clause]) -> Origin:
    return _origin(session, lambda: Provenance(rows, [clause()]))


def _rows_of_view(session: Session, name: str) -> Result:
    catalog = session.catalog
    notices = session.evaluate([name])
    origin = partial(_origin, session, lambda: _tracer(session).provenance(name))
    return Result(catalog.evaluated(name).relation, notices, origin=origin)


def _origin(session: Session, provenance: Callable[[], Provenance]) -> Origin:
    """Nothing is bound or run until the user asks."""
    return Origin(
        lambda: provenance().clauses,
        lambda row: _tracer(session).derived(provenance(), row),
        lambda expected: why_not(_tracer(session), provenance(), expected),
    )


def _tracer(session: Session) -> Tracer:
    return Tracer(session.catalog, session.runtime.afresh())


def _lines_of(plan: str) -> Relation:
    lines = plan.split("\n")
    return Relation.stored("", ["plan"], [arrow.from_strings(lines)], np.ones(len(lines)))


class _Destination(NamedTuple):
    """A statement whose relation exists, and whose file may be written."""

    statement: nodes.Save
    path: str


def _saves_in(session: Session, statements: Sequence[nodes.Statement]) -> list[_Destination]:
    return [_checked(session, save, statements) for save in statements if isinstance(save, nodes.Save)]


def _write_saves(session: Session, saves: Sequence[_Destination]) -> list[str]:
    """Returns the notices of the views that it took."""
    notices = session.evaluate(save.statement.relation.name for save in saves)
    for statement, path in saves:
        name = statement.relation.name
        session.runtime.report(f"saving {name}")
        try:
            write_file(batches_of(session.catalog.evaluated(name).relation, session.runtime.threads), path)
        except WhirlError as error:
            raise error.at(statement.span) from None
    return notices


def _checked(session: Session, save: nodes.Save, statements: Sequence[nodes.Statement]) -> _Destination:
    columns = columns_of(save.relation, session.catalog.schemas)
    path = session.constants.path(save.path)
    loaded = [session.constants.path(load.path) for load in statements if isinstance(load, nodes.Load)]
    programs = {statement.span.source.name for statement in statements if statement.span.source.is_file}
    try:
        check_destination(path)
        refuse_to_overwrite(path, [*loaded, *programs], label=None)
        refuse_to_lose_answers(path, own=list(columns))
    except WhirlError as error:
        raise error.at(save.path.span) from None
    return _Destination(save, path)
