"""Dates, times and durations as numbers of microseconds. A moment counts them from 1970, in UTC."""

import datetime
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.numbers import Numbers

MICROSECONDS_PER_DAY = 86_400_000_000
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# Arrow reads only the table of a zone's past changes, which ends in 2037 at the latest. Python also applies
# the rule that holds from there on.
_PAST_THE_TABLE = int(datetime.datetime(2037, 1, 1, tzinfo=datetime.UTC).timestamp())
_CALENDAR_CYCLE = 146_097 * 86_400
# No clock changes within a quarter of an hour.
_STEP = 900


def read_moments(array: pa.Array, keeps_zone: bool = True) -> Numbers:
    """A cell that is no date, time or ISO text is not valid. Without its zone, a time is the local one."""
    if array.type == arrow.TEXT:
        try:
            array = array.cast(pa.timestamp("us"))
        except pa.ArrowInvalid:
            # Arrow refuses the whole column for one cell, or for a zone; it does not say which cell.
            return moments_by(array, datetime.datetime.fromisoformat, keeps_zone)
    if not (pa.types.is_date(array.type) or pa.types.is_timestamp(array.type)):
        return Numbers(np.zeros(len(array), np.int64), np.zeros(len(array), np.bool_))
    if pa.types.is_timestamp(array.type) and not keeps_zone:
        array = local_times(array)
    return _microseconds(array, pa.timestamp("us"))


def unit_of(kind: pa.DataType) -> tuple[str, int]:
    """What a date or a timestamp counts, as NumPy names it, and how many of those make a day."""
    if kind == pa.date32():
        return "D", 1
    unit = getattr(kind, "unit", "ms")
    return unit, TICKS_PER_SECOND[unit] * 86_400


def within_python_years(moments: pa.Array) -> Mask:
    """Which dates or timestamps `datetime` can hold. A zone may move one by up to a day."""
    days, margin = ticks_of(moments) // unit_of(moments.type)[1], bool(getattr(moments.type, "tz", None))
    first, last = ((day - datetime.date(1970, 1, 1)).days for day in (datetime.date.min, datetime.date.max))
    return (days >= first + margin) & (days <= last - margin)


def read_durations(array: pa.Array) -> Numbers:
    return _microseconds(array, pa.duration("us"))


def _microseconds(array: pa.Array, kind: pa.DataType) -> Numbers:
    return Numbers(arrow.to_numpy(array.cast(kind, safe=False).cast(pa.int64())), arrow.validity(array))


def moments_by(texts: pa.Array, parse: Callable[[str], datetime.datetime], keeps_zone: bool) -> Numbers:
    """Apply `parse`, which gives a datetime or raises ValueError, to each distinct text."""

    def microseconds(text: str) -> int | None:
        try:
            moment = parse(text.strip())
        except ValueError:
            return None
        moment = moment if keeps_zone else moment.replace(tzinfo=None)
        epoch = datetime.datetime(1970, 1, 1, tzinfo=moment.tzinfo and datetime.UTC)
        return int((moment - epoch) // datetime.timedelta(microseconds=1))

    encoded = pc.dictionary_encode(texts)
    found = [*map(microseconds, encoded.dictionary.to_pylist()), None]
    distinct = Numbers(
        np.array([value or 0 for value in found]), np.array([value is not None for value in found])
    )
    return distinct.take(np.where(arrow.validity(texts), arrow.to_numpy(encoded.indices), -1))


def local_times(times: pa.Array) -> pa.Array:
    """The same timestamps without their zone."""
    local, (is_late, offsets) = pc.local_timestamp(times), late_offsets(times)
    if not is_late.any():
        return local
    shifted = ticks_of(times)[is_late] + offsets * TICKS_PER_SECOND[times.type.unit]
    return arrow.replaced(local, is_late, arrow.from_numpy(shifted).view(local.type))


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
