"""Move many texts from one block of bytes into Arrow, without a Python object for each."""

import numpy as np
import pyarrow as pa

from whirl.columns.arrow import from_numpy


def unpack_columns(packed: bytes | bytearray, width: int) -> list[pa.Array]:
    """The columns of UTF-8 cells that come row by row, each ended by a NUL."""
    ends = np.flatnonzero(np.frombuffer(packed, np.uint8) == 0)
    # View the bytes as alternating cells and NULs, then pick out each column's cells.
    offsets = np.zeros(2 * len(ends) + 1, np.int64)
    offsets[1::2] = ends
    offsets[2::2] = ends + 1
    pieces = pa.Array.from_buffers(
        pa.large_string(), 2 * len(ends), [None, pa.py_buffer(offsets), pa.py_buffer(packed)]
    )
    return [pieces.take(from_numpy(np.arange(2 * number, len(pieces), 2 * width))) for number in range(width)]
