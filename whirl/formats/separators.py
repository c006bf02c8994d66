"""Find the separator of a delimited file from its header."""

import re

from whirl.formats.options import NO_SEPARATOR

# Ties go to the first: a comma is the likeliest to be part of a name.
CANDIDATES = "\t;|,"
_QUOTED = re.compile(r'(?<![^\t;|, \r\n])"[^"]*(?:""[^"]*)*"')
_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}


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
