"""Zoned times as their clocks show them.

Arrow reads only the table of a zone's past changes, which ends in 2037 at the latest. Python also applies
the rule that holds from there on.
"""

import datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_PAST_THE_TABLE = int(datetime.datetime(2037, 1, 1, tzinfo=datetime.UTC).timestamp())
_CALENDAR_CYCLE = 146_097 * 86_400
# No clock changes within a quarter of an hour.
_STEP = 900


def local_times(times: pa.Array) -> pa.Array:
    """The same timestamps without their zone."""
    local, (is_late, offsets) = pc.local_timestamp(times), late_offsets(times)
    if not is_late.any():
        return local
    shifted = ticks_of(times)[is_late] + offsets * TICKS_PER_SECOND[times.type.unit]
    return pc.replace_with_mask(local, arrow.from_numpy(is_late), arrow.from_numpy(shifted).view(local.type))


def late_offsets(times: pa.Array) -> tuple[Mask, Ints]:
    """Which timestamps Arrow would get wrong, and how many seconds each of them is ahead of UTC."""
    if times.type.tz in (None, "UTC"):
        return np.zeros(len(times), np.bool_), np.empty(0, np.int64)
    seconds = ticks_of(times) // TICKS_PER_SECOND[times.type.unit]
    is_late = seconds >= _PAST_THE_TABLE
    # Python's years end at 9999, but the calendar repeats.
    steps, places = np.unique(
        (seconds[is_late] - _PAST_THE_TABLE) % _CALENDAR_CYCLE // _STEP, return_inverse=True
    )
    offsets = [_offset(times.type.tz, _PAST_THE_TABLE + _STEP * step) for step in steps.tolist()]
    return is_late, np.array(offsets, np.int64)[places]


def ticks_of(times: pa.Array) -> Ints:
    """The counts behind dates, times or durations. A missing one is 0."""
    counts = times.view(pa.int32() if times.type.bit_width == 32 else pa.int64())
    return arrow.to_numpy(counts).astype(np.int64, copy=False)


def _offset(zone: str, second: int) -> int:
    offset = datetime.datetime.fromtimestamp(second, _zone_named(zone)).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@cache
def _zone_named(name: str) -> datetime.tzinfo | None:
    from zoneinfo import ZoneInfo

    return datetime.datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
