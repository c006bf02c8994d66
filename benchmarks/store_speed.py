"""The time of adding 1,000 records to a store, beside that of a full run.

    PYTHONPATH=. python benchmarks/store_speed.py 100000 1000000

Each is a whole process, on invented people. The additions are the median of three batches.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from processes import run_once

from training.generator import people

BATCH, BATCHES = 1000, 3


def costs(rows, folder):
    table, whirl = people(rows + BATCH * BATCHES).left, [sys.executable, "-m", "whirl"]
    table[:rows].to_csv(first := folder / "people.csv", index=False)
    resolve = [*whirl, "resolve", "--db", folder / "store", "--quiet"]
    found = [run_once([*whirl, "dedupe", first, "-o", folder / "groups.parquet", "--quiet"])]
    found.append(run_once([*resolve, first]))
    additions = []
    for start in range(rows, len(table), BATCH):
        table[start : start + BATCH].to_csv(batch := folder / f"from-{start}.csv", index=False)
        additions.append(run_once([*resolve, batch]))
    return [*found, sorted(additions, key=lambda cost: cost.seconds)[BATCHES // 2]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the stores")
    given = parser.parse_args()
    print("| Records | `dedupe` | The first `resolve` | Adding 1,000 |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for rows in given.rows:
            (folder := Path(given.keep or scratch, str(rows))).mkdir(parents=True)
            cells = (f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB" for cost in costs(rows, folder))
            print(f"| {rows:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
