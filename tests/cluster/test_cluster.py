"""Where the work happens, and what a user sees when a cluster fails."""

import os
import signal
import time

import dask.config
import pytest
from click.testing import CliRunner
from distributed import Client, Status

import whirl
from tests.cluster.conftest import local_cluster
from tests.linkage.people import table
from tests.linkage.running import COLUMNS, written
from tests.properties.test_medium_tables import zipf_tables
from whirl.cluster import clients, collective, spreading
from whirl.linkage import measure, pipeline, records
from whirl.linkage.peers import Peers
from whirl.shell.cli import main
from whirl.similarity.tfidf import inverted
from whirl.support.runtime import Runtime, Tuning

JOIN = "?- A(id: i, name: x) ∧ B(id: j, name: y) ∧ x ~[chars] y top 2 per i"
TABLES = zipf_tables(1, A=200, B=600)


def database(client=None, chunk_probes=32, **options):
    db = whirl.Database(client=client, **options)
    db._tuning = Tuning(chunk_probes=chunk_probes)
    for name, columns in TABLES.items():
        db.load(name, columns)
    return db


def sharded():
    return dask.config.set({"whirl.shard-size": "100kB"})


def shards_by_worker(client):
    return [{key for key in keys if key.startswith("build_shard")} for keys in client.has_what().values()]


def until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def invoke(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input, catch_exceptions=False)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, own in TABLES.items():
        lines = (f"{text or ''},{size}\n" for text, size in zip(own["name"], own["size"], strict=True))
        (tmp_path / f"{name}.csv").write_text("name,size\n" + "".join(lines))


def test_an_index_reaches_each_worker_once_and_goes_with_its_relation(client):
    def copies_made(dask_worker):
        return [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]

    earlier = set().union(*shards_by_worker(client))
    db = database(client)
    assert list(db.query(JOIN)) == list(db.query(JOIN)) == list(database().query(JOIN))
    one, other = (held - earlier for held in shards_by_worker(client))
    assert len(one) == 1 and one == other
    assert sum(key in one for keys in client.run(copies_made).values() for key in keys) == 1
    db.drop("B")
    until(lambda: not one & set().union(*shards_by_worker(client)))


def test_shards_are_built_on_the_workers_alone(client, monkeypatch):
    search = '?- B(name: y) ∧ y ~[chars] "bakerson" top 5'
    expected = [list(database().query(text)) for text in (JOIN, search)]
    earlier = set().union(*shards_by_worker(client))
    monkeypatch.delattr(inverted, "build_index")
    db = database(client, chunk_probes=100)
    with sharded():
        assert [list(db.query(text)) for text in (JOIN, search)] == expected
    held = [keys - earlier for keys in shards_by_worker(client)]
    assert all(held) and len(set().union(*held)) > 2


def test_a_search_of_a_small_index_stays_on_the_client(client, monkeypatch):
    monkeypatch.delattr(spreading, "Shards")
    assert len(database(client).query('?- B(name: y) ∧ y ~[chars] "bakerson" top 5')) == 5


def test_the_workers_count_their_work(client):
    plan = f"explain analyze {JOIN}"
    counts = [
        [word for word in db.query(plan).plan.split(", ") if "pairs" in word or "postings" in word]
        for db in (database(), database(client))
    ]
    assert counts[0] and counts[0] == counts[1]


def test_cancelled_shards_are_built_again(client):
    db = database(client, chunk_probes=1000)
    expected = list(db.query(JOIN))
    client.cancel([spreading.Future(key, client) for key in set().union(*shards_by_worker(client))])
    assert list(db.query(JOIN)) == expected


@pytest.mark.parametrize(
    "arguments",
    [
        ["join", "A.csv", "B.csv", "--on", "name", "--exact", "size"],
        ["dedupe", "A.csv", "--on", "name"],
        ["run", "--load", "A=A.csv", "-e", "?- A(name: x), A(name: y), x ~ y top 9"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_commands(client, files, arguments, monkeypatch):
    expected = invoke(*arguments)
    monkeypatch.delattr(inverted, "build_index")
    done = invoke(*arguments, "--scheduler", client.scheduler.address)
    assert (done.exit_code, done.stdout_bytes, done.stderr) == (0, expected.stdout_bytes, expected.stderr)


def test_a_database_on_disk(client, tmp_path):
    expected = list(database(path=tmp_path / "db").query(JOIN))
    with sharded():
        assert list(whirl.Database(tmp_path / "db", client=client).query(JOIN)) == expected


@pytest.mark.parametrize(("task", "names"), [(whirl.join, "AB"), (whirl.dedupe, "A")], ids=["join", "dedupe"])
def test_a_task_takes_a_client(client, task, names, monkeypatch):
    tables = [TABLES[name] for name in names]
    expected = list(task(*tables, on="name"))
    monkeypatch.delattr(inverted, "build_index")
    assert list(task(*tables, on="name", client=client)) == expected


def test_the_prompt_takes_a_scheduler(client, files, monkeypatch):
    program = 'load A from "A.csv". ?- A(name: x), A(name: y), x ~ y top 9'
    expected = invoke("repl", input=program)
    monkeypatch.delattr(inverted, "build_index")
    done = invoke("repl", "--scheduler", client.scheduler.address, input=program)
    assert (done.exit_code, done.stdout) == (0, expected.stdout)


def test_another_version_on_the_workers(client, monkeypatch):
    monkeypatch.setattr(whirl, "__version__", "0.0")
    with pytest.raises(whirl.WhirlError, match=r"this is WHIRL 0\.0, but the worker .* has \d"):
        database(client)


def test_a_closed_client(client):
    with Client(client.scheduler.address, set_as_default=False) as other:
        db = database(other)
    with pytest.raises(whirl.WhirlError, match="client is closed"):
        db.query(JOIN)


def test_a_bad_shard_size(client):
    with dask.config.set({"whirl.shard-size": "big"}), pytest.raises(whirl.WhirlError, match='be "big"'):
        database(client).query(JOIN)


def test_a_worker_killed_in_mid_join(client):
    """It holds the only copy of its shards, and tasks are still to be sent."""
    victims, killed_at = list(client.run(os.getpid).values())[:1], []

    def progress(stage, done, total):
        if stage == "matching" and done and victims:
            os.kill(victims.pop(), signal.SIGKILL)
            killed_at.append(done / total)

    with sharded():
        found = database(client, chunk_probes=4, progress=progress).query(JOIN)
    assert killed_at[0] < 0.5
    assert list(found) == list(database().query(JOIN))
    client.wait_for_workers(2)


@pytest.mark.parametrize("fatal", [None, "sending rows", "matching on the workers", "writing"])
def test_the_workers_share_a_whole_dedupe_and_one_may_die(client, fatal, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "PROFILED_ROWS", 100)
    monkeypatch.setattr(pipeline, "_ROWS_SENT", 64)
    arguments = ["dedupe", written(tmp_path / "people.csv", table(COLUMNS, 400, 0.3)[0]), "--quiet"]
    expected, victims = invoke(*arguments), [client.run(os.getpid)[max(client.nthreads())]]

    def report(run, stage, done=0, total=0):
        if stage == fatal and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(Runtime, "report", report)
    monkeypatch.delattr(measure, "fit")
    done = invoke(*arguments, "--scheduler", client.scheduler.address)
    assert (done.exit_code, done.stdout_bytes, done.stderr) == (0, expected.stdout_bytes, "")
    assert bool(victims) == (fatal is None)
    client.wait_for_workers(2)


def test_a_fault_on_one_worker_stops_the_others(client):
    def work(rank, count, exchange, parts):
        def task(number, peers):
            if rank and not number:
                raise whirl.WhirlError("it went wrong")
            return peers.sum(1)

        return list(Peers(rank, count, exchange).map(task, range(3)))

    with pytest.raises(whirl.WhirlError, match="it went wrong"):
        list(spreading.Cluster(client).map_together(work, lambda: iter("ab"), 2))
    until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.long_running)).values()))


def test_a_worker_that_stays_short_of_memory_is_reported(client, monkeypatch):
    def set_status(name, dask_worker):
        dask_worker.status = Status[name]

    monkeypatch.setattr(collective, "_LONGEST_PAUSE", 0)
    client.run(lambda dask_worker: dask_worker.periodic_callbacks["memory_monitor"].stop())
    client.run(set_status, "paused")
    try:
        with pytest.raises(whirl.WhirlError, match="a task failed") as caught:
            list(spreading.Cluster(client).map_together(print, lambda: iter("ab"), 2))
    finally:
        client.run(set_status, "running")
    assert "lack memory" in caught.value.hint


def failure(address):
    with dask.config.set({"whirl.connect-timeout": "0.3s"}):
        done = invoke("run", "-e", "A(1). ?- A(x)", "--scheduler", address)
    assert (done.exit_code, done.stdout) == (1, "")
    return done.stderr


def test_an_unreachable_scheduler():
    with local_cluster(n_workers=0) as stopped:
        address = stopped.scheduler_address
    assert f'no Dask scheduler answered at "{address}"' in failure(address)


def test_a_scheduler_that_is_lost():
    with local_cluster(n_workers=0) as cluster, Client(cluster, timeout=1, set_as_default=False) as client:
        db = database(client, progress=lambda stage, *_: stage == "waiting for workers" and cluster.close())
        with pytest.raises(whirl.WhirlError, match="scheduler was lost"):
            db.query(JOIN)


def test_a_timeout_ends_the_wait_for_a_cluster():
    with local_cluster(n_workers=0) as cluster, Client(cluster, set_as_default=False) as client:
        stages = []
        db = database(client, progress=lambda stage, *_: stages.append(stage))
        while "waiting for workers" not in stages:
            with pytest.raises(whirl.WhirlError, match="ran out of time"):
                db.query(JOIN, timeout=0.5)


def test_a_task_gives_up_when_its_client_has(client, monkeypatch):
    sent, submit = [], spreading._submit
    monkeypatch.setattr(spreading, "_submit", lambda *given: sent.append(given[2:]) or submit(*given))
    assert list(database(client).query(JOIN, timeout=600)) == list(database().query(JOIN))
    (build, *items), (search, _, request, is_part, seconds) = sent[:2]
    assert 0 < seconds < 601
    assert search(build(*items), request, is_part, seconds) is not None
    assert search(build(*items), request, is_part, 0) is None


def test_a_scheduler_with_no_workers():
    with local_cluster(n_workers=0) as cluster:
        assert "has no workers" in failure(cluster.scheduler_address)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://127.0.0.1:port", "127.0.0.1:99999"])
def test_not_an_address(address, monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it tried to connect"))
    assert "is not a scheduler's address" in failure(address)


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(clients, "find_spec", lambda name: None)
    assert "whirl-lang[cluster]" in failure("")


def test_a_client_that_is_none():
    with pytest.raises(whirl.WhirlError, match="is a Dask client, not a str"):
        whirl.Database(client="a scheduler")
