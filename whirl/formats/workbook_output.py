"""Write an Excel workbook. Text is always a text cell: never a formula, a link or a number."""

import math
import tempfile
from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from whirl.errors import WhirlError, quoted
from whirl.formats.atomic import scratch_folder

MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767
_DIGITS = 15
# Spreadsheets disagree about the days before this one.
_FIRST_DAY = (1900, 3)
_ADVICE = "write .csv or .parquet instead"


def write(batches: pa.RecordBatchReader, stream: BinaryIO, scores: Collection[str]) -> None:
    names = batches.schema.names
    if len(names) > MAX_COLUMNS:
        raise WhirlError(f"a worksheet holds at most {MAX_COLUMNS:,} columns", hint=_ADVICE)
    rows = _rows_that_fit(batches)
    with scratch_folder(tempfile.gettempdir()) as folder:
        try:
            with Workbook(stream, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
                sheet = _Sheet(book, names, scores)
                for batch in rows:
                    for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                        sheet.append(values)
        except FileCreateError as error:
            raise error.args[0] from None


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
                self._write_text(column, str(value))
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
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= _DIGITS


def _fits_as_date(value: object) -> bool:
    return (
        isinstance(value, date)
        and (value.year, value.month) >= _FIRST_DAY
        and not getattr(value, "tzinfo", None)
    )
