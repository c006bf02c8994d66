"""Packed rows, the order of probes and the pieces in which lists are sorted change no answer."""

import random

import pytest

import whirl
from whirl.similarity.tfidf import inverted, postings
from whirl.support.runtime import Tuning

QUERIES = [
    "?- T(i, a, _) ∧ T(j, b, _) ∧ i != j ∧ a ~ b top 5 per i",
    "?- T(i, a, k) ∧ T(j, b, k) ∧ i < j ∧ a ~ b top 3 per i",
    "?- T(i, a, _) ∧ Scored(j, b, _) ∧ a ~ b top 4 per i",
    "?- T(i, a, _) ∧ T(j, b, _) ∧ a ~ b >= 0.6 top all",
]


def answers(threads, tuning):
    chance = random.Random(0)
    lengths = chance.choices([0, 1, 2, 3, 5, 8, 9, 12, 80], [1, 9, 30, 30, 20, 9, 9, 3, 1], k=900)
    names = [" ".join(f"w{int(300 ** chance.random())}" for _ in range(length)) for length in lengths]
    table = {"id": range(1000), "name": names + names[:100], "key": chance.choices("abc", k=1000)}
    db = whirl.Database(threads=threads)
    db._tuning = tuning
    db.load("T", table)
    db.load("Scored", table | {"trust": chance.choices([0.3, 0.7, 1], k=1000)}, score="trust")
    return [list(db.query(query)) for query in QUERIES]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_batch_has_the_answers_of_the_other_kernel(monkeypatch, threads):
    made, packed_rows = [], inverted.packed_rows
    monkeypatch.setattr(inverted, "packed_rows", lambda *given: made.append(packed_rows(*given)) or made[-1])
    monkeypatch.setattr(postings, "_SORTED_TOGETHER", 50)
    found = answers(threads, Tuning("ordered", chunk_probes=8))
    assert len(made) == len(QUERIES)
    assert all(0.5 < (packed["norm"] > 0).mean() < 1 and packed["items"].max() > 1 for packed in made)
    assert all(found) and found == answers(1, Tuning("blocked"))


@pytest.mark.parametrize("has_runs", [False, True])
def test_signatures_lose_no_long_row_with_repeats_or_a_tiny_score(has_runs):
    chance = random.Random(1)
    lengths = chance.choices([1, 5, 20, 60, 900], [9, 30, 30, 9, 1], k=400)
    names = [" ".join(f"w{int(3000 ** chance.random())}" for _ in range(length)) for length in lengths]
    table = {"id": range(400), "name": names, "trust": chance.choices([1e-45, 1e-33, 1e-5, 1], k=400)}

    def answers_by(tuning):
        db = whirl.Database(threads=1)
        db._tuning = tuning
        db.load("T", table)
        db.load("Scored", table | {"score": table["trust"]}, score="score")
        tests = ["", "∧ t < 1e-9", "∧ t < 1e-40"]
        return [
            list(db.query(f"?- T(i, a, _) ∧ Scored(j, b, t) ∧ a ~ b {test} top 3 per i")) for test in tests
        ]

    found = answers_by(Tuning("ordered", batch_rows=2**20 if has_runs else 2**8))
    assert all(found) and found == answers_by(Tuning("blocked"))
