"""Amounts as text, floats and decimals. Every result must be the oracle's to the last digit."""

import random
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from tests.oracle.programs import Program
from tests.oracle.tables import stored
from tests.oracle.values import exact
from tests.properties.harness import answers, examples

FORMS = ["written", "double", "decimal"]
VALUES = [
    *("a + b", "a - b", "a * b", "a % b", "abs(a - b)", "-a", "a + b - a", "a * 3 - 0.10", "(a + b) * 1.19"),
    *("round(a, 1)", "round(a * b, 2)", "round(a - b)", "round(a + 5, -1)", "if(a < b, a + 0.1, b * 2)"),
    "a + 99999999999999.99",
]
FILTERS = [
    *("a + 0.1 = b", "a + 0.1 = b - 0.2", "a - b = 0.10", "a * 3 = b", "a + 0.2 <= b ∧ b <= a + 0.3"),
    *("abs(a - b) <= 0.1", "abs(a - b) < 0.3", "a - b >= 0.2", "a + b != 0.3", "number(a) < b"),
]


@st.composite
def ledgers(draw):
    """Tables A and B, whose amounts lie a few dimes or cents apart. A float holds no more than 15 digits."""
    rng, tables = random.Random(draw(st.integers(0, 9999))), {}
    forms = draw(st.tuples(*[st.sampled_from(FORMS)] * 2))
    bases = ["0", "0", "10.7", "1100.1", "9999999999990", *["12345678901234567.89"] * ("double" not in forms)]
    base = Decimal(draw(st.sampled_from(bases)))
    for name, form in zip("AB", forms, strict=True):
        steps = [Decimal(rng.randint(-6, 6)) / rng.choice([10, 10, 100]) for _ in range(rng.randint(1, 9))]
        convert = {"written": "{:.2f}".format, "double": float, "decimal": Decimal}[form]
        cells = [None if rng.random() < 0.1 else convert(base * rng.choice([0, 1, 1]) + s) for s in steps]
        tables[name] = {
            "id": list(range(len(cells))),
            "size": [rng.randint(0, 2) for _ in cells],
            form: cells,
        }
    return tables, f"A(id: i, size: n, {forms[0]}: a) ∧ B(id: j, {forms[1]}: b)"


def check_exactly(program, tables):
    def numbers(rows):
        return [[None if cell is None else exact(cell) for cell in row] for row in rows]

    oracle = Program(program, [stored(name, columns) for name, columns in tables.items()])
    for (_, rows), table in zip(answers(program, tables)[0], oracle.outputs(), strict=True):
        assert numbers(rows) == numbers(table.scored_rows())


@examples(120)
@given(ledgers(), st.sampled_from(VALUES))
def test_values(ledger, value):
    tables, body = ledger
    check_exactly(f"V(i, j, {value}) ?- {body}.", tables)


@examples(80)
@given(ledgers(), st.sampled_from(FILTERS))
def test_joins(ledger, test):
    tables, body = ledger
    check_exactly(f"V(i, j) ?- {body} ∧ {test}.", tables)


@examples(60)
@given(
    ledgers(), st.sampled_from(["n, sum(a), sum(a * 7 - b)", "a + b, count()", "n, min(a + b), max(a - b)"])
)
def test_aggregates(ledger, head):
    tables, body = ledger
    check_exactly(f"V({head}) ?- {body}.", tables)
