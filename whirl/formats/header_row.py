"""Find the header of a delimited file or a worksheet. It may have a title above it, or be absent.

A first row that can head the rest is the header. Only otherwise is another sought, and it is taken only on
evidence that it holds names: to pass over a row of data would lose it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, zip_longest
from typing import Literal, NamedTuple

from whirl.errors import WhirlError, counted, quoted
from whirl.formats.notices import Notice

Cells = Sequence[str]

COMMON_NAME = re.compile(
    r"id|name|title|text|label|date|year|amount|price|address|city|country|code|e-?mail|phone|company"
    r"|description|category|type|status|(first|last|full|company|customer|product)[ _]?(name|id)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(19|20)\d\d")
_FORMS = {
    "number": re.compile(r"(?=.*\d)[-+]?(\d*|\d{1,3}([,. ]\d{3})+)([.,]\d+)?([eE][-+]?\d+)?"),
    "email": re.compile(r"[^@\s]+@[^@\s]+\.\w+"),
    "link": re.compile(r"\w+://\S+"),
    "hash": re.compile(r"(?=.*\d)(?=.*[a-f])[\da-f-]{16,}", re.IGNORECASE),
    "street": re.compile(rf"(?!{_YEAR.pattern} )\d+,? [^\W\d]+ \D+"),
}
_DIGITS = re.compile(r"\d+")
_PLACEHOLDER = re.compile(r"n/?a|nan|null|none|\W*", re.IGNORECASE)
_LONGEST_VALUE, _MOST_COLUMNS = 500, 50
_REACH, _NEAR, _BELOW = 40, 10, 9
SAMPLE_ROWS = _REACH + _BELOW

_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"(?!(19|20)\d\d$)[\d\W]*\d[\d\W]*")  # Years often name columns.
_SENTENCE = re.compile(r"^#|:|\d{4}|\S+ \S+ \S")


def form_of(cell: str) -> str | None:
    """What the values of one kind share, such as `number`, `9/9/9` or `INV-9`. Words have no form."""
    if len(cell) > _LONGEST_VALUE:
        return None
    named = next((name for name, pattern in _FORMS.items() if pattern.fullmatch(cell)), None)
    return named or (_DIGITS.sub("9", cell) if _DIGITS.search(cell) else None)


def usual_form(cells: Cells) -> str | None:
    """That of most of the cells that hold a value."""
    forms = Counter(form_of(cell) for cell in cells if not _PLACEHOLDER.fullmatch(cell))
    return next((form for form, count in forms.items() if 2 * count > forms.total()), None)


def has_header(rows: Sequence[Cells], given: bool | None, place: str, notices: list[Notice]) -> bool:
    """`rows` are the table's first, stripped. What is `given` in an option holds."""
    if given is not None or not rows:
        return given is not False
    role = role_of(rows[0], rows[1:])
    if role == "record":
        message = f"{place}: this is like the rows below it, so it was read as data"
        notices.append(Notice(message, "header=false says so; if it is the header, give header=true"))
    elif role == "either":
        message = f"{place}: this was read as the header, but may be data"
        notices.append(Notice(message, "if it is data, give the option header=false; if not, header=true"))
    return role != "record"


def role_of(row: Cells, below: Sequence[Cells]) -> Literal["header", "record", "either"]:
    """A cell is evidence for a record if it has its column's form, and for a header if it has not."""
    others = [other for other in below if other != row]
    if not others:
        return "either" if form_of(row[0]) in _FORMS else "header"
    columns = islice(zip_longest(*others, fillvalue=""), _MOST_COLUMNS)
    cells = [_Cell(text, list(filter(None, column))) for text, column in zip(row, columns, strict=False)]
    signs = Counter(cell.sign for cell in cells)
    # pandas and R give no name to their row labels.
    signs["common name"] += not row[0] and len(cells[0].column) == len(others)
    are_labels = signs["number"] > 0 and _may_be_labels(cells)
    values = signs["value"] + (0 if are_labels else signs["number"])
    if values > 2 * signs["name"] and not signs["common name"]:
        return "record"
    names = signs["name"] + 2 * signs["common name"]
    is_doubtful = values + are_labels >= names if names else are_labels or signs["recurs"]
    return "either" if is_doubtful else "header"


class _Cell(NamedTuple):
    """A cell of the first row, and the values below it."""

    text: str
    column: Cells

    @property
    def sign(self) -> Literal["number", "value", "recurs", "name", "common name"] | None:
        text, column = self
        form, usual = form_of(text), usual_form(column)
        if _PLACEHOLDER.fullmatch(text):
            return None
        if _YEAR.fullmatch(text) and not all(map(_YEAR.fullmatch, column)):
            return None
        if usual is not None and form == usual:
            return "number" if form == "number" else "value"
        if COMMON_NAME.fullmatch(text):
            return "common name"
        if text in column:
            return "recurs" if 1 < column.count(text) < len(column) else None
        is_unlike = usual is not None and (form is None or form not in map(form_of, column))
        return "name" if is_unlike else None


def _may_be_labels(cells: Sequence[_Cell]) -> bool:
    """Numbers name columns too: pandas counts from 0, and those of a pivot table follow a first name."""
    numbers = [cell for cell in cells if cell.sign == "number"]
    if [cell.text for cell in cells[-len(numbers) :]] == list(map(str, range(len(numbers)))):
        return True
    if cells[0].sign == "number":
        return False
    sizes = [(len(text.partition(".")[0]), text) for text, _ in numbers]
    rise = len(sizes) > 1 and all(one < other for one, other in pairwise(sizes))
    are_codes = all(text.isdigit() and len(text) > 1 + max(map(len, column)) for text, column in numbers)
    return rise or are_codes


class Row(NamedTuple):
    """A row that holds a value, with its cells stripped. In prose, a space follows every separator."""

    line: int
    cells: Sequence[str]
    is_prose: bool = False

    @property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Header(NamedTuple):
    """A row further down that could be the header."""

    row: Row
    above: Sequence[Row]
    below: Sequence[Row]

    @property
    def is_certain(self) -> bool:
        if self.holds_data or self.gain_in_names < 0:
            return False
        if self.gain_in_names or self.heads_numbers:
            return True
        if all(self.width_of(row) == 1 for row in self.above) and self.is_near:
            is_sentence = bool(_SENTENCE.search(self.above[0].values[0]))
            return self.is_set_apart or (is_sentence and not _DIGIT.search("".join(self.row.cells)))
        return self.is_set_apart and len(self.above) == 1

    @property
    def is_near(self) -> bool:
        return len(self.above) < _NEAR

    @property
    def is_set_apart(self) -> bool:
        """By a gap above it, unless the whole file is double-spaced."""
        return self.above[-1].line < self.row.line - 1 and self.below[0].line == self.row.line + 1

    @property
    def holds_data(self) -> bool:
        is_record = role_of(self.row.cells, [row.cells for row in self.below]) == "record"
        return is_record or any(map(_NUMBER.fullmatch, self.row.values))

    @property
    def gain_in_names(self) -> int:
        own, first = (
            sum(1 for cell in row.cells if COMMON_NAME.fullmatch(cell)) for row in (self.row, self.above[0])
        )
        return own - first

    @property
    def heads_numbers(self) -> bool:
        for at, name in enumerate(self.row.cells):
            cells = [row.cells[at] for row in self.below if at < len(row.cells) and row.cells[at]]
            if name and cells and not _DIGIT.search(name) and all(map(_DIGIT.search, cells)):
                return True
        return False

    def width_of(self, row: Row) -> int:
        return 1 if row.is_prose and not self.row.is_prose else len(row.values)

    def notice(self, place: str) -> Notice:
        title = quoted(", ".join(self.above[0].values))
        more = f" and {counted(len(self.above) - 1, 'more line')}" if len(self.above) > 1 else ""
        return Notice(f"{place} {self.row.line}: read as the header, passing over the title {title}{more}")

    def refusal(self, place: str, otherwise: str) -> WhirlError:
        if self.holds_data:
            otherwise = f"if that line is data, also header=false; {otherwise}"
        return WhirlError(
            self.suspicion(place), hint=f"give the option skip={self.row.line - 1}; {otherwise}"
        )

    def suspicion(self, place: str) -> str:
        unit = place.rpartition(" ")[2]
        return (
            f"{place} {self.above[0].line}: "
            f"this looks like a title above the header on {unit} {self.row.line}"
        )


def settle(
    first: Sequence[Row], readings: Sequence[Header], place: str, notices: list[Notice]
) -> Header | None:
    """The header, if it is not the first of these rows. `place` ends in the word for a row.

    `readings` are those of `headers_in`, with any separator. Two that fit equally well are an error.
    """
    if len(first) < 3:
        return None
    top, rest = first[0], first[1 : 1 + _REACH]
    is_even = _is_even(top, rest)
    if is_even and len(top.cells) > 1 and _names_all(top, rest):
        return _as_wide_as_the_title(first, place, notices)
    certain = [header for header in readings if header.is_certain]
    if certain:
        best = min(certain, key=lambda header: (not _names_all(header.row, header.below), header.row.line))
        notices.append(best.notice(place))
        return best
    for header in readings:
        if not header.is_near:
            continue
        if len(top.cells) == 1:
            raise header.refusal(place, "or, if the file has one column, separator=none")
        if header.holds_data or header.gain_in_names < 0:
            continue
        if not is_even:
            raise header.refusal(place, f"or, if it is the header, give it {len(header.row.cells)} cells")
        if len(top.values) == 1:
            raise header.refusal(place, "or, if it is the header, name its other columns")
    return None


def headers_in(rows: Sequence[Row]) -> Iterator[Header]:
    """The rows that are wider than all above them, and as wide as those below but for a footnote."""
    for position, row in enumerate(rows[1:_REACH], 1):
        below = rows[position + 1 : position + 1 + _BELOW]
        header = Header(row, rows[:position], below[:-1] or below)
        # Names such as `Smith, John` are no table of two columns.
        if not below or (row.is_prose and not header.is_set_apart):
            continue
        is_wider = all(header.width_of(other) < len(row.values) for other in header.above)
        if is_wider and _is_even(row, header.below):
            yield header


def _as_wide_as_the_title(rows: Sequence[Row], place: str, notices: list[Notice]) -> Header | None:
    """The first row can head the others, so it does, unless it is prose above a gap."""
    header = Header(rows[1], rows[:1], rows[2 : 2 + _BELOW])
    if header.holds_data or header.gain_in_names < 0:
        return None
    if header.gain_in_names + header.heads_numbers + header.is_set_apart < 2:
        return None
    if header.is_set_apart and rows[0].is_prose and not header.row.is_prose:
        notices.append(header.notice(place))
        return header
    hint = f"it was read as the header; if it is a title, give the option skip={header.row.line - 1}"
    notices.append(Notice(header.suspicion(place), hint))
    return None


def _is_even(header: Row, rows: Sequence[Row]) -> bool:
    """Trailing separators aside, the first row is as wide as the header, and none is wider."""
    least = max(number for number, cell in enumerate(header.cells, 1) if cell)
    return len(rows[0].cells) >= least and not any(any(row.cells[len(header.cells) :]) for row in rows)


def _names_all(header: Row, rows: Sequence[Row]) -> bool:
    """The first column needs no name: pandas and R give none to their row labels."""
    gaps = [at for at, name in enumerate(header.cells) if at and not name]
    return not any(row.cells[at] for row in rows for at in gaps if at < len(row.cells))
