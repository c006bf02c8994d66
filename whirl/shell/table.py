"""Show the first rows of a result as a table that fits the terminal."""

import os
import sys
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whirl.errors import counted, printable
from whirl.formats.cell_text import cell_texts
from whirl.formats.columns import is_text

_GAP = 3
_NARROWEST = 10
_PIPE_WIDTH = 1000


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    cells: list[str]
    is_text: bool

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.name, *self.cells]))

    def width_within(self, cap: int) -> int:
        """A number cut short would be another number, so only text and headers are."""
        uncut = 0 if self.is_text else max(map(cell_len, self.cells), default=0)
        return max(min(self.width, cap), uncut)


def show_table(head: pa.Table, total: int, scores: Collection[str] = ()) -> None:
    """Print `head`, the first of `total` rows. Its last column holds scores, as do those named."""
    fits_a_screen = sys.stdout.isatty() or "COLUMNS" in os.environ
    console = Console(
        width=None if fits_a_screen else _PIPE_WIDTH, highlight=False, markup=False, emoji=False
    )
    all_scores = {*scores, head.column_names[-1]}
    columns = [_column(name, head[name], name in all_scores, console.width) for name in head.column_names]
    shown = _those_that_fit(columns, console.width)
    cap = _widest_cap(shown, console.width)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for column in shown:
        table.add_column(
            Text(column.name),
            width=column.width_within(cap),
            justify="left" if column.is_text else "right",
            no_wrap=True,
            overflow="ellipsis",
        )
    for row in zip(*(column.cells for column in shown), strict=True):
        table.add_row(*map(Text, row))
    with console.capture() as captured:
        console.print(table)
        console.print(_footer(len(head), total, len(columns) - len(shown)), style="dim")
    # Rich itself would exit with status 1 at a closed pipe.
    sys.stdout.write(captured.get())


def _column(name: str, values: pa.ChunkedArray, is_score: bool, room: int) -> _Column:
    texts = [text or "" for chunk in values.chunks for text in cell_texts(chunk, is_score).to_pylist()]
    # Marks take no width, so a few times the room is kept.
    return _Column(printable(name), [printable(text[: 4 * room]) for text in texts], is_text(values.type))


def _those_that_fit(columns: list[_Column], room: int) -> list[_Column]:
    """The first columns, and always the score."""
    room -= columns[-1].width_within(_NARROWEST)
    shown: list[_Column] = []
    for column in columns[:-1]:
        room -= column.width_within(_NARROWEST) + _GAP
        if room < 0 and shown:
            break
        shown.append(column)
    return [*shown, columns[-1]]


def _widest_cap(columns: list[_Column], room: int) -> int:
    """The greatest width to which long columns can be cut so that all fit."""
    room -= _GAP * (len(columns) - 1)
    caps = range(1, room + 1)
    return max(
        bisect_right(caps, room, key=lambda cap: sum(column.width_within(cap) for column in columns)), 1
    )


def _footer(rows: int, total: int, hidden_columns: int) -> str:
    footer = counted(total, "row") if rows == total else f"first {rows:,} of {total:,} rows"
    if hidden_columns:
        footer += f", {counted(hidden_columns, 'column')} not shown"
    return (
        footer if rows == total and not hidden_columns else f"{footer}; use -o FILE or --format csv for all"
    )
