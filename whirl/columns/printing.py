"""Typed cells as the text that a person would write. Arrow's own cast often gives another."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.times import TICKS_PER_SECOND, late_offsets, local_times, ticks_of, unit_of

_SECONDS_PER_DAY = 86_400
# Arrow prints the years up to 32,767 either side of 0.
_MOST_DAYS = 11_000_000


def printed(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_duration(kind):
        per_second = TICKS_PER_SECOND[kind.unit]
        return by_value(cells.view(pa.int64()), lambda ticks: duration_text(ticks, per_second))
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return _moment_texts(cells)
    texts = cells.cast(arrow.TEXT)
    if pa.types.is_decimal(kind):
        has_exponent = arrow.to_numpy(pc.match_substring(texts, "E"))
        digits = by_value(_where(texts, has_exponent), lambda text: f"{Decimal(text):f}")
        return arrow.replaced(texts, has_exponent, digits)
    if pa.types.is_floating(kind):
        return _without_exponents(texts)
    return _without_empty_fraction(texts) if pa.types.is_time(kind) else texts


def _without_exponents(floats: pa.Array) -> pa.Array:
    """Arrow writes one from ten billion up. Only what has over 15 digits, and may be inexact, keeps it."""
    if not pc.any(pc.match_substring(floats, "e+")).as_py():
        return floats
    is_amount = arrow.holds(floats, r"^-?\d(\.\d{1,14})?e\+1[0-4]$")
    digits = _where(floats, is_amount).cast(pa.decimal128(20, 4)).cast(arrow.TEXT)
    return arrow.replaced(floats, is_amount, pc.ascii_rtrim(pc.ascii_rtrim(digits, "0"), "."))


def duration_text(ticks: int, per_second: int) -> str:
    """As Python prints one, but with the sign in front of the whole.

    >>> duration_text(90_061_500, 1000), duration_text(-60, 1)
    ('1 day, 1:01:01.500', '-0:01:00')
    """
    seconds, fraction = divmod(abs(ticks), per_second)
    days, seconds = divmod(seconds, _SECONDS_PER_DAY)
    text = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    if fraction:
        text += f".{str(per_second + fraction)[1:]}"
    if days:
        text = f"{days} day{'s' * (days > 1)}, {text}"
    return f"-{text}" if ticks < 0 else text


def by_value(cells: pa.Array, text_of: Callable[[Any], str]) -> pa.Array:
    """Print each distinct cell once. A missing one stays missing."""
    encoded = pc.dictionary_encode(cells)
    return arrow.from_strings(list(map(text_of, encoded.dictionary.to_pylist()))).take(encoded.indices)


def _moment_texts(moments: pa.Array) -> pa.Array:
    kind, ticks = moments.type, ticks_of(moments)
    unit, per_day = unit_of(kind)
    # DuckDB and PostgreSQL store an endless date as the largest count.
    endless = 2 ** (kind.bit_width - 1) - 1
    most = min(_MOST_DAYS * per_day, endless - 1)

    def far_text(count: int) -> str:
        if abs(count) >= endless:
            return "infinity" if count > 0 else "-infinity"
        return str(np.array(count, f"datetime64[{unit}]")).replace("T", " ")

    is_far = (ticks > most) | (ticks < -most)
    near = arrow.keep(moments, ~is_far)
    texts = _zoned_texts(near) if pa.types.is_timestamp(kind) else near.cast(arrow.TEXT)
    texts = arrow.replaced(texts, is_far, by_value(arrow.from_numpy(ticks[is_far]), far_text))
    return _without_empty_fraction(texts) if pa.types.is_timestamp(kind) else texts


def _zoned_texts(times: pa.Array) -> pa.Array:
    texts, (is_late, offsets) = times.cast(arrow.TEXT), late_offsets(times)
    if not is_late.any():
        return texts
    clocks = local_times(_where(times, is_late)).cast(arrow.TEXT)
    zones = by_value(arrow.from_numpy(offsets), _offset_text)
    return arrow.replaced(texts, is_late, pc.binary_join_element_wise(clocks, zones, arrow.scalar("")))


def _offset_text(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}{minutes:02}"


def _without_empty_fraction(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"\.0+($|[Z+-])", r"\1")


def _where(cells: pa.Array, mask: Mask) -> pa.Array:
    return cells.filter(arrow.from_numpy(mask))
