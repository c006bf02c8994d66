"""Work, counted by `explain analyze`, stays far below the cross product."""

import random
import re
from itertools import accumulate

import pytest

import whirl
from whirl.similarity.tfidf import inverted, space
from whirl.support.runtime import Tuning

ROWS = 3000


def names(seed, count=ROWS):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghiklmnoprstu", k=rng.randint(4, 8))) for _ in range(1500)]
    rng, sums = random.Random(seed), list(accumulate(1 / rank for rank in range(1, 1501)))
    return [
        " ".join([*rng.choices(words, cum_weights=sums, k=3), rng.choice(["ltd", "inc"])])
        for _ in range(count)
    ]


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


def work(db, query):
    """The postings read, and the pairs scored."""
    return tuple(sum(figures(db, query, name)) for name in ("postings read", "pairs scored"))


# In thousands, and about half as much again as each takes. The cross product has 9,000 thousand pairs.
@pytest.mark.parametrize(
    ("query", "postings", "pairs"),
    [
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b top 5 per i", 130, 33),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[chars] b top 5 per i", 36_000, 28),
        ("?- A(i, a, k) ∧ B(j, b, k) ∧ a ~ b top 5 per i", 125, 25),
        ("?- A(i, a, _) ∧ B(j, b, 7) ∧ a ~ b top 5 per i", 125, 24),
        ("?- A(i, a, _) ∧ A(j, b, _) ∧ i < j ∧ a ~ b top 5 per i", 315, 135),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b as s ∧ s >= 0.8 top all", 17, 4),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b top 20", 100, 33),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b ∧ a ~[chars] b top 5 per i", 410, 35),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[weight=0.5] b top 5 per i", 130, 33),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ C(k, c, _) ∧ a ~ b ∧ b ~ c top 5 per i", 300, 76),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ C(k, c, _) ∧ a ~ b ∧ a ~ c top 5 per i", 290, 78),
        ("?- A(i, a, _) ∧ B(j, b, _) ∧ C(k, c, _) ∧ a ~ b ∧ b ~ c ∧ c ~ a top 1 per i", 3_400, 260),
        ("?- A(i, a, _) ∧ B(j, b, k) ∧ a ~ b ∧ not C(j, _, 3) ∧ (i + j) % 3 = 0 top 5 per i", 540, 310),
    ],
)
def test_no_conjunction_builds_the_cross_product(db, query, postings, pairs):
    read, scored = work(db, query)
    assert 0 < read < 1000 * postings and 0 < scored < 1000 * pairs
    assert max(figures(db, query, "rows")) < 1000 * pairs


@pytest.mark.parametrize(
    ("relation", "test", "postings", "pairs"),
    [
        ("Repeated", "i != j", 2, 2),
        ("Repeated", "i > j", 2, 2),
        ("Tying", "i != j", 25, 8),
        ("Tying", "i > j", 25, 6),
        ("LongTying", "i != j", 340, 8),
        ("LongTying", "i > j", 340, 6),
    ],
)
def test_repeats_and_ties_cost_little_for_each_row(db, relation, test, postings, pairs):
    read, scored = work(db, f"?- {relation}(i, a) ∧ {relation}(j, b) ∧ {test} ∧ a ~ b top 3 per i")
    assert 0 < read < 20_000 * postings and 0 < scored < 20_000 * pairs


def test_a_global_cut_does_less_than_the_same_for_each_row(db):
    body = "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~ b top 5"
    for whole, each in zip(work(db, body), work(db, f"{body} per i"), strict=True):
        assert whole < 0.6 * each


@pytest.mark.parametrize("kind", ["words", "chars"])
def test_a_large_global_cut_starts_from_the_floor_of_a_sample(db, kind, monkeypatch):
    monkeypatch.setattr(db, "_tuning", Tuning(batch_rows=2**15))
    read, scored = work(db, f"?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[{kind}] b top 20")
    assert read < 11 * ROWS and scored < ROWS / 3


def test_texts_of_many_terms_get_the_kernel_that_scores_fewer_pairs(db, monkeypatch):
    query = "?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[chars] b top 5 per i"
    _, chosen = work(db, query)
    monkeypatch.setattr(db, "_tuning", Tuning(strategy="ordered"))
    assert chosen < work(db, query)[1] / 2


@pytest.mark.parametrize("kind", ["chars", "mixed"])
def test_many_rows_of_3_grams_get_the_kernel_that_reads_fewer_postings(db, kind, monkeypatch):
    query = f"?- A(i, a, _) ∧ B(j, b, _) ∧ a ~[{kind}] b top 5 per i"
    read_among_few, _ = work(db, query)
    monkeypatch.setattr(space, "_MANY_ROWS", ROWS)
    read, scored = work(db, f"{query} min 0")
    assert read < read_among_few / 10 and scored < 50 * ROWS


@pytest.mark.parametrize("cut", [">= 0.8", "top all min 0.8"])
@pytest.mark.parametrize("kind", ["words", "chars"])
def test_an_index_for_a_threshold_holds_few_of_the_terms(kind, cut, monkeypatch):
    built, build = [], inverted.build_index
    monkeypatch.setattr(inverted, "build_index", lambda *given: built.append(build(*given)) or built[-1])
    db = whirl.Database()
    db.load("A", {"name": names(0)})
    db.query(f"?- A(a) ∧ A(b) ∧ a ~[{kind}] b {cut}")
    [index] = built
    assert len(index.postings.postings) < len(index.texts.vectors.terms) / 3


@pytest.mark.parametrize(("second", "pairs"), [("~[weight=0.5]", 15), ("~", 30)])
def test_a_second_similarity_prunes_inside_the_search(second, pairs):
    db = whirl.Database()
    for seed, name in enumerate("AB", 1):
        db.load(name, {"id": range(ROWS), "name": names(seed), "note": names(seed + 4)})
    query = f"?- A(i, a, m) ∧ B(j, b, n) ∧ a ~ b ∧ m {second} n top 5 per i"
    assert work(db, query)[1] < pairs * ROWS
    assert max(figures(db, query, "rows")) == 5 * ROWS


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
    assert 0 < read < 30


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


def test_a_table_that_is_loaded_twice_is_weighed_once():
    stages, table = [], {"id": range(200), "name": [None, *names(1, 199)]}
    db = whirl.Database(progress=lambda stage, *_: stages.append(stage))
    db.load("A", table)
    db.load("B", table)
    db.load("C", table | {"name": [*table["name"][:-1], "other"]})
    twice = list(db.query("?- A(i, a) ∧ B(j, b) ∧ a ~ b top 3 per i"))
    assert twice == list(db.query("?- A(i, a) ∧ A(j, b) ∧ a ~ b top 3 per i"))
    db.query("?- A(i, a) ∧ C(j, b) ∧ a ~ b top 3 per i")
    assert [stage for stage in stages if "weighing" in stage] == ["weighing A.name", "weighing C.name"]


@pytest.mark.parametrize("order", ["j < i", "i < j", "j <= i"])
@pytest.mark.parametrize("strategy", ["ordered", "blocked"])
@pytest.mark.parametrize("key", ["", ", key: k"])
def test_a_self_join_with_an_order_scores_each_pair_once(order, strategy, key):
    db = whirl.Database(threads=2)
    db._tuning = Tuning(strategy=strategy, block_bits=8)
    texts = list(dict.fromkeys(names(0)))
    db.load("A", {"name": texts, "key": [row % 3 for row in range(len(texts))]})
    query = f"?- A(@row: i, name: a{key}) ∧ A(@row: j, name: b{key}) ∧ a ~ b >= 0.5 ∧ {{}} top all"
    once, twice = (query.format(test) for test in (order, "i != j"))
    assert 2 * len([row for row in db.query(once) if row[0] != row[-3]]) == len(db.query(twice)) > 0
    assert work(db, once)[1] < 0.6 * work(db, twice)[1] + len(texts) * ("=" in order)
