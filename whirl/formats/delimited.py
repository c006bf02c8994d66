"""Read CSV, TSV and their kin. Every cell stays text."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from whirl.errors import WhirlError, counted
from whirl.formats.columns import blanks_to_null, without_empty_rows
from whirl.formats.headers import places_under, table_under
from whirl.formats.options import NO_SEPARATOR, ReadOptions
from whirl.formats.packed import unpack_columns
from whirl.formats.paths import shown
from whirl.formats.separators import outline, separator_of, title_lines
from whirl.formats.spool import Spool
from whirl.formats.text_files import lines_of, read_blocks

MAX_CELL = 100_000_000
_SAMPLE_SIZE = 1 << 16
# Few enough rows to stay in the processor's cache, and to die before the garbage collector visits them.
_BATCH_ROWS = 256
_CHUNK_BYTES = 1 << 20
# Decoded text never holds a lone surrogate, so this splits nothing, while quotes are still understood.
_NEVER_PRESENT = "\ud800"


class _Grid(NamedTuple):
    """The first row is at `line`. Each chunk has `width` columns of the rows that are no header."""

    header: list[str] | None
    line: int
    width: int
    chunks: Iterator[list[pa.Array]]


def read(path: str, options: ReadOptions) -> pa.Table:
    with _open_grid(path, options) as grid:
        columns = _columns(list(grid.chunks), grid.width)
    return table_under(grid.header, columns, f"{shown(path)}, line", grid.line)


def spool(path: str, options: ReadOptions, into: Spool) -> None:
    """Whether a column with no name is padding shows only at the end of the file."""
    with _open_grid(path, options) as grid:
        filled, numbers = [False] * grid.width, list(map(str, range(grid.width)))
        for chunks in chain([[]], ([chunk] for chunk in grid.chunks)):
            columns = _columns(chunks, grid.width)
            filled = [was or new.null_count < len(new) for was, new in zip(filled, columns, strict=True)]
            into.add(without_empty_rows(pa.Table.from_arrays(columns, numbers)))
    into.keep(places_under(grid.header, filled, f"{shown(path)}, line", grid.line))


@contextmanager
def _open_grid(path: str, options: ReadOptions) -> Iterator[_Grid]:
    with closing(read_blocks(path, options.encoding, options.skip)) as blocks:
        start = next(blocks, "")
        sample = start[: start.find("\n", _SAMPLE_SIZE) + 1 or None]
        separator = options.separator
        if separator is None:
            separator = _detect(outline(sample), path, options)
        rows = _Rows(lines_of(chain([start], blocks)), separator, path, options.skip)
        first, line = rows.first()
        if first is None:
            after = f" after its first {counted(options.skip, 'line')}" if options.skip else ""
            raise WhirlError(f"{shown(path)} is empty{after}", hint="a table needs at least a header line")
        batches = rows.batches(first, line)
        packs = _packed(batches if options.header else chain([[first]], batches))
        chunks = (unpack_columns(packed, len(first)) for packed in packs)
        yield _Grid(first if options.header else None, line, len(first), chunks)


def _detect(rows: list[str], path: str, options: ReadOptions) -> str:
    separator = separator_of(rows)
    # A title has no separator, so it would otherwise pass for the header of a single column.
    if separator == NO_SEPARATOR and (above := title_lines(rows)):
        skip = options.skip + above
        raise WhirlError(
            f"{shown(path)}, line {options.skip + 1}: "
            f"this looks like a title above the header on line {skip + 1}",
            hint=f"give the option skip={skip}; or, if the file has one column, separator=none",
        )
    return separator


def _columns(chunks: list[list[pa.Array]], width: int) -> list[pa.ChunkedArray]:
    return [
        blanks_to_null(pa.chunked_array([chunk[number] for chunk in chunks], pa.large_string()))
        for number in range(width)
    ]


def _packed(batches: Iterable[list[list[str]]]) -> Iterator[bytearray]:
    """Runs of whole rows, each cell ended by a NUL. Joining is far cheaper than converting cell by cell."""
    packed = bytearray()
    for batch in filter(None, batches):
        packed += "\0".join(map("\0".join, batch)).encode()
        packed.append(0)
        if len(packed) >= _CHUNK_BYTES:
            yield packed
            packed = bytearray()
    if packed:
        yield packed


class _Rows:
    """The parser, and the line numbers that its faults are reported at."""

    def __init__(self, lines: Iterable[str], separator: str, path: str, skipped: int) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        self._reader = csv.reader(
            lines, delimiter=separator or _NEVER_PRESENT, strict=True, skipinitialspace=True
        )
        self._path = path
        self._skipped = skipped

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
            yield batch if set(map(len, batch)) == widths else self._even(batch, line, first, first_line)

    def _take(self, count: int) -> tuple[list[list[str]], int]:
        line = self._skipped + self._reader.line_num + 1
        batch: list[list[str]] = []
        try:
            batch.extend(islice(self._reader, count))
        except csv.Error as error:
            raise self._misquoted(error, line + _lines_in(batch)) from None
        return batch, line

    def _even(self, batch: list[list[str]], line: int, first: list[str], first_line: int) -> list[list[str]]:
        """Drop blank lines, and even out trailing separators. Any other difference in width is a fault."""
        width = len(first)
        least = max(number for number, cell in enumerate(first, 1) if cell.strip())
        even = []
        for position, row in enumerate(batch):
            if len(row) == width:
                even.append(row)
            elif len(row) >= least and not _has_value(row[width:]):
                even.append((row + [""] * (width - len(row)))[:width])
            elif _has_value(row):
                at = line + _lines_in(batch[:position])
                raise self._ragged(len(row), at, width, first_line)
        return even

    def _ragged(self, cells: int, line: int, width: int, first_line: int) -> WhirlError:
        hint = "put quotes round a cell that holds the separator, and give every row all its separators"
        if line - first_line <= 5:
            hint += (
                f"; if the header is further down, give the option skip={line - 1}"
                "; if the separator is another, name it with separator=CHAR"
            )
        return WhirlError(
            f"{shown(self._path)}, line {line}: this row has {counted(cells, 'cell')}, "
            f"but line {first_line} has {width}",
            hint=hint,
        )

    def _misquoted(self, error: csv.Error, line: int) -> WhirlError:
        place = f"{shown(self._path)}, line {line}"
        if "field limit" in str(error):
            return WhirlError(
                f"{place}: a cell is longer than {MAX_CELL:,} characters, or a quote is unclosed"
            )
        return WhirlError(
            f"{place}: a quote opens a cell in this row, and is not closed at the cell's end",
            hint='a cell that holds a quote needs quotes round it, and its own doubled: """Best"" Foods"',
        )


def _has_value(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _lines_in(rows: list[list[str]]) -> int:
    text = "\0".join(chain.from_iterable(rows))
    return len(rows) + text.count("\n") + text.count("\r") - text.count("\r\n")
