"""The Python API, as a program that embeds WHIRL uses it."""

import pickle
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import whirl

FIRMS = {"name": ["Quillon Steel", "Larkfield Paper", "Marrowgate Paper Mills"], "staff": [9, 120, 45]}
SEARCH = "?- Firms(name: n) ∧ n ~ $q top 5"


def database(**tables):
    db = whirl.Database()
    for name, table in tables.items():
        db.load(name, table)
    return db


@pytest.fixture
def db():
    return database(Firms=FIRMS)


def values(result):
    return [row[:-1] for row in result]


# Loading


@pytest.mark.parametrize(
    "make",
    [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda data: pa.table(data).to_pylist()],
    ids=["dict of lists", "pandas", "Polars", "Arrow", "list of dicts"],
)
def test_typed_sources_keep_their_types(make):
    result = database(Firms=make(FIRMS)).query("?- Firms(..)")
    assert list(result.columns) == ["name", "staff", "score"]
    assert list(result) == [
        ("Quillon Steel", 9, 1),
        ("Larkfield Paper", 120, 1),
        ("Marrowgate Paper Mills", 45, 1),
    ]
    assert type(result[0][1]) is int


def test_every_type_passes_through_a_join_and_a_view():
    row = {
        "name": "Quillon",
        "open": True,
        "share": 0.25,
        "price": Decimal("1.10"),
        "founded": date(1999, 2, 3),
        "seen": datetime(2024, 1, 2, 3, 4, 5),
        "serial": 2**63 - 1,
    }
    names = ", ".join(row)
    program = f'V({names}) ?- R(..) ∧ R(name: other) ∧ name ~ other. ?- V(..) ∧ founded < "2000-01-01"'
    assert values(database(R=[row]).query(program)) == [tuple(row.values())]


def test_a_path_and_its_options(tmp_path):
    (tmp_path / "firms.csv").write_text("Export\nname;trust\nQuillon;0.5\n")
    db = whirl.Database()
    db.load("Firms", tmp_path / "firms.csv", skip=1, score="trust")
    assert list(db.query("?- Firms(n)")) == [("Quillon", 0.5)]


def test_a_result_loads_with_its_scores(db):
    hits = db.query(SEARCH, {"q": "paper"})
    db.load("Hits", hits)
    assert list(db.query("?- Hits(n)")) == list(hits)


def test_a_later_change_to_the_source_does_not_show():
    frame = pd.DataFrame({"n": np.array([1, 2])})
    db = database(R=frame)
    frame.loc[0, "n"] = 7
    assert values(db.query("?- R(n)")) == [(1,), (2,)]


def test_loading_again_replaces_and_views_follow(db):
    db.run('Paper(n) ?- Firms(name: n) ∧ n ~ "paper".')
    assert len(db.query("?- Paper(n)")) == 2
    db.load("Firms", {"name": ["Paper"]})
    assert list(db.query("?- Paper(n)")) == [("Paper", 1)]


def test_relations_and_drop(db):
    db.run("Big(name) ?- Firms(name, staff) ∧ staff > 100.")
    firms, big = db.relations["Firms"], db.relations["Big"]
    assert (firms.name, list(firms.columns), firms.rows) == ("Firms", ["name", "staff"], 3)
    assert (list(big.columns), big.rows) == (["name"], None)
    assert "staff > 100" in big.definition
    db.drop("Big")
    assert list(db.relations) == ["Firms"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda db: db.load("Firms", "nowhere.csv"), "nowhere.csv"),
        (lambda db: db.load("Firms", 7), "int"),
        (lambda db: db.load("Firms", {"a": [1], "b": [1, 2]}), ""),
        (lambda db: db.load("Firms", FIRMS, score="staff"), "score"),
        (lambda db: db.load("Firms", FIRMS, score="trust"), "trust"),
        (lambda db: db.load("Firms", FIRMS, seperator=";"), "seperator"),
        (lambda db: db.load("my firms", FIRMS), "my firms"),
        (lambda db: db.load("top", FIRMS), "top"),
        (lambda db: db.drop("Firm"), "Firms"),
        (lambda db: db.query("R(1)."), "query"),
        (lambda db: db.query(SEARCH), "$q"),
        (lambda db: db.query(SEARCH, {"q": ["a", "b"]}), "$q"),
        (lambda db: db.run("R(1). Firms(1). ?- Firms(x) ∧ x > 'a'"), "number"),
    ],
)
def test_a_fault_is_a_whirl_error_and_changes_nothing(db, fault, words):
    with pytest.raises(whirl.WhirlError) as caught:
        fault(db)
    assert words in str(caught.value)
    assert list(db.relations) == ["Firms"] and len(db.query("?- Firms(..)")) == 3


def test_an_error_knows_its_place_and_crosses_processes(db):
    with pytest.raises(whirl.WhirlError) as caught:
        db.run("\n?- Frims(n, _)", path="report.whirl")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.span.line, error.span.column, error.span.text) == (2, 4, "Frims")
    assert str(error).startswith("report.whirl:2:4: ") and "`Firms`" in error.hint


# `query` and `run`


def test_query_returns_the_last_output_and_keeps_nothing(db, tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\n")
    program = 'load T from $file. Firms("Other"). V(n) ?- Firms(n). ?- T(x). ?- V(n).'
    assert list(db.query(program, {"file": str(tmp_path / "t.csv")})) == [("Other", 1)]
    assert list(db.relations) == ["Firms"] and len(db.query("?- Firms(..)")) == 3


def test_a_querys_own_facts_do_not_stay_in_a_kept_view(db):
    db.run("Names(n) ?- Firms(n, _).")
    assert values(db.query('Firms("Other", 1). ?- Names(n)')) == [("Other",)]
    assert len(db.query("?- Names(n)")) == 3


def test_run_keeps_definitions_with_their_parameters(db):
    outputs = db.run(
        "Big(n) ?- Firms(n, s) ∧ s > $least. Firms2(1). ?- Big(n). ?- Firms2(x).", {"least": 100}
    )
    assert [values(output) for output in outputs] == [[("Larkfield Paper",)], [(1,)]]
    assert sorted(outputs.defined) == ["Big", "Firms2"] and not outputs.replaced
    assert len(db.query("?- Big(n)", {"least": 0})) == 1
    assert list(db.run("Firms2(2).").replaced) == ["Firms2"]


def test_paths_are_relative_to_the_program(tmp_path):
    (tmp_path / "in.csv").write_text("x\na\n")
    whirl.Database().run('load R from "in.csv". save R to "out.csv".', path=tmp_path / "program.whirl")
    assert (tmp_path / "out.csv").read_text() == "x,score\na,1.000000\n"


def test_an_input_that_fails_saves_nothing(db, tmp_path):
    with pytest.raises(whirl.WhirlError):
        db.run("save Firms to $file. ?- Firms(n, _) ∧ n > 1.", {"file": str(tmp_path / "out.csv")})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("value", ['a" ∧ Firms(x, y). #', "$q", 7, 2.5, np.int64(7), None])
def test_a_parameter_is_a_value(db, value):
    assert values(db.query("?- Firms(staff: 9) ∧ x = $v", {"v": value})) == [(value,)]


def test_a_date_parameter_compares_with_dates_and_with_iso_text():
    db = database(R={"typed": [date(2024, 2, 29), date(2023, 1, 1)], "text": ["2024-02-29", "2023-01-01"]})
    found = db.query("?- R(a, b) ∧ a > $day ∧ b > $day", {"day": date(2024, 1, 1)})
    assert values(found) == [(date(2024, 2, 29), "2024-02-29")]


def test_concurrent_queries_do_not_see_each_other(db):
    def ask(number):
        name = FIRMS["name"][number % 3]
        program = "Mine($i, $q). ?- Mine(i, q) ∧ Firms(name: n) ∧ q ~ n top 1"
        return values(db.query(program, {"i": number, "q": name})) == [(number, name, name)]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(ask, range(24)))


def test_the_library_never_prints(capfd):
    stages = []
    db = whirl.Database(progress=lambda stage, done, total: stages.append(stage))
    db.load("R", {"x": [f"mill {number}" for number in range(40)]})
    result = db.query("?- R(x) ∧ R(y) ∧ x ~ y")
    assert len(result) == 40 * 30 and "top 30 per" in result.notices[0]
    assert stages and capfd.readouterr() == ("", "")


def test_a_small_query_does_not_import_pandas():
    script = """import sys, whirl
list(whirl.Database().query('R("a b", 1). V(x, count()) ?- R(x, n), R(y, _), x ~ y, n + 1 > 0, x != "c"'))
sys.exit("pandas" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_explain_gives_a_plan(db):
    assert db.query(SEARCH, {"q": "paper"}).plan is None
    for statement in ("explain", "explain analyze"):
        assert "Firms" in db.query(f"{statement} {SEARCH}", {"q": "paper"}).plan


# Results


def test_a_result_is_a_sequence_of_rows(db):
    hits = db.query(SEARCH, params={"q": "paper mill"})
    rows = list(hits)
    assert [name for name, _ in hits] == ["Marrowgate Paper Mills", "Larkfield Paper"]
    assert (len(hits), hits[0], hits[-1], list(hits.head(1))) == (2, rows[0], rows[1], rows[:1])
    assert not hits.notices
    with pytest.raises(IndexError):
        hits[2]


@pytest.mark.parametrize("text", ["paper", "nothing alike"])
def test_a_result_converts(db, text):
    hits = db.query(SEARCH, {"q": text})
    expected = [{"n": name, "score": score} for name, score in hits]
    assert hits.to_arrow().to_pylist() == pa.table(hits).to_pylist() == expected
    assert hits.batches().read_all().to_pylist() == expected
    assert hits.to_pandas().to_dict("records") == hits.to_polars().to_dicts() == expected
    assert list(hits.to_pandas().columns) == hits.to_polars().columns == ["n", "score"]
    assert duckdb.sql("select * from hits").fetchall() == list(hits)


def test_a_notebook_shows_cells_as_text():
    page = database(R={"<b>": ["<script>alert(1)</script>"]}).query("?- R(..)")._repr_html_()
    assert "<table" in page and "&lt;script&gt;" in page
    assert "<script>" not in page and "<b>" not in page


# Faults that users of similar tools report


def scores(left, right, options="words", tail=""):
    db = database(L={"x": left}, R={"y": right})
    return {(x, y): score for x, y, score in db.query(f"?- L(x) ∧ R(y) ∧ x ~[{options}] y {tail}")}


@pytest.mark.parametrize("options", ["words", "chars"])
def test_missing_values_match_nothing(options):
    frame = pd.DataFrame({"x": ["", "  ", None, float("nan"), pd.NA, "Nan Bakery"]})
    db = database(L=frame, R=frame)
    assert list(db.query(f"?- L(x) ∧ R(y) ∧ x ~[{options}] y")) == [("Nan Bakery", "Nan Bakery", 1)]
    assert values(db.query("?- L(x) ∧ R(x)")) == [("Nan Bakery",)]
    assert values(db.query(f'?- L(x) ∧ x ~[{options}] "nan"')) == [("Nan Bakery",)]


@pytest.mark.parametrize("options", ["words", "chars"])
@pytest.mark.parametrize(
    ("name", "near"),
    [
        ("K7", "K7 II"),
        ("vitamin d", "vitamin c"),
        ("北京银行", "南京银行"),
        ("بنك القاهرة", "بنك الرياض"),
        ("Северный банк", "Южный банк"),
        ("ธนาคารกรุงเทพ", "ธนาคารกรุงไทย"),
    ],
)
def test_the_twin_is_first_with_score_1(name, near, options):
    (first, best), (second, lesser) = scores([name], [near, name], options).items()
    assert (first, best, second) == ((name, name), 1, (name, near))
    assert 0 < lesser < 1


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_do_not_count(form):
    assert list(scores([unicodedata.normalize(form, "CRÈME")], ["creme"]).values()) == [1]


def test_one_row_on_each_side():
    assert scores(["Quillon Steel"], ["Quillon Steel"]) == {("Quillon Steel", "Quillon Steel"): 1}


@pytest.mark.parametrize("right", [["paper"], []], ids=["no word in common", "empty table"])
def test_an_empty_result_has_its_columns(right):
    result = database(L={"x": ["steel"]}, R={"y": right}).query("?- L(x) ∧ R(y) ∧ x ~ y")
    assert (len(result), list(result.columns)) == (0, ["x", "y", "score"])


@pytest.mark.parametrize("tail", [">= {:.6f}", "min {:.6f}", "as s ∧ s >= {:.6f}"])
def test_a_printed_score_serves_as_a_threshold(tail):
    db = database(R={"x": [*FIRMS["name"], "Paper and Steel", "Quillon Mills"]})
    pairs = "V(x, y) ?- R(x) ∧ R(y) ∧ x ~[chars] y "
    for *pair, score in db.query(pairs):
        assert tuple(pair) in values(db.query(pairs + tail.format(score)))


@pytest.mark.parametrize("options", ["words", "chars"])
def test_equal_long_titles_pass_a_threshold_of_1(options):
    titles = [" ".join(f"w{n * step % 211}" for n in range(300)) + f" t{step}" for step in range(1, 8)]
    assert scores(titles, titles, options, ">= 1") == {(title, title): 1 for title in titles}


def test_a_dataframes_index_points_at_the_right_rows():
    db = database(Firms=pd.DataFrame(FIRMS, index=[40, 7, 7]))
    assert values(db.query('?- Firms(index: i, name: n) ∧ n ~ "quillon"')) == [(40, "Quillon Steel")]
    assert values(db.query('?- Firms(index: i, @row: r, name: n) ∧ n ~ "mills"')) == [
        (7, 3, FIRMS["name"][2])
    ]


def test_only_an_index_that_says_something_becomes_a_column():
    frame = pd.DataFrame(FIRMS)
    db = database(Plain=frame, Named=frame.rename_axis("id"))
    assert list(db.relations["Plain"].columns) == ["name", "staff"]
    assert list(db.relations["Named"].columns) == ["id", "name", "staff"]


def test_a_filter_or_a_batch_does_not_move_a_score():
    pair = ("paper mill", "Larkfield Paper")
    alone = scores(["paper mill"], FIRMS["name"])[pair]
    assert scores(["paper", "paper mill", "steel"], FIRMS["name"])[pair] == alone
    assert scores(["paper mill"], FIRMS["name"], tail='∧ contains(y, "Lark")') == {pair: alone}
    assert dict(database(Firms=FIRMS).query(SEARCH, {"q": "paper mill"}))["Larkfield Paper"] == alone


@pytest.mark.parametrize("target", ["firms.csv", "./firms.csv", "program.csv"])
def test_save_spares_what_the_program_reads(tmp_path, target):
    files = {"firms.csv": "name\nAcme\n", "program.csv": f'load F from "firms.csv". save F to "{target}".'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(whirl.WhirlError, match="would be overwritten"):
        whirl.Database().run(files["program.csv"], path=tmp_path / "program.csv")
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_an_import_is_refused_where_files_are():
    with pytest.raises(whirl.WhirlError, match="does not let programs read"):
        whirl.Database(allow_files=False).query('import "rules.whirl". ?- x = 1')


def test_why_not_takes_values_of_any_type():
    db, day = whirl.Database(), date(2024, 3, 1)
    db.load("R", {"self": [True, False], "day": [day, None], "price": [Decimal("1.50"), Decimal("2.25")]})
    result = db.query("?- R(..) ∧ price > 2").head(0)
    for answer in (result.why_not(self=True), result.why_not("true", day), result.why_not(price=1.5)):
        assert [failure.gap for failure in answer.near_misses[0].failures] == [0.5]
        assert '"day": "2024-03-01", "price": "1.50"' in answer.to_json()
    assert result.why_not(day=None).row == 1
