"""`format_1/` was written by the first release. Every later one must open it: never write it again."""

import datetime
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import whirl


@pytest.fixture
def database(folder):
    return whirl.Database(shutil.copytree(Path(__file__).with_name("format_1"), folder))


def test_its_rows(database):
    assert list(database.query("?- Firm(..)")) == [
        ("007", "Larkfield Paper Mills Ltd", "Hull", 1.0),
        ("008", "Café Verdelune", None, 1.0),
        ("009", "Marrowgate Paper Supplies", "Leeds", 1.0),
        ("010", "Tern Harbor", "Hull", 0.5),
    ]
    assert database.relations["Firm"].columns == ["id", "name", "Home Town"]
    moment = datetime.datetime(2024, 2, 29, 12, 30)
    assert list(database.query("?- Typed(..)")) == [
        (2**60, 0.1, True, Decimal("1.50"), moment.date(), moment, 1.0),
        (None, None, None, None, None, None, 1.0),
    ]
    assert not len(database.query("?- Empty(x)"))


def test_its_rules(database):
    fresh = whirl.Database()
    fresh.load("Firm", database.query("?- Firm(..)"))
    search = fresh.query("?- Firm(name: n) ∧ n ~[chars] 'papr mills' top 2")
    assert list(database.query("?- Paper(n)")) == list(search) and len(search) == 2
    assert list(database.query("?- Town(t)")) == [("Hull", 1.0), ("Leeds", 1.0), ("Ely", 0.25)]
    assert list(database.query("?- Path('a', z)")) == [("b", 1.0), ("c", 0.5)]
    assert list(database.query("Gone(1). ?- Orphan(x)")) == [(1, 1.0)]


def test_it_takes_changes(database, folder):
    database.append("Firm", [{"id": "011", "name": "Papr Mills", "Home Town": "York"}])
    assert whirl.Database(folder).query("?- Paper(n)")[0] == ("Papr Mills", 1.0)
