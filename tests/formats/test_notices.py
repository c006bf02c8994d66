"""What a reader has to say reaches the user, wherever the file is read."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import whirl
from whirl.shell.cli import main
from whirl.shell.program import Program
from whirl.shell.repl.workspace import Workspace

NOTICE = '"a.csv", line 3: read as the header, passing over the title "Notes, March"'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("Notes, March\n\nid,text,label\n1,apple pie,food\n2,football club,sport\n")
    Path("b.csv").write_text("text\napple tart\n")
    Path("a.txt").write_text("id|name\n1|Acme\n")


def command(*arguments):
    return CliRunner().invoke(main, arguments)


def test_load_statement():
    outputs = whirl.Database().run('load A from "a.csv". V(t) ?- A(text: t). ?- V(t).')
    assert outputs.notices == outputs[0].notices == [NOTICE]
    assert whirl.Database().run('load A from "a.csv".').notices == [NOTICE]


def test_database_keeps_them_with_the_relation(capsys):
    database = whirl.Database()
    database.load("A", "a.csv")
    database.load("B", "b.csv")
    assert database.relations["A"].notices == database.query("?- A(text: t)").notices == [NOTICE]
    assert not database.query("?- B(text: t)").notices
    database.load("A", "a.csv", skip=2)
    assert not database.relations["A"].notices
    database.append("A", "a.csv")
    assert database.relations["A"].notices == [NOTICE]
    assert capsys.readouterr() == ("", "")


def test_prompt_says_it_once(capsys):
    workspace = Workspace()
    for entry in ('load A from "a.csv".', "?- A(text: t)."):
        workspace.run(Program(entry, {}))
    assert capsys.readouterr().err.count(NOTICE) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "--load", "A=a.csv", "-e", "?- A(text: t)"),
        ("run", "--load", "A=a.csv", "-e", "B(1)."),
        ("load", "A", "a.csv", "--db", "db"),
        ("join", "a.csv", "b.csv", "--on", "text"),
        ("dedupe", "a.csv", "--on", "text"),
        ("classify", "a.csv", "b.csv", "--method", "nn"),
    ],
    ids=" ".join,
)
def test_commands(arguments):
    done = command(*arguments)
    assert done.exit_code == 0 and done.stderr.count(f"notice: {NOTICE}") == 1 and "notice" not in done.stdout
    assert command(*arguments, "--quiet").stderr == ""


def test_tasks_in_python():
    assert whirl.join("b.csv", "a.csv", on="text").notices == [NOTICE]
    assert whirl.dedupe("a.csv", on="text").notices == [NOTICE]
    with pytest.warns(UserWarning, match="passing over the title"):
        whirl.WhirlClassifier(method="bg", background="a.csv").fit(["apple", "club"], ["food", "sport"])


def test_shown_program_reads_the_file_in_the_same_way():
    program = command("join", "b.csv", "a.csv", "--on", "text", "--show-query").stdout
    outputs = whirl.Database().run(program)
    assert "apple pie" in outputs[-1][0] and "passing over the title" in outputs.notices[0]


def test_a_missing_column_recalls_how_the_file_was_read():
    with pytest.raises(whirl.WhirlError, match=r"no column(?s:.*)separator=pipe"):
        whirl.Database().run('load A from "a.txt". ?- A(name: n).')
    with pytest.raises(whirl.WhirlError, match=r"no column(?s:.*)separator=pipe"):
        whirl.dedupe("a.txt", on="name")
    assert "--separator left=pipe" in command("join", "a.txt", "b.csv", "--on", "name=text").stderr
    assert "[separator=pipe]" in command("run", "--load", "A=a.txt", "-e", "?- A(t)").stderr
