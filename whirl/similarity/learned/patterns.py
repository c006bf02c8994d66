"""The regular expressions of cleaning. Arrow compiles one at every use, so a text or two go to Python's own.

A pattern must therefore mean the same to both: it has no Unicode classes, and no literal dollar sign.
"""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask

# Python's engine can take quadratic time, so long texts stay with Arrow.
_FEW, _SHORT = 2, 200


def holds(texts: pa.Array, pattern: str) -> Mask:
    if (few := as_few(texts)) is not None:
        return np.array(
            [text is not None and bool(_compiled(pattern).search(text)) for text in few], np.bool_
        )
    return arrow.holds(texts, pattern)


def replaced(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Replacing costs many times what searching does, and most texts have nothing to replace."""
    if (few := as_few(texts)) is not None:
        new = [text and _compiled(pattern).sub(replacement, text) for text in few]
        return texts if new == few else arrow.from_strings(new)
    if not (matching := holds(texts, pattern)).any():
        return texts
    found = arrow.from_numpy(matching)
    return pc.replace_with_mask(
        texts, found, pc.replace_substring_regex(texts.filter(found), pattern, replacement)
    )


def numbers_in(texts: pa.Array, pattern: str) -> tuple[Ints, ...]:
    """The rows that match, and each named group's number."""
    if (few := as_few(texts)) is not None:
        matches = (_compiled(pattern).search(text or "") for text in few)
        rows = [(row, *map(int, match.groups())) for row, match in enumerate(matches) if match]
        return tuple(np.array(rows, np.int64).reshape(-1, 1 + _compiled(pattern).groups).T)
    found = pc.extract_regex(texts, pattern)
    numbers = (arrow.to_numpy(part.cast(pa.int64())) for part in found.drop_null().flatten())
    return np.flatnonzero(arrow.validity(found)), *numbers


def stepped(text: str, steps: Iterable[tuple[str, str]]) -> str:
    """One short text, after each pattern has been replaced in turn."""
    for pattern, replacement in steps:
        text = _compiled(pattern).sub(replacement, text)
    return text


def as_few(texts: pa.Array) -> list[str | None] | None:
    if len(texts) > _FEW:
        return None
    few: list[str | None] = texts.to_pylist()
    return few if all(len(text or "") <= _SHORT for text in few) else None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """As Arrow's engine reads it."""
    pattern = re.sub(r"\\x\{(\w+)\}", lambda found: rf"\u{found[1]:0>4}", pattern)
    return re.compile(pattern.replace("$", r"\Z"), re.ASCII)
