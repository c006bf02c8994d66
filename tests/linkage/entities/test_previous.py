import numpy as np
import pyarrow as pa
import pytest

import whirl
from tests.linkage.tables import ids_for, saved, table
from whirl import WhirlError
from whirl.linkage.entities.ids import RowIds
from whirl.linkage.entities.stable_ids import read_previous


def carry(previous, groups):
    """`groups` are texts whose letters are the ids of rows."""
    labels = np.array([at for at, rows in enumerate(groups) for _ in rows], np.int64)
    names, changes = read_previous(previous, ids_for(*"".join(groups))[0]).carry_over(labels)
    return names.to_pylist(), changes


def test_merges_splits_and_newcomers():
    previous = {"id": list("abcdefgh"), "group": [4, 4, 4, 2, 7, 7, 9, 3]}
    names, changes = carry(previous, ["x", "a", "bc", "def", "h"])
    assert names == [10, 11, 4, 4, 7, 7, 7, 3]
    assert (changes.merges, changes.splits) == ([([2, 7], 7)], [(4, [4, 11])])
    assert changes.columns()["previous_group"].to_pylist() == [None, 4, 4, 4, 2, 7, 7, 3]
    assert changes.columns(is_merged=True)["previous_group"].to_pylist() == [None, "4", "4", "2; 7", "3"]
    assert str(changes) == (
        "group ids: 3 kept, 2 new, 2 gone; 1 merge, 1 split\n  merged: 2, 7 into 7\n  split: 4 into 4, 11"
    )


def test_ties_do_not_depend_on_the_order_of_the_input():
    previous = {"id": list("abcd"), "group": [10, 9, 3, 3]}
    assert carry(previous, ["ab", "c", "d"])[0] == [9, 9, 3, 11]
    assert carry(previous, ["d", "c", "ba"])[0] == [11, 3, 9, 9]


@pytest.mark.parametrize(
    ("old", "wanted"),
    [
        (["C-0009", "C-0002"], ["C-0009", "C-0010"]),
        (["smiths", "12"], ["smiths", "13"]),
        (["x", "y"], ["x", "1"]),
        (["1.0", " 2"], [1, 3]),
    ],
)
def test_other_group_ids(old, wanted):
    assert carry({"id": ["a", "b"], "group": old}, ["a", "z"])[0] == wanted


@pytest.mark.parametrize(("groups", "fresh"), [([1, 2], 3), (["G1", "G2"], "G3")])
def test_a_retired_id_is_never_given_again(groups, fresh):
    previous = {"id": ["a", "b"], "group": groups}
    for _ in range(3):
        names, changes = carry(previous, ["a"])
        previous = pa.table({"id": ["a"], "group": names, **changes.columns()})
    assert carry(previous, ["a", "z"])[0] == [groups[0], fresh]


def test_what_dedupe_wrote_merged_or_not(tmp_path):
    columns = {
        "id": ["01", "a;", "03"],
        "name": ["Acme", "Apex", "Acme"],
        "group": list("xxy"),
        "ids": list("pqr"),
    }
    ids = RowIds.of(table(**columns), 0)
    for previous in (
        whirl.dedupe(columns, on="name").to_arrow(),
        whirl.dedupe(columns, on="name", merge=True).to_arrow(),
        saved(tmp_path, 'id;Group\r\n1;1\r\n"a;";2\r\n3;1'),
    ):
        assert read_previous(previous, ids).carry_over(np.array([8, 5, 8]))[0].to_pylist() == [1, 2, 1]
    with pytest.raises(WhirlError, match="has no groups"):
        read_previous(columns, ids)


def test_a_lookalike_that_has_gone_and_files_with_nothing_in_common(tmp_path):
    assert carry({"id": ["007", "7"], "group": [1, 2]}, ["7"])[0] == [2]
    assert carry({"id": ["a"], "group": [5]}, ["z"])[0] == [6]
    assert carry(saved(tmp_path, "id,group\n"), ["a", "b"])[0] == [1, 2]


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        ({"id": ["a", "a"], "group": [1, 2]}, 'row 2: the id "a" is repeated from row 1'),
        ({"id": ["a", "b"], "group": [1, None]}, "row 2: group is blank"),
        ({"id": ["a", None], "group": [1, 2]}, "row 2: id is blank"),
        ({"id": ["1.23E+15"], "group": [1]}, "rounded"),
        ({"id": ["a"]}, "no column `group`"),
        ({"key": ["a"], "group": [1]}, "no column `id`"),
    ],
)
def test_faults(previous, message):
    with pytest.raises(WhirlError, match=message):
        carry(previous, ["ab"])


@pytest.mark.parametrize("columns", [{}, {"index": ["0", "1"]}])
def test_row_numbers_are_no_ids(columns):
    with pytest.raises(WhirlError, match="--id"):
        read_previous({"group": [1]}, RowIds.of(table(name=["a b", "c d"], **columns)))


@pytest.mark.parametrize(
    "text",
    [
        "next_group,group,id\n1200,1100,a\n",
        "Id,Group,Next Group\na,1100,1200\n",
        'id,group,next_group\na,"1,100","1,200"\n',
        "id,group,next_group\na,1\u00a0100,1\u00a0200\n",
    ],
)
def test_retired_ids_stay_retired_after_a_spreadsheet(tmp_path, text):
    assert carry(saved(tmp_path, text), ["a", "b"])[0] == [1100, 1200]
