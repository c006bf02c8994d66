"""Read and write PostgreSQL, through ADBC. An address is libpq's, and may also name a `table`."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.errors import WhirlError, quoted
from whirl.formats.atomic import all_or_none
from whirl.formats.columns import table_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.typed import plain

try:
    from adbc_driver_manager import Error
    from adbc_driver_postgresql import dbapi
except ImportError:
    raise WhirlError(
        "PostgreSQL needs a driver, which is not installed", hint='pip install "whirl-lang[postgresql]"'
    ) from None

_IF_EXISTS = ("fail", "append", "replace")
# The server would cut a longer name short, and so might take one table for another.
_LONGEST_NAME = 63
# libpq would take a part of such a password for the host, or repeat it in a message.
_MISSPELT = re.compile(r"%(?![0-9a-fA-F]{2})|%00|[\s\0\ud800-\udfff]|//[^?]*@[^?]*@|//[^/?]*[/?][^=]*@")
_DRIVERS_WORDS = re.compile(
    r"^\w+: (\[libpq\] )?([^\n]*?(ERROR|FATAL): +)?|[\s.]*(LINE \d+:|Query was:|SQLSTATE:).*", re.DOTALL
)
_STAGING = "whirl_staging"
# The driver reads these rightly. Of others it may give the raw bytes, or money in cents.
_PLAIN_TYPES = ("boolean", "smallint", "integer", "bigint", "real", "double precision", "bytea", "interval")
_MOMENTS = ("date", "timestamp without time zone", "timestamp with time zone")
_MOST_DIGITS = 38
# The driver would make large ones of the first negative, and refuses the second.
_SAVED_AS = {pa.uint64(): pa.decimal128(20, 0), pa.date64(): pa.date32()}


class _Address(NamedTuple):
    """`server` is what libpq takes. The rest are our own parameters."""

    server: str
    table: str | None
    if_exists: str

    @classmethod
    def of(cls, address: str) -> Self:
        if _MISSPELT.search(address):
            raise WhirlError(
                "this PostgreSQL address has a character that must be escaped",
                hint="in a name or password, write @ as %40, / as %2F, ? as %3F, % as %25, a space as %20",
            )
        server, _, query = address.partition("?")
        own: dict[str, str] = {}
        others = []
        for parameter in filter(None, query.split("&")):
            name, _, value = parameter.partition("=")
            if name in ("table", "if_exists"):
                own[name] = unquote(value)
            else:
                others.append(parameter)
        if (if_exists := own.get("if_exists", "fail")) not in _IF_EXISTS:
            raise WhirlError(f"`if_exists` takes fail, append or replace, not {quoted(if_exists)}")
        return cls(f"{server}?{'&'.join(others)}".removesuffix("?"), own.get("table"), if_exists)

    @property
    def destination(self) -> str:
        if not self.table:
            raise WhirlError(f"{shown(self.server)} names no table to write", hint="add ?table=NAME to it")
        return self.table


class _Connection:
    """One transaction. Closing it before `commit` undoes it."""

    def __init__(self, server: str) -> None:
        self._server = server
        with self.explained("connect to"):
            self._connection = dbapi.connect(server)
            self.cursor = self._connection.cursor()

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (Error, OSError, pa.ArrowException) as error:
            cause = " ".join(_DRIVERS_WORDS.sub("", str(error)).split())
            raise WhirlError(f"cannot {verb} {shown(self._server)}: {cause}") from None

    def has(self, table: str) -> bool:
        self.cursor.execute("SELECT to_regclass($1) IS NOT NULL", [_qualified(table)])
        return bool(self.cursor.fetchall()[0][0])

    def commit(self) -> None:
        with self.explained("write to"):
            self._connection.commit()

    def close(self) -> None:
        with suppress(Error):
            self.cursor.close()
        with suppress(Error):
            self._connection.close()


def read(address: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    server, table, _ = _Address.of(address)
    tables = [name for name in (table, options.table) if name]
    if len(tables) + bool(options.query) != 1:
        raise WhirlError(
            f"name one table of {shown(server)}, or one query",
            hint='give the option table=NAME; or, in a `load` statement, query="SELECT ..."',
        )
    query = options.query.strip().rstrip(";") if options.query else f"SELECT * FROM {_qualified(tables[0])}"
    with closing(_Connection(server)) as connection, connection.explained("read from"):
        cursor = connection.cursor
        cursor.execute("SET TRANSACTION READ ONLY")
        if not (names := cursor.adbc_execute_schema(query).names):
            raise WhirlError(f"cannot read from {shown(server)}: this gives no columns")
        # The query's own names may repeat, and it may end in a comment.
        cells = [f"c{number}" for number in range(len(names))]
        source = f"({query}\n) AS source({', '.join(cells)})"
        # COALESCE turns a domain into the type that it narrows.
        asked = ", ".join(f"pg_typeof(COALESCE({cell}, NULL))::text" for cell in cells)
        cursor.execute(f"SELECT {asked} FROM (SELECT) AS one LEFT JOIN {source} ON false")
        (kinds,) = cursor.fetchall()
        cursor.execute(f"SELECT {', '.join(map(_selected, cells, kinds))} FROM {source}")
        fetched = iter(cursor.fetch_arrow_table().columns)
        return table_of(names, [_column(kind, fetched) for kind in kinds], shown(server))


def _selected(cell: str, kind: str) -> str:
    """The driver garbles an endless date, so its sign comes in a second column."""
    if kind in _MOMENTS:
        sign = f"({cell} = 'infinity')::int - ({cell} = '-infinity')::int"
        return f"CASE WHEN isfinite({cell}) THEN {cell} END, {sign}"
    if kind.endswith("[]"):
        return f"to_jsonb({cell})::text"
    if kind in ("numeric", "money"):
        return f"NULLIF({cell}::numeric, 'NaN')::text"
    return cell if kind in _PLAIN_TYPES else f"{cell}::text"


def _column(kind: str, fetched: Iterator[pa.ChunkedArray]) -> pa.Array | pa.ChunkedArray:
    """Of what `_selected` asks for."""
    column = next(fetched)
    if kind in _MOMENTS:
        counts = pa.int32() if kind == "date" else pa.int64()
        largest = arrow.scalar(2 ** (counts.bit_width - 1) - 1)
        return pc.coalesce(column, pc.multiply(next(fetched), largest).cast(counts).cast(column.type))
    if kind in ("numeric", "money"):
        whole, decimals = (
            pc.max(pc.binary_length(pc.replace_substring_regex(column, rest, ""))).as_py() or 0
            for rest in (r"^-|\..*", r"^[^.]*\.?")
        )
        # With an infinity, or more digits than a decimal holds, it stays text.
        if whole + decimals <= _MOST_DIGITS:
            with suppress(pa.ArrowInvalid):
                return column.cast(pa.decimal128(_MOST_DIGITS, decimals))
    return plain(column)


def check_destination(address: str) -> None:
    """Raise now what writing would raise after the work is done."""
    target = _Address.of(address)
    table = target.destination
    with closing(_Connection(target.server)) as connection, connection.explained("write to"):
        if connection.has(table) and target.if_exists == "fail":
            raise _exists(target)


def write(batches: pa.RecordBatchReader, address: str) -> None:
    """All that a run writes to one server is one transaction, which is committed before its files move."""
    target = _Address.of(address)
    table, columns = target.destination, ", ".join(map(_identifier, batches.schema.names))
    with all_or_none() as pending:
        if not isinstance(connection := pending.transactions.get(target.server), _Connection):
            connection = pending.held.enter_context(closing(_Connection(target.server)))
            pending.transactions[target.server] = connection
        with connection.explained("write to"):
            cursor, exists = connection.cursor, connection.has(table)
            if exists and target.if_exists == "fail":
                raise _exists(target)
            if exists and target.if_exists == "append":
                # The driver sends raw bytes, which a column of another type would misread. INSERT converts.
                _copy(batches, partial(cursor.adbc_ingest, _STAGING, temporary=True), "create")
                cursor.execute(f"INSERT INTO {_qualified(table)} ({columns}) TABLE pg_temp.{_STAGING}")
                cursor.execute(f"DROP TABLE pg_temp.{_STAGING}")
            else:
                within, _, name = table.partition(".") if "." in table else (None, "", table)
                ingest = partial(cursor.adbc_ingest, name, db_schema_name=within)
                _copy(batches, ingest, "replace" if exists else "create")


def _copy(batches: pa.RecordBatchReader, ingest: Callable[[pa.Table, Any], object], mode: str) -> None:
    """Given the stream, the driver would report an error of the query, or Ctrl-C, as a fault of its own."""
    schema = pa.schema([field.with_type(_SAVED_AS.get(field.type, field.type)) for field in batches.schema])
    ingest(pa.Table.from_batches([], schema), mode)
    for batch in batches:
        ingest(pa.table(batch).cast(schema), "append")


def _exists(target: _Address) -> WhirlError:
    return WhirlError(
        f"{shown(target.server)} has a table {quoted(target.destination)} already",
        hint="add &if_exists=append or &if_exists=replace to the address, or name another table",
    )


def _qualified(table: str) -> str:
    """What comes before the first dot is a schema."""
    return ".".join(map(_identifier, table.split(".", 1)))


def _identifier(name: str) -> str:
    if not 0 < len(name.encode(errors="replace")) <= _LONGEST_NAME or "\0" in name:
        raise WhirlError(f"{quoted(name)} cannot be a name in PostgreSQL, which allows {_LONGEST_NAME} bytes")
    return '"{}"'.format(name.replace('"', '""'))
