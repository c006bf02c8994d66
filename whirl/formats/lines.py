"""Read a text file of one row a line."""

import pyarrow as pa

from whirl.arrow import from_strings
from whirl.errors import WhirlError
from whirl.formats import delimited
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.text_files import open_text


def read(path: str, options: ReadOptions) -> pa.Table:
    """One column, `text`. With a separator it is a delimited file, as spreadsheets save under this name."""
    if options.separator is not None:
        return delimited.read(path, options)
    with open_text(path, options.encoding, options.skip) as text:
        lines = [line.rstrip("\r\n") for line in text if not line.isspace()]
    if not lines:
        raise WhirlError(f"{shown(path)} is empty")
    return pa.Table.from_arrays([from_strings(lines)], ["text"])
