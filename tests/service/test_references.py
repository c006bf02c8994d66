"""Serving files, relations and stores."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pandas as pd
import pytest
import reconciler

import whirl
from tests.linkage.people import table
from tests.service.serving import TOKEN, answer, candidates, command, extended, matched, served

COLUMNS = ["first_name", "surname", "dob", "city", "phone"]


def people(count):
    return [{"id": f"p{at}"} | row for at, row in enumerate(table(COLUMNS, count, duplicates=0)[0])]


def name_of(row):
    return f"{row['first_name']} {row['surname']}"


def test_match_gives_probabilities_and_evidence(firms):
    record = {"name": "Tarn Dairy", "city": "Kendal"}
    first, second = answer(firms.post("/match?limit=2", json=record))["candidates"]
    assert (first["id"], first["name"], first["match"], second["match"]) == ("S5", "Tarn Dairy", True, False)
    assert first["probability"] > 0.9 > second["probability"] and second["record"]["city"] == "Penrith"
    assert [own["evidence"]["city"]["agreement"] for own in (first, second)] == ["equal", "different"]
    assert first["evidence"]["city"]["bits"] > second["evidence"]["city"]["bits"]
    results = answer(firms.post("/match?limit=1", json=[{}, record]))
    assert [[each["id"] for each in own["candidates"]] for own in results] == [[], ["S5"]]


def test_a_file_with_no_key_and_a_name_in_two_columns(tmp_path):
    rows = people(60)
    pd.DataFrame(rows)[COLUMNS].to_csv(tmp_path / "people.txt", sep="|", index=False)
    client, row = served(tmp_path / "people.txt", "--separator", "pipe", "--ignore", "phone"), rows[7]
    assert matched(client, name_of(row)) == matched(client, f"{row['surname']}, {row['first_name']}") == "8"
    assert [(each["name"], each["match"]) for each in candidates(client, "8")] == [(name_of(row), False)]
    assert matched(client, phone=row["phone"]) is None


def test_a_code_that_never_repeats_is_evidence_and_typed_cells_are_text(tmp_path):
    rows = table(["company", "invoice", "amount"], 60, duplicates=0)[0]
    rows[1]["company"] = rows[0]["company"]
    frame = pd.DataFrame(rows).astype({"amount": float}).assign(id=range(100, 160))
    frame.to_parquet(tmp_path / "bills.parquet")
    client = served(tmp_path / "bills.parquet")
    assert matched(client, rows[0]["company"]) is None
    assert matched(client, rows[0]["company"], invoice=rows[1]["invoice"]) == "101"
    assert extended(client, ["101"], "id")["rows"] == {"101": {"id": [{"str": "101"}]}}


def test_the_options_choose_what_is_searched(firms_file):
    assert matched(served(firms_file, "--name", "city"), "Whitby") == "S1"
    client = served(firms_file, "--on", "name", "--exact", "city")
    assert matched(client, "Tarn Dairy", city="Kendal") == "S5"
    assert candidates(client, "Tarn Dairy") == []
    assert matched(served(firms_file, "--min", "1"), "Hollin Rise Bakery") is None


def test_a_file_with_no_rows_has_no_candidates(tmp_path):
    (tmp_path / "none.csv").write_text("id,name\n")
    client = served(tmp_path / "none.csv")
    assert candidates(client, "Acme") == answer(client.get("/suggest/entity?prefix=a"))["result"] == []


def test_faults_at_the_start(firms_file, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    (tmp_path / "twice.csv").write_text("id,name\n1,Ash\n2,Elm\n3,Oak\n3,Yew\n")
    whirl.Database(tmp_path / "db").load("Firm", firms_file)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, status, message in (
            ([], 2, "give a FILE, or --db"),
            (["--db", tmp_path / "db", "--kind", "a=text"], 2, "--kind is for a FILE"),
            (["--db", tmp_path / "db"], 1, "has no entities"),
            (["--db", tmp_path / "empty"], 1, "there is no database"),
            ([tmp_path / "twice.csv"], 1, "is repeated"),
            ([firms_file, "--name", "nmae"], 1, "did you mean `name`"),
            ([firms_file, "--name", "city", "--ignore", "city"], 1, "is not compared"),
            ([firms_file, "--port", taken.getsockname()[1]], 1, "already in use"),
        ):
            result, _ = command(*arguments)
            assert result.exit_code == status and message in result.output
    assert matched(served(tmp_path / "twice.csv", "--ignore", "id"), "Yew") == "4"
    assert not os.listdir(tmp_path / "empty")
    monkeypatch.setattr("whirl.shell.commands.serve.find_spec", lambda name: None)
    assert "whirl-lang[serve]" in command(firms_file)[0].output


def test_a_relation_is_served_as_it_now_is(firms_file, tmp_path):
    database = whirl.Database(tmp_path)
    database.load("Firm", firms_file)
    client = served("Firm", "--db", tmp_path)
    assert matched(client, "Wrenna Flour Mills") == "S2"
    database.load("Firm", {"id": ["T1", "T2"], "name": ["Tarn Dairy", "Ebble Cider Works"]})
    assert (matched(client, "Wrenna Flour Mills"), matched(client, "Tarn Dairy")) == (None, "T1")
    database.drop("Firm")
    assert client.get("/entities/T1").status_code == 503


def test_a_store_is_served_as_the_latest_run_left_it(tmp_path):
    *rows, new, other = people(102)
    whirl.resolve({"crm": [*rows, rows[0] | {"id": "copy"}]}, tmp_path)
    client = served("--db", tmp_path)

    def entity_of(row):
        found = answer(client.post("/match", json=row))["candidates"]
        assert len({each["id"] for each in found}) == len(found)
        return found[0]["id"] if found and found[0]["match"] else None

    def keys_in(id):
        return [each["id"] for each in answer(client.get(f"/entities/{id}"))["records"]]

    first, second, third = map(entity_of, rows[:3])
    assert keys_in(first) == ["p0", "copy"] and matched(client, name_of(rows[0])) == first
    assert entity_of(new) is None

    # A small run writes only the recent layers, so the row that it replaces is still in the index.
    whirl.resolve({"crm": [new, other | {"id": "p1"}]}, tmp_path)
    assert keys_in(entity_of(new)) == [new["id"]] and keys_in(entity_of(other)) == ["p1"]
    assert matched(client, name_of(rows[1])) is None and entity_of(rows[1]) is None
    assert rows[1]["phone"] not in client.get(f"/suggest/entity?prefix={name_of(rows[1])}").text
    assert extended(client, [second], "phone")["rows"][second]["phone"] == [{"str": other["phone"]}]

    answers = [{"left_id": "crm:p0", "right_id": "crm:p2", "same": "yes"}]
    whirl.resolve(db=tmp_path, answers=answers)
    moved = client.get(f"/entities/{third}", follow_redirects=False)
    assert (moved.status_code, moved.json()["successor"]) == (307, first)
    found = answer(client.get(f"/entities/{third}"))
    assert found["id"] == first and {each["id"] for each in found["records"]} == {"p0", "p2", "copy"}
    changes = [(each["run"], each["change"], each["other"]) for each in found["history"]]
    assert changes[0] == (1, "created", None) and (3, "merged", third) in changes
    assert extended(client, [third], "dob")["rows"][third]["dob"] == [{"str": rows[0]["dob"]}]

    gone = entity_of(rows[5])
    whirl.resolve(db=tmp_path, remove={"id": ["p5", "p2"]})
    assert [client.get(path).status_code for path in (f"/entities/{gone}", f"/preview?id={gone}")] == [
        410
    ] * 2
    for row in (rows[5], rows[2]):
        texts = [
            client.post("/match", json=row).text,
            client.get(f"/suggest/entity?prefix={name_of(row)}").text,
            client.get(f"/entities/{first}").text,
            str([candidates(client, name_of(row)), extended(client, [gone, first], "phone")]),
        ]
        assert not any(row["phone"] in text for text in texts)
    assert [client.get(f"/entities/{id}").status_code for id in ("0", "999", "9" * 30, "x")] == [404] * 4

    whirl.resolve(db=tmp_path, remove={"id": [row["id"] for row in (*rows, new)] + ["copy"]})
    assert candidates(client, name_of(rows[0])) == [] and client.get(f"/entities/{first}").status_code == 410


@pytest.mark.filterwarnings("ignore:::reconciler.webutils")
def test_the_real_command_with_a_real_client(firms_file, monkeypatch):
    arguments = [sys.executable, "-m", "whirl", "serve", firms_file, "--port", "0"]
    environment = os.environ | {"WHIRL_TOKEN": TOKEN}
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with subprocess.Popen(
        arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            line = next(line for line in server.stdout if line.startswith("serving"))
            url = line.split()[-1].replace("$WHIRL_TOKEN", TOKEN)
            left = pd.DataFrame({"name": ["Hollin Rise Bakry", "Tarn Dairy"], "town": ["Whitby", "Penrith"]})
            found = reconciler.reconcile(
                left.name, "entity", property_mapping={"city": left.town}, reconciliation_endpoint=url
            )
            assert found[["id", "match", "type_id"]].values.tolist() == [
                ["S1", True, "entity"],
                ["S6", True, "entity"],
            ]
            match = url.replace("reconcile", "match")
            with httpx2.Client(timeout=120) as client, ThreadPoolExecutor(16) as clients:
                answers = clients.map(
                    lambda _: answer(client.post(match, json={"name": "Tarn Dairy"})), range(16)
                )
                assert len(set(map(str, answers))) == 1
                assert client.post(match, content=iter([b" " * 2**16] * 40)).status_code == 413
                assert client.get(url, params={"queries": "Tarn"}).status_code == 400
        finally:
            server.send_signal(signal.SIGTERM)
        assert TOKEN not in line and server.stdout.read() == ""
