import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from whirl.shell.cli import main

LOAD = ["--load", "F=firms.csv"]
TWIN = '?- F(id: i, name: n), n ~ "cafe verdelune"'
WHIRL = [sys.executable, "-m", "whirl"]
FAILS_WITH_PANDAS = """
import sys
from whirl.shell.cli import main
main(standalone_mode=False)
sys.exit("pandas" in sys.modules)
"""

pytestmark = pytest.mark.usefixtures("folder")


def whirl(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "i,n,score\nF05,Café Verdelune,1.000000\n"),
        (["--format", "tsv"], "i\tn\tscore\nF05\tCafé Verdelune\t1.000000\n"),
        (["--format", "jsonl"], '{"i": "F05", "n": "Café Verdelune", "score": 1.000000}\n'),
        (
            ["--format", "table"],
            f"i    n                  score\n{'─' * 29}\nF05  Café Verdelune  1.000000\n1 row\n",
        ),
    ],
)
def test_formats(options, expected):
    done = whirl("run", *LOAD, "-e", TWIN, *options)
    assert (done.exit_code, done.stdout, done.stderr) == (0, expected, "")


def test_output_file_by_extension_or_by_format():
    assert whirl("run", *LOAD, "-e", TWIN, "-o", "out.parquet").output == ""
    assert pq.read_table("out.parquet").to_pylist() == [{"i": "F05", "n": "Café Verdelune", "score": 1.0}]
    whirl("run", *LOAD, "-e", TWIN, "-o", "out.data", "--format", "jsonl")
    assert json.loads(Path("out.data").read_bytes())["i"] == "F05"


def test_program_from_a_file_or_a_pipe_and_data_from_a_pipe():
    program = '\ufeffload F from "../firms.csv".\r\n?- F(id: $id, city: c)\r\n'
    Path("sub").mkdir()
    Path("sub/q.whirl").write_bytes(program.encode())
    expected = "c,score\nHull,1.000000\n"
    assert whirl("run", "sub/q.whirl", "--param", "id=F05").stdout == expected
    for command in (["run", "-"], ["repl"], []):
        assert whirl(*command, "--param", "id=F05", input=program.replace("../", "")).stdout == expected
    assert whirl(input="?- 1 = 2").exit_code == 0
    assert whirl("run", "--load", "F=-", "-e", "?- F(c)", input="city\nHull\n").stdout == expected


def test_awkward_headers_and_a_decimal_comma():
    Path("t.csv").write_text("Zip Code;score;TOP;not\n00417;1,5;NA;None\n")
    query = ["run", "--load", "T=t.csv", "-e"]
    done = whirl(*query, "?- T(zip_code: z, score: score, top: t, not: n)")
    assert done.stdout == 'z,score,t,n,_score\n00417,"1,5",NA,None,1.000000\n'
    assert "decimal comma" in whirl(*query, "?- T(score: s), s > 1").stderr


def test_notices_go_to_standard_error_unless_quiet():
    Path("many.csv").write_text("name\n" + "".join(f"firm {number}\n" for number in range(40)))
    arguments = ["run", "--load", "M=many.csv", "-e", '?- M(n), n ~ "firm"']
    loud, quiet = whirl(*arguments), whirl(*arguments, "--quiet")
    assert "top 30" in loud.stderr and quiet.stderr == ""
    assert loud.stdout == quiet.stdout and loud.stdout.count("\n") == 31


def test_why_explains_each_row_in_place_of_the_table_or_beside_a_file():
    query = ["run", *LOAD, "-e", '?- F(name: n), n ~ "paper"', "--why"]
    explained = whirl(*query).stdout
    assert explained.count('"paper" 0.') == 2 and "n,score" not in explained
    assert whirl(*query, "-o", "out.csv").stdout == explained
    assert Path("out.csv").read_text().count("Paper") == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([*LOAD, "-e", "?- F(nmae: n)"], 1, "did you mean `name`"),
        (["-e", "?- F(a"], 1, "<query>:1:5"),
        (["--load", "F=frims.csv", "-e", TWIN], 1, "firms.csv"),
        (["--load", "not=firms.csv", "-e", TWIN], 1, "name"),
        ([*LOAD, "-e", 'save F to "./firms.csv"'], 1, "would be overwritten"),
        (["-e", 'load F from "firms.csv". save F to $f', "--param", "f=firms.csv"], 1, "overwritten"),
        (["-e", 'load F from "firms.csv"', "-o", "out.csv"], 1, "no answer"),
        ([], 2, "give one program"),
        (["absent.whirl"], 2, "does not exist"),
        (["--load", "firms.csv", "-e", TWIN], 2, "R=FILE"),
        (["--load", "F=-", "-"], 2, "only once"),
        ([*LOAD, "-e", TWIN, "--threads", "0"], 2, "--threads"),
        ([*LOAD, "-e", TWIN, "-o", "firms.csv"], 2, "would be overwritten"),
        (["-e", f'load F from "firms.csv". {TWIN}', "-o", "firms.csv"], 2, "would be overwritten"),
        ([*LOAD, "-e", TWIN, "-o", "out.doc"], 2, "which format"),
        ([*LOAD, "-e", TWIN, "-o", "out.csv", "--format", "tsv"], 2, "contradicts"),
        ([*LOAD, "-e", TWIN, "-e", TWIN, "-o", "out.csv"], 2, "2 queries"),
        ([*LOAD, "-e", TWIN, "--why", "--format", "csv"], 2, "--why prints text"),
    ],
)
def test_fault_has_a_status_and_a_message_and_changes_no_file(folder, arguments, status, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = whirl("run", *arguments)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_help_imports_nothing_heavy():
    script = """
import sys
from whirl.shell.cli import main
for command in [[], *([name] for name in main.commands)]:
    main([*command, "--help"], standalone_mode=False)
heavy = {"lark", "numba", "numpy", "pandas", "prompt_toolkit", "pyarrow", "rich", "scipy", "sklearn"}
print(sorted(heavy & set(sys.modules)))
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "Examples:" in printed and printed.endswith("\n[]\n")


@pytest.mark.parametrize("task", [["join", "firms.csv"], ["dedupe"]])
def test_matching_by_formula_needs_no_pandas(task):
    command = [sys.executable, "-c", FAILS_WITH_PANDAS, *task, "firms.csv", "--on", "name", "--quiet"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Café Verdelune" in done.stdout


def test_ascii_locale_and_no_pandas():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    query = ["run", *LOAD, "-e", "?- F(name: n) ∧ n = $q", "--param", "q=Café Verdelune"]
    for options, row in [([], "Café Verdelune,1.0"), (["--format", "table"], "Caf? Verdelune  1.0")]:
        done = subprocess.run(
            [sys.executable, "-c", FAILS_WITH_PANDAS, *query, *options], capture_output=True, env=ascii_only
        )
        assert (done.returncode, done.stderr) == (0, b"")
        assert row in done.stdout.decode()


def test_closed_pipe_ends_quietly():
    query = ["run", *LOAD, "-e", "?- F(name: a), F(name: b), F(name: c)"]
    with subprocess.Popen([*WHIRL, *query], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"a,b,c,score\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_progress_shows_on_a_terminal_and_ctrl_c_leaves_nothing(terminal, folder, endless):
    before = set(folder.iterdir())
    screen = terminal("run", "-e", endless, "-o", "out.csv", "--threads", "1")
    screen.until("matching")
    screen.child.sendintr()
    assert screen.status() == 130
    assert "matching" not in screen.text and "Traceback" not in screen.raw
    assert not screen.screen.cursor.hidden
    assert set(folder.iterdir()) == before


def test_a_query_with_no_similarity_does_without_numba():
    script = """
import sys, whirl
db = whirl.Database()
db.load("E", {"a": range(500), "b": range(1, 501), "p": [0.9] * 500}, score="p")
print(len(db.query("Path(a, b) ?- E(a, b). Path(a, c) ?- Path(a, b), E(b, c). ?- Path(400, b).")))
print(len(db.query("?- E(a: x), E(b: y), abs(x - y) <= 1")), len(db.query("V(a % 3, count()) ?- E(a, _)")))
print("numba" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.split() == ["100", "1497", "3", "False"]


@pytest.mark.parametrize(
    ("loads", "statements", "readings"),
    [
        (["--load", "A=twice.csv", "--load", "B=twice.csv"], "", 1),
        ([], 'load A from "twice.csv". load B from "twice.csv".', 1),
        ([], 'load A from "twice.csv". load B from "twice.csv" [separator=comma].', 2),
    ],
)
def test_a_file_that_is_named_twice_is_read_once(monkeypatch, loads, statements, readings):
    from whirl.session import loading

    read, read_table = [], loading.read_table
    monkeypatch.setattr(loading, "read_table", lambda *given: read.append(given) or read_table(*given))
    for name in ("acme", "apex"):
        Path("twice.csv").write_text(f"id,name\n1,{name}\n")
        done = whirl("run", *loads, "-e", f"{statements} ?- A(name: a), B(name: b), a ~ b")
        assert done.stdout == f"a,b,score\n{name},{name},1.000000\n"
    assert len(read) == 2 * readings
    assert "B has no column" in whirl("run", *loads, "-e", f"{statements} ?- B(town: t)").stderr


def test_why_and_why_not_come_as_json():
    query = [*LOAD, "-e", "V(n) ?- F(name: n). ?- V(n), n ~ 'paper mill' top 1", "--format", "jsonl"]
    row, miss = map(
        json.loads,
        whirl("run", *query, "--why", "--why-not", "'Marrowgate Paper Supplies'").stdout.splitlines(),
    )
    [view, text] = row["derivations"][0]["literals"]
    assert view["rows"][0]["derivations"][0]["literals"][0]["rows"][0]["relation"] == "F"
    assert (row["version"], row["score"]) == (1, text["score"])
    [failure] = miss["near_misses"][0]["failures"]
    assert (failure["reason"], failure["rank"], failure["needed"]) == ("cut by top", 2, row["score"])


def test_paths_start_from_the_file_that_they_are_written_in():
    Path("job/lib").mkdir(parents=True)
    Path("job/lib/data.whirl").write_bytes(
        b'\xef\xbb\xbfdefault $file = "own.csv".\r\nload R from $file.\r\n'
    )
    Path("job/lib/own.csv").write_text("name\nown\n")
    Path("job/main.whirl").write_text('import "lib/data.whirl". ?- R(name: n) top 1.')
    assert "own" in whirl("run", "job/main.whirl").stdout
    assert "Larkfield" in whirl("run", "job/main.whirl", "--param", "file=firms.csv").stdout
    assert "would be overwritten" in whirl("run", "job/main.whirl", "-o", "job/lib/own.csv").stderr


def test_a_database_keeps_named_expressions_and_what_imports_defined():
    Path("lib.whirl").write_text('default $mark = "!". define loud(x) = concat(x, $mark).')
    view = 'import "lib.whirl". V(loud(w)) ?- F(name: n), split(n, " ", w), w in ("Mills", "Ely")'
    assert whirl("run", *LOAD, "--db", "store", "-e", view).exit_code == 0
    Path("lib.whirl").unlink()
    assert "Mills!,Mills!!" in whirl("run", "--db", "store", "-e", "?- V(w), z = loud(w)").stdout
    assert "no rows" in whirl("dedupe", "loud", "--db", "store").stderr
