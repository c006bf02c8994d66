import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xlsxwriter import Workbook

from whirl import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table

GIVEN = {"id": [1, 2, 3], "name": ["Acme", " ", None], "size": [1.5, float("nan"), None]}
READ = {"id": [1, 2, 3], "name": ["Acme", None, None], "size": [1.5, None, None]}


def read(source, **options):
    return read_table(source, ReadOptions.of(options)).to_pydict()


@pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")
@pytest.mark.parametrize(
    "make",
    [
        dict,
        lambda lists: [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)],
        pa.table,
        pa.record_batch,
        pd.DataFrame,
        lambda lists: pd.DataFrame(lists, dtype=object),
        lambda lists: pd.DataFrame(lists).convert_dtypes(),
        lambda lists: pd.DataFrame(lists).astype({"name": "category"}),
        pl.DataFrame,
        pl.LazyFrame,
        lambda lists: pl.DataFrame(lists).cast({"name": pl.Categorical}),
        lambda lists: duckdb.from_arrow(pa.table(lists)),
        lambda lists: duckdb.connect().register("t", pa.table(lists)).execute("from t"),
    ],
)
def test_tables_in_memory(make):
    assert read(make(GIVEN)) == READ


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", 7, 1.5, True, None], ["a", "7", "1.5", "true", None]),
        ([12345678901234567890123, 1], ["12345678901234567890123", "1"]),
        ([2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ([2**53 + 1, float("nan")], [2**53 + 1, None]),
        (["nan", float("nan"), pd.NA, pd.NaT, ""], ["nan", None, None, None, None]),
        ([np.int64(4), np.float32(0.5)], [4.0, 0.5]),
        ([["é", 1], {"k": np.int64(2)}], ['["é", 1]', '{"k": 2}']),
        ([date(2024, 1, 2), datetime(2024, 1, 2, 3)], [datetime(2024, 1, 2), datetime(2024, 1, 2, 3)]),
        ([Decimal("1.10"), Decimal("NaN")], [Decimal("1.10"), None]),
        ([b"caf\xc3\xa9"], ["café"]),
        ([], []),
    ],
)
def test_python_values_lose_nothing(values, expected):
    assert read({"x": values}) == {"x": expected}
    assert read(pd.DataFrame({"x": pd.Series(values, dtype=object)})) == {"x": expected}


@pytest.mark.parametrize(
    "make", [dict, pa.table, pl.DataFrame, lambda lists: pd.DataFrame(lists, copy=False)]
)
def test_table_does_not_follow_later_changes_to_its_source(make):
    numbers = np.array([1, 2])
    table = read_table(make({"n": numbers}), ReadOptions())
    numbers[0] = 7
    assert table.to_pydict() == {"n": [1, 2]}


def test_types_that_arrow_lacks_or_nests():
    assert read(pl.DataFrame({"x": [10**20]}, {"x": pl.Int128})) == {"x": [str(10**20)]}
    assert read(pa.table({"x": [[1, 2]], "y": [{"k": "v"}]})) == {"x": ["[1, 2]"], "y": ['{"k": "v"}']}


def test_pandas_index_is_a_column_unless_it_counts_rows():
    frame = pd.DataFrame({"name": ["a", "b", "c"]})
    assert list(read(frame)) == list(read(frame.set_axis([0, 1, 2]))) == ["name"]
    assert read(frame.set_axis([40, 7, 7])) == {"index": [40, 7, 7], "name": ["a", "b", "c"]}
    assert read(frame.rename_axis("id"))["id"] == [0, 1, 2]
    assert list(read(frame.set_index("name", drop=False))) == ["name"]
    assert read(frame.rename_axis("name")) == {"name_2": [0, 1, 2], "name": ["a", "b", "c"]}


def test_column_names_become_distinct():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["a", "a", "a_2", "", 7])
    assert read(frame) == {"a": [1], "a_3": [2], "a_2": [3], "column4": [4], "7": [5]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (42, "cannot load this int"),
        ([("a", 1)], "list of dicts"),
        ([], "no columns"),
        ({"a": "text"}, "must be a list"),
        ({"a": [1], "b": [1, 2]}, "a has 1, b has 2"),
        ({"a": ["\ud800"]}, "Unicode"),
    ],
)
def test_what_is_no_table(source, message):
    with pytest.raises(WhirlError, match=message):
        read(source)


def test_parquet(tmp_path):
    pq.write_table(pa.table(GIVEN), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == READ


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.sqlite", "t.json"])
def test_file_of_another_format_than_its_name(tmp_path, name):
    (tmp_path / name).write_text("id,name\n1,Acme\n" * 20)
    with pytest.raises(WhirlError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "layout"), [("t.jsonl", "\ufeff%s\r\n\r\n%s\r\n"), ("t.json", "[%s,\n %s]")]
)
def test_json(tmp_path, name, layout):
    rows = ('{"id": 12345678901234567890, "n": 1}', '{"id": 2, "tags": ["a"]}')
    (tmp_path / name).write_bytes((layout % rows).encode())
    assert read(tmp_path / name) == {
        "id": ["12345678901234567890", "2"],
        "n": [1, None],
        "tags": [None, '["a"]'],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": }', "line 2, column 7"),
        ('{"a": 1}\n7', "line 2: this value is not an object"),
        ('{"rows": [{"a": 1}]}', "one object, not an array"),
        ('[{"a": "\\ud83d"}]', "Unicode|surrogate"),
        ("[" * 200_000, "nests too deeply"),
        ("[]", "is empty"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_json(tmp_path, text, message):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(WhirlError, match=message):
        read(tmp_path / "t.json")


def test_workbook(tmp_path):
    path = tmp_path / "t.xlsx"
    with Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("Notes")
        sheet = book.add_worksheet("Firms")
        sheet.write("B1", "All our firms")
        sheet.write_row("B3", ["id", "code", "since", 2024])
        sheet.write_row("B4", [417, "00417", date(2020, 2, 29), 1.5])
        sheet.write_row("B6", [2, 12, None, 2])
    firms = {"id": [417, 2], "code": ["00417", "12"], "since": [date(2020, 2, 29), None], "2024": [1.5, 2.0]}
    assert read(path, sheet="firms", skip=1) == read(path, sheet=2, skip=2) == read(path, sheet=2) == firms
    for options, message in [({}, "Notes, Firms"), ({"sheet": "Frims"}, "`Firms`")]:
        with pytest.raises(WhirlError, match=message):
            read(path, **options)


def test_cover_sheet_is_not_taken_for_the_table(tmp_path):
    with Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Read me").write_column("A1", ["Exported", "in March"])
        book.add_worksheet("Firms").write_row("A1", ["id", "name"])
    with pytest.raises(WhirlError, match=r"cover(?s:.*)sheet=NAME: Read me, Firms"):
        read(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx", sheet=1) == {"Exported": ["in March"]}


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.sqlite", "t.jsonl", "t.csv.gz"])
def test_empty_file(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(WhirlError, match="is empty"):
        read(tmp_path / name)


def test_sqlite(tmp_path):
    path = tmp_path / "what? #1.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(
            'create table "a""b"(id, name); insert into "a""b" values (1, 7), (2, \'x\')'
        )
        assert read(path) == {"id": [1, 2], "name": ["7", "x"]}
        connection.execute("create view other as select 1 as one")
    assert read(path, table="Other") == {"one": [1]}
    with pytest.raises(WhirlError, match="several tables"):
        read(path)


def test_lines_and_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "b.txt").write_bytes(b'\xef\xbb\xbfAcme, Inc\r\n\r\n"Apex\r\n')
    (tmp_path / "a").write_text("")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert read(tmp_path / "sub" / "b.txt") == {"text": ["Acme, Inc", '"Apex']}
    assert read(tmp_path) == {"file": ["a", "sub/b.txt"], "text": [None, 'Acme, Inc\n\n"Apex']}
