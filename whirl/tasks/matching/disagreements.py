"""Finds the groups of a dedupe whose rows have next to nothing in common in one compared column."""

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Ints, group
from whirl.database import Database
from whirl.tasks.matching.criteria import Criteria, Pairing
from whirl.tasks.programs import Side, answers, rule

# Unrelated dates and addresses still share a few common terms.
_ALIKE = 0.2


def disagreeing(database: Database, criteria: Criteria, column: int, groups: Ints) -> Ints:
    """The groups in which a cell is unlike the first that is filled. `database` holds `Table`."""
    cells = criteria.left.column(column)
    rows = np.flatnonzero(cells.present & (np.bincount(groups)[groups] > 1))
    labels, firsts = group([groups[rows]], len(rows))
    samples = rows[firsts[labels]]
    differs = cells.codes[rows] != cells.codes[samples]
    rows, samples = rows[differs], samples[differs]
    if len(rows):
        numbers = [arrow.from_numpy(rows + 1), arrow.from_numpy(samples + 1)]
        database.load("Compared", pa.Table.from_arrays(numbers, ["i", "j"]))
        one, other = Side(criteria.left.names, "i", "a"), Side(criteria.left.names, "j", "b")
        similarity = criteria.similar(
            one.variable(column), other.variable(column), pairing=Pairing(column, column)
        )
        literals = [side.literal("Table", [column]) for side in (one, other)]
        [alike] = answers(
            database, rule("Alike(i)", ["Compared(i, j)", *literals, f"{similarity} >= {_ALIKE}"])
        )
        rows = np.setdiff1d(rows, alike.rows)
    return np.unique(groups[rows])
