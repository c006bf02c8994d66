"""A store of version 1 opens and goes on; and a run that is killed, or out of space, is whole or absent."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import whirl
from tests.disk.helpers import contents
from tests.linkage.store.helpers import entities, rows_in
from tests.linkage.store.victim import RUNS, worked_out_once
from whirl.disk.store import DiskStore
from whirl.linkage.store import api
from whirl.linkage.store.snapshot import RELATIONS, SETTINGS, Snapshot

VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "old")


def state(folder):
    """It is read whole, so every checksum is checked. The time of a run differs."""
    stored = Snapshot.of(DiskStore(folder).catalog)
    return [stored.table(name).to_pylist() for name in RELATIONS if name != "Run"], len(stored.table("Run"))


def test_version_1_opens_whole_and_goes_on(old):
    before = entities(old)
    assert len(before) == 29 and before["C1"] == before["C3"] == before["7"] and "C5" not in before
    assert before["C4"] == before["C6"] and len(rows_in(old, "Answer")) == len(rows_in(old, "Successor")) == 1
    assert len(rows_in(old, "Merged")) == len(set(before.values())) and len(rows_in(old, "Run")) == 4
    RUNS["add"](old)
    assert entities(old) == before | {"C13": before["C4"]}
    whirl.resolve(db=old, relearn=True)
    assert entities(old)["C6"] == before["C4"]


def test_a_later_version_is_refused(old):
    whirl.Database(old).load(SETTINGS, {"json": ['{"version": 2}']})
    with pytest.raises(whirl.WhirlError, match="version 2, newer"):
        RUNS["add"](old)


def test_a_kill_at_any_step_leaves_the_store_as_before_or_after(old, tmp_path):
    command = [sys.executable, "-m", "tests.linkage.store.victim", old, tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[3], check=True, timeout=600)
    for name in RUNS:
        folders = sorted((tmp_path / name).glob("[0-9]*"), key=lambda path: int(path.name))
        before, after, found = state(old), state(tmp_path / name / "whole"), list(map(state, folders))
        turn = found.index(after)
        assert turn > 10 and found == [before] * turn + [after] * (len(found) - turn)
    # What a removal had no time to delete goes when it is given again.
    assert b"Low Farm West" in b"".join(contents(folders[turn]).values())
    RUNS["remove"](folders[turn])
    assert b"low farm west" not in b"".join(contents(folders[turn]).values()).lower()


@pytest.mark.parametrize("name", RUNS)
def test_a_full_disk_leaves_the_state_that_the_message_names(old, tmp_path, monkeypatch, name):
    def failing(function):
        def call(*arguments):
            if next(calls) >= step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*arguments)

        return call

    monkeypatch.setattr(api, "Run", worked_out_once())
    RUNS[name](whole := shutil.copytree(old, tmp_path / "whole"))
    before, after = state(old), state(whole)
    for step in itertools.count():
        folder, calls, message = shutil.copytree(old, tmp_path / str(step)), itertools.count(), ""
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", failing(lambda descriptor: None))
            patch.setattr(os, "replace", failing(os.replace))
            try:
                RUNS[name](folder)
            except whirl.WhirlError as error:
                assert "No space left on device" in (message := str(error))
        assert state(folder) == (after if not message or "was made" in message else before)
        if next(calls) <= step:
            break
    assert step > 5
