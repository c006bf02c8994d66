"""Which pairs of records are worth comparing."""

import itertools

import pytest

from tests.linkage.people import pairs_of, table
from tests.linkage.running import COLUMNS, SHAPES
from tests.linkage.stages import column_of, stack_of
from whirl.linkage.blocking.candidates import Blocker
from whirl.linkage.matcher import fit
from whirl.linkage.records import normalize
from whirl.linkage.scoring import scorer


def candidates_of(stack):
    """And each row's record."""
    records = normalize(stack)
    pairs = Blocker(records).candidates().pairs.to_arrow().to_pylist()
    return {(pair["a"], pair["b"]) for pair in pairs}, records.of_rows


@pytest.mark.parametrize("shape", SHAPES)
def test_duplicates_are_candidates_and_most_pairs_are_not(shape):
    rows, entities = table(SHAPES[shape], 1000, 0.3)
    pairs, (records, _) = candidates_of(stack_of(rows))
    true = {tuple(sorted(records[list(pair)])) for pair in pairs_of(entities)}
    assert {(one, other) for one, other in true if one != other} <= pairs
    assert len(pairs) < 0.05 * len(rows) ** 2 / 2


def test_between_two_tables_each_pair_has_a_row_of_either():
    rows = table(COLUMNS, 100, duplicates=0)[0]
    pairs, (left, right) = candidates_of(stack_of(rows[:40], rows))
    assert set(zip(left, right[:40], strict=True)) <= pairs <= set(itertools.product(left, right))


def test_only_rows_that_are_equal_in_the_exact_columns_are_candidates():
    rows = table(["name", "city"], 100, duplicates=0)[0] * 2
    pairs, (records, _) = candidates_of(stack_of(rows, exact=[column_of("a" * 100 + "b" * 100)]))
    first = set(records[:100])
    assert pairs and all((one in first) == (other in first) for one, other in pairs)


def test_candidates_print():
    rows = [{"name": name} for name in ("Ann Lee", "Kit Voss", "Anne Lee")]
    records = normalize(stack_of(rows))
    pair = "{}  {}".format(*sorted(records.of_rows[0][[0, 2]]))
    assert str(Blocker(records).candidates().pairs).splitlines() == ["a  b", pair, "1 row"]


def test_a_large_table_s_weakest_candidates_are_not_compared(monkeypatch):
    stack = stack_of(table(COLUMNS, 1500, 0.2)[0])
    whole = fit(stack)
    monkeypatch.setattr(scorer, "_PILOT", 200)
    banded = fit(stack)
    assert len(banded.scores.logs) < 0.7 * len(whole.scores.logs)
    assert pairs_of(banded.groups(0.5)) == pairs_of(whole.groups(0.5))
