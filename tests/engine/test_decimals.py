"""Decimals are exact, whatever holds them."""

import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal, Inexact, localcontext

import numpy as np
import pyarrow as pa
import pytest

import whirl
from tests.engine.test_values import ask

PAID = {"invoice": list("AABBCC"), "amount": ["0.10", "0.20", "1100.10", "2200.20", "10.70", "0.10"]}
DUE = {"invoice": list("ABC"), "amount": ["0.30", "3300.30", "10.80"]}
SETTLED = "Sum(i, sum(a)) ?- Paid(invoice: i, amount: a). ?- Sum(i, total), Due(invoice: i, amount: total)."
TOTALS = [("A", 0.3), ("B", 3300.3), ("C", 10.8)]
LONG = Decimal("12345678901234567.89")
TYPES = [pa.string(), pa.float64(), pa.float32(), pa.decimal64(12, 2), pa.decimal256(50, 20)]


def typed(table, kind):
    return table | {"amount": pa.array(table["amount"]).cast(kind)}


@pytest.mark.parametrize("paid", TYPES, ids=str)
@pytest.mark.parametrize("due", TYPES, ids=str)
def test_paid_invoices_are_settled_in_every_type(paid, due):
    assert ask(SETTLED, Paid=typed(PAID, paid), Due=typed(DUE, due)) == TOTALS


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx", "jsonl", "sqlite"])
def test_paid_invoices_are_settled_in_every_format(ending, tmp_path):
    db, path = whirl.Database(threads=1), tmp_path / f"paid.{ending}"
    if ending == "sqlite":
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("create table paid(invoice text, amount decimal(12, 2))")
            connection.executemany("insert into paid values (?, ?)", zip(*PAID.values(), strict=True))
    else:
        db.load("Source", pa.table(typed(PAID, pa.decimal128(12, 2))))
        db.run("save Source to $path.", {"path": path})
    db.load("Paid", path)
    db.load("Due", pa.table(DUE))
    assert [row[:-1] for row in db.query(SETTLED)] == TOTALS


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1.1 * 1.1", 1.21),
        ("0.3 % 0.1", 0.0),
        ("-0.35 % 0.1", 0.05),
        ("0.3 / 0.1", 3.0),
        ("1 - 0.999999999999999", 1e-15),
        ("9999999999999.99 - 9999999999999.98", 0.01),
        ("1700000000.5 * 1e9", 1.7000000005e18),
        ("round(4234567890123.45, 3)", 4234567890123.45),
        ("round(9234567890123.45, 1)", 9234567890123.5),
        ("9999999999999.99 + 0.02", Decimal("10000000000000.01")),
        ("12345678901.23 * 1.0825", Decimal("13364197410.581475")),
        ("9007199254740993 + 0.5", Decimal("9007199254740993.5")),
        ("1.000000000000000001 - 1", 1e-18),
        ("-12345678901234567.89 % 0.2", 0.11),
        ("abs(-1234567890123456789012345678901.23)", Decimal("1234567890123456789012345678901.23")),
        ("round(12345678901234567.85, 1)", Decimal("12345678901234567.9")),
        ("round(12345678901234567.5)", 12345678901234568),
        ("text(12345678901.2 + 0.03)", "12345678901.23"),
        ('date("2024-01-01 00:00", "%Y-%m-%d %H:%M") + 2.3', datetime(2024, 1, 3, 7, 12)),
        # Floating point
        ("1 / 3 * 3", 1.0),
        ("1e12 / 3 * 3", 1e12),
        ("0.3333333333333333 * 3", 1.0),
        ("51.5073509 * 51.5073509", 51.5073509 * 51.5073509),
        ("12345678901234567.89 + 1 / 3", float(LONG)),
        ("1e30 + 0.000000000000000001", 1e30),
    ],
)
def test_a_value_and_its_type(expression, value):
    with localcontext(prec=50, traps=[Inexact]):
        assert repr(ask(f"?- x = {expression}")) == repr([(value,)])


@pytest.mark.parametrize("kind", [pa.string(), pa.decimal128(38, 18)], ids=str)
def test_decimals_that_share_a_float_stay_apart(kind):
    cells = pa.array(["0.1", "0.100000000000000001", "0.10000000000000001"]).cast(kind)
    assert ask("C(count()) ?- R(x), x = 0.1", R=cells) == [(1,)]
    assert ask("C(count()) ?- R(x), S(x)", R=cells, S=[0.1]) == [(1,)]
    assert ask("C(max(x + 0), sum(x)) ?- R(x)", R=cells) == [
        (Decimal("0.10000000000000001"), Decimal("0.300000000000000011"))
    ]


def test_floats_that_were_printed_stay_floats():
    floats = np.random.default_rng(0).normal(size=500) * 1000
    program = "V(x + 0.1, x * x) ?- R(x)"
    assert ask(program, R=[*map(str, floats)]) == ask(program, R=floats)
    assert np.array(ask(program, R=floats)) == pytest.approx(np.stack([floats + 0.1, floats**2], 1))


def test_a_floating_point_cell_spoils_only_its_own_row_and_group():
    table = {"key": list("aab"), "x": [0.1, 0.2, 1 / 3]}
    assert ask("V(k, sum(x)) ?- R(k, x)", R=table) == [("a", 0.3), ("b", 1 / 3)]
    assert ask("V(x + 0.1) ?- R(_, x)", R=table) == [(0.2,), (0.3,), (1 / 3 + 0.1,)]


def test_aggregates():
    assert ask("V(avg(x), median(x)) ?- R(x)", R=["0.1", "0.2"]) == [(0.15, 0.15)]
    assert ask("V(sum(x)) ?- R(x)", R=np.full(100_001, 9999999999.99)) == [(Decimal("1000009999998999.99"),)]
    assert ask("V(sum(x)) ?- R(x)", R=["99999999999999.9", "0.01", "-99999999999999.9"]) == [(0.01,)]


def test_rules_of_one_view_merge_equal_amounts_of_different_types():
    cents = pa.array([Decimal(n) / 100 for n in range(1000)])
    program = "U(x) ?- R(x). U(x) ?- S(x). ?- U(x)."
    assert ask(program, R=cents, S=np.arange(1000) / 100) == [(n / 100,) for n in range(1000)]
    both = [(Decimal("10.7"),), (LONG,)]
    assert ask(program, R=[LONG, Decimal("10.70")], S=[10.7]) == both
    assert ask(program, R=[LONG], S=[7]) == [(LONG,), (7,)]


def test_appended_floats_leave_the_decimals_as_they_were():
    db = whirl.Database(threads=1)
    db.load("R", {"x": [Decimal(n) / 100 for n in range(1000)]})
    db.append("R", {"x": [10.7]})
    assert [x for x, _ in db.query("?- R(x)")] == [*(n / 100 for n in range(1000)), 10.7]


def test_a_recursion_counts_in_tenths():
    assert ask("P(0). P(n + 0.1) ?- P(n), n < 1.") == [(n / 10,) for n in range(11)]
    assert ask(f"P({LONG}). P(n + 0.01) ?- P(n), n < 12345678901234567.91.")[-1] == (LONG + Decimal("0.02"),)


@pytest.mark.parametrize("value", [Decimal("10.70"), "10.70", 10.7, np.float32(10.7)], ids=repr)
def test_a_parameter(value):
    assert ask("?- x = $p + 0.1", {"p": value}) == [(10.8,)]


def test_a_stored_view_keeps_every_digit_of_its_parameter(tmp_path):
    whirl.Database(tmp_path / "db").run("R(0.01). V(x + $p) ?- R(x).", {"p": LONG})
    assert whirl.Database(tmp_path / "db").query("?- V(x)")[0][0] == LONG + Decimal("0.01")


def test_a_large_total_is_written_without_an_exponent(tmp_path):
    program = "V(sum(x), sum(-x * 1000), sum(x) / 0.7) ?- R(x). R(12345678901.2). R(0.03). save V to $path."
    whirl.Database().run(program, {"path": tmp_path / "v.csv"})
    cells = (tmp_path / "v.csv").read_text().splitlines()[1].split(",")
    assert cells[:3] == ["12345678901.23", "-12345678901230", "1.7636684144614285e+10"]
