"""What is kept comes back, and answers as it did in memory."""

import datetime
import re
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import whirl
from tests.disk.helpers import SEARCH, contents, files_in, firms, state_of

PROGRAMS = sorted(Path(__file__).parents[2].glob("queries/*.whirl"))


def test_every_type_of_cell_comes_back(folder):
    table = pa.table(
        {
            "text": ["a\0\n'é", None, "00417"],
            "small": pa.array([1, None, -3], pa.int8()),
            "large": pa.array([2**64 - 1, 0, None], pa.uint64()),
            "real": [0.1, None, 1e300],
            "truth": [True, None, False],
            "money": [Decimal("1.10"), None, Decimal("-3.00")],
            "day": [datetime.date(2024, 2, 29), None, datetime.date.min],
            "moment": [datetime.datetime(2024, 1, 2, 3, tzinfo=datetime.UTC), None, None],
            "score": [None, None, None],
            "../Trust": [0.5, 1, 0.25],
        }
    )
    memory = whirl.Database()
    for database in (memory, whirl.Database(folder)):
        database.load("All", table)
        database.load("Scored", table.slice(1), score="../Trust")
        database.load("Empty", table.slice(0, 0))
    reopened = whirl.Database(folder)
    assert reopened.relations == memory.relations
    for name in memory.relations:
        assert reopened.query(f"?- {name}(..)").to_arrow() == memory.query(f"?- {name}(..)").to_arrow()


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_the_examples_come_back(folder, program):
    memory = whirl.Database()
    for database in (memory, whirl.Database(folder)):
        database.run(re.sub(r"(?m)^save .*", "", program.read_text()), {"q": "paper"}, path=program)
    assert state_of(whirl.Database(folder)) == state_of(memory)


def test_rules_keep_their_facts_and_only_their_own_parameters(folder):
    program = """
        V(n, c) ?- Firm(name: n, city: c) ∧ n ~[stop=$stop] $q >= $least  # a comment. With 'quotes
            ∧ (c != $city ∨ missing(c)) top $k min 0.1.
        0.5 :: V("it's", $city).
        W(x) ?- Firm(id: i) ∧ i < 3 ∧ x = (i + $big).
        X(n) ?- V(n, c) ∧ not (c = "York").
    """
    params = {"q": "acme' \"mills", "stop": "ltd", "least": 0.2, "city": "Hull", "k": 7, "big": 10**20}
    memory = whirl.Database()
    for database in (memory, whirl.Database(folder)):
        database.load("Firm", firms(60))
        database.run(program, params | {"password": "hunter2"})
    assert state_of(whirl.Database(folder)) == state_of(memory)
    assert len(state_of(memory)["V"]) > 3
    assert "hunter2" not in (folder / "manifest.json").read_text()


def test_a_view_outlives_what_it_reads(folder):
    database = whirl.Database(folder)
    database.run("R(1). V(x) ?- R(x).")
    database.drop("R")
    with pytest.raises(whirl.WhirlError, match="there is no relation `R`"):
        whirl.Database(folder).query("?- V(x)")
    whirl.Database(folder).run("R(2).")
    assert list(database.query("?- V(x)")) == [(2, 1.0)]


def test_names_that_a_file_system_would_confuse(folder):
    names = ["firm", "Firm", "FIRM", "con", "é" * 300]
    for number, name in enumerate(names):
        whirl.Database(folder).load(name, {"../x": [number]})
    assert state_of(whirl.Database(folder)) == {name: [(1, n, 1.0)] for n, name in enumerate(names)}
    assert all(re.fullmatch(r"[0-9a-f]{32}\.arrow", path.name) for path in files_in(folder / "data"))


def test_a_query_or_a_failed_input_changes_nothing(folder):
    database = whirl.Database(folder)
    database.load("Firm", firms(20))
    before = contents(folder)
    database.query("Firm(name: 'acme'). V(n) ?- Firm(n) ∧ n ~ 'acme'.")
    with pytest.raises(whirl.WhirlError):
        database.run("Firm(name: 'acme'). ?- Nothing(x).")
    with pytest.raises(whirl.WhirlError):
        database.append("Firm", {"id": [1]})
    assert contents(folder) == before
    assert database.relations["Firm"].rows == 20


def test_replaced_data_does_not_pile_up(folder):
    database = whirl.Database(folder)
    (folder / "notes.txt").write_text("mine")
    counts = []
    for seed in range(4):
        database.load("Firm", firms(30, seed))
        database.append("Firm", firms(5, seed))
        database.query(SEARCH)
        counts.append(len(files_in(folder)))
    assert len(set(counts)) == 1
    (folder / "data" / "mine.arrow").write_text("mine")
    database.drop("Firm")
    assert set(contents(folder)) == {
        "manifest.json",
        "whirl.lock",
        "indexes/whirl.lock",
        "notes.txt",
        "data/mine.arrow",
    }


def test_relations_with_equal_rows_share_a_file_until_both_are_gone(folder):
    database = whirl.Database(folder)
    for name in ("A", "B"):
        database.load(name, {"x": [1]})
    database.drop("A")
    assert state_of(whirl.Database(folder)) == {"B": [(1, 1, 1.0)]}


def test_the_folder_stays_the_same_when_the_working_directory_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = whirl.Database("new/nested")
    monkeypatch.chdir(tmp_path / "new")
    database.run("R(1).")
    assert list(whirl.Database("nested").relations) == ["R"]
