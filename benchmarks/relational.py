"""Queries with no similarity, against DuckDB, on generated tables.

    python benchmarks/relational.py

Each side runs as a whole process, from Parquet to Parquet, and the two answers must be equal. Then each runs
within this process, from tables in memory to an Arrow table, on a new database. Run nothing else meanwhile.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from processes import alternate

import whirl

DUCKDB = """
import sys, duckdb
query, output, *files = sys.argv[1:]
for name, path in (file.split("=", 1) for file in files):
    # A recursion would read a view's file again in each round.
    rows = duckdb.read_parquet(path)
    rows.create(name) if "recursive" in query else rows.create_view(name)
duckdb.sql(query).write_parquet(output)
"""


@dataclass(frozen=True)
class Job:
    title: str
    tables: Callable[[np.random.Generator], dict]
    program: str
    sql: str


def intervals(rows, draw):
    """Each holds about five points."""
    lows = draw.integers(0, 100 * rows, rows)
    return {
        "Point": {"id": np.arange(rows), "x": draw.integers(0, 100 * rows, rows)},
        "Span": {"id": np.arange(rows), "low": lows, "high": lows + draw.integers(0, 1000, rows)},
    }


def quotes(rows, draw):
    """No two prices have the same time, since `ASOF` would pick either."""

    def table():
        times = draw.choice(100 * rows, rows, replace=False)
        return {"id": np.arange(rows), "k": draw.integers(0, 3, rows), "t": times}

    return {"Trade": table(), "Price": table()}


def events(rows, draw):
    def table():
        return {"id": np.arange(rows), "day": draw.integers(0, 20_000, rows).astype("datetime64[D]")}

    return {"Sent": table(), "Paid": table()}


def phrases(texts, parts, draw):
    letters = np.array(list("abcdefghiklmnoprstu"))
    words = np.array(["".join(draw.choice(letters, draw.integers(4, 9))) for _ in range(50_000)])
    return {
        "Text": {"id": np.arange(texts), "body": [" ".join(row) for row in draw.choice(words, (texts, 10))]},
        "Part": {"id": np.arange(parts), "word": draw.choice(words, parts)},
    }


def graph(nodes, draw):
    """Islands of 50 nodes, so that the whole closure is 50 times their number."""
    sources = np.arange(nodes).repeat(3)
    return {"Edge": {"a": sources, "b": sources // 50 * 50 + draw.integers(0, 50, len(sources))}}


def tangle(nodes, draw):
    """Most nodes reach most others, so the whole closure would not fit in memory."""
    return {"Edge": {"a": np.arange(nodes).repeat(3), "b": draw.integers(0, nodes, 3 * nodes)}}


def chain(nodes, draw):
    order = draw.permutation(nodes)
    return {"Edge": {"a": order[:-1], "b": order[1:]}}


def sales(rows, customers, draw):
    return {
        "Sale": {
            "id": np.arange(rows),
            "customer": draw.integers(0, customers, rows),
            "amount": draw.integers(1, 10_000, rows),
        },
        "Customer": {
            "id": draw.permutation(customers),
            "city": np.char.add("city ", draw.integers(0, 1000, customers).astype(str)),
        },
    }


BETWEEN = (
    "V(i, j) ?- Point(i, x), Span(j, low, high), low <= x, x <= high.",
    "select p.id, s.id as j from Point p, Span s where x between low and high",
)
AS_OF = (
    "V(i, j) ?- Trade(i, k, a), Price(j, k, b), b <= a top 1 per i by b.",
    "select t.id, p.id as j from Trade t asof join Price p on t.k = p.k and p.t <= t.t",
)
PATH = "Path(a, b) ?- Edge(a, b). Path(a, c) ?- Path(a, b), Edge(b, c). "
REACHED = (
    PATH + "?- Path(7, b).",
    """with recursive Path(b) as (select b from Edge where a = 7
       union select Edge.b from Path, Edge where Path.b = Edge.a) select b from Path""",
)
JOBS = {
    "between": Job("Between, 20,000 × 20,000", partial(intervals, 20_000), *BETWEEN),
    "between-large": Job("Between, 1M × 1M", partial(intervals, 1_000_000), *BETWEEN),
    "as-of": Job("As-of join, 20,000 × 20,000", partial(quotes, 20_000), *AS_OF),
    "as-of-large": Job("As-of join, 1M × 1M", partial(quotes, 1_000_000), *AS_OF),
    "band": Job(
        "Dates within 3 days, 100,000 × 100,000",
        partial(events, 100_000),
        "V(i, j) ?- Sent(i, s), Paid(j, p), abs(p - s) <= 3.",
        "select s.id, p.id as j from Sent s, Paid p where p.day between s.day - 3 and s.day + 3",
    ),
    "contains": Job(
        "`contains`, 50,000 texts × 2,000 words",
        partial(phrases, 50_000, 2000),
        "V(i, j) ?- Text(i, body), Part(j, word), contains(body, word).",
        "select t.id, p.id as j from Text t, Part p where contains(body, word)",
    ),
    "reach-few": Job("Reachability from a constant, 50 of 100,000 nodes", partial(graph, 100_000), *REACHED),
    "reach-most": Job("Reachability from a constant, most of 2M nodes", partial(tangle, 2_000_000), *REACHED),
    "chain": Job(
        "Closure of a chain of 3,000",
        partial(chain, 3000),
        PATH,
        """with recursive Path(a, b) as (select a, b from Edge
           union select Path.a, Edge.b from Path, Edge where Path.b = Edge.a) select a, b from Path""",
    ),
    "group": Job(
        "Equality join and group, 20M × 1M",
        partial(sales, 20_000_000, 1_000_000),
        "V(city, count(), sum(amount)) ?- Sale(customer: c, amount: amount), Customer(c, city).",
        """select city, count(*), sum(amount)::bigint from Sale, Customer
           where customer = Customer.id group by city""",
    ),
}


def rows_in(path, width=None):
    table = pq.read_table(path)
    columns = [column.cast(pa.string()) if column.type == pa.large_string() else column for column in table]
    names = [str(place) for place in range(width or len(columns))]
    return pa.table(columns[: len(names)], names).sort_by([(name, "ascending") for name in names])


def as_processes(job, tables, folder, rounds):
    files = [f"{name}={folder / name}.parquet" for name in tables]
    for name, table in tables.items():
        pq.write_table(table, folder / f"{name}.parquet")
    ours, theirs = folder / "whirl.parquet", folder / "duckdb.parquet"
    loads = [f"--load={file}" for file in files]
    commands = {
        "whirl": [sys.executable, "-m", "whirl", "run", "-q", *loads, "-e", job.program, "-o", ours],
        "duckdb": [sys.executable, "-c", DUCKDB, job.sql, theirs, *files],
    }
    costs = alternate(commands, rounds, patience=20)
    expected = rows_in(theirs)
    if not len(expected) or not rows_in(ours, expected.num_columns).equals(expected):
        sys.exit(f"the answers differ: {job.title}")
    return costs["whirl"], costs["duckdb"]


def whirl_seconds(job, tables):
    database = whirl.Database()
    for name, table in tables.items():
        database.load(name, table)
    started = time.perf_counter()
    database.query(job.program).to_arrow()
    return time.perf_counter() - started


def duckdb_seconds(job, tables):
    with duckdb.connect() as database:
        for name, table in tables.items():
            database.from_arrow(table).create(name)
        started = time.perf_counter()
        database.sql(job.sql).to_arrow_table()
        return time.perf_counter() - started


def median_of(seconds, rounds, patience=2):
    times = []
    while len(times) < rounds and sum(times) < patience:
        times.append(seconds())
    return statistics.median(times)


def compare(job, folder, rounds):
    tables = {name: pa.table(columns) for name, columns in job.tables(np.random.default_rng(0)).items()}
    # This compiles the kernels, and loads them here.
    whirl_seconds(job, {name: table[:1000] for name, table in tables.items()})
    inner = [median_of(partial(side, job, tables), rounds) for side in (whirl_seconds, duckdb_seconds)]
    ours, theirs = as_processes(job, tables, folder, rounds)
    times = [f"{cost.seconds:.2f} s" for cost in (ours, theirs)]
    ratios = [f"{ratio:.2f}×" for ratio in (ours.seconds / theirs.seconds, inner[0] / inner[1])]
    memories = [f"{cost.megabytes:,.0f} MB" for cost in (ours, theirs)]
    return f"| {' | '.join([job.title, *times, *ratios, *memories])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    print(f"DuckDB {duckdb.__version__}. A ratio is WHIRL's time over DuckDB's.\n")
    print("| Query | WHIRL | DuckDB | Ratio | Ratio in process | WHIRL's memory | DuckDB's memory |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.jobs or JOBS:
            print(compare(JOBS[name], Path(folder), options.rounds), flush=True)


if __name__ == "__main__":
    main()
