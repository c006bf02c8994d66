"""`split`, `in`, named expressions, defaults and imports, against the oracle."""

from hypothesis import given
from hypothesis import strategies as st

from tests.properties.clauses import Clause
from tests.properties.harness import check, examples
from tests.properties.tables import databases

LIBRARY = """
default $size = 1. default $key = "x".
define clean(x) = lower(replace(x, "red", "")).
define both(a, b) = concat(clean(b), " ", a).
define alike(a, b, m, n) = a = b ∧ abs(m - n) <= $size.
define chosen(k) = k in ($key, "z") ∨ missing(k).
?- A(id: i).
"""
CALLS = ["alike(key0, key1, size0, size1)", "not chosen(key0)", "chosen(key1)", "clean(name0) = clean(note1)"]
SPLITS = [
    'split(name0, " ", part)',
    'split(concat(name0, "e;", note0), "e", part)',
    'split(name0, " ", word) ∧ split(word, "r", part)',
    'split("red, inc,,red ,cat", ",", part)',
    'split(name0, " ", part) ∧ split(note1, " ", part)',
    'split(code0, ".", part) ∧ split(name1, " ", "red")',
    'split(name0, " ", part) ∧ split(note0, "-", _)',
]
USES = [
    "part ~ note1",
    "part ~[chars] name1 >= 0.3",
    "part = note1",
    'not split(note1, " ", part)',
    'part != "red"',
]


@examples(25)
@given(st.data(), databases(8))
def test_split(data, tables):
    clause = Clause(data.draw, 2).decorate()
    clause.require(clause.pick(SPLITS))
    clause.require(clause.pick(USES))
    cut = clause.pick(["", "top all", "top 2 per part", "top 3", "top 5 by part asc"])
    head = clause.pick(["", "V(part)", "V(part, n: count())"])
    check(f"{head} ?- {clause.body()} {cut}.", tables)


@examples(15)
@given(st.data(), databases(8))
def test_what_a_library_defines(tmp_path_factory, data, tables):
    library = tmp_path_factory.getbasetemp() / "library.whirl"
    library.write_text(LIBRARY, encoding="utf-8")
    clause = Clause(data.draw, 2).decorate()
    clause.require(clause.pick(CALLS))
    if clause.chance(5):
        clause.require("both(name0, note0) ~ clean(name1)")
    statement = clause.statement(clause.pick([None, f"top 4 by {clause.fill('clean(name0)')}"]))
    check(f'import "{library}". {clause.pick(["", "default $size = 2."])} {statement}', tables)


@examples(15)
@given(databases(10), st.sampled_from(["n asc, k", "0 * n, k asc", "n, min(name) asc", "max(name), k desc"]))
def test_groups_by_several_keys(tables, keys):
    check(f"V(k, n: count()) ?- A(key: k, name: name) top 2 by {keys}.", tables)
