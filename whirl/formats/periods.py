"""Print pandas' periods, and databases' intervals. Arrow holds them as counts that mean nothing alone."""

import json
import struct
from functools import partial

import numpy as np
import pyarrow as pa

from whirl.columns.printing import by_value, duration_text
from whirl.errors import WhirlError, counted, quoted

_EXTENSION = "pandas.period"
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
# pandas has had two names for most frequencies.
_UNITS = {
    "A": "Y",
    "Y": "Y",
    "M": "M",
    "D": "D",
    "H": "h",
    "h": "h",
    "T": "m",
    "min": "m",
    "S": "s",
    "s": "s",
    "L": "ms",
    "ms": "ms",
    "U": "us",
    "us": "us",
    "N": "ns",
    "ns": "ns",
}


def frequency_of(field: pa.Field) -> str | None:
    """Of a column of periods. It is an extension type only once pandas has registered that."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == _EXTENSION:
        return str(json.loads(field.type.__arrow_ext_serialize__())["freq"])
    if metadata.get(b"ARROW:extension:name") == _EXTENSION.encode():
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return None


def period_texts(periods: pa.ChunkedArray, frequency: str) -> pa.Array:
    """As pandas prints them: `2024-03`, `2024Q1`."""
    name, _, anchor = frequency.lstrip("0123456789").partition("-")
    if name not in (*_UNITS, "Q", "W", "B"):
        raise WhirlError(
            f"cannot read periods of the frequency {quoted(frequency)}", hint="save them as text"
        )
    counts = periods.combine_chunks()
    return by_value(getattr(counts, "storage", counts), partial(_period_text, name, anchor))


def interval_text(months: int, days: int, nanoseconds: int) -> str:
    """A month has no fixed length, so an interval is no duration."""
    microseconds = days * 86_400_000_000 + nanoseconds // 1000
    parts = [counted(months, "month")] if months else []
    return ", ".join([*parts, duration_text(microseconds, 10**6)] if microseconds or not months else parts)


def parquet_interval_texts(intervals: pa.ChunkedArray) -> pa.Array:
    def text_of(packed: bytes) -> str:
        months, days, milliseconds = struct.unpack("<3I", packed)
        return interval_text(months, days, milliseconds * 10**6)

    return by_value(intervals.combine_chunks(), text_of)


def _period_text(name: str, anchor: str, count: int) -> str:
    if name == "Q":
        return f"{1970 + count // 4}Q{count % 4 + 1}"
    if name == "W":
        last = np.datetime64(7 * count - 4 + _WEEKDAYS.index(anchor or "SUN"), "D")
        return f"{last - np.timedelta64(6, 'D')}/{last}"
    if name == "B":
        return str(np.busday_offset(np.datetime64(0, "D"), count))
    text = str(np.array(count, f"datetime64[{_UNITS[name]}]")).replace("T", " ")
    return f"{text}:00" if _UNITS[name] == "h" else text
