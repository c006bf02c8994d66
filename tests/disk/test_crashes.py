"""Killed, or out of space, a commit leaves the old state or the new."""

import errno
import itertools
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import whirl
from tests.disk.helpers import SEARCH, contents, files_in, firms, state_of
from tests.disk.victim import CHANGES, WORD_SEARCH


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    database = whirl.Database(folder := tmp_path_factory.mktemp("start"))
    database.load("Firm", firms(30))
    database.run("Other(1). V(x) ?- Firm(name: x).")
    database.query(SEARCH)
    return folder


@pytest.fixture(scope="module")
def killed(start, tmp_path_factory):
    out = tmp_path_factory.mktemp("killed")
    command = [sys.executable, "-m", "tests.disk.victim", start, out]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=300)
    return out


def outcome(folder):
    database = whirl.Database(folder)
    return state_of(database), list(database.query(WORD_SEARCH)) if "Firm" in database.relations else []


def leftovers(folder):
    """What the next commit does not clear away."""
    database = whirl.Database(folder)
    database.run("Firm(1). Other(1). V(1).")
    [data] = files_in(folder / "data")
    return set(contents(folder)) - {"manifest.json", "whirl.lock", "indexes/whirl.lock", f"data/{data.name}"}


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(start, killed, tmp_path, change):
    old = ({}, []) if change == "create" else outcome(shutil.copytree(start, tmp_path / "old"))
    new = outcome(killed / change / "whole")
    steps = len(list((killed / change).glob("[0-9]*")))
    folders = [killed / change / str(step) for step in range(steps)]
    outcomes = [outcome(folder) for folder in folders]
    turn = outcomes.index(new)
    assert steps > 10 and (turn > 5 or change == "index")
    assert outcomes == [old] * turn + [new] * (steps - turn)
    assert not any(map(leftovers, folders))


@pytest.mark.parametrize("change", CHANGES)
def test_a_failure_of_any_call_leaves_the_state_that_the_message_names(start, tmp_path, monkeypatch, change):
    def copy(name):
        return tmp_path / name if change == "create" else shutil.copytree(start, tmp_path / name)

    def failing(function):
        def call(*arguments, **named):
            if next(calls) >= step:
                failed.append(function)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*arguments, **named)

        return call

    CHANGES[change](copy("new"))
    old, new = outcome(copy("old")), outcome(tmp_path / "new")
    for step in itertools.count():
        folder, calls, failed, message = copy(str(step)), itertools.count(), [], ""
        with monkeypatch.context() as patch:
            for name in ("mkdir", "fsync", "replace"):
                patch.setattr(os, name, failing(getattr(os, name)))
            patch.setattr("whirl.disk.files.open", failing(open), raising=False)
            try:
                CHANGES[change](folder)
            except whirl.WhirlError as error:
                message = str(error)
                assert "No space left on device" in message and change != "index"
        assert outcome(folder) == (new if not message or "was made" in message else old)
        assert not leftovers(folder)
        if not failed:
            break
    assert step > 5


@contextmanager
def files_limited_to(size):
    """The system then cuts a write short and fails it, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", [0, 100, 700])
def test_a_write_that_is_cut_short_changes_nothing(start, folder, size):
    database = whirl.Database(shutil.copytree(start, folder))
    before, state = contents(folder), state_of(database)
    rows = list(whirl.Database(shutil.copytree(start, folder.with_name("twin"))).query(SEARCH + " min 0.1"))
    for act in (lambda: database.append("Firm", firms(400)), lambda: database.run("W(x) ?- V(x).")):
        message = r"(?s)File too large.*nothing was changed"
        with pytest.raises(whirl.WhirlError, match=message), files_limited_to(size):
            act()
        assert state_of(database) == state
    assert {name: contents(folder)[name] for name in before} == before
    assert len(files_in(folder / "data")) == len(files_in(start / "data"))
    shutil.rmtree(folder / "indexes")
    with files_limited_to(size):
        found = list(whirl.Database(folder).query(SEARCH + " min 0.1"))
    assert found == rows
    assert not files_in(folder, "part")


def test_each_step_is_durable_before_the_one_that_depends_on_it(start, folder, monkeypatch):
    """No test can cut the power, so this one checks the order of the calls that guard against it."""
    database = whirl.Database(shutil.copytree(start, folder))
    calls = []

    def noting(name, subject):
        function = getattr(os, name)

        def call(*arguments, **named):
            calls.append((name, subject(*arguments)))
            return function(*arguments, **named)

        monkeypatch.setattr(os, name, call)

    noting("fsync", lambda descriptor: os.fstat(descriptor).st_ino)
    noting("replace", lambda source, target: os.stat(source).st_ino)
    noting("unlink", lambda path: Path(path).suffix)
    old = files_in(folder / "data")
    database.append("Firm", firms(3))
    [new] = set(files_in(folder / "data")) - set(old)
    data, names, manifest, top = (
        path.stat().st_ino for path in (new, folder / "data", folder / "manifest.json", folder)
    )
    order = [("fsync", data), ("replace", data), ("fsync", names), ("fsync", manifest), ("replace", manifest)]
    remaining = iter(calls)
    assert all(call in remaining for call in [*order, ("fsync", top), ("unlink", ".arrow")])
