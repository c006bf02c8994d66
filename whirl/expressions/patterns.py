"""Looks for parts and regular expressions in texts. Arrow uses RE2, whose time is linear in the text."""

import re
import sys
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Bytes, Ints, Mask
from whirl.columns.column import Column
from whirl.errors import WhirlError, counted, quoted
from whirl.expressions.strings import filled
from whirl.kernels.jit.compiler import prepare
from whirl.kernels.strings.substrings import PairTexts, find_parts
from whirl.support import runtime

_PAIRS_IN_TASK = 2**16
# Where a `(` can stand in a valid pattern: in quoted text, an escape, a class, or a group's opening.
_PIECE = re.compile(
    r"(?P<quoted>\\Q.*?(?:\\E|\Z))|\\.|(?P<set>\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\])"
    r"|(?P<opening>\((?:\?P?<[^>]*>|(?!\?)))",
    re.DOTALL,
)
_IN_SET = re.compile(r"\\.", re.DOTALL)
# Each ends with a class, so that a dash after it starts no range.
_CLASSES = {r"\w": r"\pL_\pN", r"\s": r"\t-\r\x1c-\x1f\x85\pZ"}
# Where case is ignored, RE2 takes the mark U+0345 for the letter iota.
_COMPLEMENTS = {r"\W": r"[^\w\u0345]+", r"\S": r"\S+"}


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


def for_every_script(pattern: str) -> str:
    r"""The pattern, checked, with the `\w` and `\s` of Python. RE2's own know only ASCII.

    >>> for_every_script(r"\w[\w-]")
    '[\\pL_\\pN][\\pL_\\pN-]'
    """

    def widened(piece: re.Match[str]) -> str:
        if piece["set"]:
            return _IN_SET.sub(lambda member: _members(member[0]), piece[0])
        if piece[0].lower() in _CLASSES:
            return f"[{'^' * piece[0].isupper()}{_CLASSES[piece[0].lower()]}]"
        return piece[0]

    _require_valid(pattern, pattern, "patterns are RE2's, which has no look-around and no back-references")
    wide = _PIECE.sub(widened, pattern)
    _require_valid(wide, pattern, r"repeat `\w` less often, or write `[[:word:]]`, which knows only ASCII")
    return wide


@cache
def _members(escape: str) -> str:
    """What it stands for between square brackets. There RE2 cannot negate several classes at once."""
    if escape not in _COMPLEMENTS:
        return _CLASSES.get(escape, escape)
    runs = re.finditer(_COMPLEMENTS[escape], "".join(map(chr, range(sys.maxunicode + 1))))
    return "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs)


def _require_valid(pattern: str, written: str, hint: str) -> None:
    try:
        pc.match_substring_regex(arrow.from_strings([""]), pattern)
    except pa.ArrowInvalid as error:
        reason = str(error).partition(": ")[2]
        raise WhirlError(f"{quoted(written)} is not a pattern: {reason}", hint=hint) from None


def matches(column: Column, pattern: str) -> Mask:
    """`pattern` comes from `for_every_script`."""
    return arrow.holds(column.texts, pattern)


def capturing(pattern: str, group: int | None) -> str:
    r"""The pattern with one group left, and named, as Arrow wants it. Group 0 is the whole match.

    >>> capturing(r"(.+)[(]-(\d+)", 2)
    '(?:.+)[(]-(?P<part>\\d+)'
    """
    pattern = for_every_script(pattern)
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
