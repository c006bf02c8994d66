"""`whirl join` and `whirl.join`."""

import csv
import io
import json
import random
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import whirl
from whirl.jobs import inputs
from whirl.linkage.programs import join as join_program
from whirl.shell.cli import main

LEFT = """id,name,city,zip
1,Quillon Steelworks,Sheffield,00417
2,ACME Corp.,York,200
3,Zzyzx,Hull,300
4,,Leeds,400
2,ACME Corp.,York,200
6,Acme Corp,,100
"""
RIGHT = """id,company,city,zip
a,Acme Corp,Leeds,100
b,Acme Corp,York,200
c,Quillon Steel Works,Sheffield,00417
d,Quillon Tool Hire,,300
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("left.csv").write_text(LEFT)
    Path("right.csv").write_text(RIGHT)


def invoke(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)


def run(*arguments):
    return invoke("join", "left.csv", "right.csv", "--on", "name=company", *arguments)


def rows(done):
    assert done.exit_code == 0, done.output
    return list(csv.DictReader(io.StringIO(done.stdout)))


def pairs(*arguments):
    return [row["left.id"] + row["right.id"] for row in rows(run(*arguments))]


def names(seed, count):
    generator = random.Random(seed)
    words = ["oak", "oaken", "pine", "table", "stable", "desk", "kx-10", "kx11"]
    return [" ".join(generator.choices(words, k=generator.randint(0, 3))) for _ in range(count)]


def test_each_left_row_gets_its_best_match_in_the_files_order():
    done = run()
    assert done.stdout.splitlines()[0] == (
        "left.id,name,left.city,left.zip,right.id,company,right.city,right.zip,score"
    )
    assert done.stdout.splitlines()[2] == "2,ACME Corp.,York,200,a,Acme Corp,Leeds,100,1.000000"
    assert pairs() == ["1c", "2a", "2a", "6a"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--top", "2"], ["1c", "1d", "2a", "2b", "2a", "2b", "6a", "6b"]),
        (["--top", str(10**30), "--min", "1"], ["2a", "2b", "2a", "2b", "6a", "6b"]),
        (["--keep-unmatched"], ["1c", "2a", "3", "4", "2a", "6a"]),
        (["--exact", "zip"], ["1c", "2b", "2b", "6a"]),
        (["--exact", "city", "--exact", "zip=zip"], ["1c", "2b", "2b"]),
        (["--on", "city", "--similarity", "mixed"], ["1c", "2b", "2b", "6a"]),
        (["--on", "city", "--weight", "city=0"], ["1c", "2a", "2a", "6a"]),
        (
            ["--on", "zip", "--weight", "name=0.2", "--weight", "zip=1", "--min", "0.7"],
            ["1c", "2b", "3d", "2b", "6a"],
        ),
        (["--one-to-one"], ["1c", "2b", "6a"]),
        (["--one-to-one", "--keep-unmatched"], ["1c", "2b", "3", "4", "2", "6a"]),
        (["--similarity", "words", "--min", "0.5"], ["2a", "2a", "6a"]),
        (["--similarity", "stop='steel works steelworks'", "--min", "1"], ["1c", "2a", "2a", "6a"]),
    ],
)
def test_options(arguments, expected):
    assert pairs(*arguments) == expected


def test_further_columns_score_apart_and_a_blank_is_half_an_agreement():
    found = rows(run("--on", "city", "--similarity", "mixed", "--top", "2", "--keep-unmatched"))
    scores = [(row["name_score"], row["city_score"], row["score"]) for row in found]
    assert scores[2:5] == [("1.000000",) * 3, ("1.000000", "0.700000", "0.700000"), ("", "", "")]
    assert scores[-1] == ("1.000000", "0.850000", "0.850000")


def test_a_printed_score_as_the_minimum_keeps_its_row():
    assert pairs("--min", rows(run())[0]["score"])[0] == "1c"


def test_the_summary():
    summary = run("--min", "0.9", "--top", "2").stderr.splitlines()
    assert summary[0].startswith("6 left rows: 3 matched, 3 unmatched")
    assert [line.split()[:3] for line in summary[2:]] == [["1", "3", "3"]]
    assert run("--quiet").stderr == ""


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--on", "city", "--similarity", "mixed", "--top", "3", "--min", "0.2"],
        ["--one-to-one", "--exact", "zip"],
    ],
)
def test_the_shown_query_runs_from_anywhere_and_gives_the_same_lines(arguments):
    Path("right.csv").write_text("A title\n" + RIGHT.replace(",", ";"))
    arguments = [*arguments, "--skip", "right=1", "--separator", "right=semicolon"]
    Path("elsewhere").mkdir()
    Path("elsewhere/q.whirl").write_text(run(*arguments, "--show-query").stdout, encoding="utf-8")
    done = invoke("run", "elsewhere/q.whirl")
    found = sorted(rows(done), key=lambda row: int(row["left_row"]))
    for row in found:
        row |= {name: f"{float(cell):.6f}" for name, cell in row.items() if name.endswith("_score")}
    assert [dict(list(row.items())[2:]) for row in found] == rows(run(*arguments))
    assert done.stderr == ""


@pytest.mark.parametrize(
    "name",
    ['a "b" \\', "x) ∧ Evil(y", "top", "@row", "a=b", "$p # c", "two\nlines", "score", "left_row", "a,b"],
)
def test_a_columns_name_never_becomes_syntax(name):
    left, right = {name: ["acme"], "k": [1]}, {name: ["apex", "Acme"], "k": [1, 1]}
    found = whirl.join(left, right, on=[name], exact="k")
    assert list(found) == [("acme", 1, "Acme", 1, 1)]
    db = whirl.Database()
    db.load("Left", left)
    db.load("Right", right)
    assert list(db.query(found.query)) == [(1, 2, *found[0])]


def test_no_two_output_columns_share_a_name():
    left = {"a": ["x"], "left.a": ["x"], "score": [5], "a_score": [6]}
    found = whirl.join(left, {"a": ["x"]}, on=["a", ("left.a", "a")], similarity="mixed")
    assert list(found.columns) == [
        *("_left.a", "left.a", "score", "a_score", "right.a", "_a_score", "left.a_score", "_score")
    ]


def test_batches_and_other_left_rows_change_nothing(monkeypatch):
    left, right = {"name": names(1, 50)}, {"name": names(2, 8)}
    whole = list(whirl.join(left, right, on="name", top=2, keep_unmatched=True))
    monkeypatch.setattr(join_program, "_BATCH_ROWS", 7)
    assert list(whirl.join(left, right, on="name", top=2, keep_unmatched=True)) == whole
    alone = whirl.join({"name": left["name"][:1]}, right, on="name", top=2, keep_unmatched=True)
    assert list(alone) == whole[: len(alone)]


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_file_written_in_batches_is_whole(output, monkeypatch):
    monkeypatch.setattr(join_program, "_BATCH_ROWS", 2)
    assert run("-o", output).stderr.startswith("6 left rows: 4 matched")
    found = pq.read_table(output).to_pandas() if output == "out.parquet" else pd.read_csv(output, dtype=str)
    assert list(found["left.id"] + found["right.id"]) == ["1c", "2a", "2a", "6a"]


def test_one_to_one_is_greedy_over_all_pairs():
    left, right = (
        {side: names(count, count), f"{side}_id": range(count)} for side, count in (("a", 90), ("b", 70))
    )
    taken = {}
    for _, one, _, other, _ in sorted(whirl.join(left, right, on="a=b", top=70), key=lambda row: -row[-1]):
        if one not in taken and other not in taken.values():
            taken[one] = other
    found = whirl.join(left, right, on="a=b", one_to_one=True)
    assert [(row[1], row[3]) for row in found] == sorted(taken.items())
    assert not found.notices


def test_one_to_one_says_when_candidates_ran_out():
    left, right = {"name": ["acme"] * 5}, {"name": [f"acme {number}" for number in range(5)]}
    found = whirl.join(left, right, on="name", one_to_one=True, top=2)
    assert len(found) == 2
    assert found.notices[0].startswith("3 left rows lost every one of 2 candidates")


def test_the_default_tells_product_codes_apart():
    right = {"name": ["Phone KX-TG 1033", "Phone KXTG1032", "Phone KX-TG 2032", "Fax KX-FP 1032"]}
    found = whirl.join({"name": ["phone KX-TG 1032", "phone KX-TG1032"]}, right, on="name")
    assert [row[1] for row in found] == ["Phone KXTG1032"] * 2


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("York ", ["york", "\u00a0York"]),
        (7, [7.5, 7.0]),
        (True, [False, True]),
        (date(2024, 1, 2), ["2024-01-01", "2024-01-02 "]),
    ],
)
def test_what_counts_as_exact(ours, theirs):
    right = {"name": ["acme"] * 2, "key": theirs}
    [row] = whirl.join({"name": ["acme"], "key": [ours]}, right, on="name", exact="key", top=2)
    assert row[3] == theirs[1]


def test_an_ambiguous_date_is_refused():
    with pytest.raises(whirl.WhirlError, match=r'"day" of the right table .* row 1 holds "01/02/2024"'):
        whirl.join(
            {"n": ["a"], "day": [date(2024, 1, 2)]}, {"n": ["a"], "day": ["01/02/2024"]}, "n", exact="day"
        )


@pytest.mark.parametrize("amount", ["1,5", "1,500", " -1.000,25"])
def test_a_number_with_a_comma_is_refused(amount):
    left, right = {"n": ["a"], "sum": [1.5]}, {"n": ["a"] * 3, "sum": [None, "n/a, none", amount]}
    with pytest.raises(whirl.WhirlError, match=f'must equal numbers, but its row 3 holds "{amount}"'):
        whirl.join(left, right, "n", exact="sum")


def test_frames_keep_their_types_and_numbers_block_beside_text():
    left = pd.DataFrame({"name": ["Acme", "Apex"], "zip": [417, 9]})
    right = pl.DataFrame({"firm": ["Acme", "Acme Ltd", "Apex"], "code": ["n/a", "00417", "8"]})
    found = whirl.join(left, right, on={"name": "firm"}, exact={"zip": "code"}, keep_unmatched=True)
    assert [row[:-1] for row in found] == [("Acme", 417, "Acme Ltd", "00417"), ("Apex", 9, None, None)]
    assert found[1][-1] is None


@pytest.mark.parametrize(("file", "lines"), [("left.csv", 0), ("right.csv", 6)])
@pytest.mark.parametrize("arguments", [[], ["--one-to-one"]])
def test_a_file_with_no_rows(file, lines, arguments):
    Path(file).write_text(Path(file).read_text().splitlines()[0])
    done = run("--keep-unmatched", *arguments)
    assert done.stdout.startswith("left.id,") and len(rows(done)) == lines


def test_standard_input_and_json_lines():
    done = invoke(
        "join", "-", "right.csv", "--on", "company", "--format", "jsonl", input="Company\nacme corp\n"
    )
    assert json.loads(done.stdout)["id"] == "a"


def test_an_option_goes_to_the_files_that_have_it():
    Path("left.csv").write_text("name\nCafé\n", encoding="windows-1252")
    pq.write_table(pl.DataFrame({"name": ["cafe"]}).to_arrow(), "right.parquet")
    [row] = rows(invoke("join", "left.csv", "right.parquet", "--on", "name", "--encoding", "windows-1252"))
    assert (row["left.name"], row["score"]) == ("Café", "1.000000")


def test_a_readers_hint_names_the_flag():
    Path("right.csv").write_text("Suppliers\n1,Acme Corp\n2,Birch\n")
    refused = run()
    assert refused.exit_code == 1 and "--skip right=1" in refused.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--on", "cty"], 1, "did you mean `city`?"),
        (["--exact", "name"], 1, "write `name=NAME`"),
        (["--exact", "zip=zap"], 1, '"right.csv" has no column `zap`'),
        (["--on", "city,zip"], 1, "names several columns"),
        (["--on", "Name=Company"], 1, "twice"),
        (["--weight", "zip=0.5"], 1, "is not compared"),
        (["--weight", "name=2"], 2, "from 0 to 1"),
        (["--min", "80"], 2, "from 0 to 1"),
        (["--min", "nan"], 2, "from 0 to 1"),
        (["--top", "0"], 2, "--top"),
        (["--similarity", "idf=a2"], 1, "is not a similarity"),
        (["--similarity", 'words] b. save Left to "x.csv". ?- a ~[words'], 1, "is not a similarity"),
        (["--similarity", "words] c #"], 1, "is not a similarity"),
        (["--similarity", "stem=klingon"], 1, "error: there is no stemmer"),
        (["--similarity", "stem=klingon", "--show-query"], 1, "error: there is no stemmer"),
        (["--sheet", "2"], 1, "does not apply to a CSV file"),
        (["--skip", "middle=1"], 2, "--skip"),
        (["--show-query", "-o", "out.csv"], 2, "add `> FILE`"),
        (["-o", "right.csv"], 2, "would be overwritten"),
    ],
)
def test_faults(arguments, status, message):
    done = run(*arguments)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


def test_the_examples_in_queries_do_what_they_say(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3] / "queries")
    joined = invoke("join", "data/invoices.csv", "data/suppliers.csv", "--on", "payee=name", "--min", "0.5")
    one, other = (
        sorted((row["payee"], row["id"], row["score"]) for row in rows(done))
        for done in (joined, invoke("run", "best_match.whirl"))
    )
    assert one == other
    links = [row["one"] + row["other"] for row in rows(invoke("run", "further_evidence.whirl"))]
    assert sorted(links) == ["C1C3", "C2C7", "C5C7"]


@pytest.mark.parametrize(
    "arguments",
    [{"on": []}, {"on": 0}, {"top": 1.5}, {"min": "high"}, {"weights": {"name": -1}}, {"weights": [0.5]}],
)
def test_wrong_arguments_in_python(arguments):
    with pytest.raises(whirl.WhirlError):
        whirl.join("left.csv", "left.csv", **{"on": "name"} | arguments)


def test_a_file_that_is_named_twice_is_read_once(tmp_path, monkeypatch):
    path, reads, read = tmp_path / "names.csv", [], inputs.read_table
    path.write_text("name\nAcme\nApex\n")
    monkeypatch.setattr(inputs, "read_table", lambda *given: reads.append(given) or read(*given))
    monkeypatch.setattr(inputs, "spool_table", None)
    assert invoke("join", str(path), str(path), "--on", "name").stdout.count("1.000000") == 2
    assert len(whirl.join(path, f"{tmp_path}/./names.csv", on="name")) == 2
    assert len(reads) == 2
    assert len(whirl.join(path, path, on="name=column1", right_options={"header": False})) == 2
    assert len(reads) == 4
