"""Evaluates boosted decision trees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats
from whirl.kernels.compiler import kernel

_BLOCK = 64


class Forest(NamedTuple):
    """Full trees of one depth. Node n of tree t leads to 2n + 1, or past its threshold to 2n + 2."""

    features: NDArray[np.uint8]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]


@kernel
def add_up_trees(forest: Forest, rows: NDArray[np.float32], nodes: NDArray[np.uint32], sums: Floats) -> None:
    """`nodes` has room for 64. So many rows descend together, so that none waits for its last step."""
    inner = forest.features.shape[1]
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        for tree in range(len(forest.leaves)):
            features, thresholds = forest.features[tree], forest.thresholds[tree]
            for row in range(len(block)):
                nodes[row] = 0
            while nodes[0] < inner:
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = 2 * node + 1 + (block[row, features[node]] > thresholds[node])
            for row in range(len(block)):
                sums[first + row] += forest.leaves[tree, np.uint64(nodes[row] - inner)]
