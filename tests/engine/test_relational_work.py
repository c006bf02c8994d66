"""Queries with no similarity do work in proportion to their answers."""

import re

import numpy as np
import pytest

import whirl
from tests.engine.test_work import figures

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


def test_a_beam_keeps_its_early_stop_where_most_pairs_pass(db):
    plan = db.query("explain analyze ?- A(id: i, low: x), B(low: y), x < y top 1 per i").plan
    assert re.search("^cross product", plan, re.MULTILINE)
