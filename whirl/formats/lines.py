"""Read a text file of one row a line."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from whirl.columns.arrow import from_strings
from whirl.errors import WhirlError
from whirl.formats import delimited
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.text_files import lines_of, read_blocks

_SAMPLE_LINES = 10


def read(path: str, options: ReadOptions) -> pa.Table:
    """One column, `text`. With a separator it is a delimited file, as spreadsheets save under this name."""
    if options.separator:
        return delimited.read(path, options)
    return pa.concat_tables(_tables(path, options))


def spool(path: str, options: ReadOptions, into: Spool) -> None:
    if options.separator:
        return delimited.spool(path, options, into)
    for table in _tables(path, options):
        into.add(table)
    return None


def _tables(path: str, options: ReadOptions) -> Iterator[pa.Table]:
    text = lines_of(read_blocks(path, options.encoding, options.skip))
    filled = (line.rstrip("\r\n") for line in text if not line.isspace())
    if not (lines := list(islice(filled, BATCH_ROWS))):
        raise WhirlError(f"{shown(path)} is empty")
    if options.separator is None and _is_tabular(lines[:_SAMPLE_LINES]):
        raise WhirlError(
            f"{shown(path)}, line {options.skip + 1}: this looks like a table with tabs between its columns",
            hint="give the option separator=tab; or, if each line is one text, separator=none",
        )
    while lines:
        yield pa.Table.from_arrays([from_strings(lines)], ["text"])
        lines = list(islice(filled, BATCH_ROWS))


def _is_tabular(lines: list[str]) -> bool:
    """Tabs that indent, or that come and go, are part of the texts."""
    return len(lines) > 1 and "\t" in lines[0].strip() and len({line.count("\t") for line in lines}) == 1
