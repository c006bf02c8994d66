"""Find the separator of a delimited file from its header."""

import re

from whirl.formats.options import NO_SEPARATOR

# Ties go to the first: a comma is the likeliest to be part of a name.
_CANDIDATES = "\t;|,"
_QUOTED = re.compile(r'(?<![^\t;|, \r\n])"[^"]*(?:""[^"]*)*"')
_TITLE_REACH = 10


def outline(sample: str) -> list[str]:
    """The sample's rows, with quoted cells cut down to a letter and their line breaks gone."""
    return re.split(r"\r\n|\r|\n", _QUOTED.sub("q", sample))


def separator_of(rows: list[str]) -> str:
    """The commonest candidate in the first row of an outline that holds a value."""
    header = next((row for row in rows if row.strip(_CANDIDATES + " ")), "".join(rows))
    commonest = max(_CANDIDATES, key=lambda mark: (_tight_count(header, mark), header.count(mark)))
    return commonest if commonest in header else NO_SEPARATOR


def title_lines(rows: list[str]) -> int:
    """How many rows of an outline stand above what looks like the real header; 0 if none do.

    That header has more cells than any row above it, and as many as each row below but the last, which may be
    a footnote. Names such as `Smith, John` don't pass for one: their separator is followed by a space.
    """
    filled = [(number, row) for number, row in enumerate(rows) if row.strip(_CANDIDATES + " ")]
    for position, (number, row) in enumerate(filled[1:_TITLE_REACH], 1):
        mark = separator_of([row])
        above, below = filled[:position], filled[position + 1 : position + _TITLE_REACH]
        # A gap above the row sets it apart, unless the whole file is double-spaced.
        set_apart = below and filled[position - 1][0] < number - 1 and below[0][0] == number + 1
        if not mark or not below or not (_tight_count(row, mark) or set_apart):
            continue
        wider = all(_named_cells(other, mark) < _named_cells(row, mark) for _, other in above)
        if wider and all(other.count(mark) == row.count(mark) for _, other in below[:-1] or below):
            return number
    return 0


def _tight_count(row: str, mark: str) -> int:
    return row.count(mark) - row.count(mark + " ")


def _named_cells(row: str, mark: str) -> int:
    return row.rstrip(mark + " ").count(mark) + 1
