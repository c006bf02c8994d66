"""What all the commands owe their users, whatever they compute."""

import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner
from python_calamine import CalamineWorkbook

from whirl.shell.cli import main

CLEAN = "text,label\n=1+1 apple pie,=food\napple crème,=food\nfootball club,sport\nfootball match,sport\n"
TITLE_SETTER = "\x1b]0;title\x07\x9b"
COMMANDS = {
    "run": "run --load F={} -e '?- F(text: t)'",
    "join": "join {} clean.csv --on text",
    "dedupe": "dedupe {} --on text",
    "classify": "classify clean.csv {} --method nn",
    "evaluate": "evaluate {} --method nn --folds 2 --percent 100",
    "bootstrap": "bootstrap {} --title apple --title football",
}
each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


@pytest.fixture(autouse=True)
def clean(folder):
    Path("clean.csv").write_text(CLEAN, encoding="utf-8")


def whirl(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@each_command
def test_an_untidy_file_gives_the_clean_result(command):
    untidy = "\ufeff" + CLEAN.replace(",", "; ").replace("\n", ";\r\n\r\n;;\r\n")
    Path("untidy.csv").write_bytes(untidy.encode())
    done = whirl(command.format("untidy.csv"))
    assert (done.exit_code, done.stdout) == (0, whirl(command.format("clean.csv")).stdout)


@each_command
def test_no_input_is_overwritten(command, folder):
    Path("notes").mkdir()
    Path("notes/a.csv").write_text("apple pie")
    whirl("load Kept clean.csv --db store")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for source, output in [
        ("clean.csv", "./clean.csv"),
        ("notes", "notes/a.csv"),
        ("clean.csv", "store/manifest.json --format jsonl --db store"),
    ]:
        done = whirl(f"{command.format(source)} -o {output}")
        assert done.exit_code == 2 and "would be overwritten" in done.stderr
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("name", ["run", "join", "dedupe", "classify", "bootstrap"])
def test_a_formula_stays_text_in_a_workbook(name):
    whirl(COMMANDS[name].format("clean.csv") + " -o out.xlsx")
    assert CalamineWorkbook.from_path("out.xlsx").get_sheet_by_index(0).to_python()[1][0] == "=1+1 apple pie"
    with zipfile.ZipFile("out.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_the_remedy_for_a_load_flag_is_a_statement_that_works():
    Path("wide.csv").write_text(CLEAN, encoding="utf-16")
    statement = whirl(COMMANDS["run"].format("wide.csv")).stderr.partition("in place of --load: ")[2]
    assert statement == 'load F from "wide.csv" [encoding="utf-16"].\n'
    assert "football club" in whirl(f"run -e '{statement} ?- F(text: t)'").stdout


def test_a_program_is_not_written_to_the_output_file():
    done = whirl(COMMANDS["classify"].format("clean.csv") + " --show-query -o out.csv")
    assert done.exit_code == 2 and "> FILE" in done.stderr


def test_a_stray_argument_is_spelled_out():
    assert r"(\x1b]0;title\x07\x9b)" in whirl(f"join clean.csv clean.csv '{TITLE_SETTER}' --on text").stderr


@pytest.mark.parametrize("name", ["run", "join"])
def test_text_formats_spell_out_controls_on_a_terminal_alone(name, terminal):
    Path("odd.csv").write_text(f"text\napple{TITLE_SETTER}\n", encoding="utf-8")
    line = COMMANDS[name].format("odd.csv") + " --format tsv -q"
    screen = terminal(*shlex.split(line))
    assert screen.status() == 0
    assert "apple\\x1b]0;title\\x07\\x9b\t" in screen.raw and "\x07" not in screen.raw
    assert f"apple{TITLE_SETTER}\t".encode() in whirl(line).stdout_bytes


def test_closed_streams_and_a_stored_name_under_an_ascii_locale():
    whirl("load Crème clean.csv --db store")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = f"{shlex.quote(sys.executable)} -m whirl dedupe Crème --db store --on text -q -o out.csv <&- >&-"
    done = subprocess.run(line.encode(), shell=True, capture_output=True, env=ascii_only)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "apple crème,=food,2" in Path("out.csv").read_text(encoding="utf-8")
