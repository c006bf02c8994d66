"""What the matcher loses when a table changes in ways that it should not care about.

    pip install -e . -r benchmarks/requirements.txt
    python -m benchmarks.robustness DATA --rows 3000 --only chicago parks

DATA holds dedupe/, link/, joins/ and titles/. A loss is in points: of F1 against the unchanged table, or else
the percentage of rows that go wrong. For "all columns" it is against the columns that name the thing.
"""

import argparse
import sys
import zlib
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import whirl
from training import changes
from training.labelled import f1, group_counts, pair_counts
from training.public import public_names, public_set


def groups_of(table):
    return whirl.dedupe(table.left).to_pandas().group.to_numpy()


def pairs_of(table):
    found = whirl.join(table.left, table.right).to_pandas()
    sides = zip(("left", "right"), table.tables, strict=True)
    return [pd.Index(own[table.key]).get_indexer(found[f"{side}.{table.key}"]) for side, own in sides]


def score(table):
    if table.right is None:
        return f1(*group_counts(groups_of(table), table.entities[0]))
    return f1(*pair_counts(*pairs_of(table), table))


def without_partner(table):
    return 100 - 100 * table.same(*pairs_of(table)).sum() / len(table.left)


def merged(table):
    if table.right is None:
        return 100 - 100 * len(np.unique(groups_of(table))) / len(table.left)
    return 100 * len(pairs_of(table)[0]) / len(table.left)


def broken_off(table):
    [entities] = table.entities
    giant = groups_of(table)[entities == entities.max()]
    return 100 - 100 * np.unique(giant, return_counts=True)[1].max() / len(giant)


def trials(table):
    """Each change's name, the change, the loss of a changed table, and the most that may be lost."""
    before = score(table)
    print(f"{table.name}: F1 {before:.1f}", file=sys.stderr)
    for name, change in changes.HARMLESS.items():
        if name.startswith("reorder"):
            # Only ties may fall otherwise, so a gain is a fault too.
            yield name, change, lambda changed: abs(before - score(changed)), 0.5
        else:
            yield name, change, lambda changed: before - score(changed), 3
    for times in (1, 12, 100):
        yield f"{times} left for each right", partial(changes.many_to_one, times=times), without_partner, 5
    if table.complete:
        yield "no duplicates", changes.remove_duplicates, merged, 1
    yield "giant group alone", partial(changes.giant_group, alone=True), broken_off, 0
    yield "giant group among others", partial(changes.giant_group, alone=False), broken_off, 0
    yield "all columns", changes.naming_only, lambda named: score(named) - before, 3


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, help="sample each set to so many rows")
    parser.add_argument("--only", nargs="+", default=[""], help="sets whose names hold any of these")
    parser.add_argument("--changes", nargs="+", default=[""], help="changes whose names hold any of these")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    losses, limits = defaultdict(dict), {}
    for name in public_names(arguments.data):
        if not any(part in name for part in arguments.only):
            continue
        table = public_set(arguments.data, name)
        # Each set gets junk of its own kind.
        seed = arguments.seed + zlib.crc32(name.encode())
        if arguments.rows:
            table = changes.sample(table, seed, arguments.rows)
        for trial, change, loss, limit in trials(table):
            if any(part in trial for part in arguments.changes) and (changed := change(table, seed)):
                losses[trial][name], limits[trial] = loss(changed), limit
    print("| Change | Sets | Limit | Worst loss | Mean loss | Sets over the limit |")
    print("| --- | --- | --- | --- | --- | --- |")
    for trial, by_set in losses.items():
        lost, limit = pd.Series(by_set).sort_values(ascending=False), limits[trial]
        over = ", ".join(f"{name} {loss:.1f}" for name, loss in lost[lost > limit].items())
        print(f"| {trial} | {len(lost)} | {limit} | {lost.max():.1f} | {lost.mean():.1f} | {over} |")


if __name__ == "__main__":
    main()
