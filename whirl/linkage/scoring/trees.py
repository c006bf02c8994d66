"""Small boosted trees that correct the first odds. They were trained once, across many tables."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.trees import Forest, add_up_trees
from whirl.linkage.scoring.features import PairFeatures, matrix_of
from whirl.support import runtime

# benchmarks/train_matcher.py writes it.
MODEL_FILE = Path(__file__).with_name("trees.npz")

_PAIRS_PER_TASK = 2**14


@dataclass(frozen=True, eq=False)
class Trees:
    """They read the features of these `names`."""

    names: list[str]
    forest: Forest

    def corrections(self, features: PairFeatures, places: Ints) -> Floats:
        """What to add to the log-odds of these pairs."""

        def correct(part: slice) -> Floats:
            rows = matrix_of(features.at(places[part]), self.names, len(places[part]))
            sums = np.zeros(len(rows))
            add_up_trees(self.forest, rows, np.empty(64, np.uint32), sums)
            return sums

        run, found = runtime.current(), [correct(slice(0, 0))]  # loads the kernels on this thread
        parts = runtime.slices(len(places), _PAIRS_PER_TASK)
        for part, corrections in zip(parts, run.map(correct, parts), strict=True):
            found.append(corrections)
            run.report("scoring", part.stop, len(places))
        return np.concatenate(found)


def save_trees(by_shape: dict[str, Trees], path: Path = MODEL_FILE) -> None:
    arrays = {
        f"{shape}/{name}": array
        for shape, trees in by_shape.items()
        for name, array in {"names": np.array(trees.names), **trees.forest._asdict()}.items()
    }
    np.savez_compressed(path, allow_pickle=False, **arrays)


@cache
def trees_for(shape: str) -> Trees:
    with np.load(MODEL_FILE) as arrays:
        forest = Forest(*(arrays[f"{shape}/{name}"] for name in Forest._fields))
        return Trees(arrays[f"{shape}/names"].tolist(), forest)
