"""Choose the reader for a source."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyarrow as pa

from whirl.errors import WhirlError, closest
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.parts import parts_of, read_parts, spool_parts
from whirl.formats.paths import PARQUET_EXTENSIONS, STDIN, extension_of, is_address, shown
from whirl.formats.spool import Spool
from whirl.support import allocators


@dataclass(frozen=True, slots=True)
class Reader:
    """A module of this package with `read(source, options, notices)`, and perhaps `spool(..., into)`.

    It may have a `read_part` for one file of several. It is imported when first needed.
    """

    module: str
    kind: str
    options: frozenset[str] = frozenset()


_DELIMITED = Reader("delimited", "a CSV file", frozenset({"separator", "encoding", "skip", "header"}))
_LINES = Reader("lines", "a text file", frozenset({"separator", "encoding", "skip", "header"}))
_FOLDER = Reader("folder", "a folder", frozenset({"encoding"}))
_JSON = Reader("json_records", "a JSON file", frozenset({"encoding", "skip"}))
_WORKBOOK = Reader("workbook", "a workbook", frozenset({"sheet", "skip", "header"}))
_SQLITE = Reader("sqlite", "a SQLite database", frozenset({"table"}))
_PARQUET = Reader("parquet", "a Parquet file")
_POSTGRESQL = Reader("postgresql", "a PostgreSQL database", frozenset({"table", "query"}))
_FRAME = Reader("frames", "a table in memory")
_BY_EXTENSION = {
    "txt": _LINES,
    **dict.fromkeys(("json", "jsonl", "ndjson"), _JSON),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), _WORKBOOK),
    **dict.fromkeys(("sqlite", "sqlite3", "db"), _SQLITE),
    **dict.fromkeys(PARQUET_EXTENSIONS, _PARQUET),
}


def reader_for(source: object) -> Reader:
    if not isinstance(source, str | os.PathLike):
        return _FRAME
    if is_address(source):
        return _POSTGRESQL
    default = _FOLDER if source != STDIN and os.path.isdir(source) else _DELIMITED
    return _BY_EXTENSION.get(extension_of(source), default)


def read_table(source: object, options: ReadOptions, notices: list[Notice] | None = None) -> pa.Table:
    """A path (`-` is standard input), a pattern, an address or a table in memory, as an Arrow table.

    Its columns have distinct names and plain types. Blank text and NaN are null.
    What the user should know of how it was read is added to `notices`.
    """
    notices = [] if notices is None else notices
    if (path := _path_of(source)) and (parts := _parts_of(path)):
        return read_parts(path, parts, partial(_read_part, options, notices), notices)
    with _reading(source, options) as (module, given):
        return module.read(given, options, notices)


def spool_table(source: object, options: ReadOptions, notices: list[Notice] | None = None) -> Spool:
    """The rows of `read_table`, or its error. Where the format allows, they are never all in memory."""
    rows, notices = Spool(), [] if notices is None else notices
    if (path := _path_of(source)) and (parts := _parts_of(path)):
        if spool_parts(path, parts, partial(_read_part, options, own := list[Notice]()), rows):
            notices += own
            return rows
        rows = Spool()
    else:
        with _reading(source, options) as (module, given):
            if hasattr(module, "spool"):
                module.spool(given, options, notices, rows)
                return rows
    rows.add(read_table(source, options, notices))
    return rows


def _read_part(options: ReadOptions, notices: list[Notice], file: str) -> pa.Table:
    with _reading(file, options) as (module, given):
        return getattr(module, "read_part", module.read)(given, options, notices)


def _path_of(source: object) -> str | None:
    if isinstance(source, str | os.PathLike) and not is_address(source):
        return os.path.expanduser(os.fsdecode(source))
    return None


def _parts_of(path: str) -> list[Path]:
    with _explained(path):
        return [] if path == STDIN else parts_of(path)


@contextmanager
def _reading(source: object, options: ReadOptions) -> Iterator[tuple[ModuleType, object]]:
    """The source's reader, and what to give it."""
    reader = reader_for(source)
    options.refuse_all_but(reader.options, reader.kind)
    module = import_module(f"whirl.formats.{reader.module}")
    if (path := _path_of(source)) is None:
        yield module, source
        return
    _require_present(path)
    if path != STDIN and os.path.isfile(path):
        if not (size := os.path.getsize(path)):
            raise WhirlError(f"{shown(path)} is empty")
        allocators.expect_file(size)
    with _explained(path):
        yield module, path


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WhirlError(f"cannot read {shown(error.filename or path)}: {error.strerror or error}") from None


def _require_present(path: str) -> None:
    if path == STDIN or os.path.exists(path):
        return
    folder = Path(path).parent
    nearby = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    match = closest(Path(path).name, nearby)
    raise WhirlError(
        f"there is no file {shown(path)}", hint=match and f"did you mean {shown(str(folder / match))}?"
    )
