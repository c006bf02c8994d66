"""Write an Excel workbook. Text is always a text cell: never a formula, a link or a number."""

import io
import tempfile
from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from whirl.columns.arrow import keep, to_list
from whirl.columns.printing import printed
from whirl.columns.times import within_python_years
from whirl.errors import WhirlError, quoted
from whirl.formats.atomic import no_room, scratch_folder
from whirl.formats.typed import text_of

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767
_DIGITS = 15
_SMALLEST, _LARGEST = 2.2251e-308, 9.99999999999999e307
# Spreadsheets disagree about the days before this one.
_FIRST_DAY = (1900, 3)
_ADVICE = "write .csv or .parquet instead"


def write(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    names = batches.schema.names
    if len(names) > MAX_COLUMNS:
        raise WhirlError(f"a worksheet holds at most {MAX_COLUMNS:,} columns", hint=_ADVICE)
    rows = _rows_that_fit(batches)
    archive = _Archive()
    try:
        with scratch_folder(tempfile.gettempdir()) as folder:
            settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
            with Workbook(archive, settings) as book:
                sheet = _Sheet(book, names, scores)
                for batch in rows:
                    for values in zip(*map(_cells, batch.columns), strict=True):
                        sheet.append(values)
    except (FileCreateError, OSError) as error:
        raise no_room(error if isinstance(error, OSError) else error.args[0], "the sheet") from None
    stream.write(archive.getbuffer())


class _Archive(io.BytesIO):
    """After a fault XlsxWriter leaves its archive open, and finishes it later. That must not fail."""

    def close(self) -> None:
        pass


def _cells(column: pa.Array) -> list[Any]:
    """Durations, and dates that Python cannot hold, come as the text that CSV has."""
    kind = column.type
    if pa.types.is_duration(kind):
        return to_list(printed(column))
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        fits = within_python_years(column)
        moments, texts = to_list(keep(column, fits)), to_list(printed(keep(column, ~fits)))
        return [moment or text for moment, text in zip(moments, texts, strict=True)]
    return to_list(column)


def _rows_that_fit(batches: pa.RecordBatchReader) -> list[pa.RecordBatch]:
    """Count first: writing a million rows only to refuse the next would waste a minute."""
    kept, count = [], 0
    for batch in batches:
        kept.append(batch)
        if (count := count + len(batch)) > MAX_ROWS:
            raise WhirlError(f"a worksheet holds at most {MAX_ROWS:,} rows under its header", hint=_ADVICE)
    return kept


class _Sheet:
    def __init__(self, book: Workbook, names: list[str], scores: Collection[str]) -> None:
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same rows give the same bytes.
        self._sheet = book.add_worksheet("result")
        self._names = names
        self._row = 0
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        score = book.add_format({"num_format": "[<0.001]0.00000E+00;0.000000"})
        self._number_formats = [score if name in scores else None for name in names]
        self._sheet.set_column(0, len(names) - 1, 20)
        self._sheet.freeze_panes(1, 0)
        self.append(tuple(names))

    def append(self, values: tuple[Any, ...]) -> None:
        for column, value in enumerate(values):
            if isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif _fits_as_number(value):
                self._sheet.write_number(self._row, column, value, self._number_formats[column])
            elif _fits_as_date(value):
                style = self._moment if isinstance(value, datetime) else self._day
                self._sheet.write_datetime(self._row, column, value, style)
            elif value is not None:
                self._write_text(column, text_of(value))
        self._row += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_TEXT:
            raise WhirlError(
                f"a worksheet's cell holds at most {MAX_TEXT:,} characters, "
                f"but row {self._row:,} of {quoted(self._names[column])} has {len(text):,}",
                hint=_ADVICE,
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a text for its own markup, unless it comes in pieces.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)


def _fits_as_number(value: object) -> bool:
    if not isinstance(value, int | float | Decimal):
        return False
    is_short = isinstance(value, float) or len(Decimal(value).as_tuple().digits) <= _DIGITS
    return is_short and (not value or _SMALLEST <= abs(float(value)) <= _LARGEST)


def _fits_as_date(value: object) -> bool:
    return (
        isinstance(value, date)
        and (value.year, value.month) >= _FIRST_DAY
        and not getattr(value, "tzinfo", None)
    )
