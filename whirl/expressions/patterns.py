"""Looks for parts and regular expressions in texts. Arrow uses RE2, whose time is linear in the text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, quoted
from whirl.expressions.strings import filled
from whirl.kernels.compiler import prepare
from whirl.kernels.interning import Bytes
from whirl.kernels.substrings import PairTexts, find_parts
from whirl.support import runtime

_PAIRS_IN_TASK = 2**16
# Where a `(` can stand in a valid pattern: in quoted text, an escape, a class, or a group's opening.
_PIECE = re.compile(
    r"(?P<quoted>\\Q.*?(?:\\E|\Z))|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]"
    r"|(?P<opening>\((?:\?P?<[^>]*>|(?!\?)))",
    re.DOTALL,
)


def contains(column: Column, part: Column) -> Mask:
    """Both are text. Their cells are read where they lie, however many pairs each is in."""
    if len(part) == 1 and len(column) != 1 and column.rows is None and part.present[0]:
        return arrow.to_numpy(pc.match_substring(column.texts, part.texts[0].as_py()))
    holds, run = column.present & part.present, runtime.current()
    if not holds.any():
        return holds
    sides = [cells_of(side, len(holds)) for side in (column, part)]

    def arguments(share: slice) -> tuple[PairTexts, PairTexts, Ints, Bytes, Mask]:
        texts, parts = (side._replace(rows=side.rows[share]) for side in sides)
        return texts, parts, np.empty(longest, np.int64), run.cancelled, holds[share]

    longest = part.base.longest_in_bytes
    prepare(find_parts, *arguments(slice(0, 1)))
    run.run(lambda share: find_parts(*arguments(share)), runtime.slices(len(holds), _PAIRS_IN_TASK))
    return holds


def cells_of(column: Column, pairs: int) -> PairTexts:
    rows = np.arange(len(column)) if column.rows is None else column.rows
    rows = np.ascontiguousarray(np.broadcast_to(rows, pairs), np.int64)
    # A kernel is compiled anew for an array that can be written.
    rows.flags.writeable = False
    return PairTexts(*arrow.bytes_of(column.base.array), rows)


def require_pattern(pattern: str) -> None:
    try:
        pc.match_substring_regex(arrow.from_strings([""]), pattern)
    except pa.ArrowInvalid as error:
        hint = "patterns are RE2's, which has no look-around and no back-references"
        raise WhirlError(
            f"{quoted(pattern)} is not a pattern: {str(error).partition(': ')[2]}", hint=hint
        ) from None


def matches(column: Column, pattern: str) -> Mask:
    return arrow.holds(column.texts, pattern)


def capturing(pattern: str, group: int | None) -> str:
    r"""The pattern with one group left, and named, as Arrow wants it. Group 0 is the whole match.

    >>> capturing(r"(\w+)[(]-(\d+)", 2)
    '(?:\\w+)[(]-(?P<part>\\d+)'
    """
    require_pattern(pattern)
    pieces = list(_PIECE.finditer(pattern))
    if any(piece[0] == r"\C" for piece in pieces):
        raise WhirlError(r"`\C` could cut a character in two", hint="write `.` for any character")
    openings = [piece.start() for piece in pieces if piece["opening"]]
    group = min(len(openings), 1) if group is None else group
    if group > len(openings):
        message = f"the pattern has {counted(len(openings), 'group')}, so there is no group {group}"
        raise WhirlError(message, hint="groups count from 1, by their `(`; 0 is the whole match")

    def rewritten(piece: re.Match[str]) -> str:
        if piece["opening"]:
            return "(?P<part>" if group and piece.start() == openings[group - 1] else "(?:"
        return piece[0].removesuffix(r"\E") + r"\E" if piece["quoted"] else piece[0]

    inner = _PIECE.sub(rewritten, pattern)
    return inner if group else f"(?P<part>{inner})"


def extract(column: Column, pattern: str) -> Column:
    """`pattern` comes from `capturing`."""
    return filled(pc.extract_regex(column.texts, pattern).flatten()[0].cast(arrow.TEXT))
