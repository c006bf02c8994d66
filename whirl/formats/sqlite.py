"""Read a table or view of a SQLite database."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from whirl.errors import WhirlError, quoted, suggestion
from whirl.formats.columns import table_of
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.typed import column_of, typed_batches

_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"


def read(path: str, options: ReadOptions) -> pa.Table:
    with _opened(path, options) as select:
        cursor = select()
        names, rows = [column[0] for column in cursor.description], cursor.fetchall()
    columns = (column_of([row[number] for row in rows]) for number in range(len(names)))
    return table_of(names, columns, shown(path))


def spool(path: str, options: ReadOptions, into: Spool) -> None:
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
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("BEGIN")
            table = _choose([name for (name,) in connection.execute(_TABLES)], options.table, path)
            yield partial(connection.execute, 'SELECT * FROM "{}"'.format(table.replace('"', '""')))
    except sqlite3.Error as error:
        raise WhirlError(f"cannot read {shown(path)} as a SQLite database: {error}") from None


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
