"""Coordinate descent on the dual of a linear SVM with squared hinge loss (Hsieh et al., ICML 2008).

Every class has its own machine, but a row is read once for all of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Ints, Mask, Singles
from whirl.kernels.jit.compiler import kernel, routine


class Examples(NamedTuple):
    """Each row has sparse features, and then the `dense` ones, whose numbers are `dense_features`.

    `indicators` is by row and class. `diagonal` is that of the dual's Hessian: each row's squared length plus
    `ridge`, which is 1 / (2C).
    """

    offsets: Ints
    features: NDArray[np.uint32]
    values: Singles
    dense_features: NDArray[np.uint32]
    dense: Singles
    indicators: Mask
    diagonal: Singles
    ridge: np.float32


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
def coordinate_descent(
    examples: Examples, order: Ints, duals: Singles, weights: Singles, margins: Singles
) -> float:
    """Visit the rows of `order`, and give the sum of the squared gradients that were met.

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
            sign, dual = np.float32(1 if examples.indicators[row, label] else -1), duals[row, label]
            gradient = sign * margins[label] - np.float32(1) + examples.ridge * dual
            if dual > 0 or gradient < 0:
                error += gradient * gradient
                duals[row, label] = max(dual - gradient / examples.diagonal[row], np.float32(0))
                step = sign * (duals[row, label] - dual)
                _move(features, values, weights, label, step)
                _move(examples.dense_features, examples.dense[row], weights, label, step)
    return error
