"""A thread that builds something holds up only the threads that need the same thing."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import whirl
from whirl.columns.memo import Memo

# Only a failing test waits this long.
PATIENCE = 120
WARM = [
    "?- Firms(name: n) ∧ n ~ $q",
    "?- Firms(name: n) ∧ n ~ $q ∧ n != 'x'",
    "?- Firms(name: a) ∧ Firms(name: n) ∧ a ~ n ∧ a ~ $q top 1 per a",
]


@pytest.mark.parametrize("stage", ["weighing", "indexing"])
@pytest.mark.parametrize("warm", WARM)
def test_a_warm_search_answers_while_another_index_of_its_column_is_built(stage, warm):
    armed, building, answered = threading.Event(), threading.Event(), threading.Event()

    def pause(now, done, total):
        if now.startswith(stage) and armed.is_set() and not building.is_set():
            building.set()
            answered.wait()

    db = whirl.Database(progress=pause)
    db.load("Firms", {"name": ["Quillon Steel", "Larkfield Paper"]})
    expected = list(db.query(warm, {"q": "paper"}))
    armed.set()
    with ThreadPoolExecutor(2) as pool:
        cold = pool.submit(db.query, "?- Firms(name: n) ∧ n ~[chars] 'quilon'")
        try:
            assert building.wait(PATIENCE)
            assert list(pool.submit(db.query, warm, {"q": "paper"}).result(PATIENCE)) == expected != []
            assert not cold.done()
        finally:
            answered.set()
        assert cold.result()[0][0] == "Quillon Steel"


def test_threads_that_want_one_value_compute_it_once():
    memo, calls, ready = Memo(), [], threading.Barrier(4)

    def want(_):
        ready.wait()
        return memo.get("key", lambda: calls.append(sum(range(10**6))) or object())

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(want, range(4)))) == len(calls) == 1


def test_a_failure_is_not_remembered():
    memo = Memo()
    with pytest.raises(ZeroDivisionError):
        memo.get("key", lambda: 1 / 0)
    assert memo.get("key", lambda: None) is None
    assert memo.get("key", lambda: "again") is None
