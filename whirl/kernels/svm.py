"""Coordinate descent on the dual of a linear SVM with squared hinge loss (Hsieh et al., ICML 2008).

Every class has its own machine, but a row is read once for all of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask
from whirl.kernels.jit.compiler import kernel, routine

Singles = NDArray[np.float32]


class Examples(NamedTuple):
    """Each row has sparse features, and then the `dense` ones, whose numbers are `dense_features`.

    `members` is by row and class. `curvatures` are the rows' squared lengths plus `slack`, 1 / (2 · cost).
    """

    offsets: Ints
    features: NDArray[np.uint32]
    values: Singles
    dense_features: NDArray[np.uint32]
    dense: Singles
    members: Mask
    curvatures: Singles
    slack: np.float32


@routine
def _add_margins(features: NDArray[np.uint32], values: Singles, weights: Singles, margins: Singles) -> None:
    for cell in range(len(features)):
        value, line = values[cell], weights[features[cell]]
        for label in range(len(margins)):
            margins[label] += value * line[label]


@routine
def _move(features: NDArray[np.uint32], values: Singles, weights: Singles, label: int, step: float) -> None:
    for cell in range(len(features)):
        weights[features[cell], label] += step * values[cell]


@kernel
def descend(examples: Examples, order: Ints, duals: Singles, weights: Singles, margins: Singles) -> float:
    """Visit the rows of `order`, and give the sum of the squared slopes that were met.

    `weights` (by feature and class) stay the sum of the rows, each times its signed `duals`.
    """
    error = 0.0
    for row in order:
        start, stop = examples.offsets[row], examples.offsets[row + 1]
        features, values = examples.features[start:stop], examples.values[start:stop]
        for label in range(len(margins)):
            margins[label] = 0
        _add_margins(features, values, weights, margins)
        _add_margins(examples.dense_features, examples.dense[row], weights, margins)
        for label in range(len(margins)):
            sign, dual = np.float32(1 if examples.members[row, label] else -1), duals[row, label]
            slope = sign * margins[label] - np.float32(1) + examples.slack * dual
            if dual > 0 or slope < 0:
                error += slope * slope
                duals[row, label] = max(dual - slope / examples.curvatures[row], np.float32(0))
                step = sign * (duals[row, label] - dual)
                _move(features, values, weights, label, step)
                _move(examples.dense_features, examples.dense[row], weights, label, step)
    return error
