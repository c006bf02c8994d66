"""Which columns are compared, with which, and as what kind."""

import datetime

import whirl
from tests.linkage.invented import numbered
from tests.linkage.people import table
from tests.linkage.running import run, sides, written
from whirl.jobs.inputs import Input
from whirl.linkage.schema.fields import Schema
from whirl.linkage.settings import MatchSettings


def test_a_join_pairs_columns_of_other_names_and_shapes():
    left, right = sides()
    renamed = [
        {"ref": row["thing"], "tel": row["phone"], "who": f"{row['first_name']} {row['surname']}"}
        | {"born": datetime.date.fromisoformat(row["dob"]), "colour": "red"}
        for row in right
    ]
    result = whirl.join(left, renamed, ignore=["thing", "ref"])
    found = result.to_arrow().to_pylist()
    assert all(row["thing"] == row["ref"] for row in found)
    assert len(found) == sum(row["thing"] % 5 > 0 for row in left)
    for line in (
        "first_name + surname = who",
        "dob = born",
        "phone = tel",
        "colour (only in the right table)",
    ):
        assert line in result.summary


def test_row_numbers_are_no_evidence_though_they_agree():
    left = [{"id": at, "name": row["name"]} for at, row in enumerate(table(["name"], 80, 0, seed=1)[0])]
    right = [{"id": at, "name": row["name"]} for at, row in enumerate(table(["name"], 80, 0, seed=2)[0])]
    result = whirl.join(left, right)
    assert len(result) <= 2 and "id (a key)" in result.summary


def test_the_summary_is_on_standard_error_and_a_kind_corrects_it(tmp_path):
    path = written(tmp_path / "t.csv", sides()[0])
    done = run("dedupe", path, "--kind", "city=category", "--ignore", "thing")
    assert done.exit_code == 0 and "taken for" not in done.stdout
    assert [line.split()[:2] for line in done.stderr.splitlines()[3:6]] == [
        ["dob", "birth_date"],
        ["address", "address"],
        ["city", "category"],
    ]
    assert "ignored: id (a key); thing (as asked)" in done.stderr
    assert run("dedupe", path, "--quiet").stderr == ""


def test_an_address_without_spaces_is_no_key():
    rows = [{"c1": f"東京都港区芝公園{at % 7 + 1}丁目{at}番{at % 5 + 1}号"} for at in range(1, 60)]
    rows = Input.read("Table", rows)
    assert [field.kind.name for field in Schema.of(rows, rows, MatchSettings()).fields] == ["address"]


def test_a_schema_prints():
    rows = Input.read("Table", numbered(table(["surname", "phone"], 40)[0]))
    assert str(Schema.of(rows, rows, MatchSettings())).splitlines() == [
        "field    kind     ignored",
        "surname  surname",
        "phone    phone",
        "id                a key",
        "3 rows",
    ]
