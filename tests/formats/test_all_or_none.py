"""A run that fails changes no file."""

import os

import pytest
from click.testing import CliRunner

import whirl
from whirl.shell.cli import main

PROGRAM = 'Short("a"). Long($long). save Short to "old.csv". save Short to "new.csv". '
TOO_LONG = "x" * 40_000


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("old")
    return lambda: {path.name: path.read_text() for path in tmp_path.iterdir() if path.name != "db"}


def test_later_save_fails(files):
    with pytest.raises(whirl.WhirlError, match="at most 32,767"):
        whirl.Database().run(PROGRAM + 'save Long to "long.xlsx".', {"long": TOO_LONG})
    assert files() == {"old.csv": "old"}


def test_output_fails_after_the_saves(files):
    arguments = ["-e", PROGRAM + "?- Long(x).", "--param", f"long={TOO_LONG}", "-o", "long.xlsx"]
    outcome = CliRunner().invoke(main, ["run", *arguments, "--db", "db"])
    assert outcome.exit_code == 1 and "at most 32,767" in outcome.stderr
    assert files() == {"old.csv": "old"}
    assert not whirl.Database("db").relations


def test_last_move_fails(files, monkeypatch):
    def replace(source, target, move=os.replace):
        if target.name == "open.csv":
            raise PermissionError(13, "Access is denied")
        move(source, target)

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(whirl.WhirlError, match=r'cannot write ".*open.csv": Access is denied'):
        whirl.Database().run(PROGRAM + 'save Long to "open.csv".', {"long": "b"})
    assert files() == {"old.csv": "old"}


def test_all_succeed_and_the_last_save_to_a_file_wins(files):
    whirl.Database().run(PROGRAM + 'save Long to "old.csv".', {"long": "b"})
    rows = {name: text.splitlines()[1] for name, text in files().items()}
    assert rows == {"old.csv": "b,1.000000", "new.csv": "a,1.000000"}
