"""Small boosted trees that correct the first beliefs. They were trained once, across many tables."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.trees import Forest, add_up_trees
from whirl.similarity.learned.features import Describer, matrix_of
from whirl.support import runtime

# benchmarks/train_matcher.py writes it.
MODEL_FILE = Path(__file__).with_name("judges.npz")

_PAIRS_PER_TASK = 2**14


@dataclass(frozen=True, eq=False)
class Judge:
    """Its trees read the features of these `names`."""

    names: list[str]
    forest: Forest

    def corrections(self, describer: Describer, places: Ints) -> Floats:
        """What to add to the log-odds of these pairs."""

        def judge(part: slice) -> Floats:
            rows = matrix_of(describer.describe(places[part]), self.names, len(places[part]))
            sums = np.zeros(len(rows))
            add_up_trees(self.forest, rows, np.empty(64, np.uint32), sums)
            return sums

        run, found = runtime.current(), [judge(slice(0, 0))]  # loads the kernels on this thread
        parts = runtime.slices(len(places), _PAIRS_PER_TASK)
        for part, judged in zip(parts, run.map(judge, parts), strict=True):
            found.append(judged)
            run.report("judging", part.stop, len(places))
        return np.concatenate(found)


def save_judges(judges: dict[str, Judge], path: Path = MODEL_FILE) -> None:
    arrays = {
        f"{shape}/{name}": array
        for shape, judge in judges.items()
        for name, array in {"names": np.array(judge.names), **judge.forest._asdict()}.items()
    }
    np.savez_compressed(path, allow_pickle=False, **arrays)


@cache
def judge_for(shape: str) -> Judge:
    with np.load(MODEL_FILE) as arrays:
        forest = Forest(*(arrays[f"{shape}/{name}"] for name in Forest._fields))
        return Judge(arrays[f"{shape}/names"].tolist(), forest)
