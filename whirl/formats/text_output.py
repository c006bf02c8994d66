"""Write CSV, TSV and JSON Lines, a batch at a time.

Lines are joined by Arrow's string kernels. Its CSV writer would quote every text, scores included.
"""

from collections.abc import Collection, Iterator
from json.encoder import encode_basestring
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns.arrow import bytes_of, from_numpy, from_strings, holding, replaced, scalar, to_numpy
from whirl.formats.cell_text import cell_texts

_BATCH_ROWS = 1 << 15


def write_csv(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    _write_delimited(batches, stream, scores, ",")


def write_tsv(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    _write_delimited(batches, stream, scores, "\t")


def write_jsonl(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    names = batches.schema.names
    keys = [f"{', ' if number else '{'}{encode_basestring(name)}: " for number, name in enumerate(names)]
    for batch in _small(batches):
        pieces = []
        for key, name, column in zip(keys, names, batch.columns, strict=True):
            pieces += [scalar(key), _json_values(column, name in scores).fill_null(scalar("null"))]
        _write_all(stream, _end_to_end(_joined(*pieces, scalar("}\n"))))


def _write_delimited(
    batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str], separator: str
) -> None:
    names = batches.schema.names
    # The separator is read from the header, so there any character that could pass for one is quoted.
    header = _quoted(from_strings(names), ",;|\t").to_pylist()
    stream.write(f"{separator.join(header)}\n".encode())
    for batch in _small(batches):
        pieces = []
        for name, column in zip(names, batch.columns, strict=True):
            texts = cell_texts(column, name in scores).fill_null(scalar(""))
            pieces += [texts if _is_bare(column.type) else _quoted(texts, separator), scalar(separator)]
        _write_all(stream, _end_to_end(_joined(*pieces[:-1], scalar("\n"))))


def _quoted(texts: pa.Array, separators: str) -> pa.Array:
    """Quote the cells that hold a separator, a quote or a line break, or start with a space."""
    needed = holding(texts, f'{separators}"\r\n'.encode()) | to_numpy(pc.starts_with(texts, " "))
    if not needed.any():
        return texts
    mask = from_numpy(needed)
    doubled = pc.replace_substring(texts.filter(mask), '"', '""')
    return replaced(texts, needed, _joined(scalar('"'), doubled, scalar('"')))


def _json_values(column: pa.Array, is_score: bool) -> pa.Array:
    texts = cell_texts(column, is_score)
    if not _is_bare(column.type):
        needed = holding(texts, b'"\\', below=0x20)
        escaped = from_strings(list(map(encode_basestring, texts.filter(from_numpy(needed)).to_pylist())))
        return replaced(_joined(scalar('"'), texts, scalar('"')), needed, escaped)
    if pa.types.is_floating(column.type) and pc.any(infinite := pc.is_inf(column)).as_py():
        # JSON has no such number.
        return pc.if_else(infinite, _joined(scalar('"'), texts, scalar('"')), texts)
    return texts


def _is_bare(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(kind) for test in tests)


def _small(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Batches whose texts stay in the processor's cache."""
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield batch.slice(start, _BATCH_ROWS)


def _write_all(stream: BinaryIO, data: pa.Buffer) -> None:
    """An unbuffered stream, as under `python -u`, may take only a part at a time."""
    rest = memoryview(data)
    while rest:
        rest = rest[stream.write(rest) :]


def _joined(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, scalar(""))


def _end_to_end(texts: pa.Array) -> pa.Buffer:
    data, offsets = bytes_of(texts)
    return pa.py_buffer(data[offsets[0] : offsets[-1]])
