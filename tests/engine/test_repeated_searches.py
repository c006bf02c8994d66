"""A search that is asked again answers as it would the first time, whatever its parameters were before."""

import pytest

import whirl

FIRMS = {
    "name": ["Quillon Steel", "Larkfield Paper", "Marrowgate Paper Mills", "7"],
    "staff": [9, 120, 45, 3],
}
QUERIES = [
    "?- Firms(name: n) ∧ n ~ $q",
    "?- Firms(name: n) ∧ $q ~[chars] n >= $least top $k",
    "?- Firms(name: n) ∧ n ~ $q ∧ n ~[chars] $other",
    "?- Firms(name: n) ∧ n ~ $q ∧ n != $q",
    "?- Firms(name: n) ∧ z = $other ∧ n ~ z ∧ n ~ $q",
    "?- Firms(name: n, staff: s) ∧ n ~ $q as near ∧ near > $least ∧ more = s + $k",
]
USUAL = {"q": "paper", "other": "mills", "k": 1, "least": 0.1}
CHANGES = [{}, {"q": "steel"}, {"q": "Larkfield Paper"}, {"q": " "}, {"q": None}, {"q": 7}, {"other": "lark"}]
CHANGES += [{"k": 2}, {"k": 2.0}, {"k": 0}, {"least": 0.5}, {}]


def database():
    db = whirl.Database()
    db.load("Firms", FIRMS)
    return db


def outcome(db, query, params):
    try:
        return repr(list(db.query(query, params)))
    except whirl.WhirlError as error:
        return str(error)


@pytest.mark.parametrize("query", QUERIES)
def test_earlier_parameters_leave_no_trace(query):
    db = database()
    given = [USUAL | change for change in CHANGES]
    given += [{name: value for name, value in USUAL.items() if name != absent} for absent in USUAL]
    expected = [outcome(database(), query, params) for params in given]
    assert [outcome(db, query, params) for params in given] == expected
    assert "Paper" in expected[0]


def test_a_search_follows_a_relation_whose_columns_have_moved():
    db = database()
    assert len(db.query(QUERIES[0], USUAL)) == 2
    db.load("Firms", {"town": ["Paper Bay", "Tern"], "name": ["Quillon Steel", "Tern Paper"]})
    assert [name for name, _ in db.query(QUERIES[0], USUAL)] == ["Tern Paper"]
