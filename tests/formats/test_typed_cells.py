"""Times, durations, decimals and ids keep their meaning, on the way in and on the way out."""

import csv
import os
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xlsxwriter import Workbook

import whirl
from whirl.formats import parquet
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table, spool_table

SUMMER = datetime(2040, 7, 1, 23, 30, tzinfo=UTC)
PRINTED = [
    (pa.array([timedelta(days=2, seconds=5), timedelta(hours=-1)]), ["2 days, 0:00:05", "-1:00:00"]),
    (pa.array([1, 0], pa.duration("ns")), ["0:00:00.000000001", "0:00:00"]),
    (pa.array([2**31 - 1, 1 - 2**31, 2932897], pa.date32()), ["infinity", "-infinity", "10000-01-01"]),
    (pa.array([2**63 - 1, 1 - 2**63], pa.timestamp("us", "Europe/London")), ["infinity", "-infinity"]),
    (pa.array([10**12], pa.timestamp("s")), ["33658-09-27 01:46:40"]),
    (pa.array([1], pa.timestamp("ns")), ["1970-01-01 00:00:00.000000001"]),
    (
        pa.array(
            [SUMMER.replace(year=year) for year in (2020, 2040, 9999)], pa.timestamp("us", "Europe/London")
        ),
        [f"{year}-07-02 00:30:00+0100" for year in (2020, 2040, 9999)],
    ),
    (pa.array([SUMMER], pa.timestamp("s", "America/St_Johns")), ["2040-07-01 21:00:00-0230"]),
    (pa.array([SUMMER], pa.timestamp("s", "+05:30")), ["2040-07-02 05:00:00+0530"]),
    (
        pa.array([pa.MonthDayNano([2, 1, 10**9]), (0, 0, 0)], pa.month_day_nano_interval()),
        ["2 months, 1 day, 0:00:01", "0:00:00"],
    ),
    ([Decimal("Infinity"), Decimal("0E-9")], ["Infinity", "0.000000000"]),
    ([10**5000], ["1" + "0" * 5000]),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def database_of(cells):
    database = whirl.Database()
    database.load("A", {"x": cells})
    return database


def read(source):
    return read_table(source, ReadOptions()).to_pydict()


def without_pandas(script):
    block = """
import sys
class Absent:
    def find_spec(self, name, path=None, target=None):
        if name in ("pandas", "polars"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
import whirl, pyarrow as pa
db = whirl.Database()
"""
    return run(block + script)


def run(script):
    environment = os.environ | {"PYTHONPATH": os.path.dirname(whirl.__path__[0])}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stderr == ""
    return done.stdout.splitlines()


@pytest.mark.parametrize(("cells", "texts"), PRINTED, ids=[texts[0][:30] for _, texts in PRINTED])
def test_one_text_in_files_and_in_queries(cells, texts):
    database = database_of(cells)
    database.run('save A to "a.csv". save A to "a.jsonl". save A to "a.xlsx".')
    assert read("a.csv")["x"] == read("a.jsonl")["x"] == texts
    assert len(read("a.xlsx")["x"]) == len(texts)
    as_text = database.query('T(i, t) ?- A(@row: i, x: x), t = concat(x, "")')
    assert [text for _, text, _ in sorted(as_text)] == texts


def test_a_decimal_has_no_exponent():
    database_of(pa.array([Decimal(0), Decimal("1e-8"), None], pa.decimal128(20, 9))).run('save A to "a.csv".')
    with open("a.csv") as file:
        assert [row["x"] for row in csv.DictReader(file)] == ["0.000000000", "0.000000010", ""]


def test_the_day_of_a_late_zoned_time():
    database = database_of(pa.array([SUMMER], pa.timestamp("us", "Europe/London")))
    assert database.query("D(d) ?- A(x), d = date(x)")[0][0] == date(2040, 7, 2)


def test_int96_times():
    times = [datetime(9999, 12, 31), datetime(1, 1, 1), None]
    pq.write_table(pa.table({"x": times}), "a.parquet", use_deprecated_int96_timestamps=True)
    assert (
        read("a.parquet")
        == next(spool_table("a.parquet", ReadOptions()).tables(9)).to_pydict()
        == {"x": times}
    )
    pq.write_table(pa.table({"x": [times[:1]]}), "a.parquet", use_deprecated_int96_timestamps=True)
    assert read("a.parquet") == {"x": ['["9999-12-31 00:00:00"]']}
    fine = pa.table({"x": pa.array([1], pa.timestamp("ns"))})
    pq.write_table(fine, "a.parquet", use_deprecated_int96_timestamps=True)
    assert read_table("a.parquet", ReadOptions()).equals(fine)


def test_a_pandas_index_in_parquet(monkeypatch):
    pd = pytest.importorskip("pandas")
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    names = {"name": ["a", "b", "c"]}
    for index, added in [
        (pd.RangeIndex(3), {}),
        (pd.RangeIndex(3, name="id"), {"id": [0, 1, 2]}),
        (pd.RangeIndex(30, 0, -10), {"index": [30, 20, 10]}),
        (pd.Index([7, 1, 5], name="id"), {"id": [7, 1, 5]}),
    ]:
        pd.DataFrame(names, index).to_parquet("a.parquet")
        spooled = next(spool_table("a.parquet", ReadOptions()).tables(9))
        assert read("a.parquet") == spooled.to_pydict() == names | added


@pytest.mark.filterwarnings("ignore:Period")
def test_periods_read_as_pandas_prints_them():
    pd = pytest.importorskip("pandas")
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms"]
    moments = ["2024-03-15 10:20:30.4", "1960-12-31", None]
    frame = pd.DataFrame({each: pd.PeriodIndex(moments, freq=each) for each in frequencies})
    frame.to_parquet("a.parquet")
    assert read("a.parquet") == read(pa.table(frame)) == read(frame)
    assert without_pandas('db.load("A", "a.parquet"); print(db.query("?- A(M: m, Q: q)")[0])') == [
        "('2024-03', '2024Q1', 1.0)"
    ]


def test_intervals_from_duckdb():
    duckdb = pytest.importorskip("duckdb")
    rows = duckdb.sql("select interval 90 minute as x union all select interval 14 month order by x")
    rows.write_parquet("a.parquet")
    assert read("a.parquet") == read(rows) == {"x": ["1:30:00", "14 months"]}


def test_a_connection_of_an_older_duckdb(monkeypatch):
    class Connection:
        def fetch_arrow_table(self):
            return pa.table({"x": [1]})

    monkeypatch.setitem(sys.modules, "duckdb", type("duckdb", (), {"DuckDBPyConnection": Connection}))
    assert read(Connection()) == {"x": [1]}


def test_nanoseconds_without_pandas():
    script = """
for kind in (pa.timestamp("ns"), pa.duration("ns"), pa.time64("ns")):
    cells = pa.array([1001], kind)
    db.load("A", pa.table({"x": cells, "nested": pa.ListArray.from_arrays([0, 1], cells)}))
    result = db.run('save A to "a.xlsx". ?- A(x, y).')[0]
    repr(result), str(result.why(0))
    print(*result[0][:2])
"""
    cells = ["1970-01-01 00:00:00.000001", "0:00:00.000001", "00:00:00.000001"]
    assert without_pandas(script) == [f'{cell} ["{cell}"]' for cell in cells]


def test_a_missing_library_is_named():
    script = """
result = db.query("A(1). ?- A(x).")
for convert in (result.to_pandas, result.to_polars):
    try:
        convert()
    except whirl.WhirlError as error:
        print(isinstance(error, ImportError), error.message)
"""
    expected = [f"True `to_{name}()` needs {name}, which is not installed" for name in ("pandas", "polars")]
    assert without_pandas(script) == expected


@pytest.mark.parametrize(("kind", "long"), [(pa.int64(), -(2**53) - 1), (pa.uint64(), 2**64 - 1)])
def test_to_pandas_keeps_long_ids_beside_missing_ones(kind, long):
    pytest.importorskip("pandas")
    frame = database_of(pa.array([long, None], kind)).query("?- A(x)").to_pandas()
    assert frame["x"].dropna().tolist() == [long] and len(frame) == 2
    assert database_of([1, None]).query("?- A(x)").to_pandas()["x"].dtype == "float64"


def test_a_workbook_holds_as_text_what_is_no_date_of_its_own():
    database_of(pa.array([2**31 - 1, 2932897], pa.date32())).run('save A to "a.xlsx".')
    assert read("a.xlsx")["x"] == ["infinity", "10000-01-01"]
    database_of([timedelta(hours=-1)]).run('save A to "a.xlsx".')
    assert read("a.xlsx")["x"] == ["-1:00:00"]


def test_numbers_beyond_a_workbook_are_written_as_text():
    database_of([sys.float_info.max, 5e-324, float("inf"), 0.0]).run('save A to "a.xlsx".')
    assert read("a.xlsx")["x"] == [str(sys.float_info.max), "5e-324", "inf", "0"]


@pytest.mark.parametrize(("number", "style"), [(1e10, "[h]:mm:ss"), (-1e15, "yyyy-mm-dd")])
def test_a_number_too_large_for_its_format(number, style):
    with Workbook("a.xlsx") as book:
        book.add_worksheet().write_column("A1", ["x", number], book.add_format({"num_format": style}))
    with pytest.raises(whirl.WhirlError, match="a number too large"):
        read("a.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
def test_a_full_disk_under_a_workbook():
    script = """
import gc, os, resource, whirl, whirl.formats.workbook_output
db = whirl.Database()
db.load("A", {"x": [os.urandom(20).hex() for _ in range(2000)]})
db.run('save A to "a.xlsx".')
os.remove("a.xlsx")
for size in (100, 50_000, 200_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, -1))
    try:
        db.run('save A to "a.xlsx".')
    except whirl.WhirlError as error:
        print(error.message.rpartition(": ")[2], os.listdir())
    gc.collect()
"""
    assert run(script) == ["File too large []"] * 3


def test_a_formula_has_the_digits_that_excel_shows():
    saved = [1100.1 * 3, 0.1 + 0.2, 2.9999999999999996, 0.123456789012345, 2.0**53 - 1]
    with Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "x")
        for row, value in enumerate(saved, 1):
            sheet.write_formula(row, 0, "=B1", None, value)
    assert saved[0] == 3300.2999999999997
    assert read("a.xlsx")["x"] == [3300.3, 0.3, 3, 0.123456789012345, 2**53 - 1]
