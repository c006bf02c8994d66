"""Read and write Parquet."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from whirl.columns.arrow import from_numpy
from whirl.columns.times import ticks_of
from whirl.errors import WhirlError
from whirl.formats.columns import table_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.periods import parquet_interval_texts
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.typed import plain_columns

_BUFFER_BYTES = 1 << 20
_MOST_MICROSECONDS = 2**63 // 1000


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    with _opened(path) as file:
        return _plain(file.read(), 0, file, path)


def read_part(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    """Slices of one pandas frame have its row numbers, which are no column."""
    with _opened(path) as file:
        return _plain(file.read(), 0, file, path, unnamed_index=False)


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    with _opened(path) as file:
        for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
            into.add(_plain(pa.Table.from_batches([batch]), len(into), file, path))
        if not len(into):
            into.add(_plain(file.read(), 0, file, path))


@contextmanager
def _opened(path: str) -> Iterator[pq.ParquetFile]:
    try:
        with open(path, "rb") as stream:
            opened = partial(pq.ParquetFile, stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            coarse = opened(coerce_int96_timestamp_unit="us")
            yield coarse if _outruns_nanoseconds(coarse) else opened()
    except pa.ArrowException as error:
        raise WhirlError(f"cannot read {shown(path)} as Parquet: {error}") from None


def _outruns_nanoseconds(file: pq.ParquetFile) -> bool:
    """Spark and Hive write INT96 times. As nanoseconds, those outside 1677 to 2262 would silently wrap."""
    paths = [column.path for column in file.schema if column.physical_type == "INT96"]
    for batch in file.iter_batches(BATCH_ROWS, columns=paths, use_threads=False) if paths else ():
        for times in batch.columns:
            if not pa.types.is_timestamp(times.type):
                return True  # Nested cells become text, which has no nanoseconds anyway.
            if np.abs(ticks_of(times)).max(initial=0) >= _MOST_MICROSECONDS:
                return True
    return False


def _plain(
    table: pa.Table, start: int, file: pq.ParquetFile, path: str, unnamed_index: bool = True
) -> pa.Table:
    """The table's first row is number `start` of the file."""
    table.validate(full=True)
    intervals = {column.path for column in file.schema if column.converted_type == "INTERVAL"}
    for place, name in enumerate(table.column_names):
        if name in intervals:
            table = table.set_column(place, name, parquet_interval_texts(table.column(place)))
    for name, labels in _ranges_in(file, unnamed_index):
        part = labels[start : start + len(table)]
        table = table.append_column(name, from_numpy(np.arange(part.start, part.stop, part.step)))
    return table_of(table.column_names, plain_columns(table), shown(path))


def _ranges_in(file: pq.ParquetFile, unnamed: bool) -> Iterator[tuple[str, range]]:
    """pandas stores an index of evenly spaced ids as a note, not as a column."""
    schema, count = file.schema_arrow, file.metadata.num_rows
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("kind") == "range":
            name, labels = index["name"], range(index["start"], index["stop"], index["step"])
            is_news = (unnamed and labels != range(count)) if name is None else name not in schema.names
            # Tools that filter a file pass the note on unchanged.
            if is_news and len(labels) == count:
                yield "index" if name is None else str(name), labels


def write(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    options = {"use_dictionary": False, "write_statistics": False, "write_batch_size": BATCH_ROWS}
    with pq.ParquetWriter(stream, batches.schema, **options) as writer:
        for batch in filter(len, batches):
            writer.write_batch(batch)
