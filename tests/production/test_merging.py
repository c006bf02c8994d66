import datetime
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from tests.production.tables import table
from whirl import WhirlError
from whirl.similarity.learned.kinds import KINDS
from whirl.tasks.matching.production.id_lists import parted
from whirl.tasks.matching.production.ids import ids_of
from whirl.tasks.matching.production.merging import merged
from whirl.tasks.matching.production.preferences import Rules
from whirl.tasks.matching.production.stacking import stacked
from whirl.tasks.matching.schema import Choice


def merge(prefer=None, groups=None, key=None, **columns):
    rows = table(**columns)
    ids = ids_of(rows, rows, key)
    groups = np.array(groups or [1] * rows.count, np.int64)
    return merged(rows.table, groups, ids[0].texts, Rules.of(prefer, ids))


def best(prefer=None, **columns):
    return merge(prefer, **columns)["v"][0].as_py()


def test_the_shape_and_the_types():
    day = datetime.date(2024, 3, 1)
    rows = merge(None, [5, 2, 5], "id", id=["a", "b", "ccc"], group=[None, 1.5, 2.5], born=[day, None, None])
    assert rows.to_pylist() == [
        {"id": "a", "group": 2.5, "born": day, "_group": 5, "group_size": 2, "ids": "a; ccc"},
        {"id": "b", "group": 1.5, "born": None, "_group": 2, "group_size": 1, "ids": "b"},
    ]
    assert len(merge("newest:v", v=pa.array([], pa.string()))) == 0


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (["Robert", "Bob", "Bob"], "Bob"),
        (["Bob", "Robert"], "Robert"),
        (["Bob", "Rob"], "Bob"),
        (["N/A", "N/A", None, None, "-", "-", "x"], "x"),
        (["none@none.com", "none@none.com", "a@b.c"], "a@b.c"),
        ([None, "n/a"], "n/a"),
        (["Annabel Lee", "Annabel Lee", "ANN LEE", "Ann Lee", "ann  lee", "Ann Lee"], "Ann Lee"),
        (["a  b ", "a b"], "a b"),
        ([0, 0, 10], 0),
        ([None, False], False),
    ],
)
def test_the_default(values, wanted):
    assert best(v=values) == wanted


@pytest.mark.parametrize("seed", range(3))
def test_the_default_against_a_loop(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, 300, 1500).tolist()
    values = random.choice(np.array(["a", "b", "cc", "dd", "eee", None]), 1500).tolist()
    rows = merge(None, groups, v=values)
    for label, value in zip(rows["group"].to_pylist(), rows["v"].to_pylist(), strict=True):
        counts = Counter(one for one, at in zip(values, groups, strict=True) if one and at == label)
        assert value == max(counts, key=lambda one: (counts[one], len(one)), default=None)


def test_rules_for_all_and_for_one():
    columns = {
        "v": ["Bob", "Bob", "Robert", "unknown"],
        "a=b": ["x", "y", None, "zz"],
        "s": ["web", "CRM", "erp", None],
    }
    assert best("longest", **columns) == best({"V": "longest"}, **columns) == "Robert"
    [row] = merge(["source:s=erp, crm,fax", "s=commonest"], **columns).to_pylist()
    assert (row["v"], row["a=b"], row["s"]) == ("Robert", "y", "web")
    assert merge("a=b=source:s=web", **columns)["a=b"].to_pylist() == ["x"]


@pytest.mark.parametrize(
    "dates",
    [
        ["2023-12-31", "2024-01-02", None],
        ["31/12/2023", "2/1/2024", "n/a"],
        ["2/13/2024", "3/1/2024", "1/4/2024"],
        ["02.01.2024", "01.02.2024", "0000-00-00"],
        ["1/2/2023", "1/2/2024", "2/1/2022"],
        ["Dec 31, 2023", "2 January 2024 09:00", "2024-01-02"],
        ["1/13/2024 11:00 AM", "1/13/2024, 1:00 PM", "1/13/2024 12:30 AM"],
        ["2024-01-02T12:00:00+02:00", "2024-01-02T06:00:00.5-05:00", "2024-01-02T11:00:00Z"],
        [datetime.datetime(2024, 1, 2, 9), datetime.datetime(2024, 1, 2, 10), None],
        [999, 2024, None],
        ["45000.25", "45000.5", "-"],
    ],
)
def test_the_newest(dates):
    assert best("newest:at", v=["older", "new", "older"], at=dates) == "new"


def test_the_newest_row_gives_way_where_it_is_blank():
    assert best("v=newest:at", v=["a", "b", "N/A", None], at=[1, 2, 3, 4]) == "b"


@pytest.mark.parametrize(
    ("prefer", "message"),
    [
        ("longst", "did you mean `longest`"),
        ("v=max", 'no rule "max"\n.*the rules are'),
        ("w=longest", "no column `w`"),
        ("newest", "needs a column of dates"),
        ("newest:when", "no column `when`"),
        ("source:v", "needs a column and its values"),
        ("source:v=ann,bobb", 'has "bobb" in "v"\n.*did you mean `bob`'),
        ("source:v=zed", "the values are ann, bob"),
        ("left", "is for a join"),
        (["longest", "commonest"], "two rules for every column"),
        (3, "not 3"),
        ({"v": 3}, "a dict from columns to rules"),
        ("newest:v", 'row 1: v "ann" is not a date'),
        ("newest:at", 'row 1: at "01/02/2024" could have the day or the month first'),
    ],
)
def test_faults(prefer, message):
    with pytest.raises(WhirlError, match=message):
        merge(prefer, v=["ann", "bob"], at=["01/02/2024", "02/01/2024"])


def test_any_ids_read_back():
    ids = ["a; b", "%3B", " c", "d;", '"e",\n']
    assert parted(merge(key="id", id=ids)["ids"].chunk(0))[0].to_pylist() == ids


def join(prefer=None, keep_unmatched=False, at=("1/13/2024", "3/1/2024", None)):
    left = table("Left", id=["1", "2", "3"], name=["Al", "Bo", "Ann"], at=["2/2/2024", None, "13/1/2024"])
    right = table("Right", id=[7, 8, 9], first=["Anne", "A", "Cy"], last=["Lee", None, "X"], At=list(at))
    ids, choices = ids_of(left, right, "id"), [Choice([1], [1, 2], KINDS["name"])]
    rows = stacked(ids, choices, (np.array([0, 0, 1, 2]), np.array([0, 1, -1, 0])), keep_unmatched)
    return merged(*rows, Rules.of(prefer, ids, choices)).to_pylist()


def test_a_join_is_merged_by_its_components():
    assert join() == [
        {"id": "1", "name": "Anne Lee", "at": "13/1/2024", "right.id": 7}
        | {"group": 1, "group_size": 4, "ids": "left:1; left:3; right:7; right:8"}
    ]
    assert [row["ids"] for row in join(keep_unmatched=True)][1:] == ["left:2"]
    for prefer, name in {"left": "Ann", "first=left": "Ann", "right": "Anne Lee", "newest:at": "A"}.items():
        assert join(prefer)[0]["name"] == name
    with pytest.raises(WhirlError, match='the right table, the row with the id "8": at "soon"'):
        join("newest:at", at=[None, "soon", None])
