"""Says what a matcher learned, and why a pair has its score. Evidence is in bits: each doubles the odds."""

import math
from typing import NamedTuple

import numpy as np

from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.levels import BLANK, DIFFERENT, EQUAL, LEVELS
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.protocols import Evidence

_BIT = math.log(2)


class Lesson(NamedTuple):
    """`constancy` is the share of matches that are equal in the field. The others are in bits."""

    constancy: float
    equal: float
    different: float


def lessons_of(matcher: Matcher) -> list[Lesson]:
    return [
        Lesson(
            float(each.among_matches[EQUAL]),
            *(float(each.worths[level] / _BIT) for level in (EQUAL, DIFFERENT)),
        )
        for each in matcher.weights.fields
    ]


def evidence_for(matcher: Matcher, left: int, right: int) -> Evidence:
    records, weights = matcher.records, matcher.weights
    pair = Pairs(records.of_rows[0][[left]], records.of_rows[1][[right]])
    compared = matcher.comparer.compare(pair if records.is_one_table else Pairs(*np.sort(pair, 0)))
    separate = weights.separately(compared)
    worths, details = weights.together(compared, separate)[:, 0] / _BIT, []
    for field, [level], worth, alone in zip(
        records.fields, compared.levels, worths, separate[:, 0] / _BIT, strict=True
    ):
        line = f"{field.name}: {LEVELS[field.kind.comparison][level].name}"
        line += ", no evidence" if level == BLANK else f", {worth:+.1f} bits"
        details.append(line + ", as another field says much the same" * bool(alone > worth + 0.05))
    summary = f"{worths.sum():+.1f} bits in all"
    if pair.ones[0] == pair.others[0]:
        return Evidence(
            f"{summary}; {'the same row' if left == right else 'copies of one record'}", details=details
        )
    summary += f"; beside the other candidates, a probability of {matcher.alone(pair)[0]:.3f}"
    if records.is_one_table:
        summary += f"; with the rows that each is grouped with, {matcher.linkage.score(*pair)[0]:.3f}"
    return Evidence(summary, details=details)
