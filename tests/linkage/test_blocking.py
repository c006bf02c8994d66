"""Which pairs of records are worth comparing."""

import itertools

import pytest

from tests.linkage.people import f1, pairs_of, table, things
from tests.linkage.running import COLUMNS, SHAPES
from tests.linkage.stages import column_of, stack_of
from training.generator import people
from whirl.linkage.blocking import candidates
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


@pytest.fixture
def as_if_large(monkeypatch):
    """Each record gets only what it would among a million."""
    monkeypatch.setattr(candidates, "_POSTINGS", 1)
    monkeypatch.setattr(candidates, "_PAIRS", 1)
    monkeypatch.setattr(scorer, "_PILOT", 200)


@pytest.mark.parametrize("size", [20, 150])
def test_a_large_group_is_found_though_each_row_has_a_rarer_partner(as_if_large, size):
    others = [{name: thing[name] for name in [*COLUMNS, "address", "phone"]} for thing in things(3000)]
    regular = others.pop()
    rows = [regular | {"address": other["address"]} for other in others[:size]] + others
    assert len(set(fit(stack_of(rows)).groups(0.5)[:size])) == 1


def test_a_large_table_gets_more_candidates_only_if_it_has_many_duplicates(as_if_large):
    for case, most in (people(3000), 2), (people(3000, 0.8, regulars=60), 20):
        matcher = fit(stack_of(case.left.drop(columns="id").to_dict("records")))
        assert f1(pairs_of(matcher.groups(0.5)), pairs_of(case.entities[0])) > 0.95
        assert len(matcher.scores.logs) < most * len(case.left)


def test_a_large_table_s_weakest_candidates_are_not_compared(monkeypatch):
    stack = stack_of(table(COLUMNS, 1500, 0.2)[0])
    whole = fit(stack)
    monkeypatch.setattr(scorer, "_PILOT", 200)
    banded = fit(stack)
    assert len(banded.scores.logs) < 0.7 * len(whole.scores.logs)
    assert pairs_of(banded.groups(0.5)) == pairs_of(whole.groups(0.5))
