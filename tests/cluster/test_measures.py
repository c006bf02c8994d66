"""Measures with no index of terms, and the learned matcher, do their work on the workers."""

import os
import sys
import threading
import types

import numpy as np
import pytest

import whirl
from tests.cluster.test_cluster import database, invoke
from tests.linkage.people import table
from tests.linkage.running import COLUMNS, sides, written
from whirl.cluster import spreading
from whirl.linkage.blocking import candidates
from whirl.linkage.scoring import scorer
from whirl.similarity import registry
from whirl.similarity.meaning.index import DenseIndex
from whirl.similarity.near.index import LineIndex
from whirl.similarity.scanning import ScanIndex
from whirl.similarity.typos.index import LetterIndex

JOIN = "?- A(id: i, name: x, size: m) ∧ B(id: j, name: y, size: n) ∧ {} top 2 per i"


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def register(extra=None, scale=1):
    """Its scores depend on a whole column, so no part of one would give the same."""

    @whirl.register_measure
    class Lengths:
        name = "lengths"

        def space(self, left, right):
            self.sides = [
                np.array([len(text or "") for text in side.texts.to_pylist()]) for side in (left, right)
            ]
            self.extra = extra
            return self

        def score(self, left, right):
            one, other = self.sides
            return scale / (1 + abs(one[left] - other[right]) / other.mean())


@pytest.mark.parametrize(
    "literals",
    ["x ~[edit] y", "x ~[jaro] y >= 0.7 ∧ m = n", "m ~[near=3] n ∧ i < j", "x ~[lengths] y ∧ m != n"],
)
def test_the_workers_search(client, literals, monkeypatch):
    register()
    expected = list(database().query(JOIN.format(literals)))
    for index in (LetterIndex, LineIndex, ScanIndex):
        monkeypatch.setattr(index, "search", lambda *_: pytest.fail("the client searched"))
    assert expected and list(database(client).query(JOIN.format(literals))) == expected


@pytest.mark.parametrize("obstacle", ["a lock", "a module that only the client has"])
def test_a_measure_that_cannot_travel_is_searched_by_the_client(client, obstacle, monkeypatch):
    monkeypatch.setitem(sys.modules, "only_here", types.ModuleType("only_here"))
    register(threading.Lock() if obstacle == "a lock" else sys.modules["only_here"])
    query, workers = JOIN.format("x ~[lengths] y"), client.run(os.getpid)
    assert list(database(client).query(query)) == list(database().query(query))
    assert client.run(os.getpid) == workers


def test_a_fault_of_a_measure_comes_back_from_a_worker(client):
    register(scale=7)
    with pytest.raises(whirl.WhirlError, match="but a score is from 0 to 1"):
        database(client).query(JOIN.format("x ~[lengths] y"))


@pytest.mark.parametrize(
    ("command", "columns"), [("join", COLUMNS), ("dedupe", COLUMNS), ("dedupe", ["company"])]
)
def test_the_learned_matcher(client, command, columns, tmp_path, monkeypatch):
    tables = sides() if command == "join" else [table(columns, 300)[0]]
    files = [written(tmp_path / f"{place}.csv", rows) for place, rows in enumerate(tables)]
    arguments = [command, *files, *["--ignore", "thing"] * (command == "join")]
    monkeypatch.setattr(candidates, "_ROWS_PER_TASK", 100)
    monkeypatch.setattr(scorer, "PAIRS_PER_TASK", 2000)
    expected, sent, spread = invoke(*arguments), set(), spreading.Cluster.map
    monkeypatch.setattr(
        spreading.Cluster, "map", lambda *given: sent.add(given[1].func.__name__) or spread(*given)
    )
    monkeypatch.delattr(spreading, "Shards")
    done = invoke(*arguments, "--scheduler", client.scheduler.address)
    assert (done.exit_code, done.stdout_bytes, done.stderr) == (0, expected.stdout_bytes, expected.stderr)
    assert sent == {"_nominees", "_screened"}


def test_vectors_are_searched_on_the_workers(client, monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(200, 8)).tolist()
    query = "?- V(i, x) ∧ V(j, y) ∧ i != j ∧ x ~[meaning] y top 2 per i"
    here, spread = database(), database(client)
    for db in (here, spread):
        db.load("V", {"id": range(200), "vector": vectors})
    expected = list(here.query(query))
    monkeypatch.setattr(DenseIndex, "search", lambda *_: pytest.fail("the client searched"))
    assert len(expected) == 400 and list(spread.query(query)) == expected
