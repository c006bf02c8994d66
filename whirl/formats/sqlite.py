"""Read a table or view of a SQLite database."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from whirl.errors import WhirlError, quoted, suggestion
from whirl.formats.atomic import scratch_folder
from whirl.formats.columns import table_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.typed import column_of, typed_batches

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    with _opened(path, options) as select:
        cursor = select()
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    columns = (column_of([row[number] for row in rows]) for number in range(len(names)))
    return table_of(names, columns, shown(path))


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    with _opened(path, options) as select:
        names = [column[0] for column in select().description]

        def records() -> Iterator[list[dict[int, object]]]:
            cursor = select()
            while rows := cursor.fetchmany(BATCH_ROWS):
                yield [dict(enumerate(row)) for row in rows]

        for columns in typed_batches(records):
            into.add(table_of(names, columns.values() or [column_of([])] * len(names), shown(path)))


@contextmanager
def _opened(path: str, options: ReadOptions) -> Iterator[Callable[[], sqlite3.Cursor]]:
    """A way to select the table's rows. One transaction makes them the same each time."""
    try:
        with _connected(Path(path).resolve()) as connection:
            connection.execute("BEGIN")
            table = _choose([name for (name,) in connection.execute(_TABLES)], options.table, path)
            yield partial(connection.execute, 'SELECT * FROM "{}"'.format(table.replace('"', '""')))
    except sqlite3.Error as error:
        raise WhirlError(f"cannot read {shown(path)} as a SQLite database: {error}") from None


@contextmanager
def _connected(file: Path) -> Iterator[sqlite3.Connection]:
    """To read a database in WAL mode, SQLite makes files beside it, which a read-only folder forbids."""
    with ExitStack() as opened:

        def connect(file: Path, mode: str) -> sqlite3.Connection:
            return opened.enter_context(closing(sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True)))

        connection = connect(file, "mode=ro")
        try:
            connection.execute(_TABLES).fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname not in ("SQLITE_CANTOPEN", "SQLITE_READONLY_DIRECTORY"):
                raise
            if (log := Path(f"{file}-wal")).exists():
                # `immutable` would miss the rows that are still in the log.
                folder = opened.enter_context(scratch_folder(tempfile.gettempdir()))
                for part in (file, log):
                    shutil.copyfile(part, folder / part.name)
                connection = connect(folder / file.name, "mode=ro")
            else:
                connection = connect(file, "mode=ro&immutable=1")
        yield connection


def _choose(tables: list[str], wanted: str | None, path: str) -> str:
    if not tables:
        raise WhirlError(f"{shown(path)} has no tables")
    if wanted is None and len(tables) > 1:
        hint = f"choose one with the option table=NAME: {', '.join(tables)}"
        raise WhirlError(f"{shown(path)} has several tables", hint=hint)
    for table in tables:
        if wanted is None or table.casefold() == wanted.casefold():
            return table
    assert wanted is not None
    raise WhirlError(
        f"{shown(path)} has no table {quoted(wanted)}", hint=suggestion(wanted, tables, "tables")
    )
