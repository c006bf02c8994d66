"""Says what a matcher learned, and why a pair has its score. Evidence is in bits: each doubles the odds."""

import math
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Ints
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.evidence import Worths
from whirl.similarity.learned.levels import BLANK, DIFFERENT, EQUAL, LEVELS, Levels
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.protocols import Evidence

BIT = math.log(2)


class Lesson(NamedTuple):
    """`constancy` is the share of matches that are equal in the field. The others are in bits."""

    constancy: float
    equal: float
    different: float


def lessons_of(matcher: Matcher) -> list[Lesson]:
    return [
        Lesson(
            float(each.among_matches[EQUAL]),
            *(float(each.worths[level] / BIT) for level in (EQUAL, DIFFERENT)),
        )
        for each in matcher.weights.fields
    ]


class Testimony(NamedTuple):
    """For each field and pair: its level of agreement, and its bits beside the other fields and `alone`."""

    levels: Levels
    bits: Worths
    alone: Worths


def testimony_on(matcher: Matcher, left: Ints, right: Ints) -> Testimony:
    """Of pairs of rows. All is blank where a row is."""
    records, weights = matcher.records, matcher.weights
    pairs = Pairs(records.of_rows[0][left], records.of_rows[1][right])
    shape, filled = (len(records.fields), len(left)), np.flatnonzero(np.minimum(*pairs) >= 0)
    found = Testimony(
        np.full(shape, BLANK, np.int8), np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    )
    pairs = pairs.take(filled)
    compared = matcher.comparer.compare(pairs if records.is_one_table else Pairs(*np.sort(pairs, 0)))
    separate = weights.separately(compared)
    found.levels[:, filled], found.alone[:, filled] = compared.levels, separate / BIT
    found.bits[:, filled] = weights.together(compared, separate) / BIT
    return found


def evidence_for(matcher: Matcher, left: int, right: int) -> Evidence:
    rows = np.array([left]), np.array([right])
    records, pair, details = matcher.records, matcher.nodes.pairs(*rows), []
    levels, worths, separate = (part[:, 0] for part in testimony_on(matcher, *rows))
    for field, level, worth, alone in zip(records.fields, levels, worths, separate, strict=True):
        line = f"{field.name}: {LEVELS[field.kind.comparison][level].name}"
        line += ", no evidence" if level == BLANK else f", {worth:+.1f} bits"
        details.append(line + ", as another field says much the same" * bool(alone > worth + 0.05))
    details += _on_meaning(matcher, Pairs(records.of_rows[0][rows[0]], records.of_rows[1][rows[1]]))
    summary = f"{worths.sum():+.1f} bits in all"
    if pair.ones[0] == pair.others[0]:
        return Evidence(
            f"{summary}; {'the same row' if left == right else 'copies of one record'}", details=details
        )
    if ruling := matcher.rulings.about(pair)[0]:
        return Evidence(f"{summary}; the answers say {'yes' if ruling > 0 else 'no'}", details=details)
    taught = "" if matcher.model.correction is None else " and as answers have taught"
    summary += f"; beside the other candidates{taught}, a probability of {matcher.alone(pair)[0]:.3f}"
    if records.is_one_table:
        summary += f"; with the rows that each is grouped with, {matcher.linkage.score(*pair)[0]:.3f}"
    return Evidence(summary, details=details)


def _on_meaning(matcher: Matcher, pair: Pairs) -> list[str]:
    meanings, verdicts, count = matcher.setting.meanings, matcher.verdicts, matcher.records.count
    if meanings is None or verdicts.shifts is None or np.min(pair) < 0:
        return []
    shifts = verdicts.shifts[verdicts.compared.pairs.take(verdicts.open).keys(count) == pair.keys(count)]
    [cosine] = meanings.vectors.cosines(pair.ones, meanings.vectors, pair.others)
    return [f"meaning: a cosine of {cosine:.2f}, {shift / BIT:+.1f} bits more" for shift in shifts]
