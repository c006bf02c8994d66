"""`whirl dedupe` and `whirl.dedupe`."""

import random
from pathlib import Path

import pandas as pd
import pytest

import whirl
from tests.linkage.programs.test_join import invoke, names, rows

FIRMS = """name,city,zip
Larkfield Paper Mill,Leeds,1
Oxbow Glass,York,2
Larkfield Paper Mills,Leeds,1
,York,2
Larkfield Paper Mills,,1
,York,2
OXBOW GLASS.,Hull,3
???,Hull,3
"""


@pytest.fixture(autouse=True)
def firms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("firms.csv").write_text(FIRMS)


def run(*arguments):
    return invoke("dedupe", "firms.csv", "--on", "name", *arguments)


def test_every_row_in_order_with_its_group():
    done = run()
    header, first, *rest = done.stdout.splitlines()
    assert header == "name,city,zip,group,group_size,representative,score"
    assert first.startswith("Larkfield Paper Mill,Leeds,1,1,3,Larkfield Paper Mills,0.")
    assert rest == [
        "Oxbow Glass,York,2,2,2,Oxbow Glass,1.000000",
        "Larkfield Paper Mills,Leeds,1,1,3,Larkfield Paper Mills,1.000000",
        ",York,2,3,1,,",
        "Larkfield Paper Mills,,1,1,3,Larkfield Paper Mills,1.000000",
        ",York,2,4,1,,",
        "OXBOW GLASS.,Hull,3,2,2,Oxbow Glass,1.000000",
        "???,Hull,3,5,1,???,",
    ]
    assert done.stderr.splitlines()[0] == "8 rows in 5 groups: 3 duplicates, in 2 groups of up to 3 rows"
    assert run("-q").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "groups"),
    [
        (["--min", "1"], "12343526"),
        (["--exact", "zip"], "12131456"),
        (["--exact", "city"], "12134567"),
        (["--on", "city", "--similarity", "mixed"], "12131456"),
        (["--on", "city", "--weight", "city=0.1"], "12131425"),
        (["--similarity", "words", "--min", "1"], "12131425"),
    ],
)
def test_options(arguments, groups):
    assert "".join(row["group"] for row in rows(run(*arguments))) == groups


@pytest.mark.parametrize("seed", range(6))
def test_groups_are_the_components_of_all_pairs(seed):
    generator = random.Random(seed)
    table = {"name": names(seed, 40), "id": range(40)}
    table |= {column: generator.choices(["x", "y", None], k=40) for column in ("city", "zip")}
    options = {"on": ["name", "city"][: 1 + seed % 2], "exact": ["zip"][: seed % 3], "min": 0.75}
    options["similarity"] = "mixed"
    roots = list(range(40))
    for row in whirl.join(table, table, top=40, **options):
        low, high = sorted([roots[row[1]], roots[row[5]]])
        roots = [low if root == high else root for root in roots]
    expected = [(sorted(set(roots)).index(root) + 1, roots.count(root)) for root in roots]
    assert [row[4:6] for row in whirl.dedupe(table, **options)] == expected


def test_a_chain_is_one_group_and_its_far_end_scores_low():
    found = whirl.dedupe({"name": ["a b", "b c", "c d"]}, on="name", min=0.2, similarity="words")
    assert [row[1:4] for row in found] == [(1, 3, "a b")] * 3
    assert found[2][-1] == 0
    assert found.notices[0].startswith("chains of links put 1 row in a group")


def test_copies_take_one_link_each():
    table = {"name": ["Acme Corp", "ACME CORP"] * 500}
    found = whirl.dedupe(table, on="name")
    assert {row[1:] for row in found} == {(1, 1000, "Acme Corp", 1)}
    db = whirl.Database()
    db.load("Table", table)
    assert len(db.query(found.query + "?- Link(i, j).")) <= 3 * 1000


def test_copies_stay_together_however_many_further_columns_are_blank():
    table = {"name": ["Acme"] * 2} | {column: [None] * 2 for column in "abcde"}
    assert [row[-3] for row in whirl.dedupe(table, on=list(table), similarity="mixed")] == [2, 2]


@pytest.mark.parametrize(
    "arguments", [[], ["--on", "city", "--similarity", "mixed", "--exact", "zip", "--min", "0.7"]]
)
def test_the_shown_query_gives_the_same_lines(arguments):
    done = invoke("run", "-", input=run(*arguments, "--show-query").stdout)
    found = sorted(rows(done), key=lambda row: int(row.pop("row")))
    assert found == [row for row in rows(run(*arguments)) if row["score"]]
    assert done.stderr == ""


def test_the_tables_own_columns_keep_their_names():
    name = 'the "name") ∧ x'
    found = whirl.dedupe(pd.DataFrame({name: ["a", "A"], "group": [7, 8], "score": [0.5, 9]}), on=name)
    assert list(found.columns) == [name, "group", "score", "_group", "group_size", "representative", "_score"]
    assert found[1] == ("A", 8, 9, 1, 2, "a", 1)


@pytest.mark.parametrize(
    ("text", "count"), [("name,zip\n", 0), ("name,zip\nAcme,1\n", 1), ("name,zip\n,1\n,1\n", 2)]
)
def test_tiny_files(text, count):
    Path("firms.csv").write_text(text)
    assert [row["group"] for row in rows(run())] == ["1", "2"][:count]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--min", "0"], 2, "would link nearly all rows"),
        (["--on", "city=zip"], 1, "one column at a time"),
        (["--exact", "zap"], 1, "did you mean `zip`?"),
        (["-o", "firms.csv"], 2, "would be overwritten"),
    ],
)
def test_faults(arguments, status, message):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr
