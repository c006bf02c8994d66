"""Tell whether a table's first row names its columns, or is a record like those below it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest
from typing import Literal, NamedTuple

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
