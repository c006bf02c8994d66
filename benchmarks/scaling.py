"""The figures of docs/performance.md: `python benchmarks/scaling.py DATA cluster` or `... DATA memory`.

DATA holds scale/companies.csv.gz, a million rows of `id,name`. Each figure is of a whole `whirl join`.
"""

import argparse
import filecmp
import gzip
import sys
import tempfile
from itertools import islice
from pathlib import Path

from processes import alternate, run_once

MILLION = 1_000_000
SHARDED = "DASK_WHIRL__SHARD_SIZE=400MB"


def write_rows(data, path, start, stop, copies=1):
    with open(path, "wb") as target:
        target.write(b"id,name\n")
        for copy in range(1, copies + 1):
            with gzip.open(data / "scale" / "companies.csv.gz") as source:
                target.writelines(b"%d-%s" % (copy, line) for line in islice(source, start + 1, stop + 1))
    return path


def join(left, right, output, *options):
    return [sys.executable, "-m", "whirl", "join", left, right, "--on", "name", "-q", "-o", output, *options]


def memory(data, folder, arguments):
    right = write_rows(data, folder / "right.csv", 0, 100_000)
    options = ["--similarity", "words", "--min", "0.9", "--keep-unmatched", "--threads", "2"]
    # Compiling the kernels takes more memory than the join.
    run_once(join(right, right, folder / "out.csv", *options))
    print("| Left rows | Left file | Peak memory |\n| --- | --- | --- |")
    for copies in (1, 10):
        left = write_rows(data, folder / "left.csv", 0, MILLION, copies)
        cost = run_once(join(left, right, folder / "out.csv", *options))
        size = left.stat().st_size / 2**20
        print(f"| {copies}M | {size:.0f} MB | {cost.megabytes:.0f} MB |", flush=True)


def cluster(data, folder, arguments):
    import dask.config
    from distributed import LocalCluster

    left = write_rows(data, folder / "left.csv", 0, arguments.rows)
    right = write_rows(data, folder / "right.csv", arguments.rows, MILLION)
    options = ["--similarity", "chars", "--threads", "2"]
    dask.config.set({"distributed.scheduler.active-memory-manager.start": False})
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as workers:
        spread = [*options, "--scheduler", workers.scheduler_address]
        # A cluster stays up between jobs, so its workers have loaded the kernels.
        few = write_rows(data, folder / "few.csv", 0, 10_000)
        run_once(join(few, few, folder / "out.csv", *spread))
        outputs = [folder / f"{name}.csv" for name in ("threads", "workers", "shards")]
        commands = {
            "Two threads": join(left, right, outputs[0], *options),
            "Two workers": join(left, right, outputs[1], *spread),
        }
        if arguments.shards:
            commands["Two workers, two shards"] = ["env", SHARDED, *join(left, right, outputs[2], *spread)]
        costs = alternate(commands, arguments.rounds, patience=60)
    if not all(filecmp.cmp(outputs[0], other, shallow=False) for other in outputs[1 : len(commands)]):
        sys.exit("the outputs differ")
    print("| Search on | Seconds | Times as fast |\n| --- | --- | --- |")
    for name, cost in costs.items():
        print(f"| {name} | {cost.seconds:.1f} | {costs['Two threads'].seconds / cost.seconds:.2f}× |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["cluster", "memory"])
    parser.add_argument("--rows", type=int, default=100_000, help="left rows of the cluster's join")
    parser.add_argument("--shards", action="store_true", help="also time the index split in two")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"cluster": cluster, "memory": memory}[arguments.part](arguments.data, Path(folder), arguments)
