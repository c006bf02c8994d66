"""Read one sheet of a workbook."""

from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from whirl.errors import WhirlError, quoted, suggestion
from whirl.formats.headers import table_under
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.typed import column_of, text_of

# A workbook stores every number as a float. Past this, a float's last digits are not the ones typed.
_LARGEST_WHOLE = 2**53


def read(path: str, options: ReadOptions) -> pa.Table:
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = _choose(book, options.sheet, path)
            grid = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
            if options.sheet is None:
                _refuse_cover(book, sheet, path)
    except CalamineError as error:
        raise WhirlError(f"cannot read {shown(path)} as a workbook: {error}") from None
    place = f"{shown(path)}, sheet {quoted(sheet)}"
    rows = [list(map(_value, row)) for row in grid]
    filled = (
        number for number in range(options.skip, len(rows)) if rows[number].count(None) < len(rows[number])
    )
    if (first := next(filled, None)) is None:
        hint = f"choose one with the option sheet=NAME: {', '.join(book.sheet_names)}"
        raise WhirlError(f"{place} is empty", hint=hint if len(book.sheet_names) > 1 else None)
    header = ["" if cell is None else text_of(cell) for cell in rows[first]] if options.header else None
    body = rows[first + options.header :]
    columns = [column_of([row[number] for row in body]) for number in range(len(rows[first]))]
    return table_under(header, columns, f"{place}, row", first + 1)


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
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= _LARGEST_WHOLE:
        return int(cell)
    return None if isinstance(cell, str) and not cell.strip() else cell
