"""Move many texts from one block of bytes into Arrow, without a Python object for each."""

from itertools import chain

import numpy as np
import pyarrow as pa

from whirl.columns.arrow import from_numpy

_END = b"\xff"  # UTF-8 has no such byte.
_NUL_TO_END = bytes.maketrans(b"\0", _END)


def pack_rows(rows: list[list[str]]) -> bytes:
    """Rows of one width. Joining is far cheaper than converting cell by cell, which only a NUL calls for."""
    joined = "\0".join(map("\0".join, rows)).encode()
    if joined.count(0) == len(rows) * len(rows[0]) - 1:
        return joined.translate(_NUL_TO_END) + _END
    return _END.join(map(str.encode, chain.from_iterable(rows))) + _END


def unpack_columns(packed: bytes | bytearray, width: int) -> list[pa.Array]:
    """The columns of what `pack_rows` gave."""
    ends = np.flatnonzero(np.frombuffer(packed, np.uint8) == _END[0])
    # View the bytes as alternating cells and ends, then pick out each column's cells.
    offsets = np.zeros(2 * len(ends) + 1, np.int64)
    offsets[1::2] = ends
    offsets[2::2] = ends + 1
    pieces = pa.Array.from_buffers(
        pa.large_string(), 2 * len(ends), [None, pa.py_buffer(offsets), pa.py_buffer(packed)]
    )
    return [pieces.take(from_numpy(np.arange(2 * number, len(pieces), 2 * width))) for number in range(width)]
