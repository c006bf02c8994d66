"""Copies texts from scattered rows. Fetching ahead makes this several times faster than Arrow's `take`."""

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Bytes, Ints, Mask
from whirl.kernels.jit.compiler import kernel
from whirl.kernels.jit.simd import LANES, copy_lanes, prefetch

_AHEAD = 24


@kernel
def _locate(offsets: Ints, rows: Ints, starts: Ints, ends: Ints) -> None:
    ends[0] = 0
    for place, row in enumerate(rows):
        prefetch(offsets, rows[min(place + _AHEAD, len(rows) - 1)])
        starts[place] = offsets[row]
        ends[place + 1] = ends[place] + offsets[row + 1] - offsets[row]


@kernel
def _copy(data: Bytes, starts: Ints, ends: Ints, copied: Bytes) -> None:
    """A text's last stretch runs over into the place of the next, so `copied` has `LANES` bytes to spare."""
    for place, start in enumerate(starts):
        later = min(place + _AHEAD, len(starts) - 1)
        prefetch(data, starts[later])
        prefetch(data, starts[later] + LANES - 1)
        target, size = ends[place], ends[place + 1] - ends[place]
        if start + size + LANES <= len(data):
            for step in range(0, size, LANES):
                copy_lanes(data, start + step, copied, target + step)
        else:
            for step in range(size):
                copied[target + step] = data[start + step]


def texts_at(texts: pa.Array, rows: Ints, present: Mask | None) -> pa.Array:
    """`present` is for the rows that are taken. None says that all are."""
    data, offsets = arrow.bytes_of(texts)
    starts, ends = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
    _locate(offsets, np.require(rows, np.int64, ["C", "W"]), starts, ends)
    copied = np.empty(ends[-1] + LANES, np.uint8)
    _copy(data, starts, ends, copied)
    return arrow.from_bytes(copied[: ends[-1]], ends, present)
