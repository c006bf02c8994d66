"""Codes for joining and grouping. Whole numbers that lie close together are their own, with no hashing."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, is_compact
from whirl.columns.column import Column


def keys_of(column: Column) -> Ints:
    """Like its `codes`, but some of the numbers may be unused."""
    least = _origin(column)
    return column.codes if least is None else _counted_from(column, least)


def shared_keys(left: Column, right: Column) -> tuple[Ints, Ints] | None:
    """None unless both are of such numbers. They have one type."""
    least = _origin(left, right)
    return None if least is None else (_counted_from(left, least), _counted_from(right, least))


def is_key(column: Column) -> bool:
    """No two cells are the same."""
    if (extent := _extent(column.base)) is None or _origin(column) is None:
        return column.is_key
    if len(column) > extent[1] - extent[0] + 2:
        return False
    return column.memo.get("is key", lambda: bool(np.bincount(keys_of(column) + 1).max(initial=0) <= 1))


def _origin(*columns: Column) -> int | None:
    """0 if that will do, since the cells then need no copy."""
    extents = [extent for column in columns if (extent := _extent(column.base))]
    if len(extents) < len(columns):
        return None
    least, most = min(extent[0] for extent in extents), max(extent[1] for extent in extents)
    rows = max(len(column.base) for column in columns)
    return next((start for start in (0, least) if start <= least and is_compact(most - start, rows)), None)


def _extent(base: Column) -> tuple[int, int] | None:
    def find() -> tuple[int, int] | None:
        extremes = pc.min_max(_integers(base))
        return (extremes["min"].as_py(), extremes["max"].as_py()) if extremes["min"].is_valid else None

    is_whole = pa.types.is_signed_integer(base.type) or pa.types.is_date32(base.type)
    return base.memo.get("extent", find) if is_whole else None


def _integers(base: Column) -> pa.Array:
    return base.array.view(pa.int32()) if pa.types.is_date32(base.type) else base.array


def _counted_from(column: Column, least: int) -> Ints:
    def compute() -> Ints:
        if column.rows is not None:
            return _counted_from(column.base, least)[column.rows]
        keys = arrow.to_numpy(_integers(column)).astype(np.int64, copy=False)
        keys = keys - least if least else keys
        return np.where(column.present, keys, -1) if column.array.null_count else keys

    return column.memo.get(("keys", least), compute)
