import numpy as np
import pyarrow as pa
import pytest

from tests.linkage.tables import ids_for, table
from whirl import WhirlError
from whirl.linkage.entities.ids import RowIds, ids_of


def test_the_named_column_then_a_key_then_row_numbers():
    rows = table(n=["1", "2", "3"], name=["a b", "a b", "c"], customer_id=["17", "95", "43"])
    assert ids_of(rows, rows, "N")[0].column == 0
    assert RowIds.of(rows).texts.to_pylist() == ["17", "95", "43"]
    plain = RowIds.of(table(name=["a b", "a b"]))
    assert (plain.column, plain.texts.to_pylist()) == (None, ["1", "2"])


def test_the_ids_of_a_join():
    left, right = table("Left", ref=["x y", "z"], k=["p q", "r"]), table("Right", k=["s t"], no=["u v"])
    for name, columns in {"k": [1, 0], "ref": [0, None], "no": [None, 1], "ref=no": [0, 1]}.items():
        assert [side.column for side in ids_of(left, right, name)] == columns
    with pytest.raises(WhirlError, match="the left table has no column `nope`"):
        ids_of(left, right, "nope")
    one, other = ids_of(left, left, None)
    assert one is other


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["a", "b", "c", "b"], 'row 4: the id "b" in "id" is repeated from row 2'),
        (["a", " "], "row 2: .* blank"),
    ],
)
def test_ids_are_present_and_distinct(ids, message):
    with pytest.raises(WhirlError, match=message):
        ids_for(*ids)


def test_ids_that_a_spreadsheet_altered():
    ids, _ = ids_for("007", "12", "=a", "+44", "x ", "01", "001")
    given = ["7", "12.0", " 12 ", "'=a", "44", "x", "'01", "001", "1", "8", None]
    assert ids.find(pa.array(given, pa.large_string())).tolist() == [0, 1, 1, 2, 3, 4, 5, 6, -1, -1, -1]
    assert ids.find(pa.array([7.0, 12.0, 12.5, None])).tolist() == [0, 1, -1, -1]
    assert ids_for("7", "007")[0].find(pa.array([7])).tolist() == [-1]
    assert ids_for(7, 12)[0].find(pa.array(["012"], pa.large_string())).tolist() == [1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("1", 'row 2: who "1" could be "01" or "001"'),
        ("1.23E+15", "rounded"),
        ("1234567890123450", "rounded"),
        ("zz", 'row 2: who "zz" is not an id in the table\n.*column "id", such as "01"'),
        (None, "row 2: who is blank"),
    ],
)
def test_the_cause_is_named(given, message):
    ids, _ = ids_for("01", "001", "1234567890123456")
    with pytest.raises(WhirlError, match=message):
        ids.require(table("Answers", who=["01", given]), 0, np.arange(2))


def test_only_ids_at_risk_are_guarded_and_all_read_back():
    ids, _ = ids_for("007", "01", "1", "=a", "-3", "1234567890123456", "3-12", "12E3", "a-1")
    written = ids.written(np.arange(len(ids)))
    assert written.to_pylist() == [
        "007",
        "'01",
        "1",
        "'=a",
        "'-3",
        "'1234567890123456",
        "'3-12",
        "'12E3",
        "a-1",
    ]
    assert ids.find(written).tolist() == list(range(len(ids)))


def test_ids_that_look_guarded_read_back():
    ids, _ = ids_for("=1", "'=1", "''=1", "'@2", "'x", "x")
    assert ids.find(ids.written(np.arange(6))).tolist() == list(range(6))
    assert ids.find(ids.texts[3:]).tolist() == [3, 4, 5]
