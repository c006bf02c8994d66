"""Joins with no similarity. The smaller setups give these tables the indexes and lookups of large ones."""

from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.properties.harness import check, examples
from tests.properties.tables import databases
from whirl.executor import atoms
from whirl.support.runtime import Tuning

ROWS = (
    "A(id: i, name: x, key: k, size: m, code: c, day: d)",
    "B(id: j, note: y, key: l, size: n, code: e, day: f)",
)
SIGNS = st.sampled_from(["<", "<=", ">", ">="])
FILTERS = {
    "order": ["i {} j", "m {} n", "c {} e", "c {} n", "date(d) {} f", "text(x) {} text(y)", "j / 7 {} m + 2"],
    "between": ["m < j ∧ j <= i", "n <= i ∧ i < j", "m <= j ∧ n {} i", "i < j ∧ j < i + 9 ∧ c {} e ∧ m <= n"],
    "band": [
        *(
            "abs(i - j) {} 4",
            "abs(c - e) <= 0.1",
            "i - j {} c",
            "3 {} j - i + n",
            "i + j = 30",
            "abs(m - n) = 1",
        ),
        *("abs(i / 10 - j / 10) <= 0.1", "abs(i - j) < n", "abs(i - j) + abs(m - n) < 6", "-(i - j) {} 2"),
        *(
            "f - d {} 1",
            "abs(abs(i - j) - 5) {} 2",
            "i - j = m - n",
            "abs(date(d) - f) <= 1",
            "g = j - i ∧ g >= 0 ∧ g <= 5",
            "i - j {} null",
            "i * j - i < 40",
        ),
        *(
            'elapsed(d, f, "weeks") {} 8',
            'elapsed(f, d, "months") {} 2',
            "text(c) {} i - j",
            "i - j != 3 ∧ i < j",
        ),
        *("i * 1e307 - j {} 1", "(i + 9007199254740992) - (j + 9007199254740992) {} 1"),
    ],
    "contains": [
        *("contains(x, y)", "contains(y, x)", "contains(lower(x), substr(y, 2, 3))", "contains(i, n)"),
        *(
            "contains(x, y) ∧ contains(y, x)",
            "contains(x, y) ∧ i {} j",
            "contains(concat(x, x), concat(y, l))",
        ),
    ],
}
EXTRAS = ["", "", "", "∧ k = l", "∧ m != n", "∧ C(size: n, id: h) ∧ h > i", '∧ y ~ "red horse"']
CUTS = ["top all", "top all", "top all min 0.3", "top 7", "top 2 per i", "top 1 per j", "top 2 per i by j"]


@pytest.mark.parametrize("kind", FILTERS)
@examples(30)
@given(tables=databases(14), data=st.data())
def test_filters_between_two_literals(kind, tables, data):
    test = data.draw(st.sampled_from(FILTERS[kind])).format(data.draw(SIGNS))
    rows, extra, cut = (data.draw(st.sampled_from(each)) for each in ([ROWS, ROWS[::-1]], EXTRAS, CUTS))
    check(f"?- {' ∧ '.join(rows)} ∧ {test} {extra} {cut}.", tables)


AS_OF = [
    *("j {} i", "n {} m", "e {} c", "f {} date(d)", "text(y) {} text(x)", "n {} m ∧ j <= i", "k = l"),
    *(
        "j {} i ∧ abs(i - j) < 9",
        "j {} i ∧ i % 3 != j % 3",
        "n {} m ∧ score(1 / (1 + (i + j) % 3))",
        "i != j",
    ),
]
BY = [
    *(
        "j",
        "n",
        "e",
        "f",
        "text(y)",
        "m, n",
        "n asc, j",
        "i",
        "i - j",
        "e - c",
        "abs(m - n)",
        "abs(f - date(d))",
    ),
    *("abs(c - e) asc, j", "abs(i - j) desc, n", "m - (n / 3 + j / 1e15)", "n, i - j", "i * j % 5"),
]


@examples(80)
@given(tables=databases(14), data=st.data())
def test_the_first_partners_in_the_order_of_by(tables, data):
    def one(choices):
        return data.draw(st.sampled_from(choices))

    tuning = Tuning(batch_rows=one([8, 64]), chunk_probes=2, widest_sweep=one([0, 2]))
    cut = f"top {one([1, 1, 2, 5])} {one(['per i', 'per i', 'per A', 'per j', 'per k', ''])} by {one(BY)}"
    body = f"{' ∧ '.join(one([ROWS, ROWS[::-1]]))} ∧ {one(AS_OF).format(data.draw(SIGNS))} {one(EXTRAS)}"
    check(f"?- {body} {cut} {one(['asc', 'desc'])} {one(['', '', 'min 0.3'])}.", tables, setups=[(1, tuning)])


JOINS = [
    "A(id: i, size: m, code: c) ∧ B(id: m, key: k)",
    "B(id: m, key: k) ∧ A(id: i, size: m, code: c) ∧ c != m",
    "A(id: i, size: m, code: c) ∧ B(id: m, size: n) ∧ C(id: n, key: k) ∧ score(1 / (1 + abs(n)))",
    "A(size: i, key: k, code: c) ∧ m = i",
    "A(size: i, key: k, code: c) ∧ B(size: m, key: k)",
    "A(size: i, code: c) ∧ Sizes(i, m) as s ∧ k = s",
]
HEADS = ["i, k", "k, count(), sum(c), avg(m), median(c)", "min(c), max(k), count(distinct i), sum(i)"]


@examples(40)
@given(databases(20), st.sampled_from(JOINS), st.sampled_from(HEADS), st.sampled_from(["", "", "min 0.3"]))
def test_lookups_and_aggregates_of_rows_that_are_counted_singly(tables, body, head, cut):
    with patch.object(atoms, "_MANY_ROWS", 0):
        check(f"Sizes(n, count()) ?- B(size: n). V({head}) ?- {body} {cut}.", tables)
