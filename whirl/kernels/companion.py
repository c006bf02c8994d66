"""A second similarity between the same two rows, multiplied in while the first one's index is searched."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask
from whirl.kernels.compiler import routine
from whirl.kernels.scores import Vectors, cosine, rounded
from whirl.kernels.sketches import Sketches, sketch_product


class Companion(NamedTuple):
    """Entry e has the text `rows[e]` of `vectors`. A search with no companion has no `rows`.

    The literal scores `unrelated + weight * cosine`, or `missing`, and fails below `least`.
    """

    queries: Vectors
    queries_present: Mask
    vectors: Vectors
    present: Mask
    rows: Ints
    sketches: Sketches
    unrelated: float
    weight: float
    missing: float
    least: float


@routine
def companion_bound(
    companion: Companion, query: int, entry: int, table: NDArray[np.uint32], mask: int
) -> float:
    """`table` holds the query."""
    sketches = companion.sketches
    bound = companion.unrelated + companion.weight * min(sketch_product(sketches, entry, table, mask), 1.0)
    if sketches.starts[entry] == sketches.starts[entry + 1] or not companion.queries_present[query]:
        bound = max(bound, companion.missing)
    return bound if bound + 1e-8 >= companion.least else 0.0


@routine
def companion_score(companion: Companion, query: int, entry: int) -> float:
    row, score = companion.rows[entry], companion.missing
    if companion.queries_present[query] and companion.present[row]:
        score = companion.unrelated + companion.weight * cosine(
            companion.queries, query, companion.vectors, row
        )
    score = rounded(score) if score > 0 else 0.0
    return score if score >= companion.least else 0.0
