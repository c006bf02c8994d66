"""Workbooks and databases that their own programs open without complaint."""

import os
import shutil
import sqlite3
import struct
import tempfile
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from whirl import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table


def read(path):
    return read_table(path, ReadOptions()).to_pydict()


@pytest.fixture
def workbook(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column("A1", ["name", "Acme"])
    return tmp_path / "a.xlsx"


def test_zip_times_that_disagree_with_the_directory(workbook):
    data = bytearray(workbook.read_bytes())
    with zipfile.ZipFile(workbook) as archive:
        for entry in archive.infolist():
            struct.pack_into("<HH", data, entry.header_offset + 10, 0x6000, 0x5021)
    workbook.write_bytes(data)
    assert read(workbook) == {"name": ["Acme"]}


def test_workbook_under_the_name_of_another_kind(workbook):
    assert read(workbook.rename(workbook.with_suffix(".xls"))) == {"name": ["Acme"]}


def test_workbook_cut_short(workbook):
    workbook.write_bytes(workbook.read_bytes()[:900])
    with pytest.raises(WhirlError, match="as a workbook"):
        read(workbook)


@pytest.mark.parametrize("name", ["a.xls", "a.xlsx", "a.ods"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,name\n1,Acme\n", r'is text(?s:.*)rename it to "a.csv"'),
        ("id\tname\n".encode("utf-16"), "is text"),
        (b"\n<html><table>", "is HTML"),
    ],
)
def test_text_under_a_workbook_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WhirlError, match=message):
        read(tmp_path / name)


@contextmanager
def read_only(folder):
    """Root may write anywhere, so it steps down."""
    is_root = os.geteuid() == 0
    os.chmod(folder, 0o555)
    if is_root:
        os.seteuid(65534)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)
        os.chmod(folder, 0o700)


@pytest.mark.skipif(os.name != "posix", reason="needs a folder that cannot be written")
@pytest.mark.parametrize("parts", [["a.db"], ["a.db", "a.db-wal"]])
def test_sqlite_in_wal_mode_in_a_read_only_folder(tmp_path, parts):
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
            connection.executescript("pragma journal_mode=wal; create table t(a); insert into t values (7)")
            if len(parts) == 1:
                connection.execute("pragma wal_checkpoint")
            for part in parts:
                os.chmod(shutil.copy(tmp_path / part, folder), 0o644)
        expected = read(tmp_path / "a.db")
        with read_only(folder):
            assert read(Path(folder, "a.db")) == expected == {"a": [7]}
