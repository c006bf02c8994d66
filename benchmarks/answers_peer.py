"""Pairwise F1 of the `dedupe` package, when the truth answers 60 of its own questions.

    pip install -e . dedupe pandas "BTrees<6.2"
    python benchmarks/answers_peer.py DATA [SET ...]

Every column but the id is a `String` that may be missing, in lower case. Groups are made at 0.5.
"""

import argparse
import random
from pathlib import Path

import dedupe
import numpy as np

from training.labelled import f1, group_counts
from training.public import public_sets

ANSWERS = 60


def groups_of(table):
    cells, [entities] = table.left.drop(columns="id"), table.entities
    rows = {
        at: {name: cell.lower().strip() or None for name, cell in row.items()} | {"row": at}
        for at, row in enumerate(cells.to_dict("records"))
    }
    matcher = dedupe.Dedupe([dedupe.variables.String(name, has_missing=True) for name in cells], num_cores=1)
    matcher.prepare_training(rows)
    for _ in range(ANSWERS):
        [(one, other)] = matcher.uncertain_pairs()
        verdict = "match" if entities[one["row"]] == entities[other["row"]] else "distinct"
        matcher.mark_pairs({"match": [], "distinct": []} | {verdict: [(one, other)]})
    matcher.train()
    groups = np.arange(len(rows))
    for members, _ in matcher.partition(rows, 0.5):
        groups[list(members)] = members[0]
    return groups


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    for table in public_sets(arguments.data):
        kind, _, name = table.name.partition("/")
        if kind == "dedupe" and name in (arguments.sets or [name]):
            random.seed(0)
            np.random.seed(0)
            print(f"{name}: {f1(*group_counts(groups_of(table), table.entities[0])):.1f}", flush=True)


if __name__ == "__main__":
    main()
