"""Make a table of a grid of cells, which may come from a delimited file or a worksheet."""

import re
from collections.abc import Sequence

import pyarrow as pa

from whirl.columns.column import Column
from whirl.errors import WhirlError, quoted
from whirl.formats.columns import without_empty_rows
from whirl.formats.notices import Notice

FIRST_ROWS = 6

_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_NUMBER = re.compile(r"[\d\W]*\d[\d\W]*")
_UNIT = re.compile(r"[(\[]\D{1,8}[)\]]|[$€£¥%]|°[CF]|[kmc]?[gm]|ml|[kM]Wh?|EUR|USD|GBP|pcs")
_HINT = "it was read as data; if it is not, delete it from the file"


def table_under(
    header: Sequence[str] | None, columns: Sequence[pa.Array], place: str, line: int, notices: list[Notice]
) -> pa.Table:
    """The table whose header is at `line` of `place`. Padding, rows and unnamed columns alike, is dropped."""
    filled = [column.null_count < len(column) for column in columns]
    named = places_under(header, filled, place, line, notices)
    return without_empty_rows(pa.Table.from_arrays([columns[at] for at in named.values()], list(named)))


def places_under(
    header: Sequence[str] | None, filled: Sequence[bool], place: str, line: int, notices: list[Notice]
) -> dict[str, int]:
    """The name and position of each column that is no padding. `filled` tells which hold a value."""
    if header is None:
        last = max((at for at, has_value in enumerate(filled) if has_value), default=0)
        return {f"column{at + 1}": at for at in range(last + 1)}
    named: dict[str, int] = {}
    unnamed = []
    names = [" ".join(cell.split()) for cell in header]
    for at, (name, has_value) in enumerate(zip(names, filled, strict=True)):
        if name in named:
            above = f" with skip={line - 1}" if line > 1 else ""
            raise WhirlError(
                f"{place} {line}: the header {quoted(name)} is repeated",
                hint=f"if this is a row of data, give the option header=false{above}; "
                "if it is the header, rename one, or skip it too",
            )
        if not name and has_value:
            name = f"column{at + 1}"
            while name in names:
                name += "_2"
            # pandas and R leave the first header empty, above the row labels: that is no news.
            unnamed += [name] if at else []
        if name:
            named[name] = at
    if unnamed:
        message = f"{place} {line}: values with no header are named by their position: {', '.join(unnamed)}"
        notices.append(Notice(message))
    return named


def stray_rows(first: pa.Table, last: pa.Table, place: str) -> list[Notice]:
    """The rows that a spreadsheet's author adds round the data. They are kept, since they may be data.

    `first` starts with the table's first rows, and `last` ends with its last.
    """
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
