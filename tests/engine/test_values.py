"""Types and sizes of values that the generated programs never hold."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import whirl

ID = 12345678901234567890
NAN = float("nan")


def ask(program, params=None, **tables):
    """The rows without their scores. A table is given by its one column, or as a dict."""
    db = whirl.Database(threads=1)
    for name, cells in tables.items():
        db.load(name, pa.table(cells if isinstance(cells, dict) else {"x": cells}))
    return [row[:-1] for row in db.query(program, params)]


def test_a_long_id_from_a_result_finds_its_row_as_a_parameter():
    ids = [str(ID), str(ID + 1)]
    ((found,),) = ask("M(max(number(x))) ?- R(x)", R=ids)
    assert ask("?- R(x), x = $id", {"id": found}, R=ids) == [(str(ID + 1),)]


def test_long_ids_in_decimals_with_room_for_a_fraction_compare_exactly():
    ids = pa.array([Decimal(ID), Decimal(ID + 1), Decimal("2.5")], pa.decimal128(38, 9))
    assert ask("?- S(x), R(x)", R=ids, S=[str(ID + 1), "2.5", str(ID + 2)]) == [(str(ID + 1),), ("2.5",)]


def test_a_long_integer_beside_a_negative_fraction_compares_exactly():
    assert ask("?- R(x), S(x)", R=["-0.5", str(2**53 + 1)], S=[float(2**53)]) == []


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        ([True, False], np.True_),
        ([date(2024, 1, 1), date(2024, 1, 2)], np.datetime64("2024-01-01")),
        ([0.5, 1.0], Decimal("0.50")),
    ],
)
def test_a_cell_of_a_frame_serves_as_a_parameter(cells, value):
    assert ask("?- R(x), x = $p", {"p": value}, R=cells) == [(cells[0],)]


@pytest.mark.parametrize("value", [NAN, Decimal("NaN"), np.datetime64("NaT")])
def test_a_missing_parameter(value):
    assert ask("?- x = $p", {"p": value}) == [(None,)]


@pytest.mark.parametrize(
    "value", [float("inf"), Decimal("-Infinity"), Decimal("1e999999"), pytest.param(10**5000, id="long")]
)
def test_a_parameter_that_is_too_large_is_refused(value):
    with pytest.raises(whirl.WhirlError, match=r"`\$p` is too large"):
        ask("?- R(x), x < $p", {"p": value}, R=[1])


@pytest.mark.parametrize(
    ("cells", "digits", "rounded"),
    [
        (["1.26", str(ID)], 1, [Decimal("1.3"), ID]),
        ([str(ID + 5), str(-ID - 4), "15"], -1, [ID + 10, -ID, 20]),
        ([123456789012345649, -123456789012345650], -2, [123456789012345600, -123456789012345700]),
    ],
)
def test_rounding_beside_long_integers(cells, digits, rounded):
    assert [y for _, y in ask("?- R(x), y = round(x, $d)", {"d": digits}, R=cells)] == rounded


def test_a_fraction_beside_an_integer_too_long_for_a_float():
    cells = ["1" + "0" * 400, "0.5"]
    assert ask("M(sum(x)) ?- R(x)", R=cells) == [(None,)]
    assert ask("M(x + y) ?- R(x), R(y)", R=cells) == [(None,), (1.0,)]


def test_counts_beyond_64_bits():
    program = "M(count(), sum(x), avg(x)) ?- R(_), R(_), R(_), R(_), S(x)"
    assert ask(program, R=np.arange(100_000), S=[1, 2]) == [(2 * 10**20, 3 * 10**20, 1.5)]


def test_a_whole_float_has_the_text_of_its_integer():
    phones = [12125550123.0, NAN, 0.25, -0.0]
    assert ask("T(text(x)) ?- R(x)", R=phones) == [("12125550123",), (None,), ("0.25",), ("0",)]
    assert ask("?- R(x), S(y), x ~ y", R=phones, S=["12125550123"]) == [(12125550123.0, "12125550123")]


def test_the_two_zeros_are_equal():
    assert ask("?- R(x), S(x)", R=[0.0], S=[-0.0]) == [(0,)]
    assert ask("C(x, count()) ?- R(x)", R=[0.0, -0.0]) == [(0, 2)]
    assert ask("P(x) ?- R(x). P(y) ?- P(_), S(y).", R=[0.0], S=[-0.0]) == [(0,)]


@pytest.mark.parametrize("blank", [[NAN], pa.nulls(1, pa.int64()), pa.nulls(1, pa.date32())])
def test_a_column_of_only_missing_cells_may_stand_beside_text(blank):
    for body in ("R(x), x = 'a'", "R(x), S(x)", "R(x), S(y), x < y"):
        assert ask(f"?- {body}", R=blank, S=["a"]) == []
    assert ask("?- S(x), not R(x)", R=blank, S=["a"]) == [("a",)]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-01T23:00:00-05:00"],
        ["2024-01-01T01:00:00+09:00"],
        pa.array([datetime(2024, 1, 2, 3)], pa.timestamp("ns", "America/New_York")),
    ],
)
def test_a_time_with_a_zone_falls_on_the_day_that_it_shows(cells):
    assert ask("D(date(x)) ?- R(x)", R=cells) == [(date(2024, 1, 1),)]


def test_zones_still_order_times():
    assert ask("D(date(x, '%Y-%m-%d %z')) ?- R(x)", R=["2024-01-01 +0200"]) == [(date(2024, 1, 1),)]
    earlier, later = "2024-01-02T01:00:00+09:00", "2024-01-01T23:00:00-05:00"
    assert ask("?- R(x) top 1 by x", R=[earlier, later]) == [(later,)]


def test_durations_compare_by_length_whatever_their_unit():
    short, long = timedelta(days=2), timedelta(days=20)
    tables = {"R": pa.array([short, long], pa.duration("s")), "S": pa.array([long], pa.duration("ms"))}
    assert ask("M(min(x), max(x)) ?- R(x)", **tables) == [(short, long)]
    assert ask("?- R(x), R(y), x < y", **tables) == [(short, long)]
    assert ask("?- R(x), S(x)", **tables) == ask("?- R(x) top 1 by x", **tables) == [(long,)]
    assert ask("U(x) ?- R(x). U(x) ?- S(x).", **tables) == [(long,), (short,)]
    assert ask("?- R(x), S(x)", R=[short, long], S=[long]) == [(long,)]


def test_a_time_of_day_equals_its_text():
    assert ask("?- R(x), x <= '12:00:00'", R=[time(12), time(13)]) == [(time(12),)]


def test_a_date_that_python_cannot_hold():
    far = pa.array([10**7], pa.date32())
    with pytest.raises(whirl.WhirlError, match="years 1 to 9999"):
        ask("?- R(x)", R=far)
    assert ask("D(date(x)) ?- R(x)", R=far) == [(None,)]


@pytest.mark.parametrize(("test", "rows"), [("missing(x)", [None, 1, 2]), ("x = 'none'", [1, 2])])
def test_a_recursive_view_with_a_textless_start_of_another_type(test, rows):
    program = f"P(x) ?- R(x), {test}. P(x) ?- S(x). P(y) ?- P(x), E(x, y)."
    assert ask(program, R=["a", None], S=[1], E={"x": [1], "y": [2]}) == [(row,) for row in rows]


def test_a_cell_that_changes_type_twice_in_a_recursion():
    program = "A(x) ?- R(x). A(x) ?- S(x). A(x) ?- A(x), B(_). B(x) ?- T(x). B(x) ?- A(x)."
    found = ask(program, R=[date(2024, 1, 1)], S=[datetime(2024, 1, 2, 3)], T=["a"])
    assert found == [("a",), ("2024-01-01 00:00:00",), ("2024-01-02 03:00:00",)]


def test_statistics_from_row_numbers():
    program = "V(i) ?- R(@row: i). W(j, s) ?- R(@row: i), i = 1, V(j), S(s), j ~[idf=i] s."
    found = ask(program, R=["a", "b", "c"], S=["1", "q", "2 z", "w", "3"])
    assert found == [(1, "1"), (3, "3"), (2, "2 z")]


def test_very_small_scores_add_up_in_an_explanation():
    facts = " ".join(f"1e-30 :: R({number})." for number in range(8))
    assert "3e-30  3 more, together" in str(whirl.Database().query(f"{facts} V(1) ?- R(x).").why(0))
