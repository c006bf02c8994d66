"""Cuts texts at white space. Arrow's own splitter takes several times as long, and as much more memory."""

import numpy as np

from whirl.columns.arrays import Ints, Mask
from whirl.kernels.compiler import kernel, routine
from whirl.kernels.interning import Bytes

# By code point, as `str.split` has them. None is beyond U+3000, so none takes more than three bytes.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3001)])
_FOLDED_CASE = np.frombuffer(bytes(range(256)).lower(), np.uint8)


@routine
def _space_bytes(data: Bytes, at: int, stop: int) -> int:
    """The length of the space that starts at this byte of UTF-8, or 0 if none does."""
    byte = np.int64(data[np.uint64(at)])
    if byte < 0xC0:
        return int(np.int64(_IS_SPACE[byte] & (byte < 0x80)))
    size, code = 2 if byte < 0xE0 else 3, byte & 0x1F
    for position in range(at + 1, min(at + size, stop)):
        code = code << 6 | data[position] & 0x3F
    return size if code < len(_IS_SPACE) and _IS_SPACE[code] else 0


@kernel
def _split(data: Bytes, offsets: Ints, present: Mask, letters: Bytes, ends: Ints, starts: Ints) -> None:
    length = count = 0
    for row in range(len(present)):
        at, stop = offsets[row], offsets[row + 1] if present[row] else 0
        is_open = False
        while at < stop:
            space = _space_bytes(data, at, stop)
            # Both are written whatever the byte is, and kept only if their position then moves on.
            letters[np.uint64(length)] = _FOLDED_CASE[data[np.uint64(at)]]
            ends[np.uint64(count + 1)] = length
            count += is_open & (space > 0)
            is_open = space == 0
            length += is_open
            at += space if space > 1 else 1
        ends[count + 1] = length
        count += is_open
        starts[row + 1] = count


def split_pieces(data: Bytes, offsets: Ints, present: Mask) -> tuple[Ints, Bytes, Ints]:
    """Where each present text's pieces start; and the pieces' bytes, with A to Z lowered, and offsets."""
    size, rows = int(offsets[-1] - offsets[0]), len(present)
    # Room for the worst case costs nothing until it is written.
    letters, ends = np.empty(size + 1, np.uint8), np.empty((size + rows) // 2 + 2, np.int64)
    starts = np.zeros(rows + 1, np.int64)
    ends[0] = 0
    _split(data, offsets, present, letters, ends, starts)
    return starts, letters, ends[: starts[-1] + 1]
