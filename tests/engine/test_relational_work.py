"""Queries with no similarity do work in proportion to their answers."""

import numpy as np
import pytest

import whirl
from tests.engine.test_work import figures
from whirl.executor.context import ClauseContext
from whirl.executor.recursion.rounds import Walk

ROWS = 3000


@pytest.fixture(scope="module")
def db():
    db, draw = whirl.Database(threads=2), np.random.default_rng(0)
    for name in "AB":
        lows, words = draw.integers(0, 10 * ROWS, ROWS), draw.integers(10**5, 10**5 + 5 * ROWS, ROWS)
        # A few intervals hold all the others.
        highs = np.where(np.arange(ROWS) % 1000, lows + draw.integers(0, 50, ROWS), 10 * ROWS)
        urls = [f"https://example.org/{word}" for word in words]
        columns = {"id": np.arange(ROWS), "low": lows, "high": highs, "day": lows.astype("datetime64[D]")}
        db.load(
            name, columns | {"url": urls, "text": [f"see {url}, or not" for url in urls], "key": lows % 3}
        )
    return db


@pytest.mark.parametrize(
    ("body", "operator"),
    [
        ("A(id: i, low: x), B(id: j, low: a, high: b), a <= x, x <= b", "range join"),
        ("A(id: i, low: x), B(id: j, low: a, high: b), a <= x, x <= b top 50 per i", "range join"),
        ("A(id: i, low: x), B(id: j, low: a, high: b), a <= x, x <= b top 50 per j", "range join"),
        ("A(low: x, high: y), B(low: a, high: b), a <= y, x <= b", "range join"),
        ("A(low: x, key: k), B(low: a, key: k), a > x - 20, a < x + 20", "range join"),
        ("A(id: i, low: x), B(id: j, low: a), abs(x - a) <= 900, abs(i - j) <= 20", "range join"),
        ("A(day: d), B(day: e), late = e - d, late >= 0, late <= 7", "range join"),
        ('A(day: d), B(day: e), abs(elapsed(d, e, "weeks")) <= 2', "range join"),
        ("A(id: i, text: t), B(id: j, url: u), contains(t, u)", "substring join"),
        ("A(id: i, text: t), B(id: j, url: u), contains(t, u) top 3 per j", "substring join"),
    ],
)
def test_an_index_nominates_few_pairs_that_fail(db, body, operator):
    query = f"?- {body}"
    assert operator in db.query(f"explain {query}").plan
    [candidates] = figures(db, query, "candidates")
    assert 0 < len(db.query(query)) <= candidates < ROWS**2 / 200


@pytest.mark.parametrize(
    "rest",
    [
        *(f"b {sign} a top 1 per i by b {way}" for sign in ("<", "<=", ">", ">=") for way in ("asc", "desc")),
        *("e <= d top 3 per i by e, j", "b <= a top 2 per i by j", "b <= a top 1 per j by a asc"),
        *("b <= a, a - b < 9000, i != j top 2 per i by b", "e <= d top 1 per i by d - e asc"),
        *("i != j top 2 per i by abs(a - b) asc", "j < i, b < a top 3 per i by url", "b < a top 2 per i"),
    ],
)
def test_a_cut_takes_only_the_first_partners(db, rest):
    query = f"?- A(id: i, key: k, low: a, day: d), B(id: j, key: k, low: b, day: e, url: url), {rest}"
    [candidates] = figures(db, query, "candidates")
    assert ROWS * 0.9 < len(db.query(query)) <= candidates < 8 * ROWS


PATHS = {
    "left": "Path(a, b) ?- Edge(a, b). Path(a, c) ?- Path(a, b), Edge(b, c).",
    "right": "Path(a, b) ?- Edge(a, b). Path(a, c) ?- Edge(a, b), Path(b, c).",
}


def chain(length, name=int):
    db = whirl.Database()
    db.load("Edge", {"a": [*map(name, range(length))], "b": [*map(name, range(1, length + 1))]})
    return db


@pytest.mark.parametrize("rules", PATHS.values(), ids=PATHS)
@pytest.mark.parametrize("goal", ["Path(49980, b)", "Path(a, 20)"])
def test_a_constant_seeds_a_recursion(rules, goal):
    """The whole closure has over a billion rows."""
    plan = chain(50_000).query(f"{rules} explain analyze ?- {goal}").plan
    assert "recursion seeded" in plan and "rows 20," in plan


@pytest.mark.parametrize("name", [int, str])
def test_a_round_scans_only_the_edges_that_it_can_follow(name, monkeypatch):
    scanned, scan = [], ClauseContext.scan
    monkeypatch.setattr(ClauseContext, "scan", lambda *given: scanned.append(found := scan(*given)) or found)
    rules = "Path(b) ?- Edge(a, b), a = 19800. Path(d) ?- Path(b), Edge(b, c), Edge(c, d), d != 0."
    assert len(chain(20_000, name).query(rules)) == 100
    assert sum(each.estimate for each in scanned) < 400


def test_a_walk_reads_the_copies_of_an_edge_about_once(monkeypatch):
    read, run = [], Walk.run
    monkeypatch.setattr(Walk, "run", lambda *given: read.append(found := run(*given)) or found)
    db = whirl.Database()
    db.load("Edge", {"a": [*range(40)] * 100, "b": [*range(1, 41)] * 100})
    assert len(db.query(PATHS["left"])) == 820
    assert sum(len(head.scores) for head in read if head) <= 4000 + 820


def test_a_seeded_answer_can_be_explained():
    result = chain(9).query(f"{PATHS['left']} ?- Path(a, 3)")
    assert [row[0] for row in result] == [2, 1, 0]
    assert str(result.why(2)).count("Edge row") == 3


def test_a_join_to_a_key_is_a_lookup_and_an_aggregate_does_not_collapse_its_rows():
    db, rows = whirl.Database(), np.arange(70_000)
    db.load("Sale", {"customer": rows % 100, "amount": rows % 3})
    db.load("Customer", {"id": range(100), "city": ["York", "Hull"] * 50})
    query = "V(city, count(), sum(n)) ?- Sale(c, n), Customer(c, city)"
    assert list(db.query(query)) == [("York", 35_000, 35_000, 1), ("Hull", 35_000, 34_999, 1)]
    plan = db.query(f"explain {query}").plan
    assert "lookup join" in plan and "scan Sale(c, n)  [estimated 70,000]" in plan
    assert list(db.query("V(count()) ?- Sale(customer: c), Sale(customer: c)")) == [(100 * 700**2, 1)]
