"""Name the columns of a grid of cells, which may come from a delimited file or a worksheet."""

from collections.abc import Sequence

import pyarrow as pa

from whirl.errors import WhirlError, quoted
from whirl.formats.columns import without_empty_rows


def table_under(header: Sequence[str] | None, columns: Sequence[pa.Array], place: str, line: int) -> pa.Table:
    """The table whose header is at `line` of `place`. Padding, rows and unnamed columns alike, is dropped."""
    if header is None:
        filled = [number for number, column in enumerate(columns, 1) if column.null_count < len(column)]
        named = {f"column{number}": columns[number - 1] for number in range(1, max(filled, default=1) + 1)}
    else:
        named = _named(header, columns, place, line)
    return without_empty_rows(pa.Table.from_arrays(list(named.values()), list(named)))


def _named(header: Sequence[str], columns: Sequence[pa.Array], place: str, line: int) -> dict[str, pa.Array]:
    named: dict[str, pa.Array] = {}
    numbering = f"to number the columns instead, give the options header=false, skip={line}"
    for number, (cell, column) in enumerate(zip(header, columns, strict=True), 1):
        name = " ".join(cell.split())
        if not name and column.null_count == len(column):
            continue
        # pandas and R leave the first header empty, above the row labels. Elsewhere a gap suggests a title.
        if not name and number > 1:
            raise WhirlError(
                f"{place} {line}: column {number} has values but no header",
                hint=f"if this is a title, give the option skip={line}; {numbering}",
            )
        name = name or "column1"
        if name in named:
            raise WhirlError(
                f"{place} {line}: the header {quoted(name)} is repeated", hint=f"rename one; {numbering}"
            )
        named[name] = column
    return named
