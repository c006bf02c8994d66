"""Read and write Parquet."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from whirl.errors import WhirlError
from whirl.formats.columns import table_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.typed import plain

_BUFFER_BYTES = 1 << 20


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    with _opened(path) as file:
        return _plain(file.read(), path)


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    with _opened(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
            into.add(_plain(pa.Table.from_batches([batch]), path))
        if not len(into):
            into.add(_plain(file.read(), path))


@contextmanager
def _opened(path: str, **buffering: object) -> Iterator[pq.ParquetFile]:
    try:
        with open(path, "rb") as file:
            yield pq.ParquetFile(file, **buffering)
    except pa.ArrowException as error:
        raise WhirlError(f"cannot read {shown(path)} as Parquet: {error}") from None


def _plain(table: pa.Table, path: str) -> pa.Table:
    table.validate(full=True)
    return table_of(table.column_names, map(plain, table.columns), shown(path))


def write(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    with pq.ParquetWriter(stream, batches.schema, use_dictionary=False, write_statistics=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
