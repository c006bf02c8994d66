"""Schema matching: which columns of different sources are one field, by their names and by what they hold."""

import math
from collections import Counter
from collections.abc import Sequence, Set
from itertools import combinations

from whirl.linkage.schema.profile import Profile

_ENOUGH = 0.3
# Two columns of one of these kinds are likely to be the same thing, though no value is in both samples.
_TELLING = {"email", "phone", "postcode", "address", "given_name", "surname", "name", "company"}
_TELLING |= {"birth_date", "barcode", "doi", "iban", "lei", "vat", "website"}
_PART_OF = 0.4


def match_columns(columns: Sequence[Profile], sources: Sequence[Set[int]]) -> list[list[int]]:
    """The columns of each field. Each column is filled in some `sources`. The best fits are settled first."""
    fields = {at: [at] for at in range(len(columns))}
    rivals = [
        (one, other) for one, other in combinations(fields, 2) if sources[one].isdisjoint(sources[other])
    ]
    for fit, one, other in sorted((-_fit(columns[one], columns[other]), one, other) for one, other in rivals):
        both = fields[one] + fields[other]
        if -fit >= _ENOUGH and all(sources[a].isdisjoint(sources[b]) for a, b in combinations(both, 2)):
            fields |= dict.fromkeys(both, both)
    # A column that is left over, such as `first`, joins a field if another source has its words there.
    for part in [at for at, field in fields.items() if len(field) == 1]:
        gains = [
            (_share_within(columns[part], columns[whole], columns[partner]), partner)
            for partner, field in fields.items()
            for whole in field
            if sources[part] <= sources[partner] and is_whole(whole, field, sources)
            if sources[whole].isdisjoint(sources[part])
        ]
        if gains and max(gains)[0] >= _PART_OF:
            fields[part] = fields[max(gains)[1]]
            fields[part].append(part)
    return sorted(map(list, {tuple(sorted(field)) for field in fields.values()}))


def is_whole(column: int, field: Sequence[int], sources: Sequence[Set[int]]) -> bool:
    """Whether its sources have no other column in the field."""
    return all(other == column or sources[other].isdisjoint(sources[column]) for other in field)


def _fit(one: Profile, other: Profile) -> float:
    is_numbered = one.header.rstrip("0123456789 ") in ("c", "col", "column", "field", "v", "x", "")
    if one.header.replace(" ", "") == other.header.replace(" ", "") and not is_numbered:
        return 3.0
    kinds = one.kind, other.kind
    if _family(one) != _family(other):
        return 0.0
    content = _cosine(one.values, other.values)
    words, other_words = set(one.header.split()), set(other.header.split())
    by_name = len(words & other_words) / max(len(words | other_words), 1)
    if "number" in (kind.name for kind in kinds):
        # Any two columns of small numbers have values in common.
        return content * by_name + content**4 / 2
    by_kind = _ENOUGH * (kinds[0].name == kinds[1].name and kinds[0].name in _TELLING)
    is_person = all(kind.role in ("given", "who") for kind in kinds) and "name" in (
        one.kind.name,
        other.kind.name,
    )
    by_content = content * (2 if _family(one) in ("words", "spelling") else 0.5)
    return by_content + by_name / 2 + by_kind + 0.1 * is_person


def _family(profile: Profile) -> str:
    """Only kinds of one family can be one field."""
    kind = profile.kind
    if kind.name in ("date", "birth_date", "amount", "coordinates"):
        return kind.role
    return "words" if kind.splits == "words" else "spelling"


def _cosine(one: Counter[str], other: Counter[str]) -> float:
    """Of the roots of the counts, so that no common word decides."""
    product = sum(math.sqrt(count * other[word]) for word, count in one.items())
    return product / math.sqrt(one.total() * other.total() or 1)


def _share_within(part: Profile, whole: Profile, partner: Profile) -> float:
    if (whole.kind.name, {part.kind.name, partner.kind.name}) == ("name", {"given_name", "surname"}):
        return 1.0
    if whole.kind.splits != "words" or _length(whole) < _length(partner) + 0.3 * _length(part):
        return 0.0
    return sum(count for word, count in part.words.items() if word in whole.words) / (part.words.total() or 1)


def _length(profile: Profile) -> float:
    return sum(len(text.split()) for text in profile.sample.texts.to_pylist()) / max(len(profile.sample), 1)
