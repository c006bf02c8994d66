"""`dedupe` over several sources."""

import csv
import random
import shlex
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import whirl
from whirl.formats.writing import write_file
from whirl.linkage.schema.sources import source_names
from whirl.shell.cli import main

ALL = "a.csv b.xlsx c.parquet"
GROUPS = [1, 2, 3, 3, 1, 2, 4, 1, 3, 5]
SMALL = {"name": ["Lena Voss", "Ivo Tan"], "town": ["Leeds", "Bath"]}
RECORDS = pa.table(SMALL).to_pylist()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The first has the month first, and the second the day."""
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(
        "id,name,born,town,phone\n"
        "1,Lena Voss,03/04/1971,Leeds,0113 496 0101\n"
        "2,Edith Crane,12/25/1980,York,01632 960202\n"
        "3,Tobias Marsh,07/09/1965,Hull,01632 960303\n"
        "4,Tobias Marsh,07/09/1965,Hull,01632 960303\n"
    )
    columns = {
        "cust_id": [11, 12, 13],
        "first": ["Lena", "Edith", "Piers"],
        "last": ["Voss", "Crane", "Holloway"],
        "dob": ["04/03/1971", "25/12/1980", "13/01/1990"],
        "city": ["Leeds", "York", "Bath"],
        "tel": [None, "+44 1632 960202", "01632 960909"],
    }
    write_file(pa.table(columns).to_reader(), "b.xlsx")
    columns = {
        "id": ["u1", "u2", "u3"],
        "full_name": ["VOSS, Lena", "Tobias Marsh", "Wren Ashby"],
        "born": [date(1971, 3, 4), date(1965, 7, 9), date(2000, 1, 2)],
        "town": ["Leeds", "Hull", "Derby"],
        "phone": [1134960101, 1632960303, None],
        "plan": ["gold", "basic", "trial"],
    }
    pq.write_table(pa.table(columns), "c.parquet")


def run(command, status=0):
    outcome = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.stderr
    return outcome


def cells(command, *names):
    rows = list(csv.DictReader(run(command).stdout.splitlines()))
    return [tuple(row[name] for name in names) if names[1:] else row[names[0]] for row in rows]


def groups(arguments):
    return list(map(int, cells(f"dedupe {arguments}", "group")))


def test_columns_are_paired_by_content_and_dates_are_read_by_source():
    result = whirl.dedupe(ALL.split())
    assert result.to_arrow()["group"].to_pylist() == GROUPS == groups(ALL)
    assert result.to_arrow()["source"].to_pylist() == list("aaaabbbccc")
    assert [line.split(",")[0] for line in result.why(4).derivations[0].literals[-1].evidence[1:4]] == [
        "name + first + last + full_name: equal",
        "born + dob: equal",
        "town + city: equal",
    ]


def test_first_and_last_pair_with_a_name_that_shares_few_of_their_words():
    assert cells("dedupe c.parquet b.xlsx", "representative")[-1] == "Piers Holloway"


@pytest.mark.parametrize("options", ["", "--unique a", "--exact town=city", "--on born=dob --on town=city"])
def test_the_printed_program_gives_the_same_groups(options):
    Path("q.whirl").write_text(run(f"dedupe {ALL} {options} --show-query").stdout)
    names = "source", "id", "cust_id", "group", "score"
    assert sorted(cells("run q.whirl", *names)) == sorted(cells(f"dedupe {ALL} {options}", *names))


@pytest.mark.parametrize("seed", range(3))
def test_no_group_has_two_rows_of_a_unique_source(seed):
    choose = random.Random(seed).choice
    names, towns = ["Lena Voss", "Lena Vos", "L. Voss", "Ivo Tan"], ["Leeds", "Bath", None]
    tables = {source: [{"name": choose(names), "town": choose(towns)} for _ in range(9)] for source in "pqr"}
    rows = whirl.dedupe(tables, unique=["p", "r"], min=0.05).to_arrow().to_pylist()
    places = [(row["source"], row["group"]) for row in rows if row["source"] != "q"]
    assert len(set(places)) == len(places) > len({row["group"] for row in rows})


def test_columns_are_paired_by_hand():
    assert groups("a.csv c.parquet --on name=full_name") == [1, 2, 3, 3, 1, 3, 4]
    assert groups(f"{ALL} --exact town=city") == GROUPS


@pytest.mark.parametrize("order", [1, -1])
def test_a_paired_column_displaces_a_namesake(order):
    tables = {"crm": {"name": ["Oxbow Glass"]}, "billing": {"name": ["Lena Voss"], "firm": ["Oxbow Glass"]}}
    table = whirl.dedupe(dict(list(tables.items())[::order]), on="name=firm").to_arrow()
    assert table["group"].to_pylist() == [1, 1]
    assert table["_name"].drop_null().to_pylist() == ["Lena Voss"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{ALL} --on name=fulname", "no source has a column `fulname`"),
        (f"{ALL} --on name=full_name", '"b.xlsx" has no column "name"'),
        (f"{ALL} --exact town", "write --exact town=NAME"),
        (f"{ALL} --on source", "the source is never evidence"),
        (f"{ALL} --unique d", "the sources are a, b, c"),
        (f"{ALL} --source town", "several tables are their own sources"),
        ("a.csv ./a.csv", "named twice"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    assert message in run(f"dedupe {arguments}", status=1).stderr


@pytest.mark.parametrize("options", ["", "--on name=full_name --on town"])
@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_model_pairs_the_columns_again(options, is_repeated):
    expected = cells(f"dedupe a.csv c.parquet {options} --save-model m.json", "group", "score")
    assert (
        cells(f"dedupe a.csv c.parquet {options * is_repeated} --model m.json", "group", "score") == expected
    )


@pytest.mark.parametrize("truth", ["id a:2 b:12 c:u3", "id 2 12 u3", "source,id a,2 b,12 c,u3"])
def test_a_truth_names_rows_in_three_ways(truth):
    lines = zip(truth.split(), ["entity", "x", "x", "y"], strict=True)
    Path("t.csv").write_text("".join(f"{key},{entity}\n" for key, entity in lines))
    quality = whirl.dedupe(ALL.split(), truth="t.csv").quality
    assert (quality.f1, quality.group_f1, quality.left_out) == (1, 1, 7)


def test_answers_name_rows_by_source_and_key():
    assert all(":" in key for key in cells(f"dedupe {ALL} --ask 2 --report r.html", "left_id"))
    Path("said.csv").write_text("left_id,right_id,same\na:2,b:12,no\nb:13,u3,yes\n")
    found = groups(f"{ALL} --answers said.csv")
    assert found[1] != found[5] and found[6] == found[9]


def test_a_key_that_several_sources_have_is_not_taken_for_gone():
    Path("d.csv").write_text("id,name\n1,Ivo Tan\n2,Lena Voss\n")
    run("dedupe a.csv -o old.csv")
    assert '"1" is a key in several sources' in run("dedupe a.csv d.csv --previous old.csv", status=1).stderr


def test_merging_makes_paired_columns_one_and_keeps_each_sources_own():
    command = f"dedupe {ALL} --prefer source:source=a,b"
    assert run(command).stdout.startswith("source,id,name,born,town,phone,cust_id,first,last,plan,group,")
    assert cells(command, "source", "id", "cust_id", "name", "town", "last", "plan")[::3] == [
        ("a", "1", "", "Lena Voss", "Leeds", "Voss", "gold"),
        ("b", "", "13", "Piers Holloway", "Bath", "Holloway", ""),
    ]
    assert cells(f"{command} --prefer full_name=source:source=c", "name")[0] == "VOSS, Lena"


def test_each_source_spells_the_dates_of_newest_in_its_own_way():
    names = ["Lena Voss", "Ivo Tan"]
    tables = {
        "us": {"name": names, "updated": ["03/04/2024", "12/25/2024"]},
        "uk": {"name": names, "updated": ["02/04/2024", "24/12/2024"]},
    }
    assert whirl.dedupe(tables, prefer="newest:updated").to_arrow()["source"].to_pylist() == ["uk", "us"]


@pytest.mark.parametrize("then", ["", "--merge"])
@pytest.mark.parametrize("now", ["", "--merge"])
def test_group_ids_are_kept(then, now):
    run(f"dedupe {ALL} {then} -o old.csv")
    assert "5 kept, 0 new, 0 gone" in run(f"dedupe c.parquet b.xlsx a.csv {now} --previous old.csv").stderr
    Path("a.csv").write_text(Path("a.csv").read_text() + "5,Ivo Tan,01/30/1999,Ely,01632 960555\n")
    run(f"dedupe {ALL} {then} -o old.csv")
    Path("a.csv").write_text(Path("a.csv").read_text().partition("5,Ivo")[0] + "5,Nia Orr,,Rye,\n")
    assert "5 kept, 1 new, 1 gone" in run(f"dedupe {ALL} {now} --previous old.csv").stderr


def test_previous_names_the_source_that_has_no_key():
    Path("d.csv").write_text("name\nIvo Tan\n")
    assert 'error: "d" has only row numbers' in run("dedupe a.csv d.csv --previous a.csv", status=1).stderr


def test_only_stems_that_are_alike_grow():
    paths = ["x/a.csv", "y/a.csv", "a.xlsx", "b.csv.gz", SMALL]
    assert source_names(paths) == ["x/a.csv", "y/a.csv", "a.xlsx", "b", "table5"]


def test_a_file_with_no_rows_changes_nothing():
    Path("d.csv").write_text("id,remark\n")
    assert groups(f"{ALL} d.csv --unique d --exact town=city") == GROUPS


def test_reading_options_for_one_source():
    Path("d.csv").write_text("x,y\n1,2\nid,name\n1,Ivo Tan\n")
    assert cells("dedupe a.csv d.csv --skip d=2", "name")[-1] == "Ivo Tan"
    assert list(whirl.dedupe(["a.csv", "d.csv"], options={"d": {"skip": 2}}))[-1][2] == "Ivo Tan"


def test_sources_in_a_database():
    run("""run --db db -e 'load A from "a.csv". load B from "b.xlsx".'""")
    assert groups("A B c.parquet --db db") == GROUPS


def test_a_source_column_is_no_evidence_in_one_of_several_files_or_with_blanks():
    table = {
        "name": ["Lena Voss", "Ivo Tan", "Nia Orr", "Wren Ashby"],
        "source": ["web", "web", "fair", None],
    }
    assert "source (the source)" in str(whirl.dedupe(table).summary)
    assert "_source, source (the source)" in str(whirl.dedupe([table, SMALL]).summary)
    assert "(the source)" not in str(whirl.dedupe(table, kinds={"source": "category"}).summary)


@pytest.mark.parametrize(
    ("columns", "is_source"),
    [
        ({"id": [f"{'ab'[row // 12]}-{row}" for row in range(24)]}, True),
        ({"state": ["Ohio"] * 12 + [None] * 12, "county": [None] * 12 + ["Kent"] * 12}, True),
        ({"state": ["Ohio"] * 12 + [None] * 12}, False),
        ({}, False),
    ],
)
def test_a_source_column_is_recognised_by_the_other_columns(columns, is_source):
    table = {"name": SMALL["name"] * 12, "part": ["a"] * 12 + ["b"] * 12, **columns}
    assert ("part (the source)" in str(whirl.dedupe(table).summary)) == is_source


def test_one_stacked_table_whose_keys_repeat():
    table = {"part": [1, 1, 2], "id": [1, 2, 1], "name": ["Lena Voss", "Ivo Tan", "Lena Voss"]}
    found = whirl.dedupe(table, source="part", unique="1", merge=True).to_arrow()
    assert found["ids"].to_pylist() == ["1:1; 2:1", "1:2"]


@pytest.mark.filterwarnings("error")
def test_lists_and_dicts_of_tables():
    frames = pd.DataFrame(SMALL), pl.DataFrame(SMALL).lazy(), pa.table(SMALL).to_reader()
    assert whirl.dedupe([SMALL, RECORDS, *frames]).to_arrow()["group"].to_pylist() == [1, 2] * 5
    assert whirl.dedupe({"p": SMALL, "q": RECORDS}).to_arrow()["source"].to_pylist() == list("ppqq")


@pytest.mark.parametrize(
    "table",
    [
        SMALL,
        RECORDS,
        dict(pd.DataFrame(SMALL)),
        pl.DataFrame(SMALL).to_dict(),
        [RECORDS[0] | {"tags": ["x"]}],
    ],
)
def test_columns_and_records_are_one_table(table):
    assert whirl.dedupe(table).columns[0] == "name"


@pytest.mark.parametrize("record", [{"full_name": "Piers Holloway"}, {"first": "Piers", "last": "Holloway"}])
def test_lookup_takes_any_sources_columns(record):
    found = whirl.dedupe(ALL.split()).lookup(record | {"born": "1990-01-13"})
    assert found.to_arrow().select(["source", "cust_id"]).to_pylist() == [{"source": "b", "cust_id": 13}]
