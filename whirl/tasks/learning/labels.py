"""Labels that are lists: split where that was asked for, and else refused, lest each list become a class."""

import json
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.errors import WhirlError, quoted
from whirl.jobs.sheets import FORMULA

_ITEM = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|-?[0-9.]+)"""
_LIST = re.compile(rf"\[\s*{_ITEM}(?:[,\s]+{_ITEM})*\s*\]")
_INTERVAL = re.compile(r"\[-?[0-9.]+, ?-?[0-9.]+\]")
_SEPARATORS = {"comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t", "space": " "}
_HINT = "give each row one label; a text that has several can have a row for each"


def refuse_collections(labels: Iterable[object], holder: str, hint: str = _HINT) -> None:
    for kind in set(map(type, labels)):
        if issubclass(kind, Iterable) and not issubclass(kind, str | bytes):
            raise WhirlError(f"{holder} holds lists, not single labels", hint=hint)


def refuse_written_lists(names: Iterable[str], holder: str, hint: str = _HINT) -> None:
    """Readers give a list as JSON text, and pandas writes one as Python does. `[0, 10]` may name a range."""
    for name in names:
        if _LIST.fullmatch(name) and not _INTERVAL.fullmatch(name):
            raise WhirlError(f"{holder} holds lists, such as {quoted(name)}, not single labels", hint=hint)


def split_labels(cells: pa.Array, separator: str) -> tuple[Ints, pa.Array]:
    """Every label of every cell, with that cell's position. A cell may also be written as a list."""
    encoded = pc.dictionary_encode(cells)
    distinct = [_labels_in(cell, separator) for cell in encoded.dictionary.to_pylist()]
    offsets = arrow.from_numpy(np.cumsum([0, *map(len, distinct)]))
    labels = arrow.from_strings([label for each in distinct for label in each])
    lists = pa.LargeListArray.from_arrays(offsets, labels).take(encoded.indices)
    return arrow.to_numpy(pc.list_parent_indices(lists)), lists.flatten()


def _labels_in(cell: str, separator: str) -> list[str]:
    if cell == "[]" or _LIST.fullmatch(cell):
        labels = [_unquoted(item) for item in re.findall(_ITEM, cell)]
    else:
        labels = cell.split(None if separator == " " else separator)
    return list(filter(None, map(str.strip, labels)))


def _unquoted(item: str) -> str:
    try:
        return str(json.loads(item)) if item[0] == '"' else item.strip("'")
    except ValueError:
        return item[1:-1]


def unguarded(cells: pa.Array, known: pa.Array | None = None) -> pa.Array:
    """Without the apostrophe that `ask` puts before a formula. Those that are `known` have it by right."""
    if cells.type != arrow.TEXT:
        return cells
    bare = pc.utf8_slice_codeunits(cells, 1)
    is_guarded = arrow.holds(cells, "^'") & arrow.holds(bare, FORMULA)
    if known is not None:
        is_guarded &= ~arrow.to_numpy(pc.is_in(cells, known))
    return pc.if_else(arrow.from_numpy(is_guarded), bare, cells)


def as_separator(given: object) -> str:
    """What parts the labels of a cell: a character, or its name."""
    if not isinstance(given, str) or len(separator := _SEPARATORS.get(given.lower(), given)) != 1:
        raise WhirlError(
            f"labels are parted by one character, or by {', '.join(_SEPARATORS)}, not by {given!r}"
        )
    return separator
