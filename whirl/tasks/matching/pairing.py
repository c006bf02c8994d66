"""Pairs the columns of two tables, by their names and by what they hold."""

import math
from collections import Counter
from collections.abc import Mapping

from whirl.tasks.matching.survey import Survey

# The columns of each table that make one field. Several are read as one text.
Pair = tuple[list[int], list[int]]

_ENOUGH = 0.3
# Two columns of one of these kinds are likely to be the same thing, though no value is in both samples.
_TELLING = ("email", "phone", "postcode", "address", "given_name", "surname", "name", "company")
_PART_OF = 0.4


def pair_columns(left: Mapping[int, Survey], right: Mapping[int, Survey]) -> list[Pair]:
    """The best fits first. A column that is left over joins a field if the other table has it there."""
    fits = [(-_fit(one, other), at, place) for at, one in left.items() for place, other in right.items()]
    pairs: list[Pair] = []
    for fit, at, place in sorted(fits):
        if -fit >= _ENOUGH and not any(at in ones or place in others for ones, others in pairs):
            pairs.append(([at], [place]))
    for side, (own, opposite) in enumerate(((left, right), (right, left))):
        for at, survey in own.items():
            if any(at in pair[side] for pair in pairs):
                continue
            # Its words must be what the other table's column has beyond its partner.
            gains = [
                (_share_within(survey, opposite[pair[1 - side][0]], own[pair[side][0]]), place)
                for place, pair in enumerate(pairs)
                if len(pair[1 - side]) == 1
            ]
            if gains and max(gains)[0] >= _PART_OF:
                pairs[max(gains)[1]][side].append(at)
    return sorted((sorted(ones), sorted(others)) for ones, others in pairs)


def _fit(one: Survey, other: Survey) -> float:
    is_numbered = one.header.rstrip("0123456789 ") in ("c", "col", "column", "field", "v", "x", "")
    if one.header.replace(" ", "") == other.header.replace(" ", "") and not is_numbered:
        return 3.0
    kinds = one.kind, other.kind
    if kinds[0].comparison != kinds[1].comparison:
        return 0.0
    content = _cosine(one.profile, other.profile)
    words, other_words = set(one.header.split()), set(other.header.split())
    by_name = len(words & other_words) / max(len(words | other_words), 1)
    if "number" in (kind.name for kind in kinds):
        # Any two columns of small numbers have values in common.
        return content * by_name + content**4 / 2
    by_kind = _ENOUGH * (kinds[0] == kinds[1] and kinds[0].name in _TELLING)
    is_person = all(kind.role in ("given", "who") for kind in kinds) and "name" in (
        kind.name for kind in kinds
    )
    return (
        content * (2 if kinds[0].comparison in ("words", "spelling") else 0.5)
        + by_name / 2
        + by_kind
        + 0.1 * is_person
    )


def _cosine(one: Counter[str], other: Counter[str]) -> float:
    """Of the roots of the counts, so that no common word decides."""
    product = sum(math.sqrt(count * other[word]) for word, count in one.items())
    return product / math.sqrt(one.total() * other.total() or 1)


def _share_within(part: Survey, whole: Survey, partner: Survey) -> float:
    if whole.kind.comparison != "words" or _length(whole) < _length(partner) + 0.3 * _length(part):
        return 0.0
    return sum(count for word, count in part.words.items() if word in whole.words) / (part.words.total() or 1)


def _length(survey: Survey) -> float:
    return sum(len(text.split()) for text in survey.sample.to_pylist()) / max(len(survey.sample), 1)
