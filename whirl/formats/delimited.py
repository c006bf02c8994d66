"""Read CSV, TSV and their kin. Every cell stays text."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns.arrow import from_numpy, from_strings
from whirl.errors import WhirlError, counted
from whirl.formats.columns import blanks_to_null, without_empty_rows
from whirl.formats.csv_parser import CsvParser, Ragged, line_ends
from whirl.formats.grids import FIRST_ROWS, places_under, stray_rows, table_under
from whirl.formats.header_row import form_of
from whirl.formats.layout import CANDIDATES, Layout, layout_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import Spool
from whirl.formats.text_files import read_utf8
from whirl.support import runtime

_SAMPLE_SIZE = 1 << 16
_LONGEST_ROW = 100_000_000
# A space follows a mark in prose, and a comma may group a number's digits.
_MARK = re.compile(rf"[{CANDIDATES}](?! )")
_MARK_OUTSIDE_NUMBERS = re.compile(rf"(?!(?<=\d),\d){_MARK.pattern}")


class _Grid(NamedTuple):
    """The first row is at `line`. Each chunk has `width` columns of the rows that are no header."""

    header: list[str] | None
    line: int
    width: int
    chunks: Iterator[list[pa.Array]]


class _Block(NamedTuple):
    """Whole rows, on so many `lines`: the `columns` of those that have the usual width, and the others."""

    data: bytes
    lines: int
    columns: list[pa.Array]
    ragged: Ragged


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    with _open_grid(path, options, notices) as grid:
        pieces = [list(own) for own in zip(*grid.chunks, strict=True)] or [[] for _ in range(grid.width)]
    # Each column's pieces are let go as soon as they are joined.
    columns = list(runtime.current().map(_joined, pieces))
    table = table_under(grid.header, columns, f"{shown(path)}, line", grid.line, notices)
    notices += stray_rows(table, table, shown(path))
    return table


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    """Whether a column with no name is padding shows only at the end of the file."""
    with _open_grid(path, options, notices) as grid:
        filled, numbers = [False] * grid.width, list(map(str, range(grid.width)))
        first = last = pa.Table.from_arrays([_joined([]) for _ in numbers], numbers)
        into.add(first)
        for chunk in grid.chunks:
            columns = [_joined([piece]) for piece in chunk]
            filled = [was or new.null_count < len(new) for was, new in zip(filled, columns, strict=True)]
            if rows := without_empty_rows(pa.Table.from_arrays(columns, numbers)):
                into.add(last := rows)
                first = pa.concat_tables([first, rows]) if len(first) < FIRST_ROWS else first
    into.keep(places_under(grid.header, filled, f"{shown(path)}, line", grid.line, notices))
    notices += stray_rows(first, last, shown(path))


@contextmanager
def _open_grid(path: str, options: ReadOptions, notices: list[Notice]) -> Iterator[_Grid]:
    with closing(read_utf8(path, options.encoding, options.skip, allows_nul=True)) as blocks:
        start = ""
        while len(start) < _SAMPLE_SIZE and (block := next(blocks, b"")):
            start += block.decode()
        sample = io.StringIO(start[: start.find("\n", _SAMPLE_SIZE) + 1 or None], newline="")
        first_lines = sample.readlines(_SAMPLE_SIZE)
        layout = layout_of(first_lines, options, f"{shown(path)}, line", notices)
        start = start[sum(map(len, first_lines[: layout.skip - options.skip])) :]
        parser = CsvParser(layout.separator)
        if not (found := next(parser.filled_rows(start), None)):
            after = f" after its first {counted(options.skip, 'line')}" if options.skip else ""
            raise WhirlError(f"{shown(path)} is empty{after}", hint="a table needs at least a header line")
        (first,), line = parser.cells([found[0]]), layout.skip + 1 + line_ends(start[: found.start()])
        rows = _Rows(parser, layout, first, line, f"{shown(path)}, line", notices)
        with closing(rows.chunks(chain([start[found.start() :].encode()], blocks))) as chunks:
            yield _Grid(first if layout.has_header else None, line, len(first), chunks)


def _joined(pieces: list[pa.Array]) -> pa.ChunkedArray:
    whole = pa.concat_arrays([from_strings([]), *pieces])
    pieces.clear()
    return pa.chunked_array([whole])


class _Rows:
    """Makes every row as wide as the `first`, which is at `line`, or reports the line of one that is not."""

    def __init__(
        self,
        parser: CsvParser,
        layout: Layout,
        first: list[str],
        line: int,
        place: str,
        notices: list[Notice],
    ) -> None:
        self._parser, self._layout, self._place, self._notices = parser, layout, place, notices
        self._width, self._first_line = len(first), line
        self._least = max(number for number, cell in enumerate(first, 1) if cell.strip())
        self._cells_lacking, self._has_padded = 0, False

    def chunks(self, blocks: Iterator[bytes]) -> Generator[list[pa.Array], None, None]:
        """The blocks start with the first row. Threads parse those that hold only whole rows."""
        parser, line, rest, header_rows = self._parser, self._first_line, "", int(self._layout.has_header)

        def parse(tidy: bytes) -> _Block:
            columns, ragged = parser.parse(tidy, self._width)
            return _Block(tidy, line_ends(tidy), list(map(blanks_to_null, columns)), ragged)

        def parse_ahead(data: bytes) -> tuple[bytes, _Block | None]:
            tidy = parser.tidied(data) if len(data) <= _LONGEST_ROW else None
            return data, None if tidy is None else parse(tidy)

        with closing(runtime.current().stream(parse_ahead, blocks)) as outcomes:
            for data, block in outcomes:
                if rest or block is None:
                    self._refuse_long_row(text := rest + data.decode(), line)
                    text, rest = parser.whole_rows(text)
                    block = parse(text.encode())
                if block.data:
                    yield [column[header_rows:] for column in self._even(block, line)]
                    line, header_rows = line + block.lines, 0
                if rest and not parser.is_open(rest):
                    break
        if rest:
            raise WhirlError(
                f"{self._place} {line}: "
                "a quote opens a cell in this row, and is not closed at the cell's end",
                hint='a cell that holds a quote needs quotes round it, and its own doubled: """Best"" Foods"',
            )

    def _even(self, block: _Block, line: int) -> list[pa.Array]:
        """Drop trailing separators, and end short rows with empty cells. The block starts at `line`."""
        data, _, columns, ragged = block
        count, previous = len(columns[0]) + len(ragged), -1
        for position, row in ragged.items():
            if position > previous + 1:
                self._cells_lacking = 0
            previous = position
            if not _has_value(row):
                continue
            is_short = len(row) < self._least
            is_faulty = self._is_broken(row) if is_short else _has_value(row[self._width :])
            if is_faulty or (is_short and not self._has_padded):
                start = next(islice(self._parser.rows(text := data.decode()), position, None)).start()
                self._report(row, line + line_ends(text[:start]), is_faulty)
            self._cells_lacking = max(self._least - len(row), 0)
        if count > previous + 1:
            self._cells_lacking = 0
        if not ragged:
            return columns
        order = from_numpy(np.argsort(np.append(np.delete(np.arange(count), list(ragged)), list(ragged))))
        padded = ([row[at] if at < len(row) else "" for row in ragged.values()] for at in range(self._width))
        return [
            pa.concat_arrays([column, blanks_to_null(from_strings(cells))]).take(order)
            for column, cells in zip(columns, padded, strict=True)
        ]

    def _is_broken(self, row: list[str]) -> bool:
        """Whether a short row shows a cause other than empty cells at its end."""
        # Another separator, or a misplaced quote, leaves the missing separators inside the cells.
        marks = _MARK if len(row) == 1 else _MARK_OUTSIDE_NUMBERS
        if len(row) + len(marks.findall(" ".join(row))) >= self._least or row[0].startswith("```"):
            return True
        # A note, or the rest of a cell whose line break has no quotes round it, starts as no row does.
        start, form = row[0].strip(), self._layout.first_form
        is_fragment = len(row) in (1, self._cells_lacking + 1)
        return is_fragment and bool(start) and form is not None and form_of(start) != form

    def _report(self, row: list[str], line: int, is_faulty: bool) -> None:
        message = (
            f"{self._place} {line}: this row has {counted(len(row), 'cell')}, "
            f"but line {self._first_line} has {self._width}"
        )
        if is_faulty:
            raise WhirlError(message, hint=_hint_for_ragged(row, line - self._first_line))
        self._notices.append(Notice(f"{message}; the last cells of such rows were read as empty"))
        self._has_padded = True

    def _refuse_long_row(self, text: str, line: int) -> None:
        for row in self._parser.rows(text) if len(text) > _LONGEST_ROW else ():
            if row.end() - row.start() > _LONGEST_ROW:
                raise WhirlError(
                    f"{self._place} {line + line_ends(text[: row.start()])}: "
                    f"a row is longer than {_LONGEST_ROW:,} characters, or a quote is unclosed"
                )


def _hint_for_ragged(row: list[str], lines_down: int) -> str:
    if row[0].startswith("```"):
        return "this is the end of a Markdown code fence: delete it"
    hint = "put quotes round a cell that holds the separator or a line break, and round no more than one cell"
    if lines_down <= 5:
        hint += "; if the separator is another, name it with separator=CHAR"
    if len(row) == 1:
        hint += "; if this is a note, delete it, and if it is a row, give it its separators"
    return hint


def _has_value(cells: list[str]) -> bool:
    return bool("".join(cells).strip())
