"""Puts each field of a pair in a level of agreement, and says how common each level usually is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.kernels import agreement as aligned
from whirl.similarity.learned.kinds import Comparison
from whirl.similarity.learned.records import Field

Levels = NDArray[np.int8]


class Level(NamedTuple):
    """`likeness` is from 0 to 1. `among_matches` is its share of those that are not equal, and
    `among_others` how many times as often as equality it comes by chance."""

    name: str
    likeness: float
    among_matches: float
    among_others: float


BLANK, EQUAL, DIFFERENT = 0, 1, 2
_COMMON = (Level("blank", 0.5, 0, 0), Level("equal", 1, 0, 1), Level("different", 0, 0.12, 0))
_DAYS = ((3, "3 days", 0.03, 3), (10, "10 days", 0.02, 7), (31, "a month", 0.01, 20))
_SHARES = (0.003, 0.01, 0.03, 0.1, 0.3)
_DEGREES = (0.0002, 0.001, 0.005, 0.02, 0.1)
_GRADES = (0.25, 0.45, 0.6, 0.75, 0.87)

LEVELS: dict[Comparison, tuple[Level, ...]] = {
    "words": (
        *_COMMON,
        Level("barely alike", 0.3, 0.06, 100),
        Level("partly alike", 0.5, 0.1, 20),
        Level("alike", 0.65, 0.15, 4),
        Level("very alike", 0.8, 0.22, 1),
        Level("nearly equal", 0.92, 0.2, 0.5),
        Level("one within the other", 0.75, 0.1, 3),
        Level("in another column", 0.85, 0.03, 0.3),
        Level("alike, but for a number or a name", 0.15, 0.02, 0),
    ),
    "spelling": (
        *_COMMON[:2],
        Level("different", 0, 0.35, 0),
        Level("the same beginning", 0.35, 0.07, 30),
        Level("two typos", 0.5, 0.1, 20),
        Level("one typo", 0.75, 0.38, 4),
        Level("one within the other", 0.85, 0.1, 0.5),
        Level("neighbouring numbers", 0.15, 0.03, 0),
    ),
    "date": (
        *_COMMON[:2],
        Level("different", 0, 0.2, 0),
        Level("two typos", 0.4, 0.1, 200),
        Level("one typo", 0.75, 0.35, 20),
        Level("day and month swapped", 0.9, 0.1, 1),
        *(
            Level(
                f"{name} {way}{typo}",
                0.75 if typo else 0.6 - days / 100,
                share * (2 if typo else 0.5),
                times / 2,
            )
            for days, name, share, times in _DAYS
            for way in ("before", "after")
            for typo in ("", ", or one typo")
        ),
    ),
    "amount": (
        *_COMMON[:2],
        Level("different", 0, 0.2, 0),
        *(Level(f"within {share:.1%}", 0.9 - at / 6, 0.16, share * 300) for at, share in enumerate(_SHARES)),
    ),
    "position": (
        *_COMMON[:2],
        Level("different", 0, 0.03, 0),
        *(
            Level(f"within {degrees * 111_000:,.0f} m", 0.95 - at / 5, 0.5 / 2**at, degrees * 3000)
            for at, degrees in enumerate(_DEGREES)
        ),
    ),
}
# The last level of these is near in spelling and yet tells things apart.
CONFLICTS = {"words": len(LEVELS["words"]) - 1, "spelling": len(LEVELS["spelling"]) - 1}
_WITHIN, _MOVED = CONFLICTS["words"] - 2, CONFLICTS["words"] - 1


def word_levels(field: Field, found: NDArray[np.float32]) -> Levels:
    """From the rows of `align_words`. Blank and equal values are left to the caller."""

    def both(row: int) -> NDArray[np.float32]:
        return found[row : row + 2]

    mass, edit = both(aligned.MASS).clip(1e-6), found[aligned.EDIT]
    shared, anywhere = (both(row).sum(0) / mass.sum(0) for row in (aligned.FOUND, aligned.FOUND_ANYWHERE))
    likeness = np.maximum(shared, 2 * edit - 1.05)
    levels: Levels = (DIFFERENT + np.searchsorted(_GRADES, likeness, "right")).astype(np.int8)
    levels[(likeness < _GRADES[3]) & ((both(aligned.FOUND) / mass).max(0) > 0.95)] = _WITHIN
    levels[(likeness < _GRADES[2]) & (anywhere > 0.9)] = _MOVED
    lost = both(aligned.WORDS_LOST if field.kind.name == "name" else aligned.MARKS_LOST)
    is_short = mass.sum(0) < 20
    levels[(lost.min(0) > 0) & (likeness >= _GRADES[1]) & is_short] = CONFLICTS["words"]
    levels[(shared > 0.999) | ((edit == 1) & (shared > 0.89) & is_short)] = EQUAL
    return levels


def spelling_levels(field: Field, ones: Ints, others: Ints) -> Levels:
    distance, prefix, suffix, shorter = _spelled(field, ones, others)
    is_within = (np.maximum(prefix, suffix) == shorter) & (shorter >= 2) & (distance >= 2)
    tests = [
        is_within,
        (distance <= 1) & (shorter > 1),
        (distance == 2) & (shorter > 4),
        2 * prefix >= shorter.clip(4),
    ]
    is_next = (prefix + 2 >= shorter) & (distance <= 2) & (shorter > 3) & (field.kind.name == "code")
    return np.select([is_next & ~is_within, *tests], [CONFLICTS["spelling"], 6, 5, 4, 3], DIFFERENT).astype(
        np.int8
    )


def date_levels(field: Field, ones: Ints, others: Ints, is_signed: bool) -> Levels:
    """Between two tables it matters which date is the later: a payment follows its invoice."""
    assert field.numbers is not None
    distance = _spelled(field, ones, others)[aligned.DISTANCE]
    days = field.numbers[others] - field.numbers[ones]
    span = np.searchsorted([limit for limit, *_ in _DAYS], np.abs(days))
    near = 6 + 4 * span + 2 * ((days > 0) & is_signed) + (distance == 1)
    one, other = field.dates[ones], field.dates[others]
    is_swapped = one == other // 10_000 * 10_000 + other % 100 * 100 + other // 100 % 100
    is_swapped |= one % 1_000_000 == other % 1_000_000
    tests = [is_swapped, span < len(_DAYS), distance == 1, distance == 2]
    return np.select(tests, [5, near, 4, 3], DIFFERENT).astype(np.int8)


def number_levels(field: Field, ones: Ints, others: Ints) -> Levels:
    assert field.numbers is not None
    one, other = field.numbers[ones], field.numbers[others]
    apart: Floats = np.abs(one - other)
    is_amount = field.kind.comparison == "amount"
    if is_amount:
        apart /= np.maximum(np.abs(one), np.abs(other))
    steps = np.searchsorted(_SHARES if is_amount else _DEGREES, apart)
    return np.where(steps < len(_SHARES), DIFFERENT + 1 + steps, DIFFERENT).astype(np.int8)


def _spelled(field: Field, ones: Ints, others: Ints) -> NDArray[np.int16]:
    found = np.empty((aligned.SPELLED_ROWS, len(ones)), np.int16)
    aligned.compare_spellings(field.spellings, ones, others, np.zeros(256, np.uint64), found)
    return found
