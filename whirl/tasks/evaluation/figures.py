"""A table of figures."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.columns.relation import Relation
from whirl.result import Result

# The columns that are printed as scores are, besides each table's last.
FRACTIONS = ["accuracy", "micro_f1", "macro_f1", "gain", "precision", "recall", "coverage"]


class Figures(Result):
    """Its last column is no score, and has a name of its own."""

    def __init__(self, relation: Relation, last: str) -> None:
        super().__init__(relation)
        self._last = last

    def head(self, count: int = 10) -> "Figures":
        return Figures(super().head(count)._relation, self._last)

    @property
    def columns(self) -> list[str]:
        return [*super().columns[:-1], self._last]

    def batches(self) -> pa.RecordBatchReader:
        return super().batches().read_all().rename_columns(self.columns).to_reader()


def figures_of(columns: Mapping[str, pa.Array | Floats | Ints]) -> Figures:
    """NaN is blank. The last column is a NumPy array."""
    *names, last = columns
    arrays = [
        arrow.from_numpy(values, ~np.isnan(values)) if isinstance(values, np.ndarray) else values
        for values in map(columns.get, names)
    ]
    scores = np.array(columns[last], np.float64)
    return Figures(Result.of(pa.Table.from_arrays(arrays, names), scores)._relation, last)
