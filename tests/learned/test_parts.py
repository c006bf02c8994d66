"""The matcher's parts, each against a plain version or known values."""

import itertools
import random

import numpy as np
import pytest
from rapidfuzz.distance import OSA
from whirl.similarity.learned import linkage
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.cleaning import clean
from whirl.similarity.learned.guessing import guess_kind
from whirl.similarity.learned.kinds import KINDS
from whirl.similarity.learned.records import spellings_of

from whirl.columns.arrow import from_strings
from whirl.kernels.agreement import DISTANCE, SPELLED_ROWS, compare_spellings


@pytest.mark.parametrize(
    ("kind", "expected", "spellings"),
    [
        ("date", "19840327", "1984-03-27|27/03/1984|27 March 1984|Mar 27, 1984|19840327|27.3.84|27-Mar-84"),
        ("date", "19840327", "1984/3/27|1984-03-27 14:05:00|03/27/1984|March 27th 1984"),
        ("date", None, "1900-01-01|9999-12-31|N/A|soon"),
        ("phone", "2025550143", "(202) 555-0143|+1 202 555 0143|1-202-555-0143|202.555.0143 ext. 7"),
        ("phone", "2079460018", "020 7946 0018|+44 20 7946 0018|+44 (0)20 7946 0018|0044 2079460018"),
        ("phone", None, "0000000000|999-999-9999|none|-"),
        ("amount", "1310.5", "1310.50|$1,310.50|1.310,50 €|EUR 1310,5|1 310.5"),
        ("amount", "-45.1", "-45.10|(45.10)|45.10-"),
        ("code", "inv4217", "INV-004217|inv 4217|Inv4217"),
        ("email", "ann@example.org", "Ann@Example.org| ann+shop@example.org|Ann <ann@example.org>"),
        ("email", None, "noemail@example.org|n/a"),
        ("postcode", "2139", "02139|2139|02139-4307|2139.0"),
        ("name", "jurgen muller", "Jürgen Müller|JUERGEN MUELLER|Dr. Jurgen Muller"),
        ("company", "acme ltd", "Acme Limited|ACME LTD.|Acme, Ltd"),
        ("company", "ooo vega", "Obshchestvo s ogranichennoy otvetstvennostyu Vega|OOO Vega"),
        ("address", "flat 2 #2 14 w 9 st", "Flat 2, 14 West 9th Street|Apt. 2 14 W Ninth St"),
        ("text", None, "Unknown|n/a|N.A.|--|NULL|not known"),
    ],
)
def test_spellings_are_cleaned_to_one(kind, expected, spellings):
    texts = spellings.split("|")
    assert clean(from_strings(texts), KINDS[kind]).texts.to_pylist() == [expected] * len(texts)


@pytest.mark.parametrize(("other", "expected"), [("25/12/2001", "20010403"), ("12/25/2001", "20010304")])
def test_an_ambiguous_date_is_read_as_its_column_has_them(other, expected):
    assert clean(from_strings(["03/04/2001", other]), KINDS["date"]).texts[0].as_py() == expected


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("c1", "ann@example.org|bo@example.com", "email"),
        ("c1", "(202) 555-0143|+44 20 7946 0018", "phone"),
        ("c1", "1984-03-27|2 May 1990", "date"),
        ("DateOfBirth", "19840327|19900502", "birth_date"),
        ("c1", "12.50|7.99", "amount"),
        ("c1", "51.50135|48.85837", "coordinates"),
        ("c1", "EM4 7QT|TH2 9LD", "postcode"),
        ("c1", "4 Kiln Lane|18 Forge Road", "address"),
        ("c1", "Acme Ltd|Tern GmbH", "company"),
        ("c1", "William Pike|Mary Holt", "name"),
        ("c1", "AB-1234|XY-9876", "code"),
        ("c1", "NGC 1234|IC 342", "text"),
        ("LastName", "Pike|Holt", "surname"),
        ("birth_place", "Leeds|York", "place"),
        ("phone", "ask at the desk|see the web", "text"),
    ],
)
def test_kinds_are_guessed(name, cells, kind):
    assert guess_kind(name, from_strings(cells.split("|"))).name == kind


def test_edit_distances_are_those_of_rapidfuzz():
    draw = random.Random(0)
    texts = ["".join(draw.choices("abcжю", k=draw.choice([1, 2, 5, 9, 63, 64]))) for _ in range(40)]
    ones, others = (np.array(side) for side in zip(*itertools.product(range(40), repeat=2), strict=True))
    found = np.empty((SPELLED_ROWS, len(ones)), np.int16)
    compare_spellings(spellings_of(from_strings(texts)), ones, others, np.zeros(256, np.uint64), found)
    assert found[DISTANCE].tolist() == [OSA.distance(one, other) for one in texts for other in texts]


def plain_linkage(probabilities, threshold):
    groups = [[row] for row in range(len(probabilities))]
    while len(groups) > 1:
        one, other = max(
            itertools.combinations(groups, 2), key=lambda two: probabilities[np.ix_(*two)].mean()
        )
        if probabilities[np.ix_(one, other)].mean() < threshold:
            break
        groups = [group for group in groups if group not in (one, other)] + [one + other]
    return {pair for group in groups for pair in itertools.combinations(sorted(group), 2)}


@pytest.mark.parametrize("seed", range(8))
def test_linkage_is_average_linkage_at_every_threshold(seed, monkeypatch):
    monkeypatch.setattr(linkage, "_GRAIN", 1e-9)
    matrix = np.triu(np.random.default_rng(seed).uniform(0.2, 1, (14, 14)) ** 2, 1)
    ones, others = np.triu_indices(14, 1)
    linked = linkage.link(Pairs(ones, others), matrix[ones, others], 14)
    for threshold in (0.1, 0.35, 0.5, 0.8):
        groups = linked.groups(threshold)
        for together in (linked.score(ones, others) >= threshold, groups[ones] == groups[others]):
            found = set(zip(ones[together].tolist(), others[together].tolist(), strict=True))
            assert found == plain_linkage(matrix + matrix.T, threshold)
