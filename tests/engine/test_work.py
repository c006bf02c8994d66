"""Work, counted by `explain analyze`, stays far below the cross product."""

import random
import re

import pytest

import whirl

ROWS = 3000
CROSS_PRODUCT = ROWS * ROWS


def names(seed, count=ROWS):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(4, 8))) for _ in range(1500)]
    rng, chances = random.Random(seed), [1 / rank for rank in range(1, 1501)]
    return [" ".join([*rng.choices(words, chances, k=3), rng.choice(["ltd", "inc"])]) for _ in range(count)]


@pytest.fixture(scope="module")
def db():
    db = whirl.Database(threads=2)
    for seed, name in enumerate("ABC"):
        keys = [row % 50 for row in range(ROWS)]
        db.load(name, {"id": range(ROWS), "name": names(seed), "key": keys})
    db.load("Repeated", {"id": range(20_000), "name": names(7, 5) * 4000})
    db.load("Tying", {"id": range(20_000), "name": [f"holdings w{row}" for row in range(20_000)]})
    long = "the long form of a name that goes on and on in the same old way"
    db.load("LongTying", {"id": range(20_000), "name": [f"{long} w{row}" for row in range(20_000)]})
    return db


def figures(db, query, name):
    plan = db.query(f"explain analyze {query}").plan
    return [int(figure.replace(",", "")) for figure in re.findall(rf"{name} ([\d,]*\d)", plan)]


@pytest.mark.parametrize(
    "query",
    [
        "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[chars] b top 5 per i",
        "?- A(i, a, k) ∧ B(j, b, k) ∧ a ~ b top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, 7) ∧ a ~ b top 5 per i",
        "?- A(i, a, _) ∧ A(j, b, _) ∧ i < j ∧ a ~ b top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b as s ∧ s >= 0.8 top all",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b top 20",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b ∧ a ~[chars] b top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[weight=0.5] b top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ C(k, c, _) ∧ a ~ b ∧ b ~ c top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ C(k, c, _) ∧ a ~ b ∧ a ~ c top 5 per i",
        "?- A(i, a, _) ∧ B(j, b, _) ∧ C(k, c, _) ∧ a ~ b ∧ b ~ c ∧ c ~ a top 1 per i",
        "?- A(i, a, _) ∧ B(j, b, k) ∧ a ~ b ∧ not C(j, _, 3) ∧ (i + j) % 3 = 0 top 5 per i",
    ],
)
def test_no_conjunction_builds_the_cross_product(db, query):
    assert 0 < sum(figures(db, query, "pairs scored")) < CROSS_PRODUCT / 12
    assert max(figures(db, query, "rows")) < CROSS_PRODUCT / 12


@pytest.mark.parametrize("relation", ["Repeated", "Tying", "LongTying"])
@pytest.mark.parametrize("test", ["i != j", "i > j"])
def test_repeats_and_ties_cost_little_for_each_row(db, relation, test):
    query = f"?- {relation}(i, a) ∧ {relation}(j, b) ∧ {test} ∧ a ~ b top 3 per i"
    assert sum(figures(db, query, "pairs scored")) < 20_000 * 60
    assert sum(figures(db, query, "postings read")) < 20_000 * 100


def test_a_global_cut_scores_fewer_pairs_than_one_for_each_row(db):
    body = "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b"
    assert figures(db, f"{body} top 5", "postings read") < figures(db, f"{body} top 1 per i", "postings read")


def test_the_order_of_literals_does_not_change_the_work(db):
    literals = ["A(i, a, _)", "B(j, b, k)", "C(m, c, k)", "a ~ b", "b ~[chars] a", "c ~ b"]
    work = set()
    for seed in range(4):
        similarities = random.Random(seed).sample(literals[3:], 3)
        plan = db.query(
            f"explain ?- {' ∧ '.join([*similarities, *literals[:3][:: (-1) ** seed]])} top 3 per i"
        ).plan
        work.add(tuple(re.findall(r"search ([^,\n]*)", plan)))
    assert len(work) == 1


def test_a_search_reads_only_the_lists_of_its_terms(db):
    (read,) = figures(db, f"?- A(i, a, _) ∧ a ~ '{names(0)[0]}' top 3", "postings read")
    assert read < ROWS / 5


def test_a_long_cell_in_many_rows_leaves_in_small_batches():
    db = whirl.Database(threads=2)
    db.load("T", {"id": range(200), "text": ["x" * 2**19, *["short"] * 199]})
    batches = list(db.query("?- T(0, a) ∧ T(j, _)").batches())
    assert max(batch.nbytes for batch in batches) < 2**25
    assert [j for batch in batches for j in batch["j"].to_pylist()] == list(range(200))


def test_a_cell_of_a_megabyte_and_counts_beyond_16_bits():
    db = whirl.Database()
    huge = " ".join(f"w{number}" for number in range(150_000)) + " again" * 70_000
    db.load("T", {"id": [1, 2, 3, 4], "text": [huge, "w5 again", huge, "other"]})
    for kind in ("words", "chars"):
        rows = db.query(f"V(i, j) ?- T(i, a) ∧ T(j, b) ∧ i < j ∧ a ~[{kind}] b")
        assert rows[0] == (1, 3, 1.0)
        assert [row[:2] for row in rows[1:]] == [(1, 2), (2, 3)]
