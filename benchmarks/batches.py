"""The F1 of a store that is fed in batches, beside that of one run.

    python -m benchmarks.batches DATA

Each set of DATA/dedupe is shuffled and fed in ten equal batches, at each of which the store learns again.
To measure the runs that do not learn, it is also fed as 92% and then eight batches of 1%.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import whirl
from training.labelled import f1, group_counts
from training.public import public_names, public_set

PLANS = {"ten batches": np.linspace(0.1, 0.9, 9), "92% and 8 × 1%": np.linspace(0.92, 0.99, 8)}


def fed(case, cuts):
    rows = np.random.default_rng(0).permutation(len(case.left))
    with tempfile.TemporaryDirectory() as folder:
        for batch in np.split(rows, (cuts * len(rows)).astype(int)):
            whirl.resolve(case.left.iloc[batch].reset_index(drop=True), folder)
        found = whirl.Database(folder).query("?- Entity(id: id, entity: entity).").to_pandas()
    return found.set_index("id").entity[case.left.id].to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", help="by default, all")
    given = parser.parse_args()
    names = [name for name in public_names(given.data) if name.startswith("dedupe/")]
    print(f"| Set | one run | {' | '.join(PLANS)} |\n|{' --- |' * (len(PLANS) + 2)}")
    for name in [f"dedupe/{name}" for name in given.sets] or names:
        case = public_set(given.data, name)
        found = [whirl.dedupe(case.left).to_pandas()["group"].to_numpy()]
        found += [fed(case, cuts) for cuts in PLANS.values()]
        figures = (f"{f1(*group_counts(groups, case.entities[0])):.1f}" for groups in found)
        print(f"| {name.removeprefix('dedupe/')} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
