"""The level at which two values agree, for each kind."""

import itertools
import random

import numpy as np
import pytest
from rapidfuzz.distance import OSA

import whirl
from tests.linkage.people import table
from tests.linkage.stages import detected, stack_of
from whirl.columns.arrow import from_strings
from whirl.kernels.strings.agreement import DISTANCE, SPELLED_ROWS, compare_spellings
from whirl.linkage.comparison import MEASURES, Comparer
from whirl.linkage.kinds.registry import kind_named
from whirl.linkage.kinds.values import spellings_of
from whirl.linkage.records import normalize
from whirl.linkage.tables import Pairs

# For each kind: the level, and two values.
LEVELS = {
    "text": [
        ("equal", "Basmati rice 0.5 kg", "Basmati rice 500g"),
        ("equal", "Olive oil 1L", "Olive oil 1000 ml"),
        ("equal", "Olive oil 0,75 l", "Olive oil 75cl"),
        ("equal", "Cream 0.1%", "Cream .1%"),
        ("equal", "Crêperie du Port", "CrÃªperie du Port"),
        ("conflict", "Basmati rice 0.5 kg", "Basmati rice 5 kg"),
        ("conflict", "Copper cable 1.5", "Copper cable 15"),
        ("conflict", "Hydrocortisone cream .1%", "Hydrocortisone cream 1%"),
        ("conflict", "Levothyroxine 50 mcg", "Levothyroxine 50 mg"),
        ("conflict", "Tides of the inner moons", "Erratum: Tides of the inner moons"),
        ("conflict", "Tides of the inner moons", "Correction to: Tides of the inner moons"),
        (
            "conflict",
            LONG := "Seasonal drift of larval herring along tidal fronts, and what it implies for "
            "recruitment, quotas and coastal protection in three northern fjords under rapid warming since "
            "the closure of their winter fisheries",
            f"Erratum: {LONG}",
        ),
        ("conflict", "Harbour Lights", "Harbour Lights (Live)"),
        ("conflict", "Harbour Lights", "Harbour Lights - Live at the Corn Exchange"),
        ("conflict", "Rain", "Rain (Live at the Corn Exchange, Leeds, 1998)"),
        ("equal", "Harbour Lights (Live)", "Harbour Lights - live"),
    ],
    "number": [
        ("equal", "1.50", "1,5"),
        ("other_quantity", "1.5", "15"),
        ("other_quantity", "0.05", "0.5"),
        ("other_quantity", "-2", "+2"),
    ],
    "amount": [
        ("equal", "(1,250.00)", "-1250"),
        ("equal", "1,250.00-", "-1250"),
        ("equal", "(1,250.00)", "1,250.00-"),
        ("opposite_sign", "1,250.00", "(1,250.00)"),
        ("opposite_sign", "49.90", "-49.90"),
    ],
    "name": [
        ("equal", "Ольга Петрова", "Olga Petrova"),
        ("nearly_equal", "Юрий Смирнов", "Yuri Smirnov"),
        ("nearly_equal", "Γιώργος Παπαδόπουλος", "Giorgos Papadopoulos"),
        ("nearly_equal", "Mohammed Yousef Qasim", "Muhammad Yusuf Kassem"),
        ("nearly_equal", "Aleksandr Tchaikovsky", "Alexander Chaykovskiy"),
        ("equal", "José Muñoz", "JosÃ© MuÃ±oz"),
        ("equal", "Peter Cooper", "\u0420\u0435ter \u0421\u043e\u043eper"),
        ("equal", "Mr Alex Thorne", "Alex Thorne"),
        ("equal", "Barrera Montalvo, José", "José Barrera Montalvo"),
        ("conflict", "Mr Alex Thorne", "Mrs Alex Thorne"),
        ("conflict", "Walter Pruitt Jr", "Walter Pruitt Sr"),
        ("conflict", "Walter Pruitt, Jr.", "Walter Pruitt Senior"),
        ("conflict", "José Barrera Montalvo", "José Montalvo Barrera"),
    ],
    "surname": [("conflict", "Barrera Montalvo", "Montalvo Barrera")],
    "barcode": [
        ("equal", "0-306-40615-2", "978-0-306-40615-7"),
        ("equal", "080442957X", "ISBN 9780804429573"),
        ("equal", "036000291452", "00036000291452"),
        ("both_valid", "9780306406157", "9780306406164"),
        ("one_typo", "9780306406157", "9780306406158"),
    ],
    "doi": [
        ("equal", "10.5555/Tide.2019.14", "https://doi.org/10.5555/tide.2019.14"),
        ("equal", "doi:10.5555/tide.2019.14", "http://dx.doi.org/10.5555%2Ftide.2019.14"),
        ("both_valid", "10.5555/tide.2019.14", "10.5555/tide.2019.15"),
    ],
    "website": [
        ("equal", "www.example.org", "example.org"),
        ("equal", "https://www.example.org/", "http://Example.org"),
        ("different", "www.example.org", "www.example.com"),
    ],
    "vat": [
        ("equal", "DE136695976", "136695976"),
        ("equal", "DE 136 695 976", "de136695976"),
        ("both_valid", "DE136695976", "DE136695984"),
        ("both_valid", "DE136695976", "136695984"),
    ],
    "address": [
        ("equal", "東京都港区芝公園4丁目2番8号", "東京都港区芝公園４－２－８"),
        ("conflict", "東京都港区芝公園4丁目2番8号", "東京都港区芝公園4丁目8番2号"),
        ("equal", "410 Alder Street NW", "410 Alder St Northwest"),
        ("equal", "410 Alder Street N.W.", "410 Alder St NW"),
        ("conflict", "410 Alder Street NW", "410 Alder Street SE"),
    ],
    "birth_date": [
        ("contained", "1971-00-00", "1971-06-14"),
        ("contained", "1971-06-00", "1971-06-14"),
        ("different", "2002-00-00", "1971-06-14"),
    ],
    "date": [
        ("contained", "1971-00-00", "14 June 1971"),
        ("equal", "2024-03-05 17:45", "5 March 2024 5:45 pm"),
        ("equal", "2024-03-05 08:15", "2024-03-05"),
        ("other_time", "2024-03-05 08:15", "2024-03-05 17:45"),
    ],
    "phone": [
        ("equal", "202-555-0143; 312-555-0176", "(312) 555-0176, +1 202 555 0143"),
        ("overlap", "202-555-0143; 312-555-0176", "312-555-0176"),
    ],
    "email": [
        ("equal", "ann@example.org; bo@example.com", "Bo@example.com, ann@example.org"),
        ("overlap", "ann@example.org; bo@example.com", "bo@example.com"),
    ],
}
SOUNDS = [
    ("Mohammed Yousef Qasim", "Muhammad Yusuf Kassem"),
    ("José Luis Barrera Montalvo", "Jose Luis Barrera Montalbo"),
    ("Tariq Benali", "Tarek Benali"),
]


def levels_of(stack, left, right):
    """Of the first field, for these rows of either side."""
    records = normalize(stack)
    pairs = Pairs(records.of_rows[0][left], records.of_rows[1][right])
    assert (np.array(pairs) >= 0).all()
    return Comparer(records).compare(pairs).to_arrow()[stack.names[0]].to_pylist()


def rows_of(cells):
    return [{"c1": cell} for cell in cells]


@pytest.mark.parametrize("is_linked", [False, True], ids=["one table", "two"])
@pytest.mark.parametrize(
    ("kind", "level", "one", "other"), [(kind, *case) for kind, cases in LEVELS.items() for case in cases]
)
def test_two_values_agree_at_the_right_level(kind, level, one, other, is_linked):
    if is_linked:
        found = levels_of(stack_of(rows_of([one]), rows_of([other]), [kind]), [0], [0])
    else:
        found = levels_of(stack_of(rows_of([one, other]), kinds=[kind]), [0], [1])
    assert found == [level] or (found, level) == (["equal"], "nearly_equal")


@pytest.mark.parametrize("kind", LEVELS)
def test_they_do_so_among_other_values_too(kind):
    levels, ones, others = zip(*LEVELS[kind], strict=True)
    rows = np.arange(len(levels))
    found = levels_of(stack_of(rows_of(ones), rows_of(others), [kind]), rows, rows)
    assert [level.removeprefix("nearly_") for level in found] == [
        level.removeprefix("nearly_") for level in levels
    ]


def values_of(kind):
    return [value for _, *values in LEVELS[kind] for value in values]


@pytest.mark.parametrize("kind", sorted(LEVELS.keys() - {"surname", "birth_date", "number"}))
def test_the_values_show_their_kind(kind):
    assert detected("c1", values_of(kind)) == kind


@pytest.mark.parametrize(
    ("kind", "cells", "headers"),
    [
        ("amount", "1250|-80|415", "Betrag|montant|importe|prezzo|Сумма|金額"),
        ("name", "Oduya Wanjiru|Ilkin Rzayev", "Kunde|cliente|ФИО|氏名|Nom complet|nombre completo"),
        ("name", "王秀英|李建国|张桂兰", "姓名|氏名"),
        ("given_name", "Oduya|Ilkin", "Vorname|prénom|voornaam|Имя"),
        ("surname", "Wanjiru|Rzayev", "Nachname|apellidos|cognome|nom de famille|Фамилия"),
        ("barcode", "4000000001|4000000002", "ISBN|EAN|Strichcode|code-barres|código de barras"),
        ("vat", "136695976|136695984", "USt-IdNr.|N° TVA|Partita IVA|NIF|btw-nummer"),
        ("website", "example.org|example.com", "Webseite|site web|sitio|сайт"),
        ("address", "Am Anger 4|Kirchplatz 12", "Anschrift|Straße|adresse|dirección|indirizzo|住所"),
        (
            "birth_date",
            "1971-00-00|1971-06-14",
            "Geburtsdatum|date de naissance|fecha de nacimiento|生年月日",
        ),
        ("date", "19710614|20240305", "Datum|fecha|дата|日付"),
        ("phone", "2025550143|3125550176", "Telefon|téléphone|móvil|телефон|電話"),
        ("email", "ann@example|bo@example", "E-Mail|courriel|correo|почта"),
    ],
)
def test_a_foreign_header_shows_the_kind(kind, cells, headers):
    headers = headers.split("|")
    assert {header: detected(header, cells.split("|")) for header in headers} == dict.fromkeys(headers, kind)


def test_names_under_the_header_name_are_compared_by_sound():
    ones, others = ([{"name": name} for name in side] for side in zip(*SOUNDS, strict=True))
    assert set(levels_of(stack_of(ones, others), [0, 1, 2], [0, 1, 2])) <= {"equal", "nearly_equal"}


@pytest.mark.parametrize(
    ("column", "filler"),
    [
        *itertools.product(["name", "company", "invoice", "phone", "amount"], ["-0-", "--", "N/A"]),
        *itertools.product(["invoice", "phone", "postcode"], ["k.A.", "0", "999"]),
    ],
)
def test_what_fills_much_of_a_column_in_place_of_a_value_is_blank(column, filler):
    rows = table([column, "address"], 60, duplicates=0)[0]
    rows[:20] = [row | {column: filler} for row in rows[:20]]
    assert levels_of(stack_of(rows), [0, 0], [1, 30]) == ["blank", "blank"]


def test_a_value_that_is_only_common_still_counts():
    rows = table(["city", "address"], 60, duplicates=0)[0]
    rows[:40] = [row | {"city": "Ayr"} for row in rows[:40]]
    assert levels_of(stack_of(rows), [0], [1]) == ["equal"]


@pytest.mark.parametrize(
    ("latin", "other"),
    [
        ("Vostok Metall|Severnaya Verf|Uralskiy Zavod", "Восток Металл|Северная Верфь|Уральский Завод"),
        ("Kyklades Marmara|Attiki Trofima|Olympos Gala", "Κυκλάδες Μάρμαρα|Αττική Τρόφιμα|Όλυμπος Γάλα"),
        ("Wang Xiuying|Li Jianguo|Zhang Guilan", "王秀英|李建国|张桂兰"),
    ],
)
def test_two_columns_in_different_scripts_are_compared(latin, other):
    ones, others = (rows_of(cells.split("|")) for cells in (latin, other))
    found = levels_of(stack_of(ones, others), [0, 1, 2, 0], [0, 1, 2, 1])
    assert set(found[:3]) <= {"equal", "nearly_equal"} and found[3] == "different"
    assert [row[:2] for row in whirl.join(ones, others)] == list(
        zip(latin.split("|"), other.split("|"), strict=True)
    )


def test_comparisons_print():
    rows = [{"name": "Ann Lee", "phone": "555-0143"}, {"name": "ANN LEE", "phone": "555-0148"}]
    found = Comparer(normalize(stack_of(rows))).compare(Pairs(np.array([0]), np.array([1])))
    assert str(found).splitlines() == ["a  b  name   phone", "0  1  equal  one_typo", "1 row"]


def test_edit_distances_are_those_of_rapidfuzz():
    draw = random.Random(0)
    texts = ["".join(draw.choices("abcжю", k=draw.choice([1, 2, 5, 9, 63, 64]))) for _ in range(40)]
    ones, others = (np.array(side) for side in zip(*itertools.product(range(40), repeat=2), strict=True))
    found = np.empty((SPELLED_ROWS, len(ones)), np.int16)
    compare_spellings(spellings_of(from_strings(texts)), ones, others, np.zeros(256, np.uint64), found)
    assert found[DISTANCE].tolist() == [OSA.distance(one, other) for one in texts for other in texts]


def test_a_phrase_is_shortened_whatever_else_the_column_holds():
    names = ["Oxbow Limited Liability Company", "Tern Ltd Liability Co", "Quillon Public Limited Company"]
    kind, others = kind_named("company"), [f"Firm {at}" for at in range(20)]
    for some in (names, names[1:2]):
        found = kind.normalize(from_strings([*some, *others])).texts.to_pylist()[: len(some)]
        assert found == [kind.canonical(name) for name in some]
    assert [kind.canonical(name) for name in names] == ["oxbow llc", "tern llc", "quillon plc"]


@pytest.mark.filterwarnings("error")
def test_codes_of_very_many_digits_are_compared_without_overflow():
    records = normalize(stack_of([{"code": digit * 45} for digit in "37"], kinds=["code"]))
    compared = Comparer(records).compare(Pairs(np.array([0]), np.array([1])), with_measures=True)
    assert compared.measures(MEASURES.index("gap")) == 2
