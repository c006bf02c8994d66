"""A dedupe that peers share gives what one process does. Here the peers are threads."""

import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.linkage.running import run
from training.generator import generate, people
from whirl.linkage import pipeline, records
from whirl.linkage.blocking import candidates
from whirl.linkage.scoring import omissions, scorer
from whirl.support.runtime import Runtime


class Threads:
    """A back end that counts the jobs which it has shared."""

    def __init__(self, count):
        self.count, self.jobs = count, 0

    def __call__(self, index, is_join):
        return index

    def map(self, work, tasks):
        return map(work, tasks)

    def map_together(self, work, parts, size):
        parts, count, letters = list(parts()), min(self.count, size), {}
        self.jobs += 1

        def take_part(rank):
            def exchange(name, given):
                for other, part in enumerate(given):
                    letters.setdefault((name, rank, other), Future()).set_result(part)
                return [
                    letters.setdefault((name, other, rank), Future()).result(30) for other in range(count)
                ]

            return work(rank, count, exchange, parts[size * rank // count : size * (rank + 1) // count])

        with ThreadPoolExecutor(count) as pool:
            return [outcome for own in pool.map(take_part, range(count)) for outcome in own]


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(records, "PROFILED_ROWS", 150)
    monkeypatch.setattr(records, "_RECORDS_PER_TASK", 200)
    monkeypatch.setattr(pipeline, "_ROWS_SENT", 64)
    monkeypatch.setattr(scorer, "_PILOT", 120)
    monkeypatch.setattr(omissions, "_MOST_PAIRS", 100)
    for name, value in {"_POSTINGS": 1, "_POSTINGS_EACH": 40, "_PAIRS": 300, "_GLANCE": 200}.items():
        monkeypatch.setattr(candidates, name, value)


def alone_and_shared(source, *options, count=3, jobs=1):
    """Asserts that the rows, the model and the remarks are the same."""
    found, backend = [], Threads(count)
    for name, runtime in (("alone", Runtime()), ("shared", Runtime(backend=backend))):
        with runtime.active():
            outcome = run("dedupe", source, "-o", f"{name}.csv", "--save-model", f"{name}.json", *options)
        assert outcome.exit_code == 0, outcome.output
        # What agreement is worth comes from a sample of the pairs.
        remarks = re.sub(r" *-?[\d.]+ bits", "", outcome.stderr)
        found.append([Path(f"{name}.csv").read_text(), Path(f"{name}.json").read_text(), remarks])
    assert backend.jobs == jobs
    assert found[0] == found[1]
    return found[0][0]


def saved(frame):
    frame.to_parquet("table.parquet")
    return "table.parquet"


@pytest.mark.parametrize("count", [1, 2, 5])
def test_any_number_of_peers(count):
    alone_and_shared(saved(people(600, 0.3).left), count=count)


@pytest.mark.parametrize("seed", range(8))
def test_generated_tables(seed):
    table = next(each for at in range(100) if (each := generate(100 * seed + at, 400)).right is None)
    alone_and_shared(saved(table.left))


def test_a_table_that_needs_more_candidates():
    alone_and_shared(saved(people(600, 0.8, regulars=30).left))


def test_blank_rows_copies_and_a_large_group():
    frame = people(500, 0.3).left.drop(columns="id")
    frame.iloc[::7] = ""
    frame.iloc[1::4] = frame.iloc[1].to_numpy()
    frame.loc[1::8, "email"] = [f"box{at}@example.org" for at in range(len(frame[1::8]))]
    rows = alone_and_shared(saved(frame.assign(id=range(len(frame)))), "--min", "0.7")
    assert max(int(line.split(",")[-3]) for line in rows.splitlines()[1:]) >= 125


@pytest.mark.parametrize("cells", [["a", " a", "b", None], [1.0, 2.5, None]])
def test_exact_columns(cells):
    frame = people(500, 0.5).left
    frame["region"] = (cells * len(frame))[: len(frame)]
    alone_and_shared(saved(frame), "--exact", "region")


def test_a_model_that_answers_have_corrected():
    source = saved(people(500, 0.3).left)
    model = Path("model.json")
    assert run("dedupe", source, "-o", "first.csv", "--save-model", model).exit_code == 0
    correction = '{"constant": 5, "odds": 0.6, "columns": [0, 0, 0, 0, 0, 0, 0, 0]}'
    model.write_text(model.read_text().replace('"correction": null', f'"correction": {correction}'))
    assert alone_and_shared(source, "--model", model) != Path("first.csv").read_text()


@pytest.mark.parametrize("last_type", [pa.int64(), pa.string()])
def test_partitions(last_type):
    frame = people(450, 0.3).left.astype({"id": int})
    for number, kind in enumerate((pa.int64(), pa.int64(), last_type)):
        (folder := Path("parts", f"batch={number}")).mkdir(parents=True)
        part = pa.Table.from_pandas(frame[150 * number : 150 * (number + 1)], preserve_index=False)
        pq.write_table(part.set_column(0, "id", part["id"].cast(kind)), folder / "rows.parquet")
    assert alone_and_shared("parts", "--ignore", "batch").count("\n") == 451


def test_a_table_with_no_candidates():
    pq.write_table(pa.table({"code": [f"k{at * 7919:x}z" for at in range(200)]}), "table.parquet")
    alone_and_shared("table.parquet", "--kind", "code=code")


def test_a_source_or_a_column_that_the_sample_lacks():
    frame = people(400, 0.3).left.assign(source=["crm", "shop"] * 200, passport="")
    unseen = sorted(set(range(400)) - set(records.sample_of(400)))[:3]
    frame.loc[unseen, "passport"] = "X1234567"
    assert "(empty)" not in run("dedupe", saved(frame.drop(columns="source")), "-o", "out.csv").stderr
    frame.loc[unseen, "source"] = "vip"
    assert run("dedupe", saved(frame), "--unique", "vip", "-o", "out.csv").exit_code == 0


def test_a_code_that_repeats_only_outside_the_sample_is_no_key():
    frame = people(600, 0).left
    frame["licence"] = [f"{at * 7919 % 10**6:06}-{at % 97:02}" for at in range(len(frame))]
    assert "licence (a key)" in run("dedupe", saved(frame), "-o", "out.csv").stderr
    one, other = sorted(set(range(600)) - set(records.sample_of(600)))[:2]
    frame.loc[one, "licence"] = frame.loc[other, "licence"]
    assert "ignored: id (a key)\n" in run("dedupe", saved(frame), "-o", "out.csv").stderr


@pytest.mark.parametrize(("rows", "options"), [(150, ()), (300, ("--merge",)), (300, ("--source", "system"))])
def test_the_client_keeps_a_job_that_is_small_or_needs_the_rows(rows, options):
    frame = people(rows, 0.3).left
    alone_and_shared(saved(frame.assign(system=["crm", "shop"] * (rows // 2))), *options, jobs=0)
