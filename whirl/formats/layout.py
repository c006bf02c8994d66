"""Find the separator of a delimited file, the line at which its table starts, and if that is a header."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from whirl.formats import private_csv
from whirl.formats.first_row import has_header, usual_form
from whirl.formats.notices import Notice
from whirl.formats.options import NO_SEPARATOR, ReadOptions
from whirl.formats.separators import CANDIDATES, is_tight, name_of, outline, separator_of
from whirl.formats.titles import SAMPLE_ROWS, Row, headers_in, settle

_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]+', re.IGNORECASE)


class Layout(NamedTuple):
    """`skip` counts from the start of the file. `first_form` is that of the first column's values."""

    separator: str
    skip: int
    has_header: bool
    first_form: str | None = None


def layout_of(lines: Sequence[str], options: ReadOptions, place: str, notices: list[Notice]) -> Layout:
    """`lines` are the first after those that the options skip."""
    given, skip = options.separator, options.skip
    if given == NO_SEPARATOR or not lines:
        return Layout(NO_SEPARATOR, skip, options.header is not False)
    if declared := _DECLARATION.fullmatch(lines[0]):
        given, skip, lines = given or declared[1], skip + 1, lines[1:]
        notices.append(Notice(f"{place} {skip}: passed over `sep={declared[1]}`, which names the separator"))

    def separator_at(line: int) -> str:
        return given or separator_of(outline("".join(lines[line - skip - 1 :])))

    def rows_with(separator: str) -> list[Row]:
        return list(islice(_rows(lines, separator, skip), SAMPLE_ROWS))

    separator = separator_at(skip + 1)
    first = rows_with(separator)
    readings = [
        header
        for mark in given or CANDIDATES
        for header in headers_in(first if mark == separator else rows_with(mark))
        if separator_at(header.row.line) == mark
    ]
    readings.sort(key=lambda header: header.row.line)
    if options.header is False:
        if readings and not separator and readings[0].is_near:
            raise readings[0].refusal(place, "or, if the file has one column, separator=none")
    elif header := settle(first, readings, place, notices):
        separator = separator_at(header.row.line)
        first, skip = rows_with(separator)[len(header.above) :], header.row.line - 1
    if not separator:
        notices += _doubts_of_one_column(lines, first, place)
    rows, line = [row.cells for row in first], first[0].line if first else skip + 1
    is_header = has_header(rows, options.header, f"{place} {line}", notices)
    starts = [cells[0] for cells in rows[is_header:] if len(cells) > 1]
    return Layout(separator, skip, is_header, usual_form(starts))


def _rows(lines: Sequence[str], separator: str, skip: int) -> Iterator[Row]:
    reader, start = private_csv.reader(lines, separator, strict=False), 0
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                text = outline("".join(lines[start : reader.line_num]))[0].rstrip(separator + " ")
                yield Row(skip + start + 1, stripped, separator in text and not is_tight(text, separator))
            start = reader.line_num
    except private_csv.Error:
        return  # The reading proper reports it, with its line.


def _doubts_of_one_column(lines: Sequence[str], rows: Sequence[Row], place: str) -> list[Notice]:
    """Most of the lines look separated, though the first is not."""
    texts = [text for text in outline("".join(lines)) if text.strip()][1:SAMPLE_ROWS]
    for mark in CANDIDATES:
        if rows and 2 * sum(is_tight(text, mark) or text.count(mark) > 1 for text in texts) > len(texts):
            message = (
                f"{place} {rows[0].line}: this has no separator, so the file was read as one column, "
                f"though most lines below it hold a {name_of(mark)}"
            )
            hint = "if the header is on another line, count those above it in the option skip=N"
            return [Notice(message, f"{hint}; if there is one column, separator=none says so")]
    return []
