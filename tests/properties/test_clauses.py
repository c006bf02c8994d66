"""One clause of each shape, under any filters and any cut."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.properties.clauses import Clause
from tests.properties.harness import check, examples
from tests.properties.tables import databases

# The most rows that a table may have, by the number of relation literals.
LARGEST = {1: 45, 2: 36, 3: 12, 4: 6}
# The pairs of literals that a similarity links. None is a constant.
SHAPES = {
    "search": [(0, None)],
    "two searches of one row": [(0, None), (0, None)],
    "two searches apart": [(0, None), (1, None)],
    "within a row": [(0, 0)],
    "join": [(0, 1)],
    "join and search": [(0, 1), (1, None)],
    "two similarities": [(0, 1), (0, 1)],
    "three similarities": [(0, 1), (0, 1), (1, 0)],
    "chain": [(0, 1), (1, 2)],
    "chain from a search": [(0, None), (0, 1), (1, 2)],
    "long chain": [(0, 1), (1, 2), (2, 3)],
    "star": [(0, 1), (0, 2), (0, 3)],
    "cycle": [(0, 1), (1, 2), (2, 0)],
    "two joins apart": [(0, 1), (2, 3)],
}


def clause_of(data, links, count=None, weighted=None):
    count = count or 1 + max(literal for link in links for literal in link if literal is not None)
    clause = Clause(data.draw, count)
    for link in links:
        clause.resemble(*link, weighted=weighted)
    return clause


def check_clause(data, clause, cut=None, filters=3):
    tables = data.draw(databases(LARGEST[len(clause.relations)]))
    check(clause.decorate(filters).statement(cut), tables)


@pytest.mark.parametrize("shape", SHAPES)
@examples(15)
@given(st.data())
def test_shapes(shape, data):
    check_clause(data, clause_of(data, SHAPES[shape]))


@pytest.mark.parametrize("shape", ["join", "chain"])
@examples(25)
@given(st.data())
def test_best_few_for_each_row(shape, data):
    clause = clause_of(data, SHAPES[shape], weighted=False)
    group = clause.variable(clause.literal(), clause.pick(["id", "name"]))
    check_clause(data, clause, f"top {clause.pick([1, 2, 3, 7])} per {group}", filters=1)


@pytest.mark.parametrize("shape", ["search", "join", "chain"])
@examples(8)
@given(st.data())
def test_default_cut(shape, data):
    check_clause(data, clause_of(data, SHAPES[shape]), cut="", filters=1)


@pytest.mark.parametrize("shape", ["search", "join", "two similarities", "chain"])
@examples(8)
@given(st.data())
def test_only_soft_evidence(shape, data):
    check_clause(data, clause_of(data, SHAPES[shape], weighted=True))


@examples(15)
@given(st.data())
def test_a_join_with_soft_evidence(data):
    clause = clause_of(data, SHAPES["join"], weighted=False)
    clause.resemble(0, 1, weighted=True)
    check_clause(data, clause)


@examples(4)
@given(st.sampled_from([0.5, 0.3, 0.6, 0.75]))
def test_min_bounds_the_weighted_score_and_not_the_cosine(least):
    tables = {"A": {"name": ["red"]}, "B": {"name": ["red", None, "red", "horse", "inc", "red", "red blue"]}}
    check(f"?- A(name: a) ∧ B(name: b) ∧ a ~[weight=0.5] b top 3 per A min {least}.", tables)


@examples(20)
@given(st.data())
def test_blocking(data):
    clause = clause_of(data, SHAPES["join"])
    for column in clause.some(["key", "size", "note"], 2):
        clause.share(0, 1, column)
    check_clause(data, clause)


@examples(25)
@given(st.data())
def test_self_joins(data):
    clause = clause_of(data, SHAPES["join"])
    clause.relations = ["A", "A"]
    column, sign = clause.pick(["id", "row", "size", "name"]), clause.pick(["<", "!=", "<=", ">", ">="])
    clause.require(f"{column}0 {sign} {column}1", 0, 1)
    check_clause(data, clause, filters=1)


@examples(25)
@given(st.data())
def test_a_third_table_joined_by_key(data):
    clause = clause_of(data, SHAPES["join"], count=3)
    for literal in clause.some([0, 1], 2):
        clause.share(literal, 2, clause.pick(["key", "id", "size", "name"]))
    check_clause(data, clause)


@examples(25)
@given(st.data())
def test_plain_datalog(data):
    clause = Clause(data.draw, data.draw(st.integers(1, 3)))
    for literal in range(1, len(clause.relations)):
        if clause.chance(8):
            clause.share(clause.pick(range(literal)), literal, clause.pick(["key", "id", "size", "name"]))
    check_clause(data, clause, filters=5)
