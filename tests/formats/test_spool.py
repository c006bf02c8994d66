"""A file read in batches gives the rows, or the error, of one read whole."""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from whirl import WhirlError
from whirl.formats import json_records, lines, parquet, spool, sqlite, text_files
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table, spool_table

ROWS = "".join(f"{row},firm é{row}\n" for row in range(40))
RECORDS = "".join(f'{{"id": {row}, "name": "é{row}"}}\n' for row in range(40))
PRETTY = [{"id": row, "tags": ["a", {"b": "two\nlines"}]} for row in range(9)]
FILES = [
    ("plain.csv", "id,name\n" + ROWS, {}),
    ("no rows.csv", "id,name\n", {}),
    ("padded.csv", ",id,name,\n" + "".join(f",{row},\n,,,\n" for row in ROWS.splitlines()), {}),
    ("late label.csv", ",id,name\n" + "".join(f",{row}\n" for row in ROWS.splitlines()) + "x,1,a\n", {}),
    ("late column.csv", ROWS.replace("\n", ",\n") + "1,a,b\n", {"header": False}),
    ("quoted.csv", "title\r\nid,name\r\n" + '1,"two\r\nlines"\r\n' * 40, {"skip": 1}),
    ("packed.csv.gz", gzip.compress(("id,name\n" + ROWS).encode()), {}),
    ("marked.csv", ("id,name\n" + ROWS).encode("utf-16"), {"encoding": "utf-16"}),
    ("unmarked.csv", ("id,name\n" + ROWS).encode("utf-16-le"), {"encoding": "utf-16-le"}),
    ("no header.csv", ROWS, {}),
    ("short.csv", f"id,name\n{ROWS}1\n{ROWS}2\n\x1a\r\n", {}),
    ("nul.csv", f"id,name\n{ROWS}1,\0\n", {}),
    ("late note.csv", f"id,name,\n{ROWS}1,a,b\n", {}),
    ("report.csv", "Firms\n\nname,sum\n,$\n" + "a,1\n" * 40 + "Total,40\n" + ",\n" * 40, {}),
    ("lines.txt", ROWS + "\n\nlast", {}),
    ("saved.txt", "id,name\n" + ROWS, {"separator": ","}),
    ("plain.jsonl", RECORDS, {}),
    *(
        ("late.jsonl", f'{RECORDS}{{"id": {value}, "new": true}}\n{RECORDS}', {})
        for value in ("1.5", '"x"', "NaN", "true", "[1]", 2**63, -(2**70))
    ),
    ("inexact.jsonl", f'{{"id": {2**60}}}\n{RECORDS}{{"id": 0.5}}', {}),
    ("pretty.jsonl", " ".join(json.dumps(record, indent=1) for record in PRETTY).replace("\\n", "\n"), {}),
    ("array.json", json.dumps(PRETTY, indent=1), {}),
]
FAULTS = [
    ("a.csv", f"id,name\n{ROWS}1,2,3\n", "line 42: this row has 3 cells"),
    ("a.csv", f"id,name\n{ROWS}1;a\n", "line 42: this row has 1 cell"),
    ("a.csv", f'id,name\n{ROWS}1,"open\n{ROWS}', "line 42: a quote"),
    ("a.csv", f"id,name\n{ROWS}".encode() + b"1,\xe9\n", "line 42: this is not UTF-8"),
    ("a.csv", f"id,name\n{ROWS}1,é".encode()[:-1], "line 42: this is not UTF-8"),
    ("a.txt", f"id,name\n{ROWS}1,\0\n", "line 42(?s:.*)NUL"),
    ("a.csv.gz", gzip.compress(f"id,name\n{ROWS}".encode())[:-5], "damaged"),
    ("a.txt", "\n \n", "is empty"),
    ("a.jsonl", RECORDS + '{"id": 1} {"id":\n x}\n', "line 42, column 2: this is not valid JSON"),
    ("a.jsonl", RECORDS + '{"id": 1} {"id": "open\n' + "a\n" * 40, "line 41, column 18: this is not valid"),
    ("a.jsonl", RECORDS + "7\n", "line 41: this value is not an object"),
    ("a.jsonl", RECORDS + '{"id": "\\ud800"}', "surrogate"),
    ("a.jsonl", "\n", "no columns"),
    ("a.json", json.dumps({"rows": PRETTY}, indent=1), "holds one object"),
    ("a.parquet", "id,name\n", "as Parquet"),
]


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def spooled(path, options, monkeypatch, notices=None):
    for module in (lines, parquet, sqlite):
        monkeypatch.setattr(module, "BATCH_ROWS", 3)
    monkeypatch.setattr(text_files, "BLOCK_SIZE", 7)
    monkeypatch.setattr(json_records, "BLOCK_SIZE", 5)
    monkeypatch.setattr(json_records, "_GROWTH", 1)
    monkeypatch.setattr(spool, "_KEPT_IN_MEMORY", 1)
    return spool_table(path, ReadOptions.of(options), notices)


def check(path, options, monkeypatch):
    notices, batched_notices = [], []
    whole = read_table(path, ReadOptions.of(options), notices)
    rows = spooled(path, options, monkeypatch, batched_notices)
    assert batched_notices == notices
    tables = list(rows.tables(7))
    assert [len(table) for table in tables] == [len(whole[at : at + 7]) for at in range(0, len(rows) or 1, 7)]
    assert pa.concat_tables(tables).equals(whole)


@pytest.mark.parametrize(("name", "content", "options"), FILES, ids=[file[0] for file in FILES])
def test_text_files(tmp_path, monkeypatch, name, content, options):
    check(saved(tmp_path, name, content), options, monkeypatch)


@pytest.mark.parametrize("count", [0, 20])
def test_parquet(tmp_path, monkeypatch, count):
    columns = {
        "id": [None] * 10 + list(range(10)),
        "name": pa.array(["a", " ", "b", None] * 5).dictionary_encode(),
        "tags": [None] * 19 + [[1]],
    }
    pq.write_table(pa.table(columns)[:count], tmp_path / "a.parquet", row_group_size=8)
    check(tmp_path / "a.parquet", {}, monkeypatch)


@pytest.mark.parametrize("count", [0, 20, 21])
def test_sqlite(tmp_path, monkeypatch, count):
    rows = [*((row, row, None) for row in range(20)), (0.5, b"x", 1)]
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE firms (a, b, c)")
        connection.executemany("INSERT INTO firms VALUES (?, ?, ?)", rows[:count])
    check(tmp_path / "a.db", {}, monkeypatch)


def test_a_folder_is_read_whole(tmp_path, monkeypatch):
    saved(tmp_path, "note.txt", "a note")
    check(tmp_path, {}, monkeypatch)


@pytest.mark.parametrize(("name", "content", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_faults(tmp_path, monkeypatch, name, content, message):
    path = saved(tmp_path, name, content)
    with pytest.raises(WhirlError, match=message) as whole:
        read_table(path, ReadOptions())
    with pytest.raises(WhirlError) as batched:
        spooled(path, {}, monkeypatch)
    assert str(batched.value) == str(whole.value)


def test_no_room_for_the_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(WhirlError, match=r"cannot write a temporary file(?s:.*)TMPDIR"):
        spooled(saved(tmp_path, "a.csv", ROWS), {}, monkeypatch)
