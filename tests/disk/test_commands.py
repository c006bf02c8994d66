"""`whirl load`, and `--db` on the other commands."""

import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import whirl
from tests.disk.helpers import files_in
from whirl.shell.cli import main
from whirl.shell.repl.loop import carry_out
from whirl.shell.repl.workspace import Workspace


def run(line, status=0, input=None):
    result = CliRunner().invoke(main, shlex.split(line), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def names():
    return list(whirl.Database("db").relations)


@pytest.fixture(autouse=True)
def loaded(tmp_path, monkeypatch, no_waiting_for_the_disk):
    monkeypatch.undo()
    shutil.copytree(Path(__file__).parents[2] / "queries" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    assert run("load Firm suppliers.csv --db db").stderr == "Loaded Firm(id, name, city): 8 rows.\n"


def test_load_appends_and_replaces():
    more = "A title\ncity;trust;id;name\nHull;0.5;S09;Zenith Zips\n"
    added = run("load Firm - --db db --append --skip 1 --score trust", input=more)
    assert added.stderr == "Added 1 row to Firm: it has 9.\n"
    found = run("run --db db -e \"?- Firm(id, n, _), n ~ 'zenith zips'\"")
    assert found.stdout == "id,n,score\nS09,Zenith Zips,0.500000\n"
    assert run("load Firm - --db db", input="x\n1\n").stderr == "Replaced Firm(x): 1 row.\n"
    assert run("load Firm suppliers.csv --db db -q").output == ""


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("load Firm suppliers.csv", 2, "Missing option '--db'"),
        ("load Firm nothing.csv --db new", 1, "there is no file"),
        ("load Firm suppliers.csv --db new --append", 1, 'there is no database "new"'),
        ("load Frim suppliers.csv --db db --append", 1, "did you mean `Firm`?"),
        ("load Firm invoices.csv --db db --append", 1, "Firm has no column"),
        ("load suppliers.csv Firm --db new", 1, "cannot be a relation's name"),
        ("load Firm suppliers.csv --db .", 1, "is not a WHIRL database"),
        ("run --db new -e '?- Firm(..)'", 1, 'there is no database "new"'),
        ("run --db db --load New=invoices.csv -e '?- Nothing(x)'", 1, "there is no relation `Nothing`"),
        ("join invoices.csv Firm --db new --on payee=name", 1, 'there is no database "new"'),
        ("join invoices.csv Frim --db db --on payee=name", 1, "did you mean `Firm`?"),
        ("join invoices.csv Firm --db db --on payee=nam", 1, "Firm has no column `nam`"),
        ("join invoices.csv Firm --db db --on payee=name --skip right=1", 2, "--skip is for files"),
    ],
)
def test_a_mistake_changes_nothing(line, status, message):
    before = Path("db/manifest.json").read_bytes()
    assert message in run(line, status).stderr
    assert Path("db/manifest.json").read_bytes() == before
    assert not Path("new").exists()


def test_run_keeps_what_it_defines_unless_told_not_to():
    run("run --db db --no-keep --load Bill=invoices.csv -e 'Firm(1).'")
    assert whirl.Database("db").relations["Firm"].rows == 8 and names() == ["Firm"]
    first = run("run --db db --load Bill=invoices.csv --param c=Hull -e 'V(n) ?- Firm(name: n, city: $c).'")
    assert names() == ["Firm", "Bill", "V"]
    assert run("--db db", input="?- V(n)").stdout == first.stdout


@pytest.mark.parametrize(
    "command",
    [
        "join invoices.csv {} --on payee=name --top 2 --keep-unmatched",
        "join invoices.csv {} --on payee=name --one-to-one",
        "join suppliers.csv {} --on name --on id --exact city --similarity mixed",
        "dedupe {} --on name --min 0.1",
    ],
)
def test_a_stored_relation_serves_as_its_file_does(command, monkeypatch):
    expected = run(command.format("suppliers.csv")).output
    assert run(command.format("Firm --db db")).output == expected
    assert files_in(Path("db"), "*.index") and names() == ["Firm"]
    if "dedupe" not in command:
        monkeypatch.delattr("whirl.similarity.tfidf.sides.learn")
    assert run(command.format("Firm --db db")).output == expected


def test_a_view_or_a_file_may_be_the_right_side():
    run("run --db db -e 'V(name) ?- Firm(name: name).'")
    scores = [
        [
            line.rpartition(",")[2]
            for line in run(f"join invoices.csv {right} --db db --on payee=name").stdout.split("\n")
        ]
        for right in ("V", "suppliers.csv")
    ]
    assert scores[0] == scores[1]


def test_the_shown_query_runs_against_the_database():
    stored, filed = (
        run(f"join invoices.csv {right} --on payee=name --show-query").stdout
        for right in ("Firm --db db", "suppliers.csv")
    )
    answers = [
        run(line, input=text).stdout for line, text in [("run - --db db --no-keep", stored), ("run -", filed)]
    ]
    assert answers[0] == answers[1] and names() == ["Firm"]


def test_the_shown_query_does_not_confuse_a_relation_with_one_of_its_own():
    run("load Pair suppliers.csv --db db")
    shown = run("join invoices.csv Pair --db db --on payee=name --show-query").stdout
    assert "Load that relation's rows as Right" in shown and "Right(" not in shown.split("\n\n")[0]


def test_the_prompt_knows_what_other_sessions_defined(capsys):
    def enter(entry):
        carry_out(workspace, entry)
        return "".join(capsys.readouterr())

    workspace, other = Workspace(folder="db"), whirl.Database("db")
    other.run(
        "Town(c) ?- Firm(city: c). Mixed(c) ?- Town(c). Mixed('Ely'). Near(c) ?- Town(c), c = $c.",
        {"c": "Hull"},
    )
    assert "8 rows, from the database" in enter(".schema Firm")
    assert "2 rules" in enter(".also Town(c) ?- Firm(id: c)")
    assert other.relations["Town"].definition == "Town(c) ?- Firm(city: c).\nTown(c) ?- Firm(id: c)."
    for name in ("Mixed", "Near", "Firm"):
        assert "so it takes no rules" in enter(f".also {name}(c) ?- Town(c)")
    assert "would be kept in your database" in enter(".demo")
    enter(".write saved.whirl")
    assert "# Firm comes from the database." in Path("saved.whirl").read_text()
    enter(".drop Near")
    assert names() == ["Firm", "Town", "Mixed"]
