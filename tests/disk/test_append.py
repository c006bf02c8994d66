"""Appending gives what loading everything afresh gives."""

from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product

import pytest

import whirl
from tests.disk.helpers import SEARCH, firms

CELLS = ["a", None, 7, 2**60 + 1, 0.5, True, date(2024, 1, 2), datetime(2024, 1, 2, 3)]


@pytest.mark.parametrize("on_disk", [False, True])
def test_answers_equal_those_of_one_load(folder, on_disk):
    parts = [firms(count, seed) for seed, count in enumerate([80, 1, 40])]
    queries = [SEARCH, "?- Pair(i, j)", "?- Firm(@row: i, ..)"]
    grown, afresh = whirl.Database(folder if on_disk else None), whirl.Database()
    grown.load("Firm", parts[0])
    afresh.load("Firm", {name: [cell for part in parts for cell in part[name]] for name in parts[0]})
    for database in (grown, afresh):
        database.run("Pair(i, j) ?- Firm(@row: i, name: a) ∧ Firm(@row: j, name: b) ∧ a ~ b top 2 per i.")
    for part in parts[1:]:
        assert all(len(grown.query(query)) for query in queries)
        grown.append("Firm", part)
    for database, query in product([grown, whirl.Database(folder) if on_disk else grown], queries):
        assert list(database.query(query)) == list(afresh.query(query))


@pytest.mark.parametrize(
    "cells",
    [
        *product(CELLS, CELLS),
        (Decimal("1.25"), Decimal("1000.5")),
        (datetime(2024, 1, 2), datetime(2024, 1, 2, tzinfo=UTC)),
        ("a", 2.0),
    ],
    ids=repr,
)
def test_a_column_takes_the_type_that_one_load_gives_it(cells):
    database = whirl.Database()
    database.load("Afresh", {"x": cells})
    database.load("Grown", {"x": cells[:1]})
    database.append("Grown", {"x": cells[1:]})
    grown, afresh = (database.query(f"?- {name}(@row: i, ..)").to_arrow() for name in ("Grown", "Afresh"))
    assert grown == afresh


def test_columns_go_by_name_and_rows_keep_their_scores(tmp_path):
    database = whirl.Database()
    database.run("0.5 :: R(zip_code: '1', name: 'a').")
    (tmp_path / "more.csv").write_text("A title\nName;trust;Zip Code\nb;0.25;02\n")
    database.append("R", tmp_path / "more.csv", skip=1, score="trust")
    database.append("R", [{"name": "c", "zip_code": None}])
    database.append("R", [])
    assert list(database.query("?- R(..)")) == [(None, "c", 1.0), ("1", "a", 0.5), ("02", "b", 0.25)]


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("R", {"a": [1]}, "the new rows have no column `b`"),
        ("R", {"a": [1], "b": [2], "c": [3]}, "R has no column `c`"),
        ("R", {"a": [1], "A": [1], "b": [2]}, "several columns for `a`"),
        ("V", {"a": [1]}, "V is a view"),
        ("r", {"a": [1], "b": [2]}, "did you mean `R`"),
    ],
)
def test_rows_that_do_not_fit_are_refused(name, rows, message):
    database = whirl.Database()
    database.run("R(a: 1, b: 2). V(a) ?- R(a, _).")
    with pytest.raises(whirl.WhirlError, match=message):
        database.append(name, rows)
    assert database.relations["R"].rows == 1
