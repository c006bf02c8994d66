"""The figures of an explanation recompute to the row's score, all the way down."""

import math
import re

import pytest

import whirl
from tests.properties.tables import table
from whirl.explanations.structure import RowMatch

PROGRAMS = [
    "?- A(id: i, name: a) ∧ B(name: b) ∧ a ~ b top 3 per i",
    "?- A(name: a) ∧ B(name: b) ∧ a ~[chars] b top 7",
    "?- A(name: a) ∧ a ~ 'red horse'",
    "define f(x) = lower(x). ?- A(name: a) ∧ split(a, ' ', w) ∧ w not in ('red') "
    "∧ B(note: b) ∧ f(w) ~ b top 9 by w asc, b",
    "?- A(id: i, name: a, note: m) ∧ B(name: b, note: n) ∧ a ~ b ∧ m ~[weight=0.4] n top 2 per i",
    "V(a, k) ?- A(name: a) ∧ B(name: b, key: k) ∧ a ~ b. V(a, k) ?- A(name: a) ∧ C(note: c) ∧ "
    "B(name: b, key: k) ∧ a ~ c ∧ c ~ b top 5 per a. 0.5 :: V('red', 'x'). ?- V(a, k) top 1 per a",
    "V(k, z: lower(b)) ?- A(key: k, name: a) ∧ B(name: b) ∧ a ~ b >= 0.3. ?- V(k, _)",
    "V(i, j) ?- A(id: i, name: a) ∧ B(id: j, name: b) ∧ a ~ b. ?- one_to_one(V, i, j)",
    "V(i, j) ?- A(id: i, name: a) ∧ A(id: j, name: b) ∧ a ~ b >= 0.7. ?- components(V, i, g)",
    "E(i, j) ?- A(id: i, name: a) ∧ A(id: j, name: b) ∧ a ~ b top 3 per i. "
    "P(i, j) ?- E(i, j). P(i, k) ?- P(i, j) ∧ P(j, k)",
    "N(k, n: count()) ?- A(key: k, name: a) ∧ B(name: b) ∧ a ~ b >= 0.5",
    "N(k, m: median(s)) ?- A(key: k, name: a) ∧ B(name: b, size: s) ∧ a ~ b top 2 by m",
    "N(k, z: coalesce(s, 0), count(distinct a)) ?- A(key: k, name: a, size: s) top 1 per z by -count()",
    "?- A(id: i, name: a) ∧ B(name: b) ∧ a ~ b ∧ z = if(contains(a, b), i, 0) top 5 by random(1)",
    "E(i, j) ?- A(id: i, name: a) ∧ A(id: j, name: b) ∧ a ~ b top 2 per i. "
    "P(i, j, 1) ?- E(i, j). P(i, k, n + 1) ?- P(i, j, n) ∧ E(j, k) ∧ n < 3",
]


def noisy_or(scores):
    return 1 - math.prod(1 - score for score in scores)


def recomputed(row):
    if row.how in ("stored", "components", "split"):
        return row.score
    products = [product(derivation) for derivation in row.derivations]
    assert products
    return {"noisy-or": noisy_or(products), "best": max(products), "aggregate": 1.0}[row.how]


def product(derivation):
    scores = []
    for match in derivation.literals:
        if isinstance(match, RowMatch):
            scores.append(noisy_or(map(recomputed, match.rows)))
        elif None in (match.left, match.right):
            scores.append(1 - match.weight / 2)
        else:
            weight = 1 if match.weight is None else match.weight
            scores.append(1 - weight + weight * sum(share for _, share in match.terms))
        assert scores[-1] == pytest.approx(match.score, abs=1e-7)
    return math.prod(scores) if scores else derivation.score


@pytest.fixture(scope="module")
def db():
    db = whirl.Database()
    for seed, name in enumerate("ABC"):
        db.load(name, table(seed + 5, 14, 8, [1.0, 0.9, 0.5]), score="chance")
    return db


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_figures_recompute_to_the_score(db, program):
    result = db.query(program)
    assert len(result)
    for place in range(0, len(result), len(result) // 5 + 1):
        why = result.why(place)
        assert (*why.values.values(), why.score) == result[place]
        assert recomputed(why) == pytest.approx(why.score, abs=1e-7)
        assert str(why).startswith(f"{why.score:.6f}")


BRIDGE = """
Train("Russian blue cats", "cat"). Train("Horse breeding", "horse"). Test("feline leukemia").
Notes("Leukemia is a feline disease that kills many cats <b>every</b> \x1b[2Jyear"). Notes("A foal").
Result(x, label) ?- Train(y, label) ∧ Test(x) ∧ Notes(b) ∧ y ~ b ∧ x ~ b
"""


def test_a_bridge_shows_the_text_that_links_and_keeps_it_text():
    why = whirl.Database().query(BRIDGE).why(0)
    text, html = str(why), why._repr_html_()
    assert "Leukemia is a feline disease" in text
    assert re.search(r'y ~ b: "cat" 0\.\d{6}', text)
    assert "\x1b" not in text + html
    assert "<b>every" not in html and "&lt;b&gt;every" in html


def test_what_is_not_listed_is_summed_up():
    db = whirl.Database()
    db.load("T", {"name": [f"red thing{n}" for n in range(12)] + ["blue"] * 30})
    why = db.query("V('hit') ?- T(n) ∧ n ~ 'red'").why(0)
    shown = [float(score) for score in re.findall(r"^   [├└]─ (\d\.\d+)", str(why), re.MULTILINE)]
    assert len(shown) == 6 and "7 more" in str(why)
    assert noisy_or(shown) == pytest.approx(why.score, abs=1e-5)


def test_an_answer_is_explained_from_the_data_that_gave_it():
    db = whirl.Database()
    db.load("T", {"name": ["red horse", "blue cat"]})
    result = db.query("?- T(n) ∧ n ~ 'horse'")
    db.load("T", {"name": ["dog"]})
    assert result.why(-1).derivations[0].literals[0].rows[0].values == {"name": "red horse"}
    with pytest.raises(whirl.WhirlError, match="no row 1"):
        result.why(1)


def test_a_long_recursion_is_cut_short_in_print():
    db = whirl.Database()
    db.load("E", {"a": list(range(40)), "b": list(range(1, 41))})
    result = db.query("R(0). R(b) ?- R(a) ∧ E(a, b)")
    assert "not shown" in str(result.why(40))
