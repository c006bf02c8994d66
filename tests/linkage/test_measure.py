"""`~[learned]` in the language."""

from random import Random

import pytest

import whirl
from tests.linkage.people import table
from tests.linkage.running import sides
from tests.properties.harness import SETUPS
from whirl.linkage.space import LearnedSpace


@pytest.mark.parametrize("right", ["L", "R"])
@pytest.mark.parametrize("rest", ["top 2 per i", "top 7", "∧ i < j top 1 per i", "∧ c = d top all min 0.3"])
def test_a_search_finds_what_scoring_every_pair_finds(right, rest):
    left_rows, right_rows = sides(40)
    body = f"L(@row: i, surname: a, dob: b, city: c) ∧ {right}(@row: j, surname: x, dob: y, city: d)"
    similar = "record(a, b, c) ~[learned{}] record(x, y, d)"
    # Under a weight of 1 beside a key that every pair passes, no index is searched.
    scored = f"S(i, j, c, d) ?- {body} ∧ i * 0 + j * 0 = 0 ∧ {similar.format(', weight=1')} top all."
    for threads, tuning in SETUPS:
        database = whirl.Database(threads=threads)
        database._tuning = tuning
        database.load("L", left_rows + left_rows[:5])
        database.load("R", right_rows + right_rows[:5])
        expected = list(database.query(f"{scored} V(i, j) ?- S(i, j, c, d) {rest}."))
        assert (
            expected and list(database.query(f"V(i, j) ?- {body} ∧ {similar.format('')} {rest}.")) == expected
        )


@pytest.mark.parametrize("has_scores", [False, True])
@pytest.mark.parametrize(
    "rest", ["j < i top 1 per i", "j < i top 3 per i", "j <= i top 2 per i", "j > i top 1 per i"]
)
def test_a_search_among_many_copies_is_exact(rest, has_scores):
    rows, draw = table(["surname", "dob", "city"], 30, 0.4)[0], Random(0)
    rows = draw.sample(rows + rows[:2] * 40, 110)
    database = whirl.Database()
    database.load("T", [row | {"p": draw.randint(1, 9) / 10 if has_scores else 1} for row in rows], score="p")
    body = "T(@row: i, a, b, c) ∧ T(@row: j, x, y, z) ∧ {} record(a, b, c) ~[learned{}] record(x, y, z)"
    scored = f"S(i, j) ?- {body.format('i * 0 + j * 0 = 0 ∧', ', weight=1')} top all."
    expected = list(database.query(f"{scored} V(i, j) ?- S(i, j) ∧ {rest}."))
    assert expected and list(database.query(f"V(i, j) ?- {body.format('', '')} ∧ {rest}.")) == expected


def test_each_copy_is_scored_against_one_other(monkeypatch):
    rows, counts, score = table(["surname", "dob", "city"], 30)[0], [], LearnedSpace.score
    monkeypatch.setattr(LearnedSpace, "score", lambda *given: counts.append(len(given[1])) or score(*given))
    assert whirl.dedupe(rows + rows[:1] * 3000).to_arrow()["group_size"][0].as_py() > 3000
    assert sum(counts) < 5 * 3000


CELLS = "T(@row: i, surname: s, dob: d, city: c)"
VIEWS = {
    "identity": f"V(row: i, surname: s, dob: d, city: c) ?- {CELLS}.",
    "reordered": f"V(row: i, surname: s, dob: d, city: c) ?- {CELLS} top all by d.",
    "without copies": f"V(surname: s, dob: d, city: c) ?- {CELLS}.",
}


def scores_of(database, left, right):
    """By the cells of either row."""
    body = f"{left}(surname: a, dob: b, city: c) ∧ {right}(surname: x, dob: y, city: z)"
    found = database.query(f"?- {body} ∧ record(a, b, c) ~[learned] record(x, y, z) top all min 0.01.")
    return {row[:-1]: row[-1] for row in found if row[:3] != row[3:6]}


@pytest.mark.parametrize("relations", ["TV", "VT", "VV"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_of_the_same_rows_scores_alike(view, relations):
    rows, database = table(["surname", "dob", "city"], 150, 0.4)[0], whirl.Database()
    database.load("T", rows)
    database.run(VIEWS[view])
    viewed = database.query("?- V(..)").to_arrow()["dob"].to_pylist()
    assert (viewed == [row["dob"] for row in rows]) == (view == "identity")
    assert (len(viewed) < len(rows)) == (view == "without copies")
    # Learning samples pairs of rows, and another order draws others.
    direct, slack = scores_of(database, "T", "T"), 0 if view == "identity" else 0.005
    assert len(direct) > 40 and scores_of(database, *relations) == pytest.approx(direct, abs=slack)
