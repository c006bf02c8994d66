"""`whirl check` finds what a run would refuse, and refuses nothing that runs."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.test_cases import FILES, PARAMS
from whirl.shell.cli import main

pytestmark = pytest.mark.usefixtures("folder")
QUERIES = Path(__file__).parents[2] / "queries"


def check(program, *options):
    Path("p.whirl").write_text(program, encoding="utf-8")
    done = CliRunner().invoke(main, ["check", "p.whirl", *options], catch_exceptions=False)
    errors = re.findall(r"^error: (.*)", done.stderr, re.MULTILINE)
    assert done.exit_code == bool(errors) and not done.stdout
    return errors


def test_every_error_is_found_and_no_data_is_needed():
    Path("lib.whirl").write_text("define clean(x) = lowr(x).\n", encoding="utf-8")
    program = """import "lib.whirl".
        load R from "absent.csv". load S from "absent.csv" [sep=";"].
        V(x, y) ?- R(x, _).
        W(x) ?- R(x, _, _) ∧ not W(x).
        F(1). F(1, 2).
        ?- V(a) ∧ F(a).
        ?- R(name: n) ∧ matches(n, "(") ∧ d = date(n, "dd/mm") ∧ k = elapsed(n, n, "moons").
        ?- R(name: n) ∧ n ~[chras] clean(n) ∧ F(n).
        ?- S(..) ∧ name ~ "a" top 0.
        save Nothing to "out.csv". save V to "out.docx".
    """
    expected = [
        "lib.whirl:1:.*no function `lowr`",
        ":2:.*no option `sep`",
        ":3:.*nothing binds the variable `y`",
    ]
    expected += [
        ":4:.*3 arguments here, but 2",
        ":4:.*itself through `not`",
        ":5:.*2 columns here",
        ":6:.*V has 2",
    ]
    expected += [
        ":7:.*not a unit",
        ":7:.*not a date format",
        ":7:.*not a pattern",
        ":9:.*`top` is a whole number",
    ]
    expected += [":10:.*no relation `Nothing`", ":10:.*docx"]
    errors = check(program)
    assert [sum(bool(re.search(wanted, error)) for error in errors) for wanted in expected] == [1] * len(
        errors
    )
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('load S from "absent.csv" [sheet=2].', "`sheet` does not apply to a CSV file"),
        ('load S from "f*.csv" [table=t].', "`table` does not apply to a CSV file"),
        ('save R to "firms.csv".', "is an input"),
        ("?- R(a, b) ∧ R(c, _) ∧ record(a, b) ~[learned] c.", "one side has 2 fields"),
        ('?- R(a, _) ∧ R(c, _) ∧ a ~[learned, kinds="name, date"] c.', "`kinds` lists 2"),
        ('?- R(a, _) ∧ a ~[learned] "x".', "takes no constant"),
        ("One(1). ?- R(a, _) ∧ R(c, _) ∧ a ~[synonyms=One] c.", "`synonyms` needs 2 columns"),
        ("One(1). ?- R(a, _) ∧ R(c, _) ∧ a ~[learned, evidence=One] c.", "`evidence` needs 2 columns"),
        ("Two(1, 2). ?- R(a, _) ∧ R(c, _) ∧ a ~[learned, answers=Two] c.", "`answers` needs 3 columns"),
    ],
)
def test_options_and_files_that_do_not_fit(statement, message):
    [error] = check(f'load R from "firms.csv". {statement}')
    assert message in error


@pytest.mark.parametrize("pattern", ["*.csv", "**/*.csv"])
def test_a_pattern_finds_the_files_that_a_run_would(pattern):
    Path("job [old]").mkdir()
    Path("job [old]/a.csv").write_text("x\n1\n")
    Path("job [old]/p.whirl").write_text(f'load R from "{pattern}".')
    assert CliRunner().invoke(main, ["check", "job [old]/p.whirl"]).stderr == "Found no errors.\n"


def test_every_syntax_error_is_found():
    errors = check('R("a. # b.\n").\n?- R(x.  # open\n?- R(x).\n?- R(x) ∧ x == 1.\n')
    assert errors == ["p.whirl:3:5: this `(` is never closed", "p.whirl:5:13: unexpected `==`"]


@pytest.mark.parametrize(
    "clause",
    [
        "?- R(..) ∧ name ~[idf=note] $q >= $least ∧ date(day, $form) > date($since) top $k per R by size",
        "?- R(a: a, ..) ∧ S(b: b, ..) ∧ concat(a, x) ~ concat(b, y) ∧ not S(id: a)",
        "V(town, total: sum(n)) ?- R(..) top 2 by total",
        "?- R(i, name: n, ..) ∧ R(Name: m, id: j) ∧ R(@row: r, _, _, _) ∧ i + r < elapsed(m + j, n, $unit)",
        '?- one_to_one(R, a, b) ∧ components(S, a, g) ∧ S(..) ∧ split(tags, ";", t) ∧ t in ("a", $q)',
        "?- clusters(R, a, g, threshold: $least, must_link: S) ∧ R(..) ∧ a = id",
        "?- R(a, _) ∧ R(b, _) ∧ a ~[learned, answers=S, evidence=S] b",
        "load T from $file [skip=$skip]. save T to $out",
    ],
)
def test_what_depends_on_columns_or_parameters_is_no_error(clause):
    assert check(f'load R from "r.csv". load S from "s.csv". {clause}') == []


def test_the_options_of_the_run_count():
    program = "?- Kept(nmae: n) ∧ Given(n).\n?- Given(n) top $k."
    CliRunner().invoke(main, ["load", "Kept", "firms.csv", "--db", "store"])
    assert [error[-24:] for error in check(program)] == [
        "re is no relation `Kept`",
        "e is no relation `Given`",
    ]
    errors = check(program, "--db", "store", "--load", "Given=later.csv", "--param", "k=many")
    assert len(errors) == 2 and "no column `nmae`" in errors[0] and 'not "many"' in errors[1]


def test_no_server_is_asked(folder):
    address = f"postgresql:///crm?host={folder}&table=firms"
    assert check(f'load R from "{address}". save R to "{address}2".') == []


def test_the_examples_pass():
    assert CliRunner().invoke(main, ["check", *map(str, QUERIES.glob("*.whirl"))]).exit_code == 0


@pytest.mark.parametrize(
    "path", [path for path in FILES if path.stem != "statements"], ids=lambda path: path.stem
)
def test_no_case_that_runs_is_refused(path):
    opening, cases = FILES[path]
    options = [f"--param={name}={value}" for name, value in PARAMS.items()]
    for case in cases.values():
        program, _, printed = case.partition("\n---\n")
        if not printed.startswith("error") and "import " not in program:
            assert check(opening + program, *options) == [], program
