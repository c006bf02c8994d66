"""The time of one `lookup` among invented people, and how often it is right.

    python -m benchmarks.lookups 1000000

The table is deduped without some of its rows, which are then looked up one by one.
"""

import argparse
import time

import numpy as np
import pandas as pd

import whirl
from training.generator import people
from training.labelled import f1

NEW = 2000


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=int)
    case = people(parser.parse_args().rows + NEW)
    table = case.left
    entities, records = pd.Series(case.entities[0], table.id), table[:NEW].to_dict("records")
    result = whirl.dedupe(table[NEW:].reset_index(drop=True))
    times, found = [], []
    for record in records:
        start = time.perf_counter()
        found.append(list(result.lookup(record)))
        times.append(time.perf_counter() - start)
    partners = [(record["id"], rows[0][0]) for record, rows in zip(records, found, strict=True) if rows]
    right = sum(entities[one] == entities[other] for one, other in partners)
    true = entities.iloc[:NEW].isin(entities.iloc[NEW:]).sum()
    median, slow = 1000 * np.percentile(times[1:], [50, 99])
    print(f"first {times[0]:.1f} s; median {median:.1f} ms; 99% within {slow:.1f} ms")
    print(f"F1 {f1(right, len(partners), true):.1f}, with {true} of {NEW} in the table")


if __name__ == "__main__":
    main()
