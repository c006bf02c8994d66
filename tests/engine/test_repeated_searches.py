"""A search that is asked again answers as it would the first time, whatever its parameters were before."""

import itertools

import pytest

import whirl
from whirl.logical import prepared
from whirl.similarity.tfidf import inverted, weights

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
        found = db.query(query, params)
        return repr((list(found), found.columns, found.notices))
    except whirl.WhirlError as error:
        return str(error)


@pytest.mark.parametrize("query", QUERIES)
def test_earlier_parameters_leave_no_trace(query):
    db = database()
    given = [USUAL | change for change in CHANGES]
    given += [{name: value for name, value in USUAL.items() if name != absent} for absent in USUAL]
    expected = [outcome(database(), query, params) for params in given]
    assert "Paper" in expected[0] and len(set(expected)) > 3
    for first, second in itertools.product(range(len(given)), repeat=2):
        assert [outcome(db, query, given[place]) for place in (first, second)] == [
            expected[first],
            expected[second],
        ]


def counting(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


@pytest.mark.parametrize("query", QUERIES[:3])
def test_a_search_is_bound_and_indexed_once(query, monkeypatch):
    db = database()
    # Of two similarities, a word that no row has makes the other one drive, with an index of its own.
    for q in ("paper", "unheard"):
        db.query(query, USUAL | {"q": q})
    steps = [(prepared, "bind_rule"), (weights, "tokenise"), (inverted, "build_index")]
    calls = [counting(monkeypatch, *step) for step in steps]
    found = [[row[0] for row in db.query(query, USUAL | {"q": q})] for q in ("marrowgate", "zzz", "mills")]
    assert found == [["Marrowgate Paper Mills"], [], ["Marrowgate Paper Mills"]]
    assert calls == [[], [], []]


def test_a_search_is_bound_again_only_for_a_parameter_that_binding_reads(monkeypatch):
    db, calls, counts = database(), counting(monkeypatch, prepared, "bind_rule"), []
    for change in ({}, {"q": "steel"}, {"other": "unread"}, {"k": 2}, {"k": 2, "q": "lark"}):
        db.query(QUERIES[1], USUAL | change)
        counts.append(len(calls))
    assert counts == [1, 1, 1, 2, 2]


def test_a_result_is_explained_by_its_own_parameters():
    db = database()
    results = {q: db.query(QUERIES[0], {"q": q}) for q in ("paper", "steel")}
    assert [found.why(0).derivations[0].literals[-1].right for found in results.values()] == list(results)


def test_a_search_follows_a_relation_whose_columns_have_moved():
    db = database()
    assert len(db.query(QUERIES[0], USUAL)) == 2
    db.load("Firms", {"town": ["Paper Bay", "Tern"], "name": ["Quillon Steel", "Tern Paper"]})
    assert [name for name, _ in db.query(QUERIES[0], USUAL)] == ["Tern Paper"]
