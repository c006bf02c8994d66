"""How each kind is detected, and brings its values to one spelling."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.linkage.stages import detected, stack_of
from whirl.columns import arrow
from whirl.linkage.kinds import registry
from whirl.linkage.records import Normalizer, normalize

PIECES = """
    0 007 12 3rd 4b 2024 1.234,5 9999999 +44 00 e5 x ext # / - . , @ < > ( ) $ € & ' N/A unknown Dr Jr III
    Müller Mueller Hauptstraße Road apt Flat limited liability company Oct mailto: 東京 Я 03/04/1980
    1980-04-03
"""
PIECES = [*PIECES.split(), *"   \n\t\u00a0\u2019"]


def normalized(kind, texts):
    records = normalize(stack_of([{"c1": text} for text in texts], kinds=[kind]))
    values = [*records.to_arrow()["c1"].to_pylist(), None]
    return [values[record] for record in records.of_rows[0]]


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
def test_spellings_are_normalized_to_one(kind, expected, spellings):
    texts = spellings.split("|")
    assert normalized(kind, texts) == [expected] * len(texts)


@pytest.mark.parametrize(("other", "expected"), [("25/12/2001", "20010403"), ("12/25/2001", "20010304")])
def test_an_ambiguous_date_is_read_as_its_column_has_them(other, expected):
    assert normalized("date", ["03/04/2001", other])[0] == expected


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
def test_kinds_are_detected(name, cells, kind):
    assert detected(name, cells.split("|")) == kind


@pytest.mark.parametrize("kind", registry.names())
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_text_alone_is_normalized_as_in_a_column(kind, text):
    """A few texts do without Arrow's expressions."""
    alone, among = (
        registry.kind_named(kind).normalize(arrow.from_strings([text] * count)) for count in (1, 20)
    )
    assert alone.texts[0].as_py() == among.texts[0].as_py()


def test_records_print():
    rows = [{"name": "Dr. Ann Lee", "phone": "N/A"}, {"name": "Bo Chan", "phone": "(202) 555-0143"}]
    assert str(normalize(stack_of(rows + rows, kinds=["name", "phone"]))).splitlines() == [
        "record  name     phone",
        "0       bo chan  2025550143",
        "1       ann lee",
        "2 rows",
    ]


@pytest.mark.parametrize("name", registry.names())
def test_a_text_alone_is_read_as_it_is_in_a_column(name):
    texts = [
        *(
            "Dr. Ann-Marie O'Neil Jr.",
            "MÜLLER, Jürgen",
            "Flat 3/12 Kiln Road NW",
            "Hauptstraße 007b",
            "21st St",
        ),
        *(
            "Oxbow Limited Liability Company",
            "Mr",
            "0.5 kg, v2.10",
            "東京都港区1丁目2番3号",
            "Иван  Петров",
            "a\tb",
        ),
        *(
            "+44 (0)113 496 0000",
            "(555) 010-9999 x12",
            "0113 496 0001; 0113 496 0002",
            "A@b.example",
            "-1,50",
        ),
        *(
            "1990-01-13",
            "13/01/1990",
            "1990",
            "3 March 2020 10:15",
            "LS1 4AB",
            "53.8, -1.55",
            "https://b.example/",
        ),
    ]
    read = Normalizer(registry.kind_named(name), arrow.from_strings([]))

    def cells(texts):
        found = read(arrow.from_strings(texts)).take(np.arange(len(texts)))
        return list(zip(found.texts.to_pylist(), found.tags.tolist(), strict=True))

    assert [cells([text])[0] for text in texts] == cells(texts)
