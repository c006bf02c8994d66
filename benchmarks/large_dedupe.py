"""`whirl dedupe` of millions of invented people, on this machine's threads and on a local Dask cluster.

    pip install -e ".[cluster]" -r benchmarks/requirements.txt
    PYTHONPATH=. python benchmarks/large_dedupe.py FOLDER 1000000 10000000
    PYTHONPATH=. python benchmarks/large_dedupe.py FOLDER 1000000 4000000 --workers 2

Each table is generated once, as Parquet partitions in FOLDER. Each figure is of one whole process. A
cluster's output must be that of the threads, byte for byte, also when a worker is killed halfway.
"""

import argparse
import filecmp
import os
import resource
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from processes import run_once

from training.generator import people
from training.labelled import f1, group_counts

PARTITION = 250_000


def write_people(rows, folder, group):
    case = people(rows, 0.5, regulars=rows // 2 // group) if group else people(rows)
    folder.mkdir(parents=True, exist_ok=True)
    for start in range(0, rows, PARTITION):
        case.left[start : start + PARTITION].to_parquet(folder / f"{start:010}.parquet", index=False)
    np.save(folder.with_suffix(".npy"), case.entities[0])


def table_of(rows, folder, group=None):
    if not (path := folder / f"people-{rows}{f'-by-{group}' if group else ''}").with_suffix(".npy").exists():
        # The generator's memory goes with its process.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_people, rows, path, group).result()
    return path


def dedupe(table, output, *options):
    return run_once([sys.executable, "-m", "whirl", "dedupe", table, "-o", output, "--quiet", *options])


def on_cluster(table, expected, workers, kills):
    """The client's cost, and the largest worker's peak memory."""
    from distributed import LocalCluster

    output = expected.with_name("spread.parquet")
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        cluster.get_client() as client,
    ):
        options = "--scheduler", cluster.scheduler_address
        cost = dedupe(table, output, *options)
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        is_same = filecmp.cmp(output, expected, shallow=False)
        if kills:
            victim = max(client.run(os.getpid).values())
            threading.Timer(cost.seconds / 2, os.kill, (victim, signal.SIGKILL)).start()
            output.unlink()
            print(f"with a worker killed: {dedupe(table, output, *options).seconds:.1f} s", file=sys.stderr)
            is_same &= filecmp.cmp(output, expected, shallow=False)
    if not is_same:
        sys.exit("the outputs differ")
    return cost, max(peaks.values())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--workers", type=int, help="also on so many workers, of one thread each")
    parser.add_argument("--serial", action="store_true", help="also on one thread")
    parser.add_argument("--group", type=int, help="half the rows are further records, about so many a person")
    given = parser.parse_args()
    tables = [table_of(rows, given.folder, given.group) for rows in given.rows]
    output = given.folder / "groups.parquet"
    dedupe(table_of(20_000, given.folder), output)  # compiles the kernels
    print("| Rows | On | Seconds | Peak MB | |\n| --- | --- | --- | --- | --- |")
    for rows, table in zip(given.rows, tables, strict=True):
        cost = dedupe(table, output)
        groups = pd.read_parquet(output, columns=["group"]).group.to_numpy()
        score = f1(*group_counts(groups, np.load(table.with_suffix(".npy"))))
        found = {"Threads": (cost, f"F1 {score:.1f}")}
        if given.serial:
            found["One thread"] = dedupe(table, output, "--threads", "1"), ""
        if given.workers:
            cost, peak = on_cluster(table, output, given.workers, kills=rows == given.rows[0])
            found["Workers"] = cost, f"{peak:,.0f} MB on a worker"
        for name, (cost, remark) in found.items():
            print(
                f"| {rows:,} | {name} | {cost.seconds:.1f} | {cost.megabytes:,.0f} | {remark} |", flush=True
            )


if __name__ == "__main__":
    main()
