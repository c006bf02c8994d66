"""Functions on text. A result that is blank is missing."""

import string
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Mask
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.support.memory import require_room_for_text

_LONGEST = 2**31


def broadcast(*columns: Column) -> list[pa.Array | pa.Scalar]:
    """The columns' texts, as Arrow's functions take them: a constant is a scalar."""
    has_rows = any(len(column) != 1 for column in columns)
    return [column.texts[0] if has_rows and len(column) == 1 else column.texts for column in columns]


def filled(texts: pa.Array) -> Column:
    blank = arrow.to_numpy(pc.utf8_is_space(texts)) | (arrow.to_numpy(pc.binary_length(texts)) == 0)
    return Column(arrow.keep(texts, ~blank))


def _in_numpy(column: Column) -> NDArray[Any]:
    """Arrow's string functions take one pattern for all rows; NumPy's take one for each."""
    return np.array(pc.fill_null(column.texts, arrow.scalar("")).to_pylist(), np.dtypes.StringDType())


def _from_numpy(texts: NDArray[Any], valid: Mask) -> Column:
    return filled(arrow.keep(arrow.from_strings(texts.tolist()), valid))


def _sizes(column: Column) -> Floats:
    return arrow.to_numpy(pc.binary_length(column.texts)).astype(np.float64)


def _require_room(sizes: Floats) -> None:
    require_room_for_text(sizes.max(initial=0), sizes.sum())


def _constant(column: Column) -> str | None:
    return column.texts[0].as_py() if len(column) == 1 else None


def text(column: Column) -> Column:
    return filled(column.texts)


def lower(column: Column) -> Column:
    return filled(pc.utf8_lower(column.texts))


def trim(column: Column) -> Column:
    return filled(pc.utf8_trim_whitespace(column.texts))


def length(column: Column) -> Column:
    return Column(pc.utf8_length(column.texts))


def concat(*columns: Column) -> Column:
    _require_room(sum(map(_sizes, columns), np.zeros(1)))
    return filled(
        pc.binary_join_element_wise(*broadcast(*columns), arrow.scalar(""), null_handling="replace")
    )


def replace(column: Column, old: Column, new: Column) -> Column:
    pattern, replacement = _constant(old), _constant(new)
    growth = np.maximum(_sizes(new) - _sizes(old), 0) * (_sizes(old) > 0)
    if pattern and replacement is not None:
        if growth.any():
            _require_room(_sizes(column) + growth * arrow.to_numpy(pc.count_substring(column.texts, pattern)))
        return filled(pc.replace_substring(column.texts, pattern, replacement))
    texts, patterns = _in_numpy(column), _in_numpy(old)
    _require_room(_sizes(column) + growth * np.strings.count(texts, patterns))
    replaced = np.where(patterns == "", texts, np.strings.replace(texts, patterns, _in_numpy(new)))
    return _from_numpy(replaced, column.present & old.present & new.present)


def substr(column: Column, start: Numbers, count: Numbers | None = None) -> Column:
    """Positions count from 1; those before the first character are empty."""
    if count is None:
        count = Numbers(np.array([2 * _LONGEST]), np.ones(1, np.bool_))
    first = np.clip(start.values, -_LONGEST, _LONGEST).astype(np.int64) - 1
    stop = np.maximum(first + np.clip(count.values, 0, 2 * _LONGEST).astype(np.int64), 0)
    first, valid = np.maximum(first, 0), start.valid & count.valid
    if len(stop) == 1 and valid[0]:
        return filled(pc.utf8_slice_codeunits(column.texts, int(first[0]), int(stop[0])))
    return _from_numpy(np.strings.slice(_in_numpy(column), first, stop), column.present & valid)


def digits(column: Column) -> Column:
    """Those of other scripts become 0 to 9."""
    kept = pc.replace_substring_regex(column.texts, r"\P{Nd}+", "")
    foreign = pc.unique(kept.filter(pc.invert(pc.string_is_ascii(kept))))
    for digit in set("".join(foreign.to_pylist())).difference(string.digits):
        kept = pc.replace_substring(kept, digit, str(unicodedata.decimal(digit, "")))
    return filled(kept)
