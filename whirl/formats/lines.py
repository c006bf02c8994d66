"""Read a text file of one row a line."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from whirl.arrow import from_strings
from whirl.errors import WhirlError
from whirl.formats import delimited
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.spool import BATCH_ROWS, Spool
from whirl.formats.text_files import lines_of, read_blocks


def read(path: str, options: ReadOptions) -> pa.Table:
    """One column, `text`. With a separator it is a delimited file, as spreadsheets save under this name."""
    if options.separator is not None:
        return delimited.read(path, options)
    return pa.concat_tables(_tables(path, options))


def spool(path: str, options: ReadOptions, into: Spool) -> None:
    if options.separator is not None:
        return delimited.spool(path, options, into)
    for table in _tables(path, options):
        into.add(table)
    return None


def _tables(path: str, options: ReadOptions) -> Iterator[pa.Table]:
    text = lines_of(read_blocks(path, options.encoding, options.skip))
    filled = (line.rstrip("\r\n") for line in text if not line.isspace())
    if not (lines := list(islice(filled, BATCH_ROWS))):
        raise WhirlError(f"{shown(path)} is empty")
    while lines:
        yield pa.Table.from_arrays([from_strings(lines)], ["text"])
        lines = list(islice(filled, BATCH_ROWS))
