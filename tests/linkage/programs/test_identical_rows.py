"""Identical texts and rows in `join` and `dedupe`."""

import random

import pytest

import whirl
from whirl.jobs.inputs import Input
from whirl.linkage.pipeline import Pipeline
from whirl.linkage.programs.join_rules import FormulaSearch
from whirl.linkage.settings import MatchSettings


@pytest.mark.parametrize("options", [{}, {"top": 2}, {"one_to_one": True}, {"similarity": "words"}])
@pytest.mark.parametrize(
    "texts",
    [
        ["Nova S8", "Nova S8+"],
        ["C", "C#", "C++"],
        ["Flat 14, 2 Weaver Street", "Flat 2, 14 Weaver Street"],
    ],
)
def test_an_identical_text_wins_a_tie(texts, options):
    assert whirl.join({"a": texts[-1:]}, {"b": texts}, on="a=b", **options)[0] == (texts[-1], texts[-1], 1)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["C++", "Leeds", "x"], [["C", "York", "x"], ["C++", "York", "x"]]),
        (["Acme", "C++", "x"], [["Acme", "C", "x"], ["Acme", "C++", "x"]]),
        (["Acme", "C++", None], [["Acme", "C", None], ["Acme", "C++", None]]),
    ],
)
def test_ties_among_several_columns(left, right):
    one, other = ([dict(zip("abc", row, strict=True)) for row in rows] for rows in ([left], right))
    assert list(whirl.join(one, other, on=list("abc"), similarity="mixed")[0][3:6]) == right[-1]


def test_an_identical_left_row_gets_the_only_partner():
    assert list(whirl.join({"a": ["C", "C++"]}, {"b": ["C++"]}, "a=b", one_to_one=True)) == [
        ("C++", "C++", 1)
    ]


@pytest.mark.parametrize("theirs", ["Acme Corp", "ACME Corporation"])
@pytest.mark.parametrize("copies", [2_000, 50_000])
def test_one_to_one_pairs_off_any_number_of_copies(copies, theirs):
    left, right = (
        {"name": [name] * copies + ["Birch"], "id": range(copies + 1)} for name in ("Acme Corp", theirs)
    )
    found = whirl.join(left, right, on="name", one_to_one=True)
    assert [(row[1], row[3]) for row in found] == [(row, row) for row in range(copies + 1)]
    assert not found.notices


def table(generator, rows):
    cells = {
        "name": ["oak", "Oak", "oak+", "oak pine", "pine oak", "pine", "--", None],
        "city": ["York", "york", "Hull", "-", None],
        "kind": [1, 2, None],
    }
    return {name: generator.choices(values, k=rows) for name, values in cells.items()} | {"id": range(rows)}


@pytest.mark.parametrize("seed", range(60))
def test_the_shown_query_gives_the_same_pairs(seed):
    generator, db = random.Random(seed), whirl.Database()
    left, right = table(generator, 14), table(generator, 20)
    db.load("Left", left)
    stored = Input.read("Right", right)
    if seed % 4:
        db.load("Right", right)
    else:
        db.load("Right", right | {"worth": generator.choices([0.7, 1], k=20)}, score="worth")
        stored = Input.of("Right", db._relation("Right"))
    on = ["name", "city", "kind"][: generator.randint(1, 3)]
    exact, weights = generator.choice([[], [], ["kind"]]), generator.choice([None, None, {"name": 0.3}])
    top, least = generator.choice([None, 1, 2, 5]), generator.choice([0, 0.7])
    settings = MatchSettings(
        True, on, exact, weights=weights, similarity="mixed", top=top, min=least, one_to_one=seed % 3 == 0
    )
    found = Pipeline(Input.read("Left", left), stored, settings).run()
    assert [row[2:] for row in sorted(db.query(found.query), key=lambda row: row[0])] == list(found)


def test_a_join_searches_again_only_where_an_identical_row_may_have_lost(monkeypatch):
    searched, search = [], FormulaSearch._search
    monkeypatch.setattr(
        FormulaSearch,
        "_search",
        lambda self, left, tiers: searched.append(len(left)) or search(self, left, tiers),
    )
    whirl.join({"a": ["oak", "PINE", "oak desk", "C++"]}, {"b": ["oak", "pine", "C", "C++"]}, "a=b", top=2)
    assert searched == [4, 1]


@pytest.mark.parametrize(
    ("names", "cities", "options", "groups"),
    [
        (["Acme"] * 3, [None, None, "York"], {"weights": {"city": 0.6}}, [1, 1, 2]),
        (["Acme"] * 2, [None] * 2, {"min": 1}, [1, 1]),
        (["Acme"] * 2, ["-"] * 2, {}, [1, 1]),
        ([None] * 4, ["York", "York", None, None], {"weights": {"name": 0.6}}, [1, 1, 2, 3]),
        ([None, None, "?", "?"], ["York"] * 4, {}, [1, 2, 3, 4]),
        (["Acme"] * 2, [None] * 2, {"exact": "city"}, [1, 2]),
    ],
)
def test_identical_rows_with_a_blank_are_one_group(names, cities, options, groups):
    found = whirl.dedupe({"name": names, "city": cities}, on=["name", "city"], similarity="mixed", **options)
    assert [row[2] for row in found] == groups
    assert not any("chains" in notice for notice in found.notices)
