import io
import json
import os
import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from whirl import WhirlError
from whirl.formats import workbook_output
from whirl.formats.cell_text import score_text, score_texts
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table
from whirl.formats.writing import write_file, write_stream

TEXTS = [
    "=1+1",
    "a,b",
    'say "hi"',
    "two\nlines",
    " lead",
    "a\tb",
    "北京 \\",
    "00417",
    "a\0b",
    "<r><t>x</t></r>",
    None,
]
TABLE = pa.table({"name; in full": TEXTS, "score": [0.5] * len(TEXTS)})


def written(table, format, **options):
    stream = io.BytesIO()
    write_stream(table.to_reader(max_chunksize=3), stream, format, **options)
    return stream.getvalue().decode()


@pytest.mark.parametrize("extension", ["csv", "tsv", "CSV.gz", "jsonl", "parquet", "xlsx"])
def test_text_comes_back_as_written(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    write_file(TABLE.to_reader(max_chunksize=4), path)
    first = path.read_bytes()
    assert read_table(path, ReadOptions())["name; in full"].to_pylist() == TEXTS
    write_file(TABLE.to_reader(max_chunksize=4), path)
    assert path.read_bytes() == first
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "xlsx"])
def test_empty_result_keeps_its_columns(tmp_path, extension):
    write_file(TABLE.slice(0, 0).to_reader(), tmp_path / f"out.{extension}")
    assert read_table(tmp_path / f"out.{extension}", ReadOptions()).to_pydict() == {
        "name; in full": [],
        "score": [],
    }


def test_text_formats_of_typed_values():
    table = pa.table(
        {
            "n": [1, None],
            "x": [0.25, float("inf")],
            "at": [datetime(2024, 1, 2, 3), None],
            "kind": pa.array(["a", "b\x01,"]).dictionary_encode(),
            "s": [1.0, 0.000123456789],
            "score": [0.7575814, None],
        }
    )
    assert written(table, "csv", scores=["s"]) == (
        'n,x,at,kind,s,score\n1,0.25,2024-01-02 03:00:00,a,1.000000,0.757581\n,inf,,"b\x01,",0.000123457,\n'
    )
    assert [json.loads(line) for line in written(table, "jsonl", scores=["s"]).splitlines()] == [
        {"n": 1, "x": 0.25, "at": "2024-01-02 03:00:00", "kind": "a", "s": 1.0, "score": 0.757581},
        {"n": None, "x": "inf", "at": None, "kind": "b\x01,", "s": 0.000123457, "score": None},
    ]


def test_a_column_of_scores_prints_as_each_would_alone():
    chance = np.random.default_rng(1)
    halves = (np.arange(1000, 20_000) + 0.5) / 1e6
    edges = [1.0, 0.9999996, 0.001, 0.00099999999, 1e-30, 0.0, -2.5, 12.0]
    scores = np.concatenate([chance.random(20_000) ** 4, halves, edges])
    assert score_texts(pa.array(scores)).to_pylist() == [score_text(score) for score in scores]
    assert [score_text(score) for score in edges[:5]] == [
        "1.000000",
        "1.000000",
        "0.001000",
        "0.001",
        "1e-30",
    ]


def test_workbook_keeps_types_and_digits(tmp_path):
    table = pa.table(
        {"n": [417], "id": [2**62], "day": [date(2020, 2, 29)], "old": [date(1850, 1, 2)], "s": [0.5]}
    )
    write_file(table.to_reader(), tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx", ReadOptions()).to_pylist() == [
        {"n": 417, "id": str(2**62), "day": date(2020, 2, 29), "old": "1850-01-02", "s": 0.5}
    ]


def test_workbook_refuses_what_it_would_cut_short(tmp_path, monkeypatch):
    with pytest.raises(WhirlError, match='row 1 of "text" has 40,000'):
        write_file(pa.table({"text": ["x" * 40_000], "score": [1.0]}).to_reader(), tmp_path / "out.xlsx")
    monkeypatch.setattr(workbook_output, "MAX_ROWS", 3)
    with pytest.raises(WhirlError, match="at most 3 rows"):
        write_file(TABLE.to_reader(), tmp_path / "out.xlsx")
    assert os.listdir(tmp_path) == []


def test_failed_write_leaves_the_old_file(tmp_path):
    def failing():
        yield from TABLE.to_batches()
        raise WhirlError("stopped")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(WhirlError, match="stopped"):
        write_file(pa.RecordBatchReader.from_batches(TABLE.schema, failing()), tmp_path / "out.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


def test_link_and_permissions_survive(tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    write_file(TABLE.to_reader(), tmp_path / "link.csv")
    assert (tmp_path / "real.csv").read_text(encoding="utf-8") == written(TABLE, "csv")
    assert (tmp_path / "real.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.doc", "which format"),
        ("out.xlsx.gz", "which format"),
        ("no/out.csv", "no folder"),
        ("", "a folder"),
    ],
)
def test_bad_destination(tmp_path, name, message):
    with pytest.raises(WhirlError, match=message):
        write_file(TABLE.to_reader(), tmp_path / name)


@pytest.mark.parametrize("sizes", [[], [0], [1], [3000, 0, 1, 9000]])
def test_parquet_keeps_the_rows_and_types_of_all_batches(sizes):
    kinds = [pa.int8(), pa.large_string(), pa.timestamp("ms", "UTC"), pa.decimal128(30, 2), pa.bool_()]
    numbers = pa.array(np.arange(sum(sizes)) % 100, mask=np.arange(sum(sizes)) % 7 == 0)
    whole = pa.record_batch([numbers.cast(kind) for kind in kinds], names=list("abcde"))
    batches = [whole.slice(sum(sizes[:place]), size) for place, size in enumerate(sizes)]
    file = io.BytesIO()
    write_stream(pa.RecordBatchReader.from_batches(whole.schema, batches), file, "parquet")
    assert pq.read_table(file).equals(pa.table(whole))


def test_csv_to_csv_and_parquet_never_imports_pandas(tmp_path):
    (tmp_path / "in.csv").write_text('name,score\n"a,b",0.5\n,\n ,0.0001\nc,\n')
    script = """
import sys
from whirl.formats import options, reading, writing
table = reading.read_table("in.csv", options.ReadOptions())
for name in ("out.csv", "out.parquet", "out.jsonl"):
    writing.write_file(table.to_reader(), name)
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
    assert (tmp_path / "out.csv").read_text() == 'name,score\n"a,b",0.500000\n,0.0001\nc,\n'
