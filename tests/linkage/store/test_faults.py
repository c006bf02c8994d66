"""Bad input gets a clear error, and changes nothing."""

from pathlib import Path

import pytest

import whirl
from tests.disk.helpers import contents
from tests.linkage.running import run
from tests.linkage.store.helpers import entities, rows_in

HEADER = "id,first_name,surname,dob,address,phone,email"
FAULTS = {
    "no key": ("new.csv", "first_name,surname\nAnn,Lee\nBo,Li", [], "has no key"),
    "row numbers": ("new.csv", "Unnamed: 0,surname\n0,Lee\n1,Li", [], "has no key"),
    "a repeated key": ("new.csv", "id,surname\n1,Lee\n1 ,Li", [], '"1" in "id" is repeated'),
    "a repeated key by another name": ("new.csv", "lead_id,surname\n1,Lee\n1,Li\n2,Lu", [], "is repeated"),
    "a column that only counts": ("new.csv", "n,surname\n1,Lee\n2,Li", [], "has no key"),
    "two keys": ("new.csv", "order_id,cust_id,surname\n1,5,Lee\n2,6,Li", [], '"order_id" or "cust_id"'),
    "keys given anew": ("crm.csv", f"{HEADER}\np1,A,B,,,,\np2,C,D,,,,\np3,E,F,,,,", [], "quite unlike"),
    "a source in other case": ("CRM.csv", f"{HEADER}\nx,Ann,Lee,,,,", [], 'has a source "crm"'),
    "a blank key": ("new.csv", "id,surname\n1,Lee\n,Li", [], "is blank"),
    "only a key": ("new.csv", "id\n1", [], "no column beside its key"),
    "new columns that fit nothing": (
        "new.csv",
        "id,colour,weight\n1,red,3.5\n2,blue,4.5",
        [],
        "fits one that",
    ),
    "a renamed column": ("crm.csv", "id,first_name,family\nx,Ann,Lee", [], 'has "family" and lacks'),
    "an update of one column": ("crm.csv", "id,phone\np1,555 0100", [], 'no column "first_name"'),
    "a lost key": ("crm.csv", "ref,surname\n1,Lee", [], "which is the key of its source"),
    "another key": ("crm.csv", f"{HEADER}\nx,,,,,,a@example.org", ["--id", "email"], 'is "id", not "email"'),
    "an unknown column": ("crm.csv", f"{HEADER}\nx,Ann,Lee,,,,", ["--ignore", "phon"], "did you mean"),
    "an unknown source": ("crm.csv", f"{HEADER}\nx,Ann,Lee,,,,", ["--unique", "cmr"], "no source"),
    "given and removed": ("crm.csv", f"{HEADER}\np1,Ann,Lee,,,,", ["--remove", "crm.csv"], "both given"),
    "a list with no header": ("gone.csv", "p1\np2", ["--remove"], "to name the records to remove"),
    "removal from an unknown source": ("gone.csv", "source,id\ncmr,p1", ["--remove"], "no source"),
    "answers about nobody": ("a.csv", "left_id,right_id,same\nx,y,yes", ["--answers"], "no answer"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_changes_nothing(store, fault):
    name, text, options, message = FAULTS[fault]
    Path(name).write_text(text)
    before, result = contents(store), run("resolve", "--db", store, *options, name)
    assert result.exit_code == 1 and message in result.stderr, result.stderr
    assert contents(store) == before


def test_a_first_run_that_fails_leaves_no_folder(tmp_path):
    for arguments in ({"table": [{"name": "Ann"}]}, {"relearn": True}, {}):
        with pytest.raises(whirl.WhirlError, match=r"no key|no entities yet|nothing to do"):
            whirl.resolve(db=tmp_path / "new", **arguments)
    assert not (tmp_path / "new").exists()


def test_only_the_very_key_is_removed(store):
    whirl.resolve({"web": [{"id": id, "surname": "Lee"} for id in ("007", "p1")]}, store)
    assert "lacks" in whirl.resolve(db=store, remove=[{"id": "7"}]).notices[0]
    with pytest.raises(whirl.WhirlError, match="several sources"):
        whirl.resolve(db=store, remove=[{"id": "p1"}])
    with pytest.raises(whirl.WhirlError, match='"7" where the store has "007"'):
        whirl.resolve({"web": [{"id": 7, "surname": "Lee"}]}, store)
    whirl.resolve(db=store, remove=[{"source": "web", "id": "p1"}], source_name="crm")
    assert "1 removed" in whirl.resolve(db=store, remove=[{"id": "crm:p2"}]).headline
    assert [row["source"] for row in rows_in(store, "Entity") if row["id"] in ("p1", "007")] == ["crm", "web"]


def test_a_file_may_have_the_store_s_own_headers(tmp_path):
    names = ["source", "entity", "size", "ids", "score", 'a "b" *', "c0"]
    rows = [{"ref": at, "ID": "x", "name": "Oxbow Glass", **dict.fromkeys(names, "v")} for at in range(1, 30)]
    for batch in (rows[:-1], rows[-1:]):
        whirl.resolve(batch, tmp_path, id="ref", on="name")
    assert len(set(entities(tmp_path).values())) == 1
    assert [list(row.values()).count("v") for row in rows_in(tmp_path, "Merged")] == [len(names)]


def test_other_relations_are_neither_replaced_nor_trusted(store, tmp_path):
    whirl.Database(tmp_path / "own").run("Record(1).")
    with pytest.raises(whirl.WhirlError, match="its own `Record`"):
        whirl.resolve([{"id": 1, "name": "Ann"}], tmp_path / "own")
    whirl.Database(store).run("Entity(1). Mine(2).")
    with pytest.raises(whirl.WhirlError, match=r"`Entity` .* has been replaced"):
        whirl.resolve(db=store, relearn=True)
    whirl.Database(store).drop("Entity")
    whirl.resolve(db=store, relearn=True)
    assert "p1" in entities(store) and rows_in(store, "Mine")
    whirl.Database(store).run("Answer(1).")
    with pytest.raises(whirl.WhirlError, match=r"`Answer` .* has been replaced"):
        whirl.resolve(db=store, relearn=True)
