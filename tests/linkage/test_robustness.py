"""Changes to a table that must not matter. benchmarks/robustness.py makes them to real tables."""

from functools import cache

import numpy as np
import pytest

import whirl
from benchmarks.robustness import broken_off, groups_of, merged, score, without_partner
from training import changes
from training.generator import people


@cache
def table(task):
    found = people(1500, seed=5)
    return found if task == "dedupe" else changes.as_two(found, 1)


@cache
def unchanged(task):
    return score(table(task))


@pytest.mark.parametrize("task", ["dedupe", "join"])
@pytest.mark.parametrize("change", changes.HARMLESS)
def test_a_harmless_change_costs_little(change, task):
    assert unchanged(task) > 85
    assert score(changes.HARMLESS[change](table(task), 1)) > unchanged(task) - 3


def test_the_order_of_rows_and_columns_changes_no_group():
    cells = table("dedupe").left
    shuffled = changes.reorder_columns(changes.reorder_rows(table("dedupe"), 2), 2)

    def partition(cells, groups):
        return set(cells.groupby(groups).id.agg(frozenset))

    assert partition(shuffled.left, groups_of(shuffled)) == partition(cells, groups_of(table("dedupe")))


@pytest.mark.parametrize("times", [1, 12, 100])
def test_left_rows_find_their_partner_however_many_share_it(times):
    assert without_partner(changes.many_to_one(table("dedupe"), 1, times, rows=1200)) < 5


@pytest.mark.parametrize("task", ["dedupe", "join"])
def test_hardly_anything_matches_without_duplicates(task):
    assert merged(changes.remove_duplicates(table(task), 1)) < 1


@pytest.mark.parametrize("alone", [True, False])
def test_a_giant_group_stays_whole(alone):
    assert broken_off(changes.giant_group(table("dedupe"), 1, alone)) == 0


def test_all_columns_are_no_worse_than_the_name_alone():
    assert unchanged("dedupe") > score(changes.naming_only(table("dedupe"), 1)) - 3


def test_a_column_that_repeats_others_is_left_out():
    cells = table("dedupe").left[:200]
    result = whirl.dedupe(
        cells.assign(full=cells.first_name + " " + cells.surname, town=cells.city.str.upper())
    )
    assert "full (" in result.summary and ("town (" in result.summary or "city (" in result.summary)


@pytest.mark.parametrize("task", ["dedupe", "join"])
def test_an_unrelated_column_is_left_out_and_changes_no_score(task):
    named = changes.naming_only(table(task), 1)
    plain, cluttered = (
        getattr(whirl, task)(*own.tables) for own in (named, changes.add_columns(named, 1, ["owner"]))
    )
    assert "owner (unrelated to the other columns)" in cluttered.summary
    assert [row[-1] for row in cluttered] == [row[-1] for row in plain]


@pytest.mark.parametrize(
    "options", [{"kinds": {"owner": "name"}}, {"on": ["first_name", "surname", "owner"]}]
)
def test_an_unrelated_column_stays_if_the_user_names_it(options):
    cells = changes.add_columns(changes.naming_only(table("dedupe"), 1), 1, ["owner"]).left
    assert "unrelated" not in whirl.dedupe(cells, **options).summary


def test_a_header_alone_does_not_make_a_column_unrelated():
    rows = {"owner": ["Lena Voss", "L. Voss", "Edith Crane"], "car": ["YD05 KLM", "YD05KLM", "YD61 RTA"]}
    assert "unrelated" not in whirl.dedupe(rows).summary


def test_a_column_that_tells_lookalikes_apart_is_not_taken_for_unrelated():
    rng = np.random.default_rng(0)
    issues = [(f"Journal {rng.integers(6)}", 1950 + at // 4, 10 + at // 4, at % 4) for at in range(100)]
    rows = [
        {"journal": journal, "year": year, "volume": volume, "issue": issue, "pages": f"{page}-{page + 8}"}
        for journal, year, volume, issue in issues
        for page in rng.choice(2000, 5, replace=False)
    ]
    assert "pages (" not in whirl.dedupe(rows).summary


def test_illegible_texts_are_not_alike():
    cells = table("dedupe").left[["first_name", "surname"]][:200].copy()
    cells[:20] = [[f"Ã?Ã{letter}Ã?Ã", f"Ã?{letter}ÃÃ?"] for letter in "abcdefghijklmnopqrst"]
    assert len(np.unique(whirl.dedupe(cells).to_pandas().group[:20])) == 20
