"""Choose the reader for a source."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pyarrow as pa

from whirl.errors import WhirlError, closest
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import STDIN, extension_of, shown
from whirl.formats.spool import Spool
from whirl.support import allocators


@dataclass(frozen=True, slots=True)
class Reader:
    """A module of this package with `read(source, options, notices)`, and perhaps `spool(..., into)`.

    It is imported when first needed.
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
_FRAME = Reader("frames", "a table in memory")
_BY_EXTENSION = {
    "txt": _LINES,
    **dict.fromkeys(("json", "jsonl", "ndjson"), _JSON),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), _WORKBOOK),
    **dict.fromkeys(("sqlite", "sqlite3", "db"), _SQLITE),
    **dict.fromkeys(("parquet", "pq"), _PARQUET),
}


def reader_for(source: object) -> Reader:
    if not isinstance(source, str | os.PathLike):
        return _FRAME
    default = _FOLDER if source != STDIN and os.path.isdir(source) else _DELIMITED
    return _BY_EXTENSION.get(extension_of(source), default)


def read_table(source: object, options: ReadOptions, notices: list[Notice] | None = None) -> pa.Table:
    """A path (`-` is standard input) or a table in memory, as an Arrow table.

    Its columns have distinct names and plain types. Blank text and NaN are null.
    What the user should know of how it was read is added to `notices`.
    """
    with _reading(source, options) as (module, given):
        return module.read(given, options, [] if notices is None else notices)


def spool_table(source: object, options: ReadOptions, notices: list[Notice] | None = None) -> Spool:
    """The rows of `read_table`, or its error. Where the format allows, they are never all in memory."""
    rows, notices = Spool(), [] if notices is None else notices
    with _reading(source, options) as (module, given):
        if hasattr(module, "spool"):
            module.spool(given, options, notices, rows)
        else:
            rows.add(module.read(given, options, notices))
    return rows


@contextmanager
def _reading(source: object, options: ReadOptions) -> Iterator[tuple[ModuleType, object]]:
    """The source's reader, and what to give it."""
    reader = reader_for(source)
    options.refuse_all_but(reader.options, reader.kind)
    module = import_module(f"whirl.formats.{reader.module}")
    if not isinstance(source, str | os.PathLike):
        yield module, source
        return
    path = os.path.expanduser(os.fsdecode(source))
    _require_present(path)
    if path != STDIN and os.path.isfile(path):
        if not (size := os.path.getsize(path)):
            raise WhirlError(f"{shown(path)} is empty")
        allocators.expect_file(size)
    try:
        yield module, path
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
