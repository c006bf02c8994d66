"""`if` and `coalesce` over the types that only typed sources have."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import whirl

NOON = datetime.datetime(2020, 3, 1, 12)


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (pa.array([True, None]), "0", [1, 0]),
        (pa.array([True, None]), "'false'", ["true", "false"]),
        (pa.array([Decimal("1.50"), None]), "0", [1.5, 0]),
        (pa.array([2**64 - 1, None], pa.uint64()), "0", [2**64 - 1, 0]),
        (pa.array([NOON, None]), "'2020-01-02'", [NOON, datetime.datetime(2020, 1, 2)]),
        (pa.array([str(NOON), None]), "date('2020-01-02')", [NOON, datetime.datetime(2020, 1, 2)]),
        (pa.array([None, None], pa.float64()), "name", ["a", "b"]),
    ],
)
def test_the_choices_become_one_kind(cells, other, expected):
    db = whirl.Database()
    db.load("T", pa.table({"name": ["a", "b"], "x": cells}))
    for choice in (f"coalesce(x, {other})", f"if(missing(x), {other}, x)"):
        assert [row[1] for row in db.query(f"V(name, {choice}) ?- T(name, x)")] == expected
