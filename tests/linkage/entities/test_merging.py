import datetime
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from tests.linkage.tables import table
from whirl import WhirlError
from whirl.linkage.entities.ids import ids_of, split_cells
from whirl.linkage.entities.joined_rows import stacked
from whirl.linkage.entities.preferences import Preferences
from whirl.linkage.entities.survivorship import merged
from whirl.linkage.kinds.registry import kind_named
from whirl.linkage.schema.fields import FieldMapping


def merge(prefer=None, groups=None, key=None, **columns):
    rows = table(**columns)
    ids = ids_of(rows, rows, key)
    groups = np.array(groups or [1] * rows.count, np.int64)
    return merged(rows.table, groups, ids[0].listed, Preferences.of(prefer, ids), pa.array(groups)).table


def best(prefer=None, **columns):
    return merge(prefer, **columns)["v"][0].as_py()


def test_the_shape_and_the_types():
    day = datetime.date(2024, 3, 1)
    rows = merge(None, [5, 2, 5], "id", id=["a", "b", "ccc"], group=[None, 1.5, 2.5], born=[day, None, None])
    assert rows.to_pylist() == [
        {
            "id": "a",
            "group": None,
            "born": day,
            "_group": 5,
            "group_size": 2,
            "ids": "a; ccc",
            "conflicts": "group",
        },
        {"id": "b", "group": 1.5, "born": None, "_group": 2, "group_size": 1, "ids": "b", "conflicts": None},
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
        ([None, "n/a"], None),
        (["Annabel Lee", "Annabel Lee", "ANN LEE", "Ann Lee", "ann  lee", "Ann Lee"], "ANN LEE"),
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
    [row] = merge("source:s=erp, crm,fax", **columns).to_pylist()
    assert (row["v"], row["a=b"], row["s"]) == ("Robert", None, "erp")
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
    assert split_cells(merge(key="id", id=ids)["ids"].chunk(0))[0].to_pylist() == ids


HARRIET = {
    "kunde": ["Harriet Oakes", "Harriet J Oakes"],
    "weg": ["4 Kiln Lane", "118 Cavendish Road"],
    "ort": ["Harrogate", "York"],
    "pc": ["HG1 4AB", None],
    "stand": ["2023-01-01", "2024-01-01"],
    "ruf": [None, "0113 496 0101"],
}


@pytest.mark.parametrize(
    ("prefer", "row"),
    [(None, 1), ("pc=longest", 0), ("ort=longest", 0), ("weg=newest:stand", 1), ("newest:stand", 1)],
)
def test_an_address_comes_from_one_row_and_a_phone_from_any(prefer, row):
    [chosen] = merge(prefer, **HARRIET).to_pylist()
    assert all(chosen[name] == HARRIET[name][row] for name in ("weg", "ort", "pc", "stand"))
    assert chosen["ruf"] == "0113 496 0101" and "weg; ort" in chosen["conflicts"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("prefer", [None, "longest", "b=commonest", "c=newest:at", "source:a=pp"])
def test_no_row_is_invented(seed, prefer):
    random = np.random.default_rng(seed)
    groups = random.integers(0, 60, 200).tolist()
    columns = {name: random.choice(np.array(["pp", "qq", "rrr", None]), 200).tolist() for name in "abc"}
    columns["at"] = random.integers(2000, 2020, 200).tolist()
    rows = merge(prefer, groups, **columns).select([*columns, "group"]).to_pylist()
    assert {tuple(row.values()) for row in rows} <= set(zip(*columns.values(), groups, strict=True))


@pytest.mark.parametrize(
    ("flags", "prefer", "wanted", "is_conflict"),
    [
        (["yes", "false", "false"], None, "yes; false", True),
        ([False, True, None], "longest", "false; true", True),
        (["nein", "Ja", None], None, "nein; Ja", True),
        ([None, None, "x"], "at=longest", "x", True),
        (["Y", "Y", "Y"], None, "Y", False),
        (["Y", "true", None], None, "true", False),
        (["yes", "no", "yes"], "newest:at", "no", True),
    ],
)
def test_flags_that_conflict_are_settled_only_by_a_rule(flags, prefer, wanted, is_conflict):
    [row] = merge(prefer, stop=flags, at=[1, 30, 2]).to_pylist()
    assert row["stop"] == wanted
    assert ("stop" in row["conflicts"]) == is_conflict


def test_row_numbers_do_not_pass_for_ids():
    assert merge(None, [1, 1, 2], customer_id=[501, 2, None])["ids"].to_pylist() == ["row 1; row 2", "row 3"]


def join(prefer=None, at=("1/13/2024", "3/1/2024", None)):
    left = table("Left", id=["1", "2", "3"], name=["Al", "Bo", "Ann"], at=["2/2/2024", None, "13/1/2024"])
    right = table("Right", id=[7, 8, 9], first=["Anne", "A", "Cy"], last=["Lee", None, "X"], At=list(at))
    ids, choices = ids_of(left, right, "id"), [FieldMapping([1], [1, 2], kind_named("name"))]
    rows, groups, names = stacked(ids, choices, (np.array([0, 0, 1, 2]), np.array([0, 1, -1, 0])))
    return merged(
        rows, groups, names, Preferences.of(prefer, ids, choices), pa.array(groups)
    ).table.to_pylist()


def test_a_join_keeps_its_left_rows_apart():
    assert [(row["name"], row["right.id"], row["ids"]) for row in join()] == [
        ("Al", 7, "left:1; right:7; right:8"),
        ("Bo", None, "left:2"),
        ("Ann", 7, "left:3; right:7"),
    ]
    for prefer, name in {"left": "Al", "first=left": "Al", "right": "Anne Lee", "newest:at": "A"}.items():
        assert join(prefer)[0]["name"] == name
    with pytest.raises(WhirlError, match='the right table, the row with the id "8": at "soon"'):
        join("newest:at", at=[None, "soon", None])


def test_two_rules_cannot_pull_an_address_apart():
    with pytest.raises(WhirlError, match='different rules for "weg" and "pc"'):
        merge(["weg=newest:stand", "pc=longest"], **HARRIET)
