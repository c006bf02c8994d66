"""Spellings of one thing are grouped and look-alikes are not, alone and among many other rows."""

import pytest

import whirl
from tests.linkage.people import f1, groups_of, pairs_of, table
from tests.linkage.stages import stack_of
from whirl.linkage.matcher import fit

# Columns, and then the rows of each group.
CASES = {
    "flat letters": (
        "address|postcode",
        ["Flat B, 31 Heron Mill Road|KT7 2PW", "FLAT B 31 HERON MILL RD|KT72PW"],
        ["Flat D, 31 Heron Mill Road|KT7 2PW"],
    ),
    "house numbers": (
        "address|postcode",
        ["12 Saffron Orchard Avenue, Wexcombe|WX3 8JN", "12 Saffron Orchard Ave, Wexcombe|WX3 8JN"],
        ["16 Saffron Orchard Avenue, Wexcombe|WX3 8JN"],
    ),
    "flat and house exchanged": (
        "address",
        ["Apartment 5, 22 Tanner Lane", "Apt 5 22 Tanner Ln"],
        ["Apartment 22, 5 Tanner Lane"],
    ),
    "numerals": (
        "company",
        ["Harrowfield Venture Fund III LLC", "Harrowfield Venture Fund III, L.L.C."],
        ["Harrowfield Venture Fund IV LLC"],
    ),
    "a long legal form": (
        "company",
        ["Tessaro Gesellschaft mit beschränkter Haftung", "Tessaro GmbH"],
        ["Nordlicht Gesellschaft mit beschränkter Haftung"],
    ),
    "a short legal form": (
        "company|city",
        ["Quenby Limited|Akron", "Quenby Ltd.|Akron"],
        ["Marlstone Limited|Akron"],
    ),
    "placeholders": (
        "name|email|phone",
        ["N/A|unknown|555-0119"],
        ["N/A|unknown|555-0652"],
        ["Edith Crane|edith@example.org|555-0377", "Edith Crane|none|555-0377"],
    ),
    "namesakes": (
        "name|dob|city",
        ["Pavel Orlin|1958-09-02|Derby", "Pavel Orlin|1958-09-02|Derby"],
        ["Pavel Orlin|1991-01-17|Exeter"],
    ),
    "phones": (
        "name|phone",
        ["R. Adeyemi|(312) 555-0176", "Ruth Adeyemi|+1 312 555 0176"],
        ["Remi Adeyemi|(646) 555-0121"],
    ),
    "dates": (
        "name|dob",
        ["Lena Voss|1979-11-23", "Lena Voss|23.11.1979", "Lena Voss|November 23, 1979"],
        ["Lena Voss|1946-05-08"],
    ),
    "references": (
        "supplier|invoice|amount",
        ["Alder Supplies|PO-000981|1,204.50", "Alder Supplies|po 981|1204.5"],
        ["Alder Supplies|PO-000982|67.20"],
    ),
    "nicknames": (
        "first_name|surname|dob",
        ["Margaret|Thistlewood|1966-02-14", "Peggy|Thistlewood|1966-02-14"],
        ["Martin|Thistlewood|1969-08-30"],
    ),
    "a space in a surname": (
        "first_name|surname|city",
        ["Ewan|Mac Leish|Ayr", "Ewan|MacLeish|Ayr"],
        ["Ewan|Drummond|Wick"],
    ),
    "exchanged names": (
        "first_name|surname|dob",
        ["Ilona|Feher|1993-06-05", "Feher|Ilona|1993-06-05"],
        ["Ilona|Brandt|1971-12-19"],
    ),
    "umlauts": (
        "name|city",
        ["Günter Schröder|Düren", "Guenter Schroeder|Dueren"],
        ["Gudrun Schröter|Bonn"],
    ),
    "a father and his son": (
        "name|dob|address",
        ["Walter Pruitt Sr|1948-01-30|6 Mill Row", "Walter Pruitt, Sr.|1948-01-30|6 Mill Row"],
        ["Walter Pruitt Jr|1977-08-12|6 Mill Row"],
    ),
    "a household": (
        "first_name|surname|dob|address|phone",
        ["Nora|Pell|1950-03-11|8 Ivy Walk|555-0140", "Nora|Pell|1950-03-11|8 Ivy Wk|555 0140"],
        ["Hugh|Pell|1948-10-02|8 Ivy Walk|555-0140"],
    ),
}


@pytest.mark.parametrize("others", [0, 600], ids=["alone", "planted"])
@pytest.mark.parametrize("case", CASES)
def test_the_right_rows_are_grouped(case, others):
    header, *groups = CASES[case]
    columns = header.split("|")
    rows = [dict(zip(columns, row.split("|"), strict=True)) for group in groups for row in group]
    found = groups_of(whirl.dedupe(rows + table(columns, others)[0]))
    assert found[: len(rows)] == [number for number, group in enumerate(groups, 1) for _ in group]
    assert min(found[len(rows) :], default=99) > len(groups)


FEW_ROWS = {
    "twins": (
        "first_name|surname|dob|address",
        ["Imre|Halloran|2001-05-17|14 Rook Lane", "Imre|Halloran|2001-05-17|14 Rook Ln"],
        ["Dora|Halloran|2001-05-17|14 Rook Lane"],
    ),
    "a standing order": (
        "date|payee|amount",
        ["2025-05-09|Northmere Gym|-34.00", "2025-05-09|NORTHMERE GYM|-34.00"],
        ["2025-06-09|Northmere Gym|-34.00"],
        ["2025-07-09|Northmere Gym|-34.00"],
    ),
    "two purchases in a day": (
        "merchant|date|amount",
        ["Pellam Coffee|2025-02-11 07:50|3.10", "PELLAM COFFEE|2025-02-11 07:50|3.10"],
        ["Pellam Coffee|2025-02-11 15:20|3.10"],
        ["Kestrel Books|2025-02-14 12:05|18.99"],
    ),
    "strengths": (
        "product|strength",
        ["Veltrazine tablets|2.5", "VELTRAZINE TABLETS|2.5"],
        ["Veltrazine tablets|25"],
        ["Corvadol capsules|100"],
    ),
    "editions": (
        "title|author|year|edition",
        ["A Grammar of Tides|Ines Varga|1998|1", "A grammar of tides|Varga, Ines|1998|1"],
        ["A Grammar of Tides|Ines Varga|2006|2"],
    ),
    "chapters": (
        "title|author|book|year|pages",
        [
            "Peat and its water|Ines Varga|Wetland Studies|2011|1-24",
            "Peat and its Water.|Varga, I.|Wetland Studies|2011|1-24",
        ],
        ["Reeds under frost|Ines Varga|Wetland Studies|2011|25-51"],
    ),
}


@pytest.mark.parametrize("case", FEW_ROWS)
def test_a_few_rows_are_read_as_a_person_would(case):
    header, *groups = FEW_ROWS[case]
    rows = [dict(zip(header.split("|"), row.split("|"), strict=True)) for group in groups for row in group]
    assert groups_of(whirl.dedupe(rows)) == [number for number, group in enumerate(groups, 1) for _ in group]


PERSON = ["first_name", "surname", "dob", "address", "city", "phone"]


@pytest.mark.parametrize(
    ("columns", "floor"),
    [(PERSON, 0.95), (["name", "dob"], 0.9), (["supplier", "invoice", "amount"], 0.9), (["company"], 0.8)],
)
def test_duplicates_are_found_and_none_is_invented(columns, floor):
    rows, entities = table(columns, 1000)
    assert f1(pairs_of(groups_of(whirl.dedupe(rows))), pairs_of(entities)) > floor
    assert len(pairs_of(groups_of(whirl.dedupe(table(columns, 1000, duplicates=0)[0])))) <= 5


def test_a_row_that_fits_two_people_does_not_join_them():
    one = dict(
        zip(PERSON, ["Oswin", "Tarrow", "1955-04-12", "3 Reed Lane", "Kirby", "555-0101"], strict=True)
    )
    other = one | {"dob": "1987-09-30", "address": "71 Cole Hill", "city": "Alton", "phone": "555-0958"}
    bridge = dict.fromkeys(PERSON) | {"first_name": "Oswin", "surname": "Tarrow"}
    rows = [one, one | {"city": None}, other, other | {"phone": None}, bridge]
    groups = groups_of(whirl.dedupe(rows + table(PERSON)[0]))
    assert groups[:4] == [1, 1, 2, 2]


def test_many_copies_of_two_spellings_are_one_group():
    rows = [{"company": "Wrenfield Dairy Ltd"}] * 300 + [{"company": "Wrenfeild Dairy Limited"}] * 200
    assert set(groups_of(whirl.dedupe(rows + table(["company"])[0]))[:500]) == {1}


def test_rows_that_are_nearly_blank_are_not_copies_of_each_other():
    rows, blank = table(PERSON)[0], dict.fromkeys(PERSON)
    sparse = [blank | {"city": rows[0]["city"], "surname": "Unknown"}] * 3 + [blank] * 2
    result = whirl.dedupe(sparse + rows)
    assert groups_of(result)[:5] == [1, 2, 3, 4, 5]
    assert result[4][-1] is None


def test_the_matches_of_a_fit_are_the_duplicates_and_print():
    rows, entities = table(PERSON, 300)
    matcher = fit(stack_of(rows))
    records, matches = matcher.records.of_rows[0], matcher.matches
    true = {tuple(sorted(records[list(pair)])) for pair in pairs_of(entities)}
    found = {(row["a"], row["b"]) for row in matches.to_arrow().to_pylist() if row["probability"] >= 0.5}
    assert found == {(one, other) for one, other in true if one != other}
    header, first, *_, last = str(matches).splitlines()
    assert header.split() == ["a", "b", "probability"] and last == f"{len(matches.probabilities):,} rows"
    assert float(first.split()[2]) == pytest.approx(matches.probabilities[0], abs=1e-3)
