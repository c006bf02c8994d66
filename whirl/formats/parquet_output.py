"""Writes one Parquet file on several threads, which Arrow's writer cannot do.

Each batch becomes a small file in memory. Their pages are laid end to end, under one footer.
"""

import io
from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from whirl.support import runtime

_MAGIC = b"PAR1"
# Each thread takes tens of megabytes, which would be the peak of a small run.
_BATCHES_WITHOUT_THREADS = 4
# A footer is in Thrift's compact protocol, which has these kinds of value.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _STRUCT = *range(1, 10), 12
_FIXED_SIZES = {_TRUE: 0, _FALSE: 0, _BYTE: 1, _DOUBLE: 8}
# Where a row group starts, and where a column's pages do, by the field numbers of parquet.thrift.
# There are no other positions without dictionaries, page indexes and Bloom filters.
_POSITIONS = {(4, 5), (4, 1, 3, 9)}


def write(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    schema, filled = batches.schema, filter(len, batches)

    def encoded(batch: pa.RecordBatch) -> pa.Buffer:
        return _file_of(schema, [batch])

    footer = pq.read_metadata(pa.BufferReader(_file_of(schema, [])))
    written = stream.write(_MAGIC)
    first_files = map(encoded, islice(filled, _BATCHES_WITHOUT_THREADS))
    for file in chain(first_files, runtime.current().stream(encoded, filled)):
        end = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
        footer.append_row_groups(_moved(file[end:-8].to_pybytes(), written - len(_MAGIC)))
        written += stream.write(file[len(_MAGIC) : end])
    alone = io.BytesIO()
    footer.write_metadata_file(alone)
    stream.write(alone.getvalue().removeprefix(_MAGIC))


def _file_of(schema: pa.Schema, batches: Sequence[pa.RecordBatch]) -> pa.Buffer:
    file = pa.BufferOutputStream()
    with pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return file.getvalue()


def _moved(footer: bytes, distance: int) -> pq.FileMetaData:
    """The footer of the same pages, so much further into a file."""
    source, moved = io.BytesIO(footer), bytearray()

    def copy(count: int) -> int:
        moved.extend(source.read(count))
        return moved[-1]

    def copy_number(plus: int = 0) -> int:
        number = shift = 0
        while (byte := source.read(1)[0]) > 127:
            number, shift = number | (byte & 127) << shift, shift + 7
        number = rest = (number | byte << shift) + plus
        while rest > 127:
            moved.append(rest & 127 | 128)
            rest >>= 7
        moved.append(rest)
        return number

    def copy_value(kind: int, path: tuple[int, ...]) -> None:
        if kind == _STRUCT:
            field = 0
            while header := copy(1):
                field = field + (header >> 4) if header >> 4 else copy_number() // 2
                copy_value(header & 15, (*path, field))
        elif kind == _LIST:
            header = copy(1)
            for _ in range(header >> 4 if header >> 4 < 15 else copy_number()):
                copy_value(header & 15, path)
        elif kind == _BINARY:
            copy(copy_number())
        elif kind in (_I16, _I32, _I64):
            # The lowest bit is the sign.
            copy_number(2 * distance if path in _POSITIONS else 0)
        else:
            copy(_FIXED_SIZES[kind])

    copy_value(_STRUCT, ())
    return pq.read_metadata(pa.BufferReader(_MAGIC + moved + len(moved).to_bytes(4, "little") + _MAGIC))
