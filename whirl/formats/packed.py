"""Move many texts between one block of bytes and Arrow, without a Python object for each."""

import numpy as np
import pyarrow as pa

from whirl.arrow import from_numpy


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


def offsets_of(texts: pa.Array) -> np.ndarray:
    """Where each text of a large_string array starts in its buffer, and where the last ends."""
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def bytes_of(texts: pa.Array) -> pa.Buffer:
    """All the texts of a large_string array without nulls, end to end."""
    offsets = offsets_of(texts)
    return texts.buffers()[2][int(offsets[0]) : int(offsets[-1])]
