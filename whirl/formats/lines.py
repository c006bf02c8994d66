"""Read a text file of one row a line."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from whirl.columns.arrow import from_strings
from whirl.errors import WhirlError
from whirl.formats import delimited
from whirl.formats.layout import CANDIDATES, is_tight, name_of, outline
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.text_files import lines_of, read_blocks

_SAMPLE_LINES = 10


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    """One column, `text`. With a separator it is a delimited file, as spreadsheets save under this name."""
    if options.separator:
        return delimited.read(path, options, notices)
    return pa.concat_tables(_tables(path, options, notices))


def spool(path: str, options: ReadOptions, notices: list[Notice], into: Spool) -> None:
    if options.separator:
        return delimited.spool(path, options, notices, into)
    for table in _tables(path, options, notices):
        into.add(table)
    return None


def _tables(path: str, options: ReadOptions, notices: list[Notice]) -> Iterator[pa.Table]:
    text = lines_of(read_blocks(path, options.encoding, options.skip))
    filled = (line.rstrip("\r\n") for line in text if not line.isspace())
    if not (lines := list(islice(filled, BATCH_ROWS))):
        raise WhirlError(f"{shown(path)} is empty")
    if options.separator is None and (mark := _separator_in(lines[:_SAMPLE_LINES])):
        name, place = name_of(mark), f"{shown(path)}, line {options.skip + 1}"
        message = f"{place}: this looks like a table with {name}s between its columns"
        if mark == "\t":
            hint = "give the option separator=tab; or, if each line is one text, separator=none"
            raise WhirlError(message, hint=hint)
        hint = (
            f"to read it as a table, give the option separator={name}; separator=none keeps the lines whole"
        )
        notices.append(Notice(f"{message}, but each line was read as one text", hint))
    while lines:
        yield pa.Table.from_arrays([from_strings(lines)], ["text"])
        lines = list(islice(filled, BATCH_ROWS))


def _separator_in(lines: list[str]) -> str | None:
    """Marks that indent, that come and go, or that punctuate prose are part of the texts."""
    for mark in CANDIDATES if len(lines) > 1 else ():
        rows = lines if mark == "\t" else outline("\n".join(lines))
        is_regular = mark in rows[0].strip() and len({row.count(mark) for row in rows}) == 1
        if is_regular and (mark in "\t|" or is_tight(rows[0], mark)):
            return mark
    return None
