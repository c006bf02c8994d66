"""Regular expressions over columns. Arrow compiles one at every use, so a few texts go to Python's own.

A pattern must therefore mean the same to both: it has no Unicode classes, and no literal dollar sign.
"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask
from whirl.support import runtime

# Most of what is not ASCII is a letter.
_SIGNS = r"\x00-/:-@\[-`{-\x{bf}\x{2000}-\x{2bff}"
SIGN, LETTER = f"[{_SIGNS}]", f"[^{_SIGNS}0-9]"
# Thai, Lao, kana and Han put no space between words.
UNSPACED = "[\u0e00-\u0eff\u3005\u3040-\u30ff\u3400-\u9fff]"
# Python's engine can take quadratic time, so long texts stay with Arrow.
_FEW, _SHORT = 12, 200


def holds(texts: pa.Array, pattern: str) -> Mask:
    if (few := as_few(texts)) is None:
        return np.concatenate(runtime.in_parts(lambda part: arrow.holds(texts[part], pattern), len(texts)))
    return np.array([text is not None and bool(compiled(pattern).search(text)) for text in few], np.bool_)


def holds_among(texts: pa.Array, could: Mask, pattern: str) -> Mask:
    """For a pattern that only a few texts `could` hold, since each search has a fixed cost."""
    found = could.copy()
    if could.any():
        found[could] = holds(texts.filter(arrow.from_numpy(could)), pattern)
    return found


def replaced(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Replacing costs many times what searching does, and most texts have nothing to replace."""
    if (few := as_few(texts)) is not None:
        new = [text and compiled(pattern).sub(replacement, text) for text in few]
        return texts if new == few else arrow.from_strings(new)
    if not (matching := holds(texts, pattern)).any():
        return texts
    found = arrow.from_numpy(matching)
    return pc.replace_with_mask(
        texts, found, pc.replace_substring_regex(texts.filter(found), pattern, replacement)
    )


def replaced_in_turn(texts: pa.Array, steps: Sequence[tuple[str, str]]) -> pa.Array:
    """For many patterns, of which a text holds few. Each half of them sees only the texts that need it."""
    if len(steps) <= 1:
        return replaced(texts, *steps[0]) if steps else texts
    if not (matching := holds(texts, "|".join(pattern for pattern, _ in steps))).any():
        return texts
    some = texts.filter(arrow.from_numpy(matching))
    for half in (steps[: len(steps) // 2], steps[len(steps) // 2 :]):
        some = replaced_in_turn(some, half)
    return arrow.replaced(texts, matching, some)


def numbers_in(texts: pa.Array, pattern: str) -> tuple[Ints, ...]:
    """The rows that match, and each named group's number."""
    if (few := as_few(texts)) is not None:
        matches = (compiled(pattern).search(text or "") for text in few)
        rows = [(row, *map(int, match.groups())) for row, match in enumerate(matches) if match]
        return tuple(np.array(rows, np.int64).reshape(-1, 1 + compiled(pattern).groups).T)
    found = pc.extract_regex(texts, pattern)
    numbers = (arrow.to_numpy(part.cast(pa.int64())) for part in found.drop_null().flatten())
    return np.flatnonzero(arrow.validity(found)), *numbers


def bits_of(texts: pa.Array, patterns: Sequence[str]) -> Ints:
    """For each text, a bit for each pattern that it holds, in any case."""
    bits = np.zeros(len(texts), np.int64)
    if len(marked := np.flatnonzero(holds(texts, "(?i)" + "|".join(patterns)))):
        some = texts.take(arrow.from_numpy(marked))
        bits[marked] = sum(holds(some, f"(?i){pattern}") << bit for bit, pattern in enumerate(patterns))
    return bits


def joined(pieces: pa.Array, offsets: Ints) -> pa.Array:
    """A text for each range of the pieces, with spaces between them."""
    return pc.binary_join(pa.LargeListArray.from_arrays(arrow.from_numpy(offsets), pieces), arrow.scalar(" "))


def as_few(texts: pa.Array) -> list[str | None] | None:
    """The texts, if they are so few that Python is through with them before Arrow has started."""
    if len(texts) > _FEW:
        return None
    few: list[str | None] = texts.to_pylist()
    return few if all(len(text or "") <= _SHORT for text in few) else None


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """As Arrow's engine reads it."""
    pattern = re.sub(r"\\x\{(\w+)\}", lambda found: rf"\u{found[1]:0>4}", pattern)
    return re.compile(pattern.replace("$", r"\Z"), re.ASCII)
