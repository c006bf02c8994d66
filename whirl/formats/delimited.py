"""Read CSV, TSV and their kin. Every cell stays text."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.errors import WhirlError, counted
from whirl.formats import private_csv
from whirl.formats.columns import blanks_to_null, without_empty_rows
from whirl.formats.first_row import form_of
from whirl.formats.headers import places_under, table_under
from whirl.formats.layout import Layout, layout_of
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.packed import pack_rows, unpack_columns
from whirl.formats.paths import shown
from whirl.formats.separators import CANDIDATES
from whirl.formats.spool import Spool
from whirl.formats.stray_rows import FIRST_ROWS, stray_rows
from whirl.formats.text_files import lines_of, read_blocks
from whirl.support import runtime

_SAMPLE_SIZE = 1 << 16
# Few enough rows to stay in the processor's cache, and to die before the garbage collector visits them.
_BATCH_ROWS = 256
_CHUNK_BYTES = 1 << 20
# A space follows a mark in prose, and a comma may group a number's digits.
_MARK = re.compile(rf"[{CANDIDATES}](?! )")
_MARK_OUTSIDE_NUMBERS = re.compile(rf"(?!(?<=\d),\d){_MARK.pattern}")


class _Grid(NamedTuple):
    """The first row is at `line`. Each chunk has `width` columns of the rows that are no header."""

    header: list[str] | None
    line: int
    width: int
    chunks: Iterator[list[pa.Array]]


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    with _open_grid(path, options, notices) as grid:
        columns = _columns(list(grid.chunks), grid.width)
    table = table_under(grid.header, columns, f"{shown(path)}, line", grid.line, notices)
    notices += stray_rows(table, table, shown(path))
    return table


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    """Whether a column with no name is padding shows only at the end of the file."""
    with _open_grid(path, options, notices) as grid:
        filled, numbers = [False] * grid.width, list(map(str, range(grid.width)))
        first = last = pa.Table.from_arrays(_columns([], grid.width), numbers)
        into.add(first)
        for chunk in grid.chunks:
            columns = _columns([chunk], grid.width)
            filled = [was or new.null_count < len(new) for was, new in zip(filled, columns, strict=True)]
            if rows := without_empty_rows(pa.Table.from_arrays(columns, numbers)):
                into.add(last := rows)
                first = pa.concat_tables([first, rows]) if len(first) < FIRST_ROWS else first
    into.keep(places_under(grid.header, filled, f"{shown(path)}, line", grid.line, notices))
    notices += stray_rows(first, last, shown(path))


@contextmanager
def _open_grid(path: str, options: ReadOptions, notices: list[Notice]) -> Iterator[_Grid]:
    with closing(read_blocks(path, options.encoding, options.skip, allows_nul=True)) as blocks:
        start = ""
        while len(start) < _SAMPLE_SIZE and (block := next(blocks, "")):
            start += block
        sample = io.StringIO(start[: start.find("\n", _SAMPLE_SIZE) + 1 or None], newline="")
        first_lines = sample.readlines(_SAMPLE_SIZE)
        layout = layout_of(first_lines, options, f"{shown(path)}, line", notices)
        opening = io.StringIO(start[sum(map(len, first_lines[: layout.skip - options.skip])) :], newline="")
        rows = _Rows(chain(opening, lines_of(blocks)), layout, path, notices)
        first, line = rows.first()
        if first is None:
            after = f" after its first {counted(options.skip, 'line')}" if options.skip else ""
            raise WhirlError(f"{shown(path)} is empty{after}", hint="a table needs at least a header line")
        if len(start) >= _SAMPLE_SIZE and (rest := opening.read()):
            chunks = _large_chunks(rows, chain([rest], blocks), first, line)
        else:
            chunks = _chunks(rows.batches(first, line), len(first))
        if not layout.has_header:
            chunks = chain(_chunks([[first]], len(first)), chunks)
        yield _Grid(first if layout.has_header else None, line, len(first), chunks)


def _columns(chunks: list[list[pa.Array]], width: int) -> list[pa.ChunkedArray]:
    return [
        blanks_to_null(pa.chunked_array([chunk[number] for chunk in chunks], pa.large_string()))
        for number in range(width)
    ]


def _chunks(batches: Iterable[list[list[str]]], width: int) -> Iterator[list[pa.Array]]:
    """The columns of runs of whole rows."""
    packed = bytearray()
    for batch in filter(None, batches):
        packed += pack_rows(batch)
        if len(packed) >= _CHUNK_BYTES:
            yield unpack_columns(packed, width)
            packed = bytearray()
    if packed:
        yield unpack_columns(packed, width)


def _large_chunks(
    rows: "_Rows", blocks: Iterator[str], first: list[str], first_line: int
) -> Iterator[list[pa.Array]]:
    """The blocks that follow `rows`. Arrow reads them, up to the first one that is not regular."""
    from whirl.formats.regular_rows import regular_columns

    lines, is_regular = 0, True

    def parsed(block: str) -> tuple[str, list[pa.Array] | None, int]:
        data = block.encode()
        columns = regular_columns(data, rows.layout.separator, len(first)) if is_regular else None
        return block, columns, _line_ends(data)

    with closing(runtime.current().stream(parsed, blocks)) as outcomes:
        for block, columns, line_ends in outcomes:
            if columns is None:
                is_regular = False
                rest = rows.after(lines, lines_of(chain([block], (later for later, *_ in outcomes))))
                yield from _chunks(rest.batches(first, first_line), len(first))
                return
            yield columns
            lines += line_ends


class _Rows:
    """The parser, and the line numbers that its faults are reported at."""

    def __init__(self, lines: Iterable[str], layout: Layout, path: str, notices: list[Notice]) -> None:
        self._reader = private_csv.reader(lines, layout.separator)
        self.layout, self._path, self._notices = layout, path, notices
        self._cells_lacking, self._has_padded = 0, False

    def after(self, count: int, lines: Iterable[str]) -> "_Rows":
        """A parser for the lines that start so many further on."""
        layout = self.layout._replace(skip=self.layout.skip + self._reader.line_num + count)
        return _Rows(lines, layout, self._path, self._notices)

    def first(self) -> tuple[list[str] | None, int]:
        """The first row that holds a value, and its line."""
        while True:
            batch, line = self._take(1)
            if not batch or _has_value(batch[0]):
                return (batch[0] if batch else None), line

    def batches(self, first: list[str], first_line: int) -> Iterator[list[list[str]]]:
        """The remaining rows, all as wide as the first."""
        widths = {len(first)}
        while True:
            batch, line = self._take(_BATCH_ROWS)
            if not batch:
                return
            if set(map(len, batch)) == widths:
                self._cells_lacking = 0
                yield batch
            else:
                yield self._even(batch, line, first, first_line)

    def _take(self, count: int) -> tuple[list[list[str]], int]:
        line = self.layout.skip + self._reader.line_num + 1
        batch: list[list[str]] = []
        try:
            batch.extend(islice(self._reader, count))
        except private_csv.Error as error:
            raise self._misquoted(error, line + _lines_in(batch)) from None
        return batch, line

    def _even(self, batch: list[list[str]], line: int, first: list[str], first_line: int) -> list[list[str]]:
        """Drop blank lines and trailing separators, and end short rows with empty cells."""
        width = len(first)
        least = max(number for number, cell in enumerate(first, 1) if cell.strip())
        even = []
        for position, row in enumerate(batch):
            if len(row) != width and not _has_value(row):
                continue
            is_short = len(row) < least
            is_faulty = self._is_broken(row, least) if is_short else _has_value(row[width:])
            if is_faulty or (is_short and not self._has_padded):
                at = line + _lines_in(batch[:position])
                message = (
                    f"{shown(self._path)}, line {at}: this row has {counted(len(row), 'cell')}, "
                    f"but line {first_line} has {width}"
                )
                if is_faulty:
                    raise WhirlError(message, hint=_hint_for_ragged(row, at - first_line))
                self._notices.append(Notice(f"{message}; the last cells of such rows were read as empty"))
                self._has_padded = True
            self._cells_lacking = max(least - len(row), 0)
            even.append((row + [""] * (width - len(row)))[:width])
        return even

    def _is_broken(self, row: list[str], width: int) -> bool:
        """Whether a short row shows a cause other than empty cells at its end."""
        # Another separator, or a misplaced quote, leaves the missing separators inside the cells.
        marks = _MARK if len(row) == 1 else _MARK_OUTSIDE_NUMBERS
        if len(row) + len(marks.findall(" ".join(row))) >= width or row[0].startswith("```"):
            return True
        # A note, or the rest of a cell whose line break has no quotes round it, starts as no row does.
        start, form = row[0].strip(), self.layout.first_form
        is_fragment = len(row) in (1, self._cells_lacking + 1)
        return is_fragment and bool(start) and form is not None and form_of(start) != form

    def _misquoted(self, error: Exception, line: int) -> WhirlError:
        place = f"{shown(self._path)}, line {line}"
        if "field limit" in str(error):
            return WhirlError(
                f"{place}: a cell is longer than {private_csv.MAX_CELL:,} characters, or a quote is unclosed"
            )
        return WhirlError(
            f"{place}: a quote opens a cell in this row, and is not closed at the cell's end",
            hint='a cell that holds a quote needs quotes round it, and its own doubled: """Best"" Foods"',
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


def _lines_in(rows: list[list[str]]) -> int:
    return len(rows) + _line_ends("\0".join(chain.from_iterable(rows)).encode())


def _line_ends(data: bytes) -> int:
    """`count` takes longer, and holds the GIL."""
    codes = np.frombuffer(data, np.uint8)
    feeds, returns = codes == ord("\n"), codes == ord("\r")
    return int(np.count_nonzero(feeds | returns) - np.count_nonzero(returns[:-1] & feeds[1:]))
