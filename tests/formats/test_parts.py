"""Several files as one table."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import whirl
from whirl import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table, spool_table
from whirl.shell.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content) if isinstance(content, str) else pq.write_table(
            pa.table(content), name
        )


def read(path, notices=None, **options):
    table = read_table(path, ReadOptions.of(options), notices)
    assert next(spool_table(path, ReadOptions.of(options)).tables(100)).equals(table)
    return table.to_pydict()


@pytest.mark.parametrize("name", ["parts", "parts.parquet"])
def test_hive_partitions_come_back_as_columns(name):
    table = {
        "id": [1, 2, 3],
        "year": [2023, 2024, None],
        "town": ["Ely/Rye = 100%", None, "Århus"],
        "code": ["007", "12", "3"],
    }
    pq.write_to_dataset(pa.table(table), name, partition_cols=["year", "town", "code"])
    write({f"{name}/_SUCCESS": "", f"{name}/.a.crc": "x", f"{name}/_temporary/0/a.parquet": {"id": [9]}})
    assert read(name) == read(f"{name}/year=*/**/*.parquet") == table
    assert read(f"{name}/year=2023") == {"id": [1], "town": ["Ely/Rye = 100%"], "code": ["007"]}


def test_a_pattern_reads_each_file_in_its_own_way_in_order_of_name():
    write({"in/b.csv": "name;id\nBirch;02\n", "in/a.csv": "id,name\n01,Acme\n", "in/c.csv": "id,name\n"})
    write({"in/.hidden.csv": "x\n", "in/notes.txt": "x\n"})
    assert read("in/*.csv") == read("in/[ab].csv") == {"id": ["01", "02"], "name": ["Acme", "Birch"]}
    assert read("in/?.csv", header=False, separator="none")["column1"][1:3] == ["01,Acme", "name;id"]


def test_columns_that_differ_lose_nothing():
    write(
        {"in/1.parquet": {"n": [1], "id": [2**60]}, "in/2.parquet": {"n": [0.5], "id": ["x"], "new": [True]}}
    )
    notices = []
    assert read("in", notices) == {"n": [1, 0.5], "id": [str(2**60), "x"], "new": [None, True]}
    assert [notice.message.partition(" of ")[0] for notice in notices] == [
        '"in/1.parquet" lacks the column "new"'
    ]


def test_a_header_that_changed_its_case_or_spaces_is_the_same_column():
    write({"in/1.csv": "id,post code\n1,a\n", "in/2.csv": "Post_Code,ID\nb,2\n", "in/3.csv": "Id,id\nx,3\n"})
    assert read("in/*.csv") == {"id": list("123"), "post code": ["a", "b", None], "Id": [None, None, "x"]}


def test_a_linked_partition_counts_once():
    write({"in/n=1/a.parquet": {"x": ["near"]}, "archive/a.parquet": {"x": ["far"]}})
    Path("in/n=2").symlink_to("../archive")
    Path("in/newest").symlink_to("n=1")
    assert read("in") == {"x": ["near", "far"], "n": [1, 2]}


def test_slices_of_a_frame_gain_no_column():
    frame = pytest.importorskip("pandas").DataFrame({"a": range(4)})
    frame[:2].to_parquet("1.parquet")
    frame[2:].to_parquet("2.parquet")
    assert read("*.parquet") == {"a": [0, 1, 2, 3]}


def test_wildcards_in_a_name_that_exists_are_letters():
    write({"a[1].csv": "x\nown\n", "a1.csv": "x\nother\n", "job [old]/in/b.csv": "x\nnear\n"})
    assert read("a[1].csv") == {"x": ["own"]}
    write({"job [old]/job.whirl": 'load R from "in/*.csv". ?- R(x).'})
    assert CliRunner().invoke(main, ["run", "job [old]/job.whirl"]).output == "x,score\nnear,1.000000\n"


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({"in/a.tsv": "x\n"}, "in/*.csv", "no file fits"),
        ({"in/a.csv": "x,y\n1,2\n", "in/b.csv": "x,y\n1,2,3\n"}, "in/*.csv", '"in/b.csv", line 2'),
        ({"in/a.parquet": {"x": [1]}, "in/b.parquet": "x\n"}, "in", '"in/b.parquet" as Parquet'),
        ({"in/a.parquet": {"x": [1]}, "in/b.csv": "x\n"}, "in", r'also "in/b.csv"(?s:.*)in/\*\*/\*.parquet'),
        ({"in/a.parquet": {"x": [1]}, "in/_delta_log/0.json": "{}"}, "in", "Delta Lake"),
    ],
)
def test_faults(files, path, message):
    write(files)
    with pytest.raises(WhirlError, match=message):
        read(path)


@pytest.mark.parametrize("source", ["in", "in/*.parquet"])
def test_a_part_is_not_overwritten(source):
    write({"in/a.parquet": {"x": [1]}})
    with pytest.raises(WhirlError, match="would be overwritten"):
        whirl.Database().run(f'load R from "{source}". save R to "in/a.parquet".')
