"""Every measure, synonyms, computed operands and `score`, in clauses of each shape."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whirl
from tests.oracle.measures import scatter
from tests.properties.clauses import Clause
from tests.properties.harness import check, examples
from tests.properties.tables import WORDS, databases
from tests.properties.test_clauses import LARGEST, SHAPES

whirl.register_encoder("scatter", scatter)

_TEXTS = ["name0", "name0", "note0", '"red horse"', '"Hores"']
_COMPUTED = [
    'concat(name0, " ", note0)',
    "substr(name0, 2)",
    "concat(key0, size0)",
    "name0",
    'concat("re", "d")',
]
_NUMBERS = ["size0", "code0", "id0", "row0", "size0 * 0.1", "2", '"1.5"']
# The options, and what the sides may be.
KINDS = {
    "edit": (["edit"], _TEXTS),
    "jaro": (["jaro"], _TEXTS),
    "meaning": (['meaning, model="scatter"'], _TEXTS),
    "sound": (["sound", 'sound, stop="inc"'], _TEXTS),
    "numbers": (["near=1", "near=2.5", "near=40", 'near="50%"', 'near="100%"', "near=0.2"], _NUMBERS),
    "dates": (
        ['near="2 days"', 'near="10 weeks"', 'near="36 hours"'],
        ["day0", "date(day0)", '"2020-01-02"'],
    ),
    "synonyms": (
        [f"{terms}, synonyms=S" for terms in ("words", "words", 'stop="inc"', "chars", "mixed", "sound")],
        _TEXTS,
    ),
    "computed": (["words", "chars", "mixed", "edit"], _COMPUTED),
}
FACTORS = [
    "1 / (1 + abs(size0 - size1))",
    "1 / id0",
    "(id0 + id1) % 3 / 2",
    "abs(code0) / 10",
    "0.5",
]


def compare(clause, kind, first, second):
    options, sides = KINDS[kind]
    columns = [side for side in sides if re.search("[a-z]0", side)]
    written = [clause.fill(clause.pick(columns), first)]
    if second is None:
        written.append(clause.pick([side for side in sides if side not in columns]))
    else:
        written.append(clause.fill(clause.pick(columns), second))
    left, right = written[:: clause.pick([1, -1])]
    weight = f", weight={clause.pick([0.5, 0.2])}" if clause.chance(2) else ""
    threshold = clause.pick([">= 0.3", "> 0.5", ">= 0.8", ">= 1"]) if clause.chance(3) else ""
    named = clause.bind_score() if clause.chance(2) else ""
    clause.conditions.append(f"{left} ~[{clause.pick(options)}{weight}] {right} {threshold}{named}")


def clause_of(data, shape, kinds):
    links = SHAPES[shape]
    clause = Clause(data.draw, 1 + max(literal for link in links for literal in link if literal is not None))
    for link in links:
        compare(clause, clause.pick(kinds), *link)
    return clause


def synonyms(seed):
    rng = random.Random(seed)
    phrases = [" ".join(rng.choices(WORDS[:8] + WORDS[13:14], k=rng.choice([1, 1, 2, 3]))) for _ in range(8)]
    return " ".join(f'S("{one}", "{other}").' for one, other in zip(phrases[:4], phrases[4:], strict=True))


def check_clause(data, clause, cut=None, filters=2):
    tables = data.draw(databases(LARGEST[len(clause.relations)] * 2 // 3))
    statement = clause.decorate(filters).statement(cut)
    facts = synonyms(data.draw(st.integers(0, 999))) if "synonyms" in statement else ""
    check(f"{facts}\n{statement}", tables)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["search", "join"])
@examples(10)
@given(st.data())
def test_each_alone(kind, shape, data):
    check_clause(data, clause_of(data, shape, [kind]))


@pytest.mark.parametrize("shape", ["within a row", "two similarities", "chain", "cycle", "join and search"])
@examples(10)
@given(st.data())
def test_together(shape, data):
    check_clause(data, clause_of(data, shape, list(KINDS)))


@pytest.mark.parametrize("kind", ["edit", "jaro", "numbers", "meaning"])
@examples(15)
@given(st.data())
def test_keys_and_order_tests_inside_the_search(kind, data):
    clause = clause_of(data, "join", [kind])
    if clause.chance(7):
        column, sign = clause.pick(["id", "row", "size"]), clause.pick(["<", "!=", "<=", ">", ">="])
        clause.require(f"{column}0 {sign} {column}1", 0, 1)
    if clause.chance(5):
        clause.share(0, 1, "key")
    check_clause(data, clause, f"top {clause.pick([1, 1, 2, 5])} per {clause.variable(0, 'id')}", filters=0)


@pytest.mark.parametrize("shape", ["search", "join", "chain"])
@examples(15)
@given(st.data())
def test_computed_scores(shape, data):
    clause = clause_of(data, shape, ["computed", "numbers"])
    for _ in range(clause.pick([1, 1, 2])):
        formula = clause.fill(clause.pick(FACTORS + [f"1 - {name} / 2" for name in clause.scores]))
        clause.conditions.append(f"score({formula}){clause.bind_score() if clause.chance(3) else ''}")
    check_clause(data, clause)
