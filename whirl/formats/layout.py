"""Find the separator of a delimited file, the line at which its table starts, and if that is a header."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from whirl.formats.csv_parser import CsvParser, line_ends
from whirl.formats.header_row import SAMPLE_ROWS, Row, has_header, headers_in, settle, usual_form
from whirl.formats.notices import Notice
from whirl.formats.options import NO_SEPARATOR, ReadOptions

_DECLARATION = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]+', re.IGNORECASE)
# Ties go to the first: a comma is the likeliest to be part of a name.
CANDIDATES = "\t;|,"
_QUOTED = re.compile(r'(?<![^\t;|, \r\n])"[^"]*(?:""[^"]*)*"')
_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}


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
        return _first_rows("".join(lines), separator, skip)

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


def _first_rows(text: str, separator: str, skip: int) -> list[Row]:
    parser = CsvParser(separator)
    found, rows = list(islice(parser.filled_rows(text), SAMPLE_ROWS)), []
    for row, cells in zip(found, parser.cells([row[0] for row in found]), strict=True):
        shape = outline(row[0])[0].rstrip(separator + " ")
        is_prose = separator in shape and not is_tight(shape, separator)
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(Row(skip + 1 + line_ends(text[: row.start()]), stripped, is_prose))
    return rows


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


def outline(sample: str) -> list[str]:
    """The sample's rows, with quoted cells cut down to a letter and their line breaks gone."""
    return re.split(r"\r\n|\r|\n", _QUOTED.sub("q", sample))


def separator_of(rows: list[str]) -> str:
    """The commonest candidate in the first row of an outline that holds a value."""
    header = next((row for row in rows if row.strip(CANDIDATES + " ")), "".join(rows))
    commonest = max(CANDIDATES, key=lambda mark: (_tight_count(header, mark), header.count(mark)))
    return commonest if commonest in header else NO_SEPARATOR


def is_tight(row: str, mark: str) -> bool:
    """In prose, a space follows the mark."""
    return _tight_count(row, mark) > 0


def name_of(mark: str) -> str:
    return _NAMES[mark]


def _tight_count(row: str, mark: str) -> int:
    return row.count(mark) - row.count(mark + " ")
