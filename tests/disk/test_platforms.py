"""What other systems' manuals say of their calls, acted out on this one."""

import errno
import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import whirl
from whirl.disk import files


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.fixture
def db(tmp_path):
    return whirl.Database(tmp_path / "db")


@pytest.fixture
def macos(monkeypatch):
    fcntl = SimpleNamespace(F_FULLFSYNC=51)
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    return fcntl


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda seconds: None))


def test_macos_empties_the_drives_cache_at_each_sync(db, macos, monkeypatch):
    synced, flushed = [], []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, 51)))
    macos.fcntl = lambda descriptor, command: flushed.append((os.fstat(descriptor).st_ino, command))
    db.run("R(1).")
    assert flushed == synced != []


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.ENOTTY, errno.EINVAL])
def test_macos_commits_on_a_file_system_with_no_full_sync(db, macos, code):
    macos.fcntl = failing(code)
    db.run("R(1).")
    assert list(db.relations) == ["R"]


def test_a_failed_full_sync_fails_the_commit(db, macos):
    macos.fcntl = failing(errno.EIO)
    with pytest.raises(whirl.WhirlError, match="cannot write"):
        db.run("R(1).")
    assert not db.relations


def test_a_file_system_that_cannot_sync_a_folder_serves(db, monkeypatch):
    refuse = failing(errno.EINVAL)
    monkeypatch.setattr(os, "fsync", lambda file: stat.S_ISDIR(os.fstat(file).st_mode) and refuse())
    db.run("R(1).")
    assert list(db.relations) == ["R"]


@pytest.mark.parametrize(("owner", "name"), [(os, "replace"), (Path, "read_bytes")])
def test_windows_waits_for_a_file_that_is_in_use(db, windows, monkeypatch, owner, name):
    real, refusals = getattr(owner, name), [failing(errno.EACCES)] * 3
    monkeypatch.setattr(owner, name, lambda *arguments: (refusals.pop() if refusals else real)(*arguments))
    db.run("R(1).")
    assert (list(db.relations), refusals) == (["R"], [])


def test_windows_gives_up_on_a_file_that_stays_in_use(db, windows, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.EACCES))
    with pytest.raises(whirl.WhirlError, match="cannot write"):
        db.run("R(1).")
    assert not db.relations
