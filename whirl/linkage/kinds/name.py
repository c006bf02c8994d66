"""The names of people: whole, given, or family."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Mask
from whirl.linkage.kinds import wordlists
from whirl.linkage.kinds.base import SUGGESTED, Role, Sample
from whirl.linkage.kinds.patterns import bits_of, replaced
from whirl.linkage.kinds.values import Alignment, Normalized, ValuePairs
from whirl.linkage.kinds.words import WordKind

_SEXES = [rf"(^|,)\s*({'|'.join(titles)})[. ]" for titles in (wordlists.MEN, wordlists.WOMEN)]


class PersonalName(WordKind):
    """Its tag is the sex that a title shows."""

    role: Role = "given"
    identifies = False
    short_forms: ClassVar[Mapping[str, str]] = {
        **wordlists.GENERATIONS,
        **dict.fromkeys(wordlists.TITLES, ""),
        "ii": "2",
        "iii": "3",
    }
    has_nicknames = by_sound = True

    def normalize(self, texts: pa.Array) -> Normalized:
        # The y between two surnames is as often left out.
        words = super().normalize(replaced(texts, r"(\S\S) y (\S\S)", r"\1 \2")).texts
        return Normalized(words, bits_of(texts, _SEXES))


class FullName(PersonalName):
    name, identifies = "name", True
    header = (
        r"full ?name|person|contact|customer|patient|author|employee|member|kunde|cliente?\b"
        r"|nom(bre|e)? complet|фио|氏名|姓名"
    )
    chance, constancy, most_different = 0.0001, 0.6, 0.05

    def detect(self, header: str, sample: Sample) -> float:
        return self._is_likely(header, sample) if sample.mean_words > 1.5 or not len(sample) else 0

    def _is_likely(self, header: str, sample: Sample) -> float:
        """Titles aside, names are short. A header such as `customer` may also be over firms."""
        titled = sample.share_with(set(wordlists.TITLES), slice(1))
        if sample.mean_words - titled >= 4.5 or sample.share(r"\d") >= 0.1:
            return 0
        is_short = sample.mean_words - titled < 3.5
        is_known = sample.share_with(wordlists.given_names()) > (0.35 if is_short else 0.9) or titled > 0.5
        return SUGGESTED * (is_known or (is_short and self.is_named(header)))

    def normalize(self, texts: pa.Array) -> Normalized:
        """`Family, Given` is turned round, unless what follows the comma is a suffix."""
        parts = r"^([^,;]+),\s*([^,;]+?)\s*$"
        texts = replaced(texts, r"(?i),(\s*(jr|sr|ii|iii|phd|md|esq)\b)", r" \1")
        return super().normalize(replaced(texts, parts, r"\2 \1"))

    def both_differ(self, aligned: Alignment) -> Mask:
        return np.asarray(aligned.words_lost.min(0) > 0)

    def contradicts(self, pairs: ValuePairs) -> Mask:
        return super().contradicts(pairs) | _last_two_swapped(pairs, 3)


class GivenName(PersonalName):
    name = "given_name"
    header = (
        r"(first|given|fore|middle|christian|\bf|\bm) ?name|name (first|given|middle)"
        r"|^(first|given|middle)$|vorname|prenom|voornaam|fornamn|imie|^имя$|^名$"
    )
    chance, constancy, most_different = 0.005, 0.75, 0.1

    def detect(self, header: str, sample: Sample) -> float:
        is_single = 0 < sample.mean_words <= 1.5
        return max(super().detect(header, sample), FullName()._is_likely(header, sample) * is_single)


class Surname(PersonalName):
    name, role = "surname", "who"
    header = (
        r"(last|family|sur|maiden|\bl) ?name|name (last|family)|^(last|family)$|nachname|familienname"
        r"|nom de famille|apellido|cognome|sobrenome|achternaam|efternamn|nazwisko|фамилия|^姓$"
    )
    chance, constancy, most_different = 0.002, 0.8, 0.15

    def contradicts(self, pairs: ValuePairs) -> Mask:
        return super().contradicts(pairs) | _last_two_swapped(pairs, 2)


def _last_two_swapped(pairs: ValuePairs, fewest_words: int) -> Mask:
    """The father's surname comes before the mother's, so the other order is another family."""
    assert pairs.values.words is not None
    offsets, words = pairs.values.words
    one, other = offsets[pairs.ones + 1], offsets[pairs.others + 1]
    are_long = np.minimum(one - offsets[pairs.ones], other - offsets[pairs.others]) >= fewest_words
    is_swapped = (words[one - 1] == words[other - 2]) & (words[one - 2] == words[other - 1])
    return np.asarray(are_long & is_swapped & (words[one - 1] != words[one - 2]))
