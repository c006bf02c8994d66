"""What a run does to records and to their entities."""

import random
import re
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import whirl
from tests.disk.helpers import contents
from tests.linkage.people import f1, pairs_of
from tests.linkage.running import run, written
from tests.linkage.store.helpers import COLUMNS, HALVES, WHOLE, entities, events, people, rows_in
from whirl.linkage.clustering.constraints import NO_LABELS
from whirl.linkage.store import api
from whirl.linkage.store.matching import _kept_whole

ROWS, THINGS = people()
STRANGER = {name: value[::-1] for name, value in WHOLE.items()} | {
    "dob": "1999-01-02",
    "email": "x@example.org",
}


def answer(left, right, same):
    return [{"left_id": left, "right_id": right, "same": same}]


def test_the_first_run_groups_as_dedupe_does(tmp_path):
    result = whirl.resolve(ROWS, tmp_path)
    assert list(entities(tmp_path).items()) == [(row[0], row[-4]) for row in whirl.dedupe(ROWS)]
    assert "surname" in result.summary and f"{len(ROWS)} added" in result.headline


@pytest.mark.parametrize("sizes", [[80] * 4, [290] + [7] * 4], ids=["learning", "not learning"])
def test_batches_end_as_one_run_does_and_move_no_untouched_id(tmp_path, sizes):
    before, done = {}, 0
    for size in sizes:
        whirl.resolve(ROWS[done : (done := done + size)], tmp_path)
        after = entities(tmp_path)
        joined = {entity for id, entity in after.items() if id not in before}
        touched = {before[id] for id in before if after[id] in joined}
        assert all(after[id] == entity for id, entity in before.items() if entity not in touched)
        before = after
    assert f1(pairs_of([after[row["id"]] for row in ROWS[:done]]), pairs_of(THINGS[:done])) > 0.97
    assert [row["learned"] for row in rows_in(tmp_path, "Run")] == [True] + [sizes[0] == 80] * (
        len(sizes) - 1
    )


def test_a_record_merges_two_entities_and_its_change_splits_them(store):
    one, other = (entities(store)[id] for id in ("h0", "h1"))
    assert one != other
    # The copy joins too, but is no bridge.
    copy = {
        "id": "copy",
        **dict.fromkeys(COLUMNS),
        "first_name": "Ysolde",
        "phone": WHOLE["phone"],
        "dob": WHOLE["dob"],
    }
    result = whirl.resolve({"crm": [copy, {"id": "w", **WHOLE}]}, store)
    assert events(result, "merged", "retired") == [("merged", one, other, "w"), ("retired", other, one, "w")]
    assert rows_in(store, "Successor") == [{"entity": other, "successor": one}]
    [row] = (row for row in rows_in(store, "Merged") if row["entity"] in (one, other))
    assert row["size"] == 4 and row["surname"] == "Quarrendon" and row["ids"].startswith("crm:h0; crm:h1")

    result = whirl.resolve({"crm": [{"id": "w", **STRANGER}]}, store)
    now = entities(store)
    assert now["h0"] == one and len({one, other, now["h1"], now["w"]}) == 4
    assert sorted(events(result, "split")) == [("split", one, now[id], "w") for id in ("h1", "w")]


def test_a_removal_splits_an_entity_and_leaves_no_value_behind(store):
    secrets = {"first_name": "Ysolde Ximenara", "phone": f"{WHOLE['phone']}; (304) 555-0199", "note": None}
    whirl.resolve({"crm": [{"id": "w", **WHOLE | secrets | {"note": "Vorpaline"}}]}, store)
    whirl.resolve({"crm": [{"id": "w", **WHOLE | secrets}]}, store, answers=answer("w", "p0", "no"))
    whole = entities(store)["w"]
    assert b"Ximenara" in b"".join(contents(store).values())

    harmless = {"id": "h0", **HALVES[0], "phone": "304 555 0172", "note": None}
    result = whirl.resolve({"crm": [harmless]}, store, remove=[{"id": "w"}])
    now = entities(store)
    assert "w" not in now and events(result, "removed", "split") == [
        ("removed", whole, None, "w"),
        ("split", whole, now["h0"], "w"),
    ]
    held = b"".join(contents(store).values()).lower()
    assert not any(word in held for word in (b"ximenara", b"vorpaline", b"555-0199", b"5550199"))
    assert not rows_in(store, "Answer") and len(list((store / "indexes").glob("*-matcher-*"))) == 1


@pytest.mark.parametrize("key", ["m{}x@example.org", "80010150{0}{0}{0}87", "user{}name"])
def test_a_key_that_tells_of_its_record_leaves_the_log_too(tmp_path, key):
    whirl.resolve([row | {"id": key.format(at)} for at, row in enumerate(ROWS[:9])], tmp_path)
    result = whirl.resolve(db=tmp_path, remove=[{"id": key.format(7)}])
    assert [id for *_, id in events(result, "removed")] == [key.format(7)]
    assert key.format(7).encode() not in b"".join(contents(tmp_path).values())


def test_the_same_records_in_another_format_change_nothing(tmp_path):
    frame = pd.DataFrame(ROWS[:20]).assign(id=range(20), dob=lambda own: pd.to_datetime(own.dob))
    whirl.resolve({"crm": frame}, store := tmp_path / "store")
    frame.assign(id=frame.id * 1.0, surname=frame.surname + " ").iloc[:, ::-1].to_csv(tmp_path / "crm.csv")
    assert whirl.resolve(tmp_path / "crm.csv", store).headline == "nothing has changed"


def test_a_source_keeps_its_columns_when_the_options_change(tmp_path):
    files = {"a": [{"id": 1, "name": "Oxbow Glass"}], "b": [{"id": 1, "firm": "Oxbow Glass"}]}
    whirl.resolve(files, tmp_path, on="name=firm")
    whirl.resolve(db=tmp_path, on="name")
    assert whirl.resolve(files, tmp_path).headline == "nothing has changed"


def test_a_column_s_first_values_are_learned_from(tmp_path):
    whirl.resolve([row | {"phone": None} for row in ROWS[:50]], tmp_path)
    assert re.search("phone +phone", whirl.resolve(ROWS[50:53], tmp_path).summary)


def test_a_new_record_splits_no_entity_unless_it_must():
    def kept(exclusive):
        entities, groups = np.array([1, 1, 1, 2, 2, 2, 0]), np.array([5, 5, 6, 5, 7, 7, 5])
        return _kept_whole(entities, groups, entities == 0, np.array(exclusive), NO_LABELS).tolist()

    assert kept([0] * 7) == [0, 0, 0, 1, 1, 1, 0]
    assert kept([0, 0, 1, 0, 0, 0, 1]) == [0, 0, 1, 2, 2, 2, 0]


def test_a_store_can_be_emptied_and_filled_again(tmp_path):
    for count in (1, 2):
        whirl.resolve(ROWS[:count], tmp_path)
    assert whirl.resolve(db=tmp_path, remove=ROWS[:2]).headline.endswith("0 records")
    assert not rows_in(tmp_path, "Merged") and not rows_in(tmp_path, "Record")
    assert rows_in(tmp_path, "Successor") == [
        {"entity": 1, "successor": None},
        {"entity": 2, "successor": None},
    ]
    whirl.resolve(ROWS[:1], tmp_path)
    assert entities(tmp_path) == {"p0": 3}


def test_the_same_run_twice_changes_nothing(store):
    batch = written("crm.csv", [ROWS[0] | {"phone": ""}, {"id": "w", **WHOLE}])
    answers, gone = written("a.csv", answer("p1", "p2", "yes")), written("gone.csv", [{"id": "p9"}])
    command = ["resolve", batch, "--db", store, "--answers", answers, "--remove", gone, "--min", 0.6]
    assert "1 added, 1 updated, 1 removed" in run(*command).stderr
    before, again = contents(store), run(*command)
    assert "nothing has changed" in again.stderr and '1 record that the store lacks: "p9"' in again.stderr
    assert contents(store) == before


def test_a_small_run_writes_only_what_is_recent(store):
    before = contents(store)
    whirl.resolve({"leads": [ROWS[3] | {"id": "1"}]}, store)
    after = contents(store)
    kept = sum(len(after[name]) for name in after.keys() & before.keys() if after[name] == before[name])
    assert kept > 0.9 * sum(map(len, after.values()))
    assert entities(store)["1"] == entities(store)["p3"]


def test_a_lost_index_is_built_again(store, tmp_path):
    twin = shutil.copytree(store, tmp_path / "twin")
    shutil.rmtree(twin / "indexes")
    batch = {"crm": [row | {"id": f"n{at}", "phone": None} for at, row in enumerate(ROWS[:9])]}
    assert list(whirl.resolve(batch, twin)) == list(whirl.resolve(batch, store))


def test_answers_are_kept_obeyed_and_can_be_changed(store):
    now = entities(store)
    one, other = [id for id in now if now[id] == Counter(now.values()).most_common(1)[0][0]][:2]
    whirl.resolve(db=store, answers=answer(one, f"crm:{other}", "no") + answer("h0", "p5", "yes"))
    for arguments in ({"table": {"crm": [ROWS[int(one[1:])] | {"id": "copy"}]}}, {"relearn": True}):
        whirl.resolve(db=store, **arguments)
        now = entities(store)
        assert now[one] != now[other] and now["h0"] == now["p5"]
    assert whirl.resolve(db=store, answers=rows_in(store, "Answer")).headline == "nothing has changed"
    with pytest.raises(whirl.WhirlError, match=r"contradict.*an earlier run"):
        whirl.resolve(db=store, answers=answer(one, "h0", "yes") + answer("p5", other, "yes"))
    whirl.resolve(db=store, answers=answer(one, other, "yes") + answer("h0", "p5", "unsure"))
    now = entities(store)
    assert now[one] == now[other] and now["h0"] != now["p5"] and len(rows_in(store, "Answer")) == 1


def test_options_last(tmp_path):
    rows = [row | {"region": "north", "seen": "2020-01-01"} for row in ROWS[:100]]
    whirl.resolve({"crm": rows}, tmp_path, exact="region", ignore="seen", prefer="newest:seen")
    later = rows[0] | {"address": "1 New Street", "seen": "2024-01-01"}
    whirl.resolve({"web": [later | {"id": "a"}, rows[1] | {"id": "b", "region": "south"}]}, tmp_path)
    whirl.resolve({"billing": [rows[2] | {"id": id} for id in "cd"]}, tmp_path, unique="billing")
    now = entities(tmp_path)
    assert now["a"] == now["p0"] and now["b"] != now["p1"] and now["c"] != now["d"]
    assert [row["address"] for row in rows_in(tmp_path, "Merged") if row["entity"] == now["a"]] == [
        "1 New Street"
    ]
    assert [row["learned"] for row in rows_in(tmp_path, "Run")] == [True, False, False]


def test_a_source_with_other_headers_is_paired_by_content(store):
    names = ["ref no", "given", "family", "born", "street", "tel", "mail"]
    rows = [
        dict(zip(names, [at + 1, *list(row.values())[1:]], strict=True)) for at, row in enumerate(ROWS[:40])
    ]
    whirl.resolve({"billing": rows}, store, id="ref no")
    now = entities(store)
    assert sum(now[str(at + 1)] == now[f"p{at}"] for at in range(40)) >= 38


def test_the_relations_agree_after_any_runs(store):
    draw, held = random.Random(0), {row["id"]: row for row in rows_in(store, "Record")}
    for step in range(5):
        batch = [draw.choice(ROWS) | {"id": id} for id in (f"n{step}", f"p{step % 2}", f"n{step // 2}x")]
        gone = [{"id": "n0"}] if step == 3 else None
        whirl.resolve({"crm": batch}, store, remove=gone, id="id")
        held = {id: row for id, row in held.items() if not gone or id != "n0"} | {
            row["id"]: row for row in batch
        }
        records = rows_in(store, "Record")
        assert sorted((row["id"], row["email"]) for row in records) == sorted(
            (id, row["email"]) for id, row in held.items()
        )
        members, replayed = {}, {}
        for row in records:
            members.setdefault(row["entity"], set()).add(f"crm:{row['id']}")
        assert sorted(
            (row["entity"], set(row["ids"].split("; "))) for row in rows_in(store, "Merged")
        ) == sorted(members.items())
        for row in sorted(rows_in(store, "Change"), key=lambda row: row["run"]):
            if row["change"] in ("created", "joined", "removed"):
                replayed[row["id"]] = None if row["change"] == "removed" else row["entity"]
        assert {id: entity for id, entity in replayed.items() if entity} == entities(store)
        assert all(
            row["successor"] in {*members, None} and row["entity"] not in members
            for row in rows_in(store, "Successor")
        )


def test_a_run_that_another_overtakes_is_done_again(store, monkeypatch):
    make = api.Run

    def overtaken(*arguments):
        monkeypatch.setattr(api, "Run", make)
        found = make(*arguments)
        whirl.resolve({"crm": [{"id": "first", **STRANGER}]}, store)
        return found

    monkeypatch.setattr(api, "Run", overtaken)
    whirl.resolve({"crm": [{"id": "second", **STRANGER}]}, store)
    assert entities(store)["first"] == entities(store)["second"]


def test_an_identifier_that_has_never_repeated_is_evidence(tmp_path):
    rows = [
        {"id": at, "name": row["surname"], "website": f"www.site{at}x.example"}
        for at, row in enumerate(ROWS[:60])
    ]
    assert re.search("website +website", whirl.resolve(rows, tmp_path).summary)
