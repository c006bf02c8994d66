"""The tables that go to a spreadsheet and come back: answers, the truth, last month's groups."""

import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.arrow import holds
from whirl.errors import WhirlError
from whirl.jobs.inputs import Input

FORMULA = r"^\s*[=+@-]"
_NEGATIVE = r"^-\d+([.,]\d+)?$"


def read_sheet(role: str, source: object) -> Input:
    """Such a file takes no options for reading, so the remedy for one is to save it again."""
    try:
        return Input.read(role, source)
    except WhirlError as error:
        if "encoding=" in (error.hint or ""):
            raise WhirlError(error.message, hint='save it as "CSV UTF-8", or as .xlsx') from None
        if any(option in (error.hint or "") for option in ("skip=", "separator=")):
            hint = "save it as .xlsx or .csv, with one header in the first line and nothing below the rows"
            raise WhirlError(error.message, hint=hint) from None
        raise


def place_of(table: Input, row: int) -> str:
    return f"{table.title}, row {row + 1}"


def guarded(texts: pa.Array, where: Mask) -> pa.Array:
    """After an apostrophe, a spreadsheet takes a cell of a CSV file for text."""
    marked = pc.binary_join_element_wise(arrow.scalar("'"), texts, arrow.scalar(""))
    return pc.if_else(arrow.from_numpy(where), marked, texts)


def as_no_formula(texts: pa.Array) -> pa.Array:
    return guarded(texts, holds(texts, FORMULA) & ~holds(texts, _NEGATIVE))
