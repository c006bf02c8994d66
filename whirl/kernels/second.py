"""A second similarity between the same two rows, multiplied in while the first one's index is searched."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask
from whirl.kernels.compiler import routine
from whirl.kernels.scores import Vectors, cosine, rounded
from whirl.kernels.sketches import Sketches, sketch_product


class SecondCosine(NamedTuple):
    """Entry e has the text `rows[e]` of `vectors`. A search with none has no `rows`.

    The literal scores `unrelated + weight * cosine`, or `missing`, and fails below `threshold`.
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
    threshold: float


@routine
def second_bound(second: SecondCosine, query: int, entry: int, table: NDArray[np.uint32], mask: int) -> float:
    """`table` holds the query."""
    sketches = second.sketches
    bound = second.unrelated + second.weight * min(sketch_product(sketches, entry, table, mask), 1.0)
    if sketches.starts[entry] == sketches.starts[entry + 1] or not second.queries_present[query]:
        bound = max(bound, second.missing)
    return bound if bound + 1e-8 >= second.threshold else 0.0


@routine
def second_score(second: SecondCosine, query: int, entry: int) -> float:
    row, score = second.rows[entry], second.missing
    if second.queries_present[query] and second.present[row]:
        score = second.unrelated + second.weight * cosine(second.queries, query, second.vectors, row)
    score = rounded(score) if score > 0 else 0.0
    return score if score >= second.threshold else 0.0
