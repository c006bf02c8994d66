"""Several similarities between the same rows, searched together, give the oracle's answers."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whirl
from tests.properties.harness import check, examples
from whirl.planner import joins
from whirl.similarity.tfidf import product
from whirl.similarity.tfidf.space import TermSpace

WORDS = ["ann", "anna", "hann", "lee", "leeds", "bo", "-"]
cells = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map(" ".join) | st.none()


@st.composite
def tables(draw):
    count = draw(st.integers(1, 14))

    def column(values):
        return draw(st.lists(values, min_size=count, max_size=count))

    # A few first texts, so that some are heavy hitters.
    names = st.sampled_from(["ann", "anna lee"]) if draw(st.booleans()) else cells
    scores = {"chance": column(st.sampled_from([1.0, 0.5, 0.9]))} if draw(st.booleans()) else {}
    return {
        "name": column(names),
        "note": column(cells),
        "key": column(st.sampled_from(["x", "y", None])),
    } | scores


options = st.builds(
    "[{}{}]".format,
    st.sampled_from(["words", "chars", "mixed", "edit"]),
    st.sampled_from(["", ", weight=0.3", ", weight=0.5", ", weight=1", ", weight=0"]),
)
ends = st.sampled_from(["", "", "", " >= 0.5", " >= 0.85"])
programs = st.builds(
    """?- A(@row: i, name: a, note: b, key: k) ∧ B(@row: j, name: c, note: d, key: l)
        ∧ a ~{} c{} ∧ d ~{} b as s{}{} {}""".format,
    options,
    ends,
    options,
    st.builds(" ∧ b ~{} c{}".format, options, ends) | st.just(""),
    st.sampled_from(["", "", " ∧ k = l", " ∧ j < i", " ∧ i != j", " ∧ s < 0.9"]),
    st.sampled_from(["top 1 per i", "top 3 per j", "top 2 per i min 0.6", "top 4", "top all", "min 0.7"]),
)


@examples(80)
@given(programs, tables(), tables())
def test_products(program, one, other):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(joins, "_MANY_REPEATS", 0)
        patch.setattr(product, "_FIRST_ROOM", 2)
        patch.setattr(product, "_LEAST_HOLDERS", 2)
        patch.setattr(product, "_ARENA_WORDS", 300)
        check(program, {"A": one, "B": other})


def people(count, seed):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(4, 8))) for _ in range(900)]
    rng = random.Random(seed)
    return {
        name: [rng.choice(words[:kinds]) if rng.random() < 0.95 else None for _ in range(count)]
        for name, kinds in (("first", 12), ("last", 900), ("town", 200))
    }


@pytest.mark.parametrize("first", ["", ", weight=0.5", ", weight=0.15"])
@pytest.mark.parametrize("rest", ["top 1 per i", "∧ j < i min 0.8"])
def test_a_common_first_column_does_not_have_every_pair_scored(first, rest, monkeypatch):
    db = whirl.Database()
    db.load("A", people(1500, 1))
    db.load("B", people(1500, 2))
    query = f"""?- A(@row: i, first: a, last: b, town: c) ∧ B(@row: j, first: d, last: e, town: f)
        ∧ a ~[mixed{first}] d ∧ b ~[mixed, weight=0.15] e ∧ c ~[mixed, weight=0.15] f {rest}"""
    found, plan = list(db.query(query)), db.query(f"explain analyze {query}").plan
    assert "product kernel" in plan and plan.count("inside the search") >= 2
    assert int(re.findall(r"pairs scored ([\d,]*\d)", plan)[0].replace(",", "")) < 1500**2 / 10
    monkeypatch.setattr(TermSpace, "carries", lambda self, second: False)
    assert list(db.query(query)) == found != []
