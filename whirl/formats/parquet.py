"""Read and write Parquet."""

from collections.abc import Collection
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from whirl.errors import WhirlError
from whirl.formats.columns import table_of
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.typed import plain


def read(path: str, options: ReadOptions) -> pa.Table:
    try:
        with open(path, "rb") as file:
            table = pq.ParquetFile(file).read()
        table.validate(full=True)
    except pa.ArrowException as error:
        raise WhirlError(f"cannot read {shown(path)} as Parquet: {error}") from None
    return table_of(table.column_names, map(plain, table.columns), shown(path))


def write(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    with pq.ParquetWriter(stream, batches.schema, use_dictionary=False, write_statistics=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
