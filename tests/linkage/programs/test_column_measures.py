"""`--similarity` of `join` and `dedupe`: any measure, for all columns or for one."""

import csv
import io
from pathlib import Path

import pytest
from click.testing import CliRunner

import whirl
from whirl.shell.cli import main

FILES = {
    "bank.csv": "memo,amount,day\nBill Smyth,100.00,2024-03-04\nBill Smyth,-100.00,2024-04-02\n",
    "books.csv": "payee,total,day\nWilliam Smyth,-99.50,2024-04-01\nWilliam Smyth,101,2024-03-01\nJo,7,\n",
    "nick names.csv": "short,long\nbill,william\n",
    "list.csv": "word\nbill\n",
}
ON = ["--on", "memo=payee", "--on", "amount=total", "--on", "day"]
EACH = ["synonyms=nick names.csv", "total:near=2%", "day:near=7 days"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def invoke(*arguments, similarities=()):
    flags = [part for similarity in similarities for part in ("--similarity", similarity)]
    return CliRunner().invoke(main, [*arguments, *flags], catch_exceptions=False)


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_each_column_has_its_own_measure():
    found = rows(invoke("join", "bank.csv", "books.csv", *ON, similarities=EACH))
    assert [(row["total"], float(row["memo_score"])) for row in found] == [("101", 1), ("-99.50", 1)]
    assert float(found[0]["day_score"]) == pytest.approx(0.85 + 0.15 * 4 / 7, abs=1e-6)
    assert float(found[1]["amount_score"]) == pytest.approx(0.85 + 0.15 * 0.75)


def test_the_shown_query_loads_the_synonyms():
    arguments = ["join", "bank.csv", "books.csv", *ON]
    Path("q.whirl").write_text(invoke(*arguments, "--show-query", similarities=EACH).stdout, encoding="utf-8")
    shown, direct = rows(invoke("run", "q.whirl")), rows(invoke(*arguments, similarities=EACH))
    assert sorted(row["score"] for row in shown) == sorted(row["score"] for row in direct)


def test_python_takes_a_dict_and_explains_each_measure():
    similarity = {"memo": 'words, synonyms="nick names.csv"', "amount": "near=5"}
    found = whirl.join("bank.csv", "books.csv", ["memo=payee", "amount=total"], similarity=similarity)
    assert '"william"' in str(found.why(0))
    assert "1 apart, out of 5" in str(found.why(0))


@pytest.mark.parametrize("one_to_one", [False, True])
@pytest.mark.parametrize("measure", ["edit", "jaro", "sound", "near=3"])
def test_any_measure_can_lead_a_join(measure, one_to_one):
    left, right = (
        (["10", "50"], ["49", "11", None])
        if "near" in measure
        else (["Stephen", "Smyth"], ["Smith", "Steven", None])
    )
    found = whirl.join({"a": left}, {"b": right}, "a=b", similarity=measure, one_to_one=one_to_one)
    assert [row[1] for row in found] == right[1::-1]


def test_dedupe():
    people = {"name": ["John Smith", "Jhon Smith", "Bill Smith", "John Smith"], "age": [30, 31, 30, 70]}
    found = whirl.dedupe(people, ["name", "age"], similarity=["edit", "age:near=5"])
    assert [row[2] for row in found] == [1, 1, 2, 3]
    assert "1 edit in 10 characters" in str(found.why(1))
    found = whirl.dedupe({"name": ["Bill Smith", "William Smith"]}, "name", similarity=EACH[0])
    assert [row[1] for row in found] == [1, 1]
    assert "load Synonyms from" in found.query


def test_a_colon_may_be_part_of_a_name_or_of_an_option():
    table = {"a:b": ["x y"]}
    assert "~[edit]" in whirl.dedupe(table, "a:b", similarity="a:b:edit").query
    assert 'stop="a:b"' in whirl.dedupe(table, "a:b", similarity='stop="a:b"').query


@pytest.mark.parametrize(
    ("similarity", "message"),
    [
        ("amout:near=5", '"amout" has a similarity, but is not compared'),
        ("amount=near=5", "for one column, write COLUMN:OPTIONS"),
        ("amount:near", "`near` takes the distance"),
        ("near=5", 'the column "memo" of "bank.csv" must hold numbers, but its row 1 holds "Bill Smyth"'),
        ("amount:near=3 days", 'the column "amount" of "bank.csv" must hold dates'),
        ("day:near=7", "near=7days"),
        ("synonyms=absent.csv", "absent.csv"),
        ("synonyms=list.csv", 'synonyms are pairs, but "list.csv" has 1 column'),
        ("edit, stop=x", "`~[edit]` has no option `stop`"),
        ("edit, weight=0.5", "is not a similarity"),
    ],
)
def test_faults(similarity, message):
    done = invoke("join", "bank.csv", "books.csv", *ON, similarities=[similarity])
    assert (done.exit_code, done.stdout) == (1, "")
    assert message in done.stderr
