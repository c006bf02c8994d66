"""Conversions between Arrow and NumPy or Python.

PyArrow's own (`pa.array`, `pa.scalar`, `to_numpy`) import pandas wherever it is installed, which
would double the time of a small run.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.errors import WhirlError

TEXT = pa.large_string()
_NUMBERS = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_DTYPES = {pa.from_numpy_dtype(dtype): dtype for dtype in map(np.dtype, _NUMBERS)}


def from_numpy(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans as an Arrow array that is null where `valid` is false."""
    data = _bitmap(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    validity = None if valid is None or valid.all() else _bitmap(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def from_strings(texts: Sequence[str | None]) -> pa.Array:
    """Arrow's builders silently drop what passes 2 GiB: the plain one in all, and this one in one text."""
    if len(texts) == 1 and isinstance(texts[0], str):
        return from_utf8(texts[0].encode())
    builder = pa.lib.StringViewBuilder()
    builder.append_values(texts)
    if len(builder) < len(texts):
        raise WhirlError("a text is longer than 2 GiB, or there is more text than fits in memory")
    return builder.finish().cast(TEXT)


def from_utf8(data: bytes) -> pa.Array:
    """One text, unchecked."""
    return pa.Array.from_buffers(TEXT, 1, [None, pa.py_buffer(np.array([0, len(data)])), pa.py_buffer(data)])


def scalar(value: str | int | float | bool) -> pa.Scalar:
    return (from_strings([value]) if isinstance(value, str) else from_numpy(np.array([value])))[0]


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Numbers or booleans as a NumPy array that may be read-only. Nulls become 0 or false."""
    if pa.types.is_boolean(array.type):
        flags = _bits(array, 1)
        return flags & validity(array) if array.null_count else flags
    dtype = _DTYPES[array.type]
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    return np.where(validity(array), values, dtype.type(0)) if array.null_count else values


def to_list(array: pa.Array) -> list[Any]:
    try:
        cells: list[Any] = array.to_pylist()
    except OverflowError:
        hint = "`date(x)` is missing for such cells, and `to_arrow()` keeps them"
        raise WhirlError("a date is outside the years 1 to 9999, or a duration too long", hint=hint) from None
    except ValueError:
        # Only pandas has objects that hold nanoseconds.
        if (coarser := _in_microseconds(array.type)) == array.type:
            raise
        return to_list(array.cast(coarser, safe=False))
    return cells


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if getattr(kind, "unit", None) == "ns":
        if pa.types.is_timestamp(kind):
            return pa.timestamp("us", kind.tz)
        return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_in_microseconds(kind.key_type), _in_microseconds(kind.item_type))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_in_microseconds(kind.value_type))
    return kind


def validity(array: pa.Array) -> NDArray[np.bool_]:
    """True where the array is not null."""
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    return _bits(array, 0)


def bytes_of(array: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The bytes of texts, and where each starts and the last one ends."""
    data = np.frombuffer(array.buffers()[-1] or b"", np.uint8)
    offsets = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)
    data.flags.writeable = offsets.flags.writeable = False
    return data, offsets


def from_bytes(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], valid: NDArray[np.bool_] | None = None
) -> pa.Array:
    """The texts of which `bytes_of` gives these."""
    buffers = [None if valid is None else _bitmap(valid), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def keep(array: pa.Array, kept: NDArray[np.bool_]) -> pa.Array:
    """The array, with null where `kept` is false. Given a null scalar, Arrow 22 garbles a slice of texts."""
    return array if kept.all() else pc.if_else(from_numpy(kept), array, pa.nulls(len(array), array.type))


def replaced(array: pa.Array, where: NDArray[np.bool_], replacements: pa.Array) -> pa.Array:
    """There is a replacement for each place at which `where` is true."""
    return pc.replace_with_mask(array, from_numpy(where), replacements) if where.any() else array


def holds(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Where a regular expression is found."""
    return to_numpy(pc.match_substring_regex(texts, pattern))


def holding(texts: pa.Array, codes: Iterable[int], below: int = 0) -> NDArray[np.bool_]:
    """Which texts hold one of a few bytes, or any `below` one. A scan is far faster than a pattern."""
    data, offsets = bytes_of(texts)
    letters, found = data[offsets[0] : offsets[-1]], np.zeros(len(texts), np.bool_)
    hits = letters < below
    for code in codes:
        hits |= letters == code
    found[offsets.searchsorted(np.flatnonzero(hits) + offsets[0], "right") - 1] = True
    return found & validity(texts)


def places_in(few: pa.Array, many: pa.Array) -> NDArray[np.int64]:
    """Where each of `few` is among `many`, or -1. Neither has repeats. Only `few` is put in a hash table."""
    found = pc.index_in(many, few)
    known = np.flatnonzero(validity(found))
    places = np.full(len(few), -1)
    places[to_numpy(found)[known]] = known
    return places


def _bitmap(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _bits(array: pa.Array, buffer: int) -> NDArray[np.bool_]:
    if not len(array):
        return np.empty(0, np.bool_)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)
    bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(np.bool_)
