"""Name the columns of a grid of cells, which may come from a delimited file or a worksheet."""

from collections.abc import Sequence

import pyarrow as pa

from whirl.errors import WhirlError, quoted
from whirl.formats.columns import without_empty_rows


def table_under(header: Sequence[str] | None, columns: Sequence[pa.Array], place: str, line: int) -> pa.Table:
    """The table whose header is at `line` of `place`. Padding, rows and unnamed columns alike, is dropped."""
    named = places_under(header, [column.null_count < len(column) for column in columns], place, line)
    return without_empty_rows(pa.Table.from_arrays([columns[at] for at in named.values()], list(named)))


def places_under(
    header: Sequence[str] | None, filled: Sequence[bool], place: str, line: int
) -> dict[str, int]:
    """The name and position of each column that is no padding. `filled` tells which hold a value."""
    if header is None:
        last = max((at for at, has_value in enumerate(filled) if has_value), default=0)
        return {f"column{at + 1}": at for at in range(last + 1)}
    named: dict[str, int] = {}
    numbering = f"to number the columns instead, give the options header=false and skip={line}"
    for number, (cell, has_value) in enumerate(zip(header, filled, strict=True), 1):
        name = " ".join(cell.split())
        if not name and not has_value:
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
        named[name] = number - 1
    return named
