"""How often `whirl.join` finds the true partner, beside string_grouper and RapidFuzz.

    pip install -e . -r benchmarks/requirements.txt
    python benchmarks/matching.py DATA/joins

Each folder of DATA/joins holds `left` and `right` (id, name, ...) and `matches` (left_id, right_id), as
.csv or .csv.gz. Every right row looks for its best left rows. Top-1 is the share of the right rows with a
partner whose best left row is one. Recall at 10 is the share of true pairs that are among their right row's
best ten. Ties go to the earlier left row.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import rapidfuzz
import string_grouper

import whirl

DEPTH = 10


def by_whirl(left, right, on="name", similarity="mixed"):
    """Like each method: (right id, left id) pairs, those of one right row best first."""
    found = whirl.join(right, left, on, top=DEPTH, similarity=similarity).to_pandas()
    return zip(found["left.id"], found["right.id"], strict=True)


def by_string_grouper(left, right):
    found = string_grouper.match_strings(right.name, left.name, min_similarity=1e-9, max_n_matches=DEPTH)
    found = found.sort_values(["similarity", "right_index"], ascending=[False, True])
    return zip(right.id[found.left_index], left.id[found.right_index], strict=True)


def by_rapidfuzz(left, right, scorer):
    scores = rapidfuzz.process.cdist(
        right.name, left.name, scorer=scorer, processor=rapidfuzz.utils.default_process
    )
    best = np.argsort(-scores, kind="stable")[:, :DEPTH]
    return zip(right.id.repeat(best.shape[1]), left.id[best.ravel()], strict=True)


METHODS = {
    "`whirl join`": by_whirl,
    "`chars`": partial(by_whirl, similarity="chars"),
    "`words`": partial(by_whirl, similarity="words"),
    "string_grouper": by_string_grouper,
    "RapidFuzz `token_set_ratio`": partial(by_rapidfuzz, scorer=rapidfuzz.fuzz.token_set_ratio),
    "RapidFuzz `WRatio`": partial(by_rapidfuzz, scorer=rapidfuzz.fuzz.WRatio),
}


def read(folder, name):
    return pd.read_csv(next(folder.glob(f"{name}.csv*")), dtype=str, keep_default_na=False)


def measure(pairs, matches):
    """Top-1 and recall at 10, in percent."""
    truth, pairs = set(zip(matches.right_id, matches.left_id, strict=True)), list(pairs)
    best = dict(reversed(pairs))
    top_1 = len(truth & set(best.items())) / matches.right_id.nunique()
    return 100 * top_1, 100 * len(truth & set(pairs)) / len(truth)


def show(title, header, rows):
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in row), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder that holds one folder a data set")
    folders = sorted(path for path in parser.parse_args().folder.iterdir() if path.is_dir())
    figures, further = [], []
    for folder in folders:
        left, right, matches = (read(folder, name) for name in ("left", "right", "matches"))
        figures.append([measure(method(left, right), matches) for method in METHODS.values()])
        if others := [name for name in left if name in right and name not in ("id", "name")]:
            top_1, recall = measure(by_whirl(left, right, ["name", *others]), matches)
            further.append([folder.name, ", ".join(others), figures[-1][0][0], top_1, recall])
    for title, table in zip(("Top-1", "Recall at 10"), np.moveaxis(figures, 2, 0), strict=True):
        rows = [[folder.name, *row] for folder, row in zip(folders, table, strict=True)]
        show(f"{title}, on `name` alone", ["Set", *METHODS], [*rows, ["mean", *table.mean(axis=0)]])
    header = ["Set", "Further columns", "Top-1 without", "Top-1 with", "Recall at 10 with"]
    show("`whirl join` on every column that both tables have", header, further)


if __name__ == "__main__":
    main()
