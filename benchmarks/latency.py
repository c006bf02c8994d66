"""One warm search beside bm25s; a search after an append; and how matching on several columns grows.

    pip install -e . -r benchmarks/requirements.txt
    python benchmarks/latency.py DATA

DATA/scale/companies.csv.gz has a column `name` of a million names, and people are made from those of
DATA/dedupe/historical_50k. Each line of the table comes from processes of its own, and has their peak memory.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from processes import run_once

SEARCH = "?- C(@row: i, name: n) ∧ n ~ $q top 10"
PROBES, ROUNDS, APPENDS, COPIES = 500, 5, 25, 5000
COLUMNS = ["first_name", "surname", "dob", "birth_place"]
ON = [*(f"--on={name}" for name in COLUMNS), "--similarity=mixed"]
WEIGHTS = {"": [], ", `--weight first_name=0.5`": ["--weight", "first_name=0.5"]}


def seconds_of(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def each_of(searches, texts):
    """The median seconds for a text, after a round that warms up."""
    rounds = [
        {name: seconds_of(search, texts) for name, search in searches.items()} for _ in range(ROUNDS + 1)
    ]
    return {name: statistics.median(each[name] for each in rounds[1:]) / len(texts) for name in searches}


def database_of(names):
    import whirl

    db = whirl.Database()
    db.load("C", {"name": names})
    return db


def by_whirl(names, texts):
    db = database_of(names)
    searches = {"query": lambda texts: [list(db.query(SEARCH, {"q": text})) for text in texts]}
    if hasattr(db, "prepare"):
        search = db.prepare(SEARCH)
        searches["one"] = lambda texts: [list(search.query({"q": text})) for text in texts]
        searches["many"] = lambda texts: list(map(list, search.query_many({"q": text} for text in texts)))
    return each_of(searches, texts)


def by_bm25s(names, texts):
    import bm25s
    import numba
    import Stemmer

    stemmer, peer = Stemmer.Stemmer("english"), bm25s.BM25(backend="numba")

    def tokens(texts):
        return bm25s.tokenize(texts, stopwords=None, stemmer=stemmer, return_ids=False, show_progress=False)

    def search(texts, threads=0):
        found = peer.retrieve(tokens(texts), k=10, show_progress=False, n_threads=threads)
        return [[names[row] for row in rows] for rows in found.documents]

    peer.index(tokens(names), show_progress=False)
    searches = {
        "one": lambda texts: [search([text]) for text in texts],
        "many": lambda texts: search(texts, numba.get_num_threads()),
    }
    return each_of(searches, texts)


def after_appends(names, texts):
    """Each append is of one row, and is followed by one search, for a text that was also timed warm."""
    db, asked = database_of(names), texts[:APPENDS]

    def search(text):
        return list(db.query(SEARCH, {"q": text}))

    warm = each_of({"warm": lambda texts: list(map(search, texts))}, asked)
    appends, searches = zip(
        *(
            (seconds_of(db.append, "C", [{"name": name}]), seconds_of(search, text))
            for name, text in zip(texts[-APPENDS:], asked, strict=True)
        ),
        strict=True,
    )
    return warm | {"append": statistics.mean(appends), "search": statistics.mean(searches)}


WORKERS = {work.__name__: work for work in (by_whirl, by_bm25s, after_appends)}


def work(name, source, target):
    names = pa.csv.read_csv(source)["name"].to_pylist()
    Path(target).write_text(json.dumps(WORKERS[name](names[:-PROBES], names[-PROBES:])))


def people(data, count):
    """Each column of a person is that of another real one, as one of that one's records spells it."""
    folder, draw = data / "dedupe" / "historical_50k", np.random.default_rng(0)
    records, truth = (pa.csv.read_csv(folder / f"{name}.csv.gz") for name in ("records", "truth"))
    records = records.join(truth, "id").sort_by([(truth.column_names[1], "ascending"), ("id", "ascending")])
    _, starts, sizes = np.unique(records[truth.column_names[1]], return_index=True, return_counts=True)
    persons, columns = draw.integers(0, count, count), {}
    for name in COLUMNS:
        real = draw.integers(0, len(starts), count)[persons]
        columns[name] = records[name].take(starts[real] + draw.integers(0, sizes[real]))
    return pa.table(columns)


class Benchmark:
    def __init__(self, names, folder, earlier):
        self.names, self.folder = names, Path(folder)
        self.earlier = earlier and ["env", "-C", earlier, "PYTHONPATH=.", sys.executable]

    def line(self, title, ours, other, ratio, megabytes):
        print(f"| {title} | {ours} | {other} | **{ratio:.1f}×** | {megabytes} |", flush=True)

    def measured(self, worker, count, python=None):
        """The probes are the last names of the file."""
        source, target = self.folder / "names.csv", self.folder / "seconds.json"
        indexed = self.names[: min(count, len(self.names) - PROBES)]
        pa.csv.write_csv(pa.concat_tables([indexed, self.names[-PROBES:]]), source)
        cost = run_once([*(python or [sys.executable]), __file__, "work", worker.__name__, source, target])
        return json.loads(target.read_text()), f"{cost.megabytes:,.0f}"

    def peak_before(self, worker, count):
        return f" (before: {self.measured(worker, count, self.earlier)[1]})" if self.earlier else ""

    def searches(self, count):
        (ours, peak), (theirs, their_peak) = (self.measured(worker, count) for worker in (by_whirl, by_bm25s))
        peaks = f"{peak}{self.peak_before(by_whirl, count)} / {their_peak}"
        for title, kind, peer in (
            ("prepared", "one", "one"),
            ("`db.query`", "query", "one"),
            ("`query_many`", "many", "many"),
        ):
            times = micros(ours[kind]), f"bm25s, {micros(theirs[peer])}"
            self.line(f"A search of {count:,} names, {title}", *times, theirs[peer] / ours[kind], peaks)

    def appends(self, count):
        seconds, peak = self.measured(after_appends, count)
        title = f"A warm search of {count:,} names"
        other = (
            f"one after an append, {micros(seconds['search'])}; the append takes {micros(seconds['append'])}"
        )
        self.line(
            title,
            micros(seconds["warm"]),
            other,
            seconds["search"] / seconds["warm"],
            peak + self.peak_before(after_appends, count),
        )

    def growth(self, everyone):
        """A join is of one half of the people with the other. A first run warms the caches."""
        commands, rows = {"dedupe": [], "join": []}, len(everyone[-1])
        for table in everyone:
            count = len(table)
            files = [self.folder / f"{part}-{count}.csv" for part in ("all", "left", "right")]
            for part, file in zip((table, table[: count // 2], table[count // 2 :]), files, strict=True):
                pa.csv.write_csv(part, file)
            for task, inputs in (("dedupe", files[:1]), ("join", files[1:])):
                commands[task].append(
                    ["-m", "whirl", task, *inputs, *ON, "-o", self.folder / "out.parquet", "--quiet"]
                )
        for task, sizes in commands.items():
            for title, weight in WEIGHTS.items():
                _, small, large = (
                    run_once([sys.executable, *command, *weight]) for command in [sizes[0], *sizes]
                )
                peaks = f"{small.megabytes:,.0f} / {large.megabytes:,.0f}"
                if self.earlier:
                    before = run_once([*self.earlier, *sizes[0], *weight])
                    peaks = peaks.replace(" /", f" (before: {before.megabytes:,.0f}) /")
                times = f"{small.seconds:.1f} s", f"{rows:,} people, {large.seconds:.1f} s"
                self.line(
                    f"`{task}` of {rows // 10:,} people on four columns{title}",
                    *times,
                    large.seconds / small.seconds,
                    peaks,
                )

    def copies(self, table):
        """Both sides have half of the people, and many copies of the first."""
        costs, files = [], [self.folder / f"{side}.csv" for side in ("left", "right")]
        for count in (COPIES // 10, COPIES // 10, COPIES):
            for half, file in zip(np.array_split(np.arange(len(table)), 2), files, strict=True):
                pa.csv.write_csv(table.take(np.append(half, np.zeros(count, int))), file)
            costs.append(run_once([sys.executable, "-m", "whirl", "join", *files, "--one-to-one", "--quiet"]))
        _, few, many = costs
        self.line(
            f"The learned `join --one-to-one` with {COPIES // 10:,} copies",
            f"{few.seconds:.1f} s",
            f"{COPIES:,} copies, {many.seconds:.1f} s",
            many.seconds / few.seconds,
            f"{few.megabytes:,.0f} / {many.megabytes:,.0f}",
        )


def micros(seconds):
    return f"{seconds * 1e6:,.0f} µs"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--names", type=int, nargs="*", default=[20_000, 1_000_000], help="the sizes to search"
    )
    parser.add_argument(
        "--rows", type=int, default=200_000, help="the size to append to, and the larger to match"
    )
    parser.add_argument(
        "--earlier", help="a checkout of an earlier version, for its peak memory; this is slow"
    )
    given = parser.parse_args()
    names = pa.csv.read_csv(given.data / "scale" / "companies.csv.gz").select(["name"])
    print("| Work | Time | Compared with | Its time over the first | Peak MB: first / other |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(names, folder, given.earlier)
        for count in given.names:
            benchmark.searches(count)
        benchmark.appends(given.rows)
        benchmark.growth([people(given.data, count) for count in (given.rows // 10, given.rows)])
        benchmark.copies(people(given.data, 2000))


if __name__ == "__main__":
    work(*sys.argv[2:]) if sys.argv[1:2] == ["work"] else main()
