"""Readers beside a writer, several writers, and folders that cannot be written."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

import whirl
from tests.disk.helpers import SEARCH, Watched, contents, firms
from whirl.disk import files, manifest
from whirl.shell.cli import main

NOBODY = 65534
WRITER = """
import os, sys, whirl
os.fsync = lambda descriptor: None
database = whirl.Database(sys.argv[1])
for number in range(1, 41):
    database.run("A(name: 'acme', n: $n). B($n).", {"n": number})
    database.append("Log", {"by": ["process"]})
"""


def test_readers_see_whole_commits_while_two_processes_write(folder):
    database = whirl.Database(folder)
    database.run("A(name: 'acme', n: 0). B(0). Log(by: 'first').")
    writer = subprocess.Popen([sys.executable, "-c", WRITER, folder])
    changed = threading.Event()

    def read(reader):
        seen = [0]
        while writer.poll() is None:
            [(_, a, b, _)] = reader().query("?- A(name, a) ∧ B(b) ∧ name ~ 'acme'")
            assert a == b >= seen[-1]
            seen.append(a)
            if a:
                changed.set()
            time.sleep(0.005 if a else 0.1)
        return seen

    try:
        with ThreadPoolExecutor() as pool:
            readers = [
                pool.submit(read, way) for way in [lambda: database] * 2 + [lambda: whirl.Database(folder)]
            ]
            assert changed.wait(60)
            for _ in range(20):
                database.append("Log", {"by": ["thread"]})
            assert len({number for reader in readers for number in reader.result()}) > 2
    finally:
        writer.kill()
    assert writer.wait() == 0
    counts = whirl.Database(folder).query("Count(by, n: count()) ?- Log(by).")
    assert sorted(counts) == [("first", 1, 1.0), ("process", 40, 1.0), ("thread", 20, 1.0)]


def test_threads_build_an_index_once(folder):
    whirl.Database(folder).load("Firm", firms(200))
    database = Watched(folder)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: list(database.query(SEARCH)), range(12)))
    assert answers[0] and answers == [answers[0]] * 12
    assert database.built == ["weighing Firm.name", "indexing"]


def test_a_query_under_way_keeps_its_rows_when_their_file_goes(folder):
    writer = whirl.Database(folder)
    writer.load("Firm", firms(50))
    writer.run("Q('acme'). Asked(q) ?- Q(q) ∧ q ~ 'acme'.")
    query = "?- Asked(q) ∧ Firm(name: n) ∧ n ~ q top 5"
    expected = list(writer.query(query))

    def drop_once(*_):
        if "Firm" in writer.relations:
            writer.drop("Firm")

    assert list(whirl.Database(folder, progress=drop_once).query(query)) == expected
    assert "Firm" not in writer.relations


def test_a_commit_between_reading_the_manifest_and_opening_its_files(folder, monkeypatch):
    writer, decode = whirl.Database(folder), manifest.decode
    writer.run("R(1).")

    def overtaken(*arguments):
        monkeypatch.undo()
        writer.run("R(2).")
        return decode(*arguments)

    monkeypatch.setattr(manifest, "decode", overtaken)
    opened = whirl.Database(folder)._store._state.catalog.definitions["R"]
    assert list(opened.tuples()) == [(2, 1.0)]


def test_a_long_run_neither_holds_up_nor_undoes_another_commit(folder):
    other = whirl.Database(folder)

    def meanwhile(stage, *_):
        if stage == "indexing":
            other.run("B(2).")

    whirl.Database(folder, progress=meanwhile).run(f"Firm(name: 'acme'). {SEARCH}")
    assert sorted(other.relations) == ["B", "Firm"]


def test_a_second_writer_waits_and_then_says_why(folder, monkeypatch):
    whirl.Database(folder).run("R(1).")
    waiting = threading.Event()
    database = whirl.Database(folder, progress=lambda stage, *_: "waiting" in stage and waiting.set())
    with ThreadPoolExecutor() as pool, files.locked(folder.resolve() / "whirl.lock", 1):
        with monkeypatch.context() as patch:
            patch.setattr("whirl.disk.folder.PATIENCE_SECONDS", 0.02)
            with pytest.raises(whirl.WhirlError, match="another writer has held the database"):
                database.run("R(2).")
        write = pool.submit(database.run, "R(3).")
        assert waiting.wait(30)
        assert list(database.query("?- R(x)")) == list(whirl.Database(folder).run("?- R(x)")[0]) == [(1, 1.0)]
    write.result()
    assert list(database.query("?- R(x)")) == [(3, 1.0)]


@pytest.fixture
def public():
    """Unlike `tmp_path`, a folder that another user can reach."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextmanager
def read_only(folder):
    """Permissions do not bind root, so root becomes another user for the while."""
    is_root = os.geteuid() == 0
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    if is_root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        with pytest.raises(PermissionError):
            (folder / "proof").touch()
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)


def test_a_read_only_folder_can_be_queried(public):
    def ask(path):
        database, command = Watched(path), ["run", "--db", str(path), "-e", f"Extra(1). {SEARCH}"]
        kept = list(database.query(SEARCH)), database.built
        return kept, list(database.query(SEARCH.replace("chars", "words"))), CliRunner().invoke(main, command)

    folder = public / "db"
    whirl.Database(folder).load("Firm", firms(50))
    whirl.Database(folder).query(SEARCH)
    before = contents(folder)
    # This also does the imports, which the other user may have no right to.
    *expected, writable = ask(shutil.copytree(folder, public / "twin"))
    with read_only(folder):
        *answers, command = ask(folder)
        database = whirl.Database(folder)
        for change in (
            lambda: database.run("R(1)."),
            lambda: database.load("R", {"x": [1]}),
            lambda: database.append("Firm", firms(1)),
            lambda: database.drop("Firm"),
        ):
            with pytest.raises(whirl.WhirlError, match="is read-only"):
                change()
    assert answers == expected and answers[0][1] == []
    assert (command.exit_code, command.stdout) == (0, writable.stdout)
    assert "is read-only, so no new relation or rule is kept" in command.stderr
    assert contents(folder) == before
