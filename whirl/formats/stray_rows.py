"""Notice the rows that a spreadsheet's author adds round the data. They are kept, since they may be data."""

import re

import pyarrow as pa

from whirl.columns.column import Column
from whirl.errors import quoted
from whirl.formats.notices import Notice

FIRST_ROWS = 6

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_NUMBER = re.compile(r"[\d\W]*\d[\d\W]*")
_UNIT = re.compile(r"[(\[]\D{1,8}[)\]]|[$€£¥%]|°[CF]|[kmc]?[gm]|ml|[kM]Wh?|EUR|USD|GBP|pcs")
_HINT = "it was read as data; if it is not, delete it from the file"


def stray_rows(first: pa.Table, last: pa.Table, place: str) -> list[Notice]:
    """`first` starts with the table's first rows, and `last` ends with its last."""
    if len(first) < 2 or first.num_columns < 2:
        return []
    notices = []
    columns = [cells for cells in _texts(first[:FIRST_ROWS]) if cells[0]]
    if columns and all(_UNIT.fullmatch(top) and _are_numbers(rest) for top, *rest in columns):
        message = f"{place}: the row under the header looks like units, such as {quoted(columns[0][0])}"
        notices.append(Notice(message, _HINT))
    label, *rest = [cell for (cell,) in _texts(last[-1:]) if cell] or [""]
    if _TOTAL.fullmatch(label) and _are_numbers(rest):
        notices.append(Notice(f"{place}: the last row, {quoted(label)}, looks like totals", _HINT))
    return notices


def _texts(rows: pa.Table) -> list[list[str]]:
    columns = (Column(pa.concat_arrays(column.chunks)).texts.to_pylist() for column in rows.columns)
    return [[(cell or "").strip() for cell in cells] for cells in columns]


def _are_numbers(cells: list[str]) -> bool:
    return any(cells) and all(map(_NUMBER.fullmatch, filter(None, cells)))
