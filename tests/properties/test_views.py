"""Views over views, disjunctions, aggregates, `components` and `one_to_one`."""

from hypothesis import given
from hypothesis import strategies as st

from tests.properties.clauses import Clause
from tests.properties.harness import check, examples
from tests.properties.tables import NAMES, databases

# A view has the tables' columns. Each is copied, computed or constant, and constants make rows combine.
COLUMNS = {
    "id": ["id0", "1", "size0"],
    "name": ["name0", "name0", "note0", 'concat(name0, " ", key1)', "lower(name0)"],
    "note": ['"red cat"', "note0", "name0"],
    "key": ["key0", '"x"'],
    "size": ["1", "size0", "size0 + size1"],
    "code": ['"2"', "code0"],
    "day": ['"2020-01-01"', "day0"],
}
AGGREGATES = [
    *("count()", "sum(size0)", "avg(size0)", "min(size0)", "max(size0 * size1)", "sum(code0)", "avg(code0)"),
    *("min(code0)", "max(code0)", "min(name0)", "max(key0)", "max(day0)", "sum(length(name0))"),
    *("median(size0)", "median(code1)", "count(distinct name0)", "count_distinct(size0 + size1)"),
    *("sum(if(key0 = key1, code0, code1))", "if(count() > 2, max(size0), 0)", "coalesce(avg(size1), -1)"),
]
TOTALS_TO_RANK = [
    "count()",
    "-sum(size0)",
    "max(day1)",
    "median(code0)",
    "count(distinct key1) - total",
    "total",
]


def join(data, relations=NAMES):
    clause = Clause(data.draw, data.draw(st.sampled_from([2, 2, 1])), relations)
    if len(clause.relations) == 1:
        if clause.chance(3):
            clause.resemble(0)
    elif clause.chance(8):
        clause.resemble(0, 1)
    else:
        clause.share(0, 1, "key")
    return clause.decorate(filters=2)


def rule(data, name, relations=NAMES):
    clause = join(data, relations)
    head = ", ".join(f"{label}: {clause.fill(clause.pick(choices))}" for label, choices in COLUMNS.items())
    cut = clause.cut()
    return f"{name}({head}) ?- {clause.body()} {cut}.\n"


@examples(20)
@given(st.data(), databases(7))
def test_views_over_views(data, tables):
    program = rule(data, "First") + rule(data, "Second", ["First", "A"])
    last = join(data, ["Second", "First", "B"])
    last.relations[0] = "Second"
    cut = last.cut()
    check(f"{program}?- First(..).\n?- Second(..).\n?- {last.body()} {cut}.", tables)


@examples(20)
@given(st.data(), databases(10), st.integers(2, 3), st.booleans())
def test_disjunction(data, tables, count, with_fact):
    program = "".join(rule(data, "Either") for _ in range(count))
    if with_fact:
        fact = 'id: 1, name: "red", note: "red cat", key: "x", size: 1, code: "2", day: "2020-01-01"'
        program += f"0.5 :: Either({fact}).\n"
    search = '?- Either(name: n, key: k) ∧ n ~ "red horse" top 3 per k.'
    check(f"{program}?- Either(..).\n?- Either(key: k).\n{search}", tables)


@examples(15)
@given(databases(10), st.sampled_from(["", "top 2 per B", "top 3"]))
def test_classifying_with_and_without_background(tables, cut):
    program = f"""
        Result(i, label) ?- A(name: y, key: label) ∧ B(id: i, name: x) ∧ x ~ y {cut}.
        Result(i, label) ?- A(name: y, key: label) ∧ B(id: i, name: x) ∧ C(note: b) ∧ y ~ b ∧ x ~ b {cut}.
        ?- Result(i, label).
        ?- Result(i, label) top 1 per i.
    """
    check(program, tables)


@examples(35)
@given(st.data(), databases(14), st.sampled_from([1, 1, 1, 2]))
def test_aggregates(data, tables, count):
    keys = data.draw(st.lists(st.sampled_from(["key0", "size0", "name0", "size0 % 2"]), max_size=2))
    totals = data.draw(st.lists(st.sampled_from(AGGREGATES), min_size=1, max_size=3))
    program = ""
    for _ in range(count):
        clause = join(data)
        columns = [clause.fill(template) for template in keys + totals]
        if clause.scores and count == 1:
            columns.append(f"{clause.pick(['max', 'sum'])}({clause.scores[0]})")
        head = ", ".join(f"c{place}: {column}" for place, column in enumerate(columns))
        cut = clause.cut()
        program += f"Totals({head}) ?- {clause.body()} {cut}.\n"
    check(program, tables)


@examples(30)
@given(st.data(), databases(14))
def test_the_best_groups(data, tables):
    clause = join(data)
    head = clause.fill(f"k: key0, s: {clause.pick(['size1', 'name0', 'size0 % 2'])}")
    by, per = clause.fill(clause.pick(TOTALS_TO_RANK)), clause.pick(["", "", "per k", "per s, k"])
    total = clause.fill(", total: sum(size1)") if "total" in by or clause.chance(5) else ""
    cut = f"top {clause.pick([1, 2, 5, 'all'])} {per} by {by} {clause.pick(['', 'min 0.3'])}"
    check(f"Best({head}{total}) ?- {clause.body()} {cut}.", tables)


@examples(8)
@given(databases(14), st.sampled_from(["by twice", "per odd by -twice", "per odd"]))
def test_a_cut_that_names_columns_of_the_head(tables, cut):
    check(f"V(i, twice: 2 * n, odd: i % 2) ?- A(id: i, size: n) top 2 {cut}.", tables)


def pairs(data):
    clause = Clause(data.draw, 2)
    clause.resemble(0, 1)
    column = clause.pick(["id", "name", "size"])
    head = clause.decorate().fill(f"a: {column}0, b: {column}1, key: key0", 0, 1)
    cut = clause.cut()
    return f"Pairs({head}) ?- {clause.body()} {cut}.\n"


@examples(15)
@given(st.data(), databases(20))
def test_components(data, tables):
    program = """
        Edges(i, n) ?- A(id: i, size: n).
        Sizes(group, count()) ?- components(Pairs, _, group).
        ?- components(Pairs, node, group).
        ?- components(Edges, node, group) ∧ B(id: node).
        ?- Sizes(..).
    """
    check(pairs(data) + program, tables)


@examples(15)
@given(st.data(), databases(20))
def test_one_to_one(data, tables):
    program = """
        ?- one_to_one(Pairs, a, b).
        ?- one_to_one(Pairs, a, _, key) as s.
        ?- one_to_one(A, i, name).
    """
    check(pairs(data) + program, tables)
