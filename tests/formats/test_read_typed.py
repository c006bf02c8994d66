import sqlite3
from contextlib import closing
from datetime import date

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
        ('```json\n[{"a": 1}]\n```', "code fence"),
        ('// firms\n[{"a": 1}]', "no comments"),
        ('[{"a": 1},\n]', "comma after the last"),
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
