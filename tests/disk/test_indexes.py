"""Indexes are found again, and rebuilt if they are damaged or outdated."""

import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest

from tests.disk.helpers import SEARCH, Watched, files_in, firms, flip, rewrite
from whirl.disk import indexes
from whirl.disk.packing import pack, unpack
from whirl.kernels.search.blocked import search_blocked
from whirl.kernels.search.ordered import search_ordered
from whirl.similarity.tfidf.options import MAKER, TermOptions
from whirl.similarity.tfidf.sides import learned_from

JOIN = "?- New(name: a, city: c) ∧ Firm(@row: j, name: b, city: d) ∧ "
QUERIES = [
    SEARCH,
    "?- Firm(name: n) ∧ n ~ 'paper mill' top 5",
    "?- Firm(id: i, name: n) ∧ n ~ 'paper mill' top 5",
    "?- Firm(city: c) ∧ c ~ 'hull' top 5",
    "?- Firm(name: n) ∧ n ~[stop='ltd inc paper'] 'paper mill' top 5",
    JOIN + "a ~[mixed] b top 2 per a",
    JOIN + "a ~ b >= 0.9",
    JOIN + "a ~ b >= 0.3",
    JOIN + "a ~ b ∧ c = d top 2 per a",
    JOIN + "a ~ b ∧ length(c) = length(d) top 2 per a",
    JOIN + "a ~ b ∧ c ~[weight=0.3] d top 2 per a",
    "?- Firm(@row: i, name: a) ∧ Firm(@row: j, name: b) ∧ a ~ b ∧ i < j top 1 per i",
]


def filled(path, **tuning):
    database = Watched(path, **tuning)
    database.load("Firm", firms(300))
    database.load("New", firms(12, seed=1))
    return database


@pytest.mark.parametrize(("strategy", "smallest_mapped"), [("ordered", 1), ("blocked", 1), (None, 2**20)])
def test_a_second_opening_builds_nothing_and_answers_alike(folder, monkeypatch, strategy, smallest_mapped):
    monkeypatch.setattr(indexes, "_SMALLEST_MAPPED", smallest_mapped)
    memory, first = filled(None, strategy=strategy), filled(folder, strategy=strategy)
    expected = [list(memory.query(query)) for query in QUERIES]
    assert all(expected)
    assert [list(first.query(query)) for query in QUERIES] == expected
    assert first.built
    compiled = len(search_ordered.compiled.signatures), len(search_blocked.compiled.signatures)
    for query, rows in zip(QUERIES, expected, strict=True):
        second = Watched(folder, strategy=strategy)
        assert list(second.query(query)) == rows
        assert not second.built, query
    assert (len(search_ordered.compiled.signatures), len(search_blocked.compiled.signatures)) == compiled


def test_a_search_does_not_go_through_the_rows_again(folder, monkeypatch):
    rows = list(filled(folder).query(SEARCH))
    monkeypatch.delattr("pyarrow.compute.dictionary_encode")
    monkeypatch.delattr("whirl.executor.atoms.group")
    database = Watched(folder)
    assert "lengths" in vars(
        learned_from(database._relation("Firm").columns[1], TermOptions(gram=3, stem=None))
    )
    assert list(database.query(SEARCH)) == rows
    assert not database.built


def test_a_view_uses_the_vectors_of_the_column_that_it_copies(folder):
    query = "Local(n) ?- Firm(name: n, city: 'Hull'). ?- Local(n) ∧ n ~ 'acme' top 3"
    rows, second = list(filled(folder).query(query)), Watched(folder)
    assert list(second.query(query)) == rows
    assert "weighing Firm.name" not in second.built


def test_loading_the_same_rows_again_keeps_their_indexes(folder, tmp_path):
    (tmp_path / "firms.csv").write_text("name\nAcme Paper\nTern Harbor\nAcme Mills\n")
    databases = [Watched(folder), Watched(folder)]
    for database in databases:
        database.run(f"load Firm from $file. {SEARCH}", {"file": tmp_path / "firms.csv"})
    assert databases[0].built and not databases[1].built


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, other: flip(path, 0),
        lambda path, other: flip(path, path.stat().st_size // 2),
        lambda path, other: flip(path, -1),
        lambda path, other: rewrite(path, path.read_bytes()[:-40]),
        lambda path, other: rewrite(path, b""),
        lambda path, other: rewrite(path, other.read_bytes()),
        lambda path, other: path.unlink(),
    ],
)
def test_a_damaged_index_is_rebuilt(folder, damage):
    search = SEARCH.replace("Firm(", "Firm(@row: i, ")
    rows = list(filled(folder).query(search))
    one, other = files_in(folder, "*.index")
    rebuilt = []
    for paths in [(one, other), (other, one)]:
        damage(*paths)
        mending, after = Watched(folder), Watched(folder)
        assert list(mending.query(search)) == list(after.query(search)) == rows
        assert not after.built
        rebuilt += mending.built
    assert sorted(rebuilt) == ["indexing", "weighing Firm.name"]


def test_the_folder_of_indexes_may_be_deleted(folder):
    database = filled(folder)
    rows = list(database.query(SEARCH))
    shutil.rmtree(folder / "indexes")
    assert list(database.query(SEARCH)) == list(Watched(folder).query(SEARCH)) == rows
    assert files_in(folder, "*.index")


def test_a_measure_of_another_version_replaces_only_its_own_indexes(folder, monkeypatch):
    rows, old = list(filled(folder).query(SEARCH)), files_in(folder, "*-tfidf-*.index")
    others = set(files_in(folder, "*.index")) - set(old)
    monkeypatch.setattr("whirl.similarity.tfidf.options.MAKER", MAKER._replace(version="next"))
    upgraded = Watched(folder)
    assert list(upgraded.query(SEARCH)) == rows
    assert upgraded.built == ["weighing Firm.name", "indexing"]
    new = files_in(folder, "*-tfidf-*.index")
    assert len(new) == len(old) and set(new).isdisjoint(old)
    assert others and others < set(files_in(folder, "*.index"))


def test_endless_options_do_not_fill_the_disk(folder, monkeypatch):
    monkeypatch.setattr(indexes, "MOST_FILES_PER_RELATION", 6)
    database = filled(folder)
    for number in range(8):
        database.query("?- Firm(name: n) ∧ n ~[stop=$word] 'acme'", {"word": f"w{number}"})
    assert len(files_in(folder, "*.index")) == 6


def test_only_the_engines_records_are_unpacked():
    image = np.frombuffer(b"".join(pack(urlsplit("a"))), np.uint8)
    with pytest.raises(TypeError, match="not one of the engine's records"):
        unpack(image)
