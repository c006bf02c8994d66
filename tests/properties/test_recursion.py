"""Recursive views over graphs with cycles, loops, repeated edges and scores."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.properties.harness import SETUPS, answers, check, examples
from tests.properties.tables import databases

EDGES = [
    "Edge(a, b) ?- A(id: i, size: b) ∧ a = i % 5.",
    "Edge(a, b) ?- A(name: a, note: b).",
    "Edge(a, b) ?- A(id: a, name: x) ∧ A(id: b, name: y) ∧ a != b ∧ x ~ y top 2 per a.",
    "Edge(a, b) ?- A(id: a, key: k) ∧ B(id: b, key: k) ∧ a < b top 1 per a.",
]
BASE = "Path(a, b) ?- Edge(a, b).\n"
RULES = {
    "left-linear": BASE + "Path(a, c) ?- Path(a, b) ∧ Edge(b, c) {}.",
    "right-linear": "Path(a, c) ?- Edge(a, b) ∧ Path(b, c) {}.\n" + BASE,
    "non-linear": BASE + "Path(a, c) ?- Path(a, b) ∧ Path(b, c) {}.",
    "symmetric": BASE + "Path(b, a) ?- Path(a, b).\nPath(a, c) ?- Path(a, b) ∧ Edge(b, c) {}.",
    "mutual": BASE + "Path(a, c) ?- Even(a, b) ∧ Edge(b, c).\nEven(a, c) ?- Path(a, b) ∧ Edge(b, c) {}.",
    "with a dropped column": BASE + "Path(a, c) ?- Path(_, a) ∧ Edge(a, b) ∧ Edge(b, c) {}.",
    "same generation": BASE + "Path(a, c) ?- Edge(p, a) ∧ Path(p, q) ∧ Edge(q, c) {}.",
    "through a view with no columns": """Path(a, b) ?- Edge(a, b).
        Loop() ?- Path(a, a). Loop() ?- Loop() ∧ Edge(_, _).
        Path(a, c) ?- Loop() ∧ Path(a, b) ∧ Edge(b, c) {}.""",
    "with no base": "Path(a, c) ?- Path(a, b) ∧ Edge(b, c) {}.",
}
EXTRAS = ["", "", "∧ a != c", "min 0.3", "∧ not Edge(c, a)", "∧ not missing(c) min 0.05"]


@pytest.mark.parametrize("kind", RULES)
@examples(5)
@given(databases(12), st.sampled_from(EDGES), st.sampled_from(EXTRAS))
def test_recursion(kind, tables, edges, extra):
    program = f"{edges}\n{RULES[kind].format(extra)}\n?- Path(a, b).\n?- Path(a, _)."
    check(program, tables, ties_in_order=False)


@examples(6)
@given(databases(12))
def test_recursion_from_scored_facts_and_a_search(tables):
    program = """
        0.5 :: Reached(1). 0.25 :: Reached(1). Reached(3).
        Reached(i) ?- B(id: i, name: n) ∧ n ~ "red horse" top 3.
        Reached(j) ?- Reached(i) ∧ A(size: i, id: j).
        ?- Reached(i).
        ?- A(id: i) ∧ not Reached(i).
    """
    check(program, tables, ties_in_order=False)


WALKS = {
    "hops": "Walk(a, b, 1) ?- Edge(a, b).\nWalk(a, c, n + 1) ?- Walk(a, b, n) ∧ Edge(b, c) ∧ n < 4 {}.",
    "doubling": """Walk(a, b, 1) ?- Edge(a, b).
        Walk(a, c, k) ?- Walk(a, b, n) ∧ Walk(b, c, m) ∧ k = n + m ∧ k < 5 {}.""",
    "parity": "Walk(a, b, 1) ?- Edge(a, b).\nWalk(a, c, (n + 1) % 2) ?- Walk(a, b, n) ∧ Edge(b, c) {}.",
    "mutual": """Walk(a, b, 0) ?- Edge(a, b). Walk(a, c, n) ?- Step(a, c, n).
        Step(a, c, n + 2) ?- Walk(a, b, n) ∧ Edge(b, c) ∧ n < 6 {}.""",
    "through a view with no columns": """Walk(a, b, 1) ?- Edge(a, b). Begun() ?- Walk(_, _, 1).
        Walk(a, c, n + 1) ?- Begun() ∧ Walk(a, b, n) ∧ Edge(b, c) ∧ n < 4 {}.""",
    "paths": """Walk(a, b, concat(a, "/", b)) ?- Edge(a, b).
        Walk(a, c, concat(p, "/", c)) ?-
            Walk(a, b, p) ∧ Edge(b, c) ∧ not contains(p, c) ∧ length(p) < 12 {}.""",
}


@pytest.mark.parametrize("kind", WALKS)
@examples(5)
@given(databases(10), st.sampled_from(EDGES), st.sampled_from(EXTRAS))
def test_computed_columns(kind, tables, edges, extra):
    program = f"{edges}\n{WALKS[kind].format(extra)}\n?- Walk(a, b, n).\n?- Walk(a, _, n)."
    check(program, tables, ties_in_order=False)


@examples(10)
@given(databases(12))
def test_costs_with_no_bound_where_there_is_no_cycle(tables):
    program = """
        Leg(a, b, w) ?- A(id: a, key: k) ∧ B(id: b, key: k, size: w) ∧ a < b top 2 per a.
        Cost(a, 0) ?- Leg(a, _, _).
        Cost(b, c + w) ?- Cost(a, c) ∧ Leg(a, b, w).
    """
    check(program, tables, ties_in_order=False)


SEEDED = {
    **RULES,
    "left-linear, edge first": BASE + "Path(a, c) ?- Edge(b, c) ∧ Path(a, b) {}.",
    "right-linear, path first": BASE + "Path(a, c) ?- Path(b, c) ∧ Edge(a, b) {}.",
    "backwards": "Path(b, a) ?- Edge(a, b).\nPath(a, c) ?- Path(a, b) ∧ Edge(c, b) {}.",
    "against the base": BASE + "Path(a, c) ?- Path(a, b) ∧ Edge(c, b) {}.",
    "with a fact": BASE + "0.5 :: Path(1, 77).\nPath(a, c) ?- Path(a, b) ∧ Edge(b, c) {}.",
    "with hops": """Path(a, b) ?- Walk(a, b, _). Walk(a, b, 1) ?- Edge(a, b). Goal(c, n) ?- Walk(1, c, n).
        Walk(a, c, n + 1) ?- Walk(a, b, n) ∧ Edge(b, c) ∧ n < 4 {}. ?- Goal(c, n).""",
}
GOALS = [
    *(
        "Path(1, b)",
        "Path(a, 1)",
        "Path(a, 2)",
        "Path(2, 1)",
        'Path("3", b)',
        "Path(a, b) ∧ (b < 2 ∨ missing(b))",
    ),
    *(
        "Path(1, b) ∧ Path(b, 2)",
        "Path(0, b) as s top 2",
        "Path(1, b, @row: r)",
        "Path(1, b) ∧ not Path(b, 0)",
    ),
]


@pytest.mark.parametrize("kind", SEEDED)
@examples(6)
@given(databases(20), st.sampled_from(["", "", "", *EXTRAS]), st.booleans(), st.data())
def test_a_seeded_recursion_gives_the_rows_of_the_whole_in_their_order(kind, tables, extra, is_scored, data):
    tables = {"A": {name: cells for name, cells in tables["A"].items() if is_scored or name != "chance"}}
    edges = data.draw(
        st.sampled_from([EDGES[0], "Ends(i % 7, i * i % 11) ?- A(id: i). Edge(a, b) ?- Ends(a, b)."])
    )
    rules, goals = f"{edges}\n{SEEDED[kind].format(extra)}\n", [f"?- {goal}.\n" for goal in GOALS]
    _, *others = answers(f"?- Path(a, b).\n{rules}{''.join(goals)}", tables, SETUPS[:1])[0]
    # The goals that need the whole view come last, since it is then kept.
    assert answers(rules + "".join(goals), tables, SETUPS[:2])[0] == others
    check(rules + "".join(goals[:6]), tables, ties_in_order=False)
