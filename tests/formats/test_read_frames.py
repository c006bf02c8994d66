"""Tables in memory, from the libraries that WHIRL reads but does not install."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from whirl import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table

duckdb, pd, pl = map(pytest.importorskip, ["duckdb", "pandas", "polars"])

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


def test_a_slice_of_an_arrow_table_with_blank_texts():
    table = pa.table({"name": ["passed over", "Acme", " ", "Birch"]})[1:]
    assert read_table(table, ReadOptions()).to_pydict() == {"name": ["Acme", None, "Birch"]}
