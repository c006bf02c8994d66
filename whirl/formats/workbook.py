"""Read one sheet of a workbook."""

import io
import shutil
import zipfile
import zlib
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from whirl.errors import WhirlError, quoted, suggestion
from whirl.formats.grids import stray_rows, table_under
from whirl.formats.header_row import SAMPLE_ROWS, Row, has_header, headers_in, settle
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.typed import column_of, text_of

# A workbook stores every number as a float. Past this, a float's last digits are not the ones typed.
_LARGEST_WHOLE = 2**53
# Its name and cells, and the names of all the sheets.
_Sheet = tuple[str, list[list[Any]], list[str]]

_ZIP, _COMPOUND = b"PK", b"\xd0\xcf\x11\xe0"
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    sheet, grid, names = _read_sheet(path, options.sheet)
    place = f"{shown(path)}, sheet {quoted(sheet)}"
    rows_at = f"{place}, row"
    rows = [list(map(_value, row)) for row in grid]
    filled = (
        Row(number, _texts(row))
        for number, row in enumerate(rows[options.skip :], options.skip + 1)
        if row.count(None) < len(row)
    )
    if not (first := list(islice(filled, SAMPLE_ROWS))):
        hint = f"choose one with the option sheet=NAME: {', '.join(names)}"
        raise WhirlError(f"{place} is empty", hint=hint if len(names) > 1 else None)
    if options.header is not False and (found := settle(first, list(headers_in(first)), rows_at, notices)):
        first = first[len(found.above) :]
    top = first[0]
    is_header = has_header([row.cells for row in first], options.header, f"{rows_at} {top.line}", notices)
    body = rows[top.line - 1 + is_header :]
    columns = [column_of([row[number] for row in body]) for number in range(len(top.cells))]
    table = table_under(top.cells if is_header else None, columns, rows_at, top.line, notices)
    notices += stray_rows(table, table, place)
    return table


def _sheet_of(book: CalamineWorkbook, wanted: str | None, path: str) -> _Sheet:
    sheet = _choose(book, wanted, path)
    try:
        grid = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    except BaseException as error:
        # Rust's panics are no `Exception`, and their class cannot be imported.
        if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
            raise
        raise WhirlError(
            f"{shown(path)}, sheet {quoted(sheet)}: a cell has the format of a date or a duration, "
            "but a number too large for one",
            hint="give that column the format of a number",
        ) from None
    if wanted is None:
        _refuse_cover(book, sheet, path)
    return sheet, grid, book.sheet_names


def _texts(row: list[Any]) -> list[str]:
    return ["" if cell is None else text_of(cell).strip() for cell in row]


def _choose(book: CalamineWorkbook, wanted: str | None, path: str) -> str:
    """The sheet of that name, else at that position; by default the first that is visible."""
    names = book.sheet_names
    if wanted is None:
        if not names:
            raise WhirlError(f"{shown(path)} has no sheets")
        return (_visible(book) or names)[0]
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(wanted.strip().casefold())) is None:
        raise WhirlError(
            f"{shown(path)} has no sheet {quoted(wanted)}", hint=suggestion(wanted, names, "sheets")
        )
    return name


def _visible(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]


def _refuse_cover(book: CalamineWorkbook, first: str, path: str) -> None:
    """One column in front of a wider sheet is as likely to be notes as to be the table."""
    names = _visible(book)
    widths = (book.get_sheet_by_name(name).width for name in names)
    if len(names) > 1 and next(widths) == 1 and any(width > 1 for width in widths):
        raise WhirlError(
            f"{shown(path)}: its first sheet, {quoted(first)}, has one column and may be only a cover",
            hint=f"choose one with the option sheet=NAME: {', '.join(names)}",
        )


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and not cell.is_integer():
        # Excel shows 15 digits. Any more are a formula's rounding error, as in 3300.2999999999997.
        cell = float(f"{cell:.15g}")
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= _LARGEST_WHOLE:
        return int(cell)
    return None if isinstance(cell, str) and not cell.strip() else cell


def _read_sheet(path: str, wanted: str | None) -> _Sheet:
    """As a spreadsheet would open it: by what the file holds, whatever its name says."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            return _sheet_of(book, wanted, path)
    except CalamineError as error:
        fault = WhirlError(f"cannot read {shown(path)} as a workbook: {error}")
    data = Path(path).read_bytes()
    if not data.startswith((_ZIP, _COMPOUND)):
        raise _text_in_disguise(data[:1024], path) or fault
    try:
        stream = _zipped_again(data) if data.startswith(_ZIP) else io.BytesIO(data)
        with CalamineWorkbook.from_filelike(stream) as book:
            return _sheet_of(book, wanted, path)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise fault from None


def _zipped_again(data: bytes) -> io.BytesIO:
    """Calamine refuses an archive whose entries' times disagree with its directory. Excel does not care."""
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in dict.fromkeys(old.namelist()):
            with old.open(name) as source, new.open(name, "w") as target:
                shutil.copyfileobj(source, target)
    stream.seek(0)
    return stream


def _text_in_disguise(start: bytes, path: str) -> WhirlError | None:
    """Many programs export text under a workbook's name, so that a spreadsheet opens it."""
    if b"\0" in start and not start.startswith(_WIDE_MARKS):
        return None
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        return WhirlError(
            f"{shown(path)} is HTML or XML text, not a workbook",
            hint="open it in a spreadsheet, and save it as .xlsx or .csv",
        )
    return WhirlError(
        f"{shown(path)} is text, not a workbook",
        hint=f"rename it to {shown(Path(path).with_suffix('.csv').name)}, and load that",
    )
