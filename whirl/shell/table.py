"""Lay a result out as a table that fits the terminal, with the words marked that make two texts alike."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from whirl.errors import counted, printable
from whirl.formats.cell_text import cell_texts
from whirl.formats.columns import is_text
from whirl.result import Result
from whirl.shell.screen import screen, show
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of

_GAP = "  "
_NARROWEST = 10
_NARROWEST_SCROLLED = 40
_BAR_CELLS = 6
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SHARED = "bold green"
# Anything but spaces and punctuation, since `\w` would split a word at its combining marks.
_LETTERS = r"[^\s!-/:-@\[-`{-~\u2010-\u2027\u3001\u3002]+"
_WORD = re.compile(rf"(?:[^\W\d]\.)+[^\W\d]\b|{_LETTERS}(?:['’]{_LETTERS})*")


@dataclass(frozen=True, slots=True)
class _Column:
    place: int
    name: str
    is_text: bool
    is_compared: bool
    widest_cell: int

    def width(self, cap: int) -> int:
        """A number cut short would be another number, so only text and headers are.

        Compared texts are what the reader came to see, so they get twice the room.
        """
        whole = max(cell_len(self.name), self.widest_cell)
        return max(min(whole, cap * (1 + self.is_compared)), 0 if self.is_text else self.widest_cell)


class TableLayout:
    """Columns and widths that suit a result's first `rows` rows.

    The last column holds scores, as do those named in `scores`. A `ranked` table numbers its rows and draws
    their scores as bars. One that `scrolls` may be wider than the screen, and so leaves out no column.
    """

    def __init__(
        self,
        result: Result,
        rows: int,
        console: Console,
        scores: Collection[str] = (),
        *,
        ranked: bool = False,
        scrolls: bool = False,
    ) -> None:
        head = result.head(rows).to_arrow()
        self._scores = {*scores, head.column_names[-1]}
        self._compared = result._compared
        self._is_ascii = console.options.ascii_only
        # Marks take no width, so a few times as many characters as fit are looked at.
        self._reach = 4 * console.width
        self._head = [row for batch in head.to_batches() for row in self._texts(batch)]
        self._number_width = len(str(len(result) if scrolls else len(head))) if ranked else 0
        sides = {side for comparison in self._compared for side in comparison[:2]}
        columns = [
            _Column(place, printable(field.name), is_text(field.type), place in sides, self._widest(place))
            for place, field in enumerate(head.schema)
        ]
        room = console.width - (self._number_width + len(_GAP) + _BAR_CELLS + 1 if ranked else 0)
        self._columns = columns if scrolls else _those_that_fit(columns, room)
        self._cap = max(_widest_cap(self._columns, room), _NARROWEST_SCROLLED if scrolls else 1)
        self._hidden = len(columns) - len(self._columns)
        self._total = len(result)

    def header(self) -> list[Text]:
        names = self._line("#", [self._fitted(Text(column.name, "bold"), column) for column in self._columns])
        width = names.cell_len + (_BAR_CELLS + 1 if self._number_width else 0)
        return [names, Text(("-" if self._is_ascii else "─") * width, "dim")]

    def rows(self, batch: pa.RecordBatch | None = None, first: int = 1) -> Iterator[Text]:
        """The lines of the first rows, or of a later part of the result."""
        for number, row in enumerate(self._head if batch is None else self._texts(batch), first):
            cells = [self._fitted(self._cell(row, column.place), column) for column in self._columns]
            line = self._line(str(number), cells)
            if self._number_width and row[-1]:
                line.append(" " + score_bar(float(row[-1]), self._is_ascii), "cyan")
            line.rstrip()
            yield line

    def footer(self, advice: str) -> Text:
        """The number of rows; and if anything was left out, what, with `advice` on how to see it."""
        is_whole = len(self._head) == self._total
        footer = (
            counted(self._total, "row") if is_whole else f"first {len(self._head):,} of {self._total:,} rows"
        )
        if self._hidden:
            footer += f", {counted(self._hidden, 'column')} not shown"
        return Text(footer if is_whole and not self._hidden else f"{footer}; {advice}", "dim")

    def _texts(self, batch: pa.RecordBatch) -> list[tuple[str, ...]]:
        columns = [
            [text or "" for text in cell_texts(values, name in self._scores).to_pylist()]
            for name, values in zip(batch.column_names, batch.columns, strict=True)
        ]
        return list(zip(*columns, strict=True))

    def _widest(self, place: int) -> int:
        return max((cell_len(printable(row[place][: self._reach])) for row in self._head), default=0)

    def _cell(self, row: Sequence[str], place: int) -> Text:
        text = row[place][: self._reach]
        cell = Text(printable(text))
        for other, options in self._counterparts(place):
            for start, end in shared_spans(text, other if isinstance(other, str) else row[other], options):
                cell.stylize(_SHARED, len(printable(text[:start])), len(printable(text[:end])))
        return cell

    def _counterparts(self, place: int) -> Iterator[tuple[int | str, TermOptions]]:
        """What this column was compared with: another, by its position, or a constant."""
        for left, right, options in self._compared:
            yield from ((other, options) for own, other in ((left, right), (right, left)) if own == place)

    def _fitted(self, cell: Text, column: _Column) -> Text:
        width = column.width(self._cap)
        # A later page may hold a longer number than the first did. It is not cut.
        if cell.cell_len > width and (column.is_text or cell.plain == column.name):
            cell.plain = set_cell_size(cell.plain, width - 1) + (">" if self._is_ascii else "…")
        padding = " " * (width - cell.cell_len)
        return Text.assemble(cell, padding) if column.is_text else Text.assemble(padding, cell)

    def _line(self, number: str, cells: list[Text]) -> Text:
        margin = [Text(number.rjust(self._number_width), "dim")] if self._number_width else []
        return Text(_GAP).join([*margin, *cells])


def show_table(result: Result, rows: int, scores: Collection[str] = ()) -> None:
    layout = TableLayout(result, rows, screen(), scores)
    show(*layout.header(), *layout.rows(), layout.footer("use -o FILE or --format csv for all"))


def score_bar(score: float, is_ascii: bool = False) -> str:
    """
    >>> score_bar(1), score_bar(0.55), score_bar(0.001), score_bar(0.5, is_ascii=True)
    ('██████', '███▎', '▏', '###')
    """
    full, eighths = divmod(max(round(min(score, 1) * _BAR_CELLS * 8), 1), 8)
    return "#" * full if is_ascii else ("█" * full + _EIGHTHS[eighths]).rstrip()


def _those_that_fit(columns: list[_Column], room: int) -> list[_Column]:
    """Always the score; then the compared columns, and the first of the others."""
    room -= columns[-1].width(_NARROWEST)
    shown: list[_Column] = []
    for column in sorted(columns[:-1], key=lambda column: not column.is_compared):
        room -= column.width(_NARROWEST) + len(_GAP)
        if room < 0 and shown:
            break
        shown.append(column)
    return [*sorted(shown, key=lambda column: column.place), columns[-1]]


def _widest_cap(columns: list[_Column], room: int) -> int:
    """The greatest width to which long columns can be cut so that all fit."""
    room -= len(_GAP) * (len(columns) - 1)
    return bisect_right(
        range(1, room + 1), room, key=lambda cap: sum(column.width(cap) for column in columns)
    )


def shared_spans(text: str, other: str, options: TermOptions) -> Iterator[tuple[int, int]]:
    """Where the words of `text` stand that have at least half of their terms in `other`.

    >>> list(shared_spans("Russian riding horses", "a horse", TermOptions()))
    [(15, 21)]
    """
    wanted = set(terms_of(other, options))
    for word in _WORD.finditer(text):
        terms = terms_of(word.group(), options)
        if terms and 2 * sum(term in wanted for term in terms) >= len(terms):
            yield word.span()
