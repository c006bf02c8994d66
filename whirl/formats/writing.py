"""Choose the writer for a result. Importing this module loads no format's library."""

import gzip
import os
from collections.abc import Collection
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, BinaryIO, cast

from whirl.errors import WhirlError
from whirl.formats.atomic import replacing, require_writable
from whirl.formats.paths import StrPath, extension_of, is_address, is_gzip_name, shown

if TYPE_CHECKING:
    import pyarrow as pa

TEXT_FORMATS = ("csv", "tsv", "jsonl")
# The module of this package, and its function of (batches, stream, names of the score columns).
_WRITERS = {
    "csv": ("text_output", "write_csv"),
    "tsv": ("text_output", "write_tsv"),
    "jsonl": ("text_output", "write_jsonl"),
    "parquet": ("parquet", "write"),
    "xlsx": ("workbook_output", "write"),
}
_BY_EXTENSION = {name: name for name in _WRITERS} | {"ndjson": "jsonl", "pq": "parquet"}


def format_named_by(path: StrPath) -> str | None:
    format = _BY_EXTENSION.get(extension_of(path))
    return None if is_gzip_name(path) and format not in TEXT_FORMATS else format


def check_destination(path: StrPath, format: str | None = None) -> str:
    """The format that `path` will get. Call it before long work, so that a bad path fails early."""
    if is_address(path):
        _postgresql().check_destination(os.fsdecode(path))
        return "postgresql"
    format = format or format_named_by(path)
    require_writable(path)
    if format is None:
        raise WhirlError(
            f"the name {shown(path)} does not say which format to write",
            hint="end it in .csv, .tsv, .jsonl, .parquet or .xlsx; the first three may add .gz",
        )
    return format


def write_file(
    batches: "pa.RecordBatchReader", path: StrPath, format: str | None = None, *, scores: Collection[str] = ()
) -> None:
    """Write atomically, by default in the format that the extension names, or to a table of PostgreSQL."""
    if is_address(path):
        _postgresql().write(batches, os.fsdecode(path))
        return
    format = check_destination(path, format)
    with replacing(path) as file, _compressing(file) if is_gzip_name(path) else nullcontext(file) as stream:
        write_stream(batches, stream, format, scores=scores)


def write_stream(
    batches: "pa.RecordBatchReader", stream: BinaryIO, format: str, *, scores: Collection[str] = ()
) -> None:
    """Write batch by batch. The last column holds scores, as do those named in `scores`."""
    module, function = _WRITERS[format]
    write = getattr(import_module(f"whirl.formats.{module}"), function)
    write(batches, stream, {*scores, batches.schema.names[-1]})


def _postgresql() -> ModuleType:
    return import_module("whirl.formats.postgresql")


def _compressing(file: BinaryIO) -> BinaryIO:
    """With no name and no time in the header, the same rows give the same bytes."""
    return cast(BinaryIO, gzip.GzipFile(filename="", mode="wb", compresslevel=3, fileobj=file, mtime=0))
