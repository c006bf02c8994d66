import re
import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from whirl.samples import SUGGESTED
from whirl.shell.cli import main
from whirl.shell.repl.commands import COMMANDS, TOUR
from whirl.shell.repl.loop import cancellable, carry_out
from whirl.shell.repl.workspace import Workspace

MANUAL = (Path(__file__).parents[2] / "docs" / "cli.md").read_text(encoding="utf-8")
HULL, YORK = (f'V(n) ?- Firm(name: n, city: "{city}")' for city in ("Hull", "York"))


@pytest.fixture
def workspace(folder, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    return Workspace()


@pytest.fixture
def enter(workspace, capsys):
    def enter(entry):
        carry_out(workspace, entry)
        return "".join(capsys.readouterr())

    enter('load Firm from "firms.csv". load Bill from "bills.csv".')
    return enter


def test_rule_shows_its_rows_and_is_replaced_or_extended(enter):
    assert "3 rows\nDefined V(n): 1 rule." in enter(HULL)
    assert "2 rows\nReplaced V(n): 1 rule. To add to it instead, use .also RULE." in enter(YORK)
    assert "5 rows\nDefined V(n): 2 rules." in enter(f".also {HULL}")
    assert enter(".rules") == f"{YORK}.\n{HULL}.\n"
    enter('Seen("a").')
    assert "Seen(column1): 2 rows" in enter('.also 0.5 :: Seen("b").')
    assert "2  b        0.500000 ███\n" in enter("Seen")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("V(n) ?- Firm(nmae: n)", "<query>:1:14: "),
        (".also V(n) ?- Firm(nmae: n)", "<query>:1:14: "),
        (f'{YORK}. load Bill from "absent.csv"', "no file"),
        (".also W(n) ?- V(n)", "no view `W`"),
        (".also Bill(1, 2, 3).", "loaded from a file"),
        (".also ?- V(n)", "a rule or a fact"),
        ("Frim", "did you mean `Firm`"),
        (".shema V", "did you mean `.schema`"),
        (".tables", "`.relations`"),
        (".schema", "write `.schema R`"),
        (".schema Frim", "did you mean `Firm`"),
        (".drop Frim\n.drop V", "did you mean `Firm`"),
        (".rules V", "takes no argument"),
        (".why 0", "3 rows, numbered from 1"),
        (".why 4", "3 rows"),
        (".timer maybe", "on or off"),
        (".help me", "no help"),
        (".read absent.whirl", "No such file"),
        (".output out.doc", "which format"),
        (".output firms.csv", "would be overwritten"),
        ('save V to "firms.csv"', "would be overwritten"),
        (".write inbox.csv", "did not make it"),
    ],
)
def test_fault_leaves_all_as_it_was(enter, workspace, folder, entry, message):
    def state():
        files = {path: path.read_bytes() for path in folder.iterdir()}
        return (
            workspace.database.relations,
            workspace.definitions.as_program("."),
            workspace.last_result,
            files,
        )

    enter(HULL)
    before, printed = state(), enter(entry)
    assert printed.startswith("error: ") and message in printed
    assert state() == before


def test_written_program_reruns_from_another_folder(enter, monkeypatch):
    Path('it\'s "odd".csv').write_text("Title\nname;n\nAcme;1\n")
    Path("sub").mkdir()
    Path("sub/part.whirl").write_text('load Inbox from "../inbox.csv". 0.5 :: Seen("Oxbow").')
    enter('load Odd from "it\'s ""odd"".csv" [skip=1]\n.read sub/part.whirl\n.drop Bill')
    enter("V(n) ?- Inbox(n) # all\n.also V(n) ?- Odd(n, _)\n.also V(n) ?- Seen(n)\n.output 'the rows.csv'")
    assert (
        enter(".write sub/all.whirl")
        == enter(".write sub/all.whirl")
        == 'Wrote 5 relations to "sub/all.whirl".\n'
    )
    assert 'load Firm from "../firms.csv".' in Path("sub/all.whirl").read_text()
    rows = Path("the rows.csv").read_text()
    assert rows.endswith("Acme,1.000000\nOxbow,0.500000\n")
    monkeypatch.chdir("sub")
    assert CliRunner().invoke(main, ["run", "all.whirl"]).output == rows


def test_relations_schema_and_drop(enter):
    enter(HULL)
    assert enter(".relations").splitlines() == [
        "20 rows  Firm(id, name, city, trade)",
        "12 rows  Bill(number, payee, amount)",
        "   view  V(n)",
    ]
    assert enter(".schema Bill").startswith("number  text  1001\npayee   text  LARKFIELD PAPER MILLS\n")
    assert enter(".schema V").startswith(HULL)
    assert "will fail: V" in enter(".drop Firm")
    assert "Firm" not in enter(".relations")


def test_control_characters_in_names_and_rules_stay_text(enter):
    Path("odd.csv").write_text("row,\x1b[31m[b]\n1,\x1b[2J\n")
    entries = ['load Odd from "odd.csv"', ".relations", ".schema Odd", 'W(a) ?- Odd(_, a), a != "\x1b"']
    for entry in [*entries, ".rules", ".why 1", "explain ?- Odd(_, a), a != '\x1b'", ".drop \x1b!"]:
        printed = enter(entry)
        assert r"\x1b" in printed and "\x1b" not in printed, entry


def test_long_result_shows_a_screenful_and_more_shows_all(enter):
    assert enter("?- Firm(id: a), Bill(number: b)").endswith("first 14 of 240 rows; .more shows all\n")
    numbers = re.findall(r"^ *(\d+)  F\d\d", enter(".more"), re.MULTILINE)
    assert numbers == [str(number) for number in range(1, 241)]


def test_why_counts_rows_as_the_table_does_and_outlasts_a_plan(enter):
    number, score = re.search(
        r"^(2) .* (0\.\d+) ", enter('?- Firm(name: n), n ~ "paper mill"'), re.M
    ).groups()
    enter("explain ?- Firm(..)")
    assert enter(f".why {number}").startswith(score)


def test_timer_and_edit(enter, workspace, monkeypatch):
    enter(".timer")
    assert re.search(r"Time: \d+\.\d{3} s\n$", enter(HULL))
    monkeypatch.setenv("EDITOR", "sed -i.old s/Hull/York/")
    enter(".timer off\n.edit")
    assert workspace.draft == YORK and "Time" not in enter("Bill")
    enter(".edit V")
    assert workspace.draft == YORK + "."


def test_tour_fits_one_screen_and_runs(enter):
    lines = enter("help").splitlines()
    assert len(lines) <= 22 and max(map(len, lines)) < 80
    assert all(name in "\n".join(lines) for name in COMMANDS)
    assert all(command.summary in enter(".help commands") for command in COMMANDS.values())
    assert [line for line in TOUR.splitlines() if re.search(r"error|\b0 rows", enter(line))] == []


def test_demo_queries_find_what_they_should(enter, workspace):
    assert all(query in enter(".demo") for query in SUGGESTED.values())
    search, join, classify = (list(workspace.database.query(query)) for query in SUGGESTED.values())
    assert search[0][0] == "Hollin Rise Bakery"
    assert ("N'gale Freight", "Northgale Freight Ltd") in [row[:2] for row in join]
    assert ("Parcel tracking stopped", "delivery") in [row[:2] for row in classify]


def test_manual_lists_each_command_and_shows_true_output(enter):
    assert [
        name for name, command in COMMANDS.items() if f"`{command.usage}`" not in MANUAL.replace("\\|", "|")
    ] == []
    enter(".drop Firm\n.drop Bill")
    examples = re.findall(r"^whirl> (.*(?:\n  \.\.\.> .*)*)\n((?:(?!whirl>|```).*\n)*)", MANUAL, re.MULTILINE)
    assert len(examples) > 3
    for entry, shown in examples:
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, printed := enter(entry.replace("  ...> ", "")), re.DOTALL), printed


def test_ctrl_c_waits_for_an_import_to_end(folder, monkeypatch):
    Path("interrupted.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\nis_whole = True\n")
    monkeypatch.syspath_prepend(folder)
    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), cancellable():
        import interrupted

        for _ in range(1000):
            time.sleep(0.01)
    assert interrupted.is_whole and signal.getsignal(signal.SIGINT) == handler


def test_why_not_asks_about_the_last_result(enter, workspace):
    enter('?- Firm(name: n, city: "Hull")')
    assert 'filtered out: Firm.city = "Hull"' in enter('.why not n: "Bramblewick Dairy Co"')
    assert "write `.why not" in enter('.whynot n: "a"')
    assert workspace.answer == ["n"]


def test_named_expressions_and_defaults_last_and_are_written(enter, workspace):
    assert enter("define tidy(x) = lower(x)") == "Defined tidy(x).\n"
    enter('default $town = "hull"')
    assert "3 rows" in enter("V(n) ?- Firm(name: n, city: c), tidy(c) = $town")
    assert "expression  tidy(x)" in enter(".relations") and "tidy" not in workspace.columns
    enter(".write kept.whirl")
    assert CliRunner().invoke(main, ["run", "kept.whirl"]).stdout.count("\n") == 4
    assert "what reads it will fail: V" in enter(".drop tidy")
