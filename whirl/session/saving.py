"""An input's `save` statements."""

from collections.abc import Sequence
from typing import NamedTuple

from whirl.errors import WhirlError
from whirl.formats.batching import batches_of
from whirl.formats.overwriting import refuse_to_lose_answers, refuse_to_overwrite
from whirl.formats.writing import check_destination, write_file
from whirl.logical.relations import columns_of
from whirl.session.session import Session
from whirl.syntax import nodes


class Save(NamedTuple):
    """A statement whose relation exists, and whose file may be written."""

    statement: nodes.Save
    path: str


def saves_in(session: Session, statements: Sequence[nodes.Statement]) -> list[Save]:
    return [_checked(session, save, statements) for save in statements if isinstance(save, nodes.Save)]


def write_saves(session: Session, saves: Sequence[Save]) -> list[str]:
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


def _checked(session: Session, save: nodes.Save, statements: Sequence[nodes.Statement]) -> Save:
    columns = columns_of(save.relation, session.catalog.schemas)
    path = session.path_of(save)
    loaded = [session.path_of(load) for load in statements if isinstance(load, nodes.Load)]
    try:
        check_destination(path)
        refuse_to_overwrite(path, [*loaded, session.file] if session.file else loaded, label=None)
        refuse_to_lose_answers(path, own=list(columns))
    except WhirlError as error:
        raise error.at(save.path.span) from None
    return Save(save, path)
