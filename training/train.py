"""Trains the scorer's weights, from a fixed seed.

    pip install -e . -r benchmarks/requirements.txt
    python -m training.train DATA [--folds FOLDER]

DATA holds dedupe/, link/, joins/ and titles/; benchmarks/README.md credits them. The first two passes learn
from generated tables alone, and the last from the public ones too. It takes half an hour on two cores, and
20 GB of temporary files.
"""

import argparse
import pickle
import tempfile
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from training.curriculum import Lesson, curriculum
from training.examples import Examples, Exercise
from training.network import Course, train
from whirl.errors import WhirlError
from whirl.linkage.matcher import first_pass
from whirl.linkage.scoring.network import WEIGHTS_FILE, Network
from whirl.support.runtime import available_cores

Weights = dict[str, NDArray[np.float32]]

# A set is scored by the weights that were trained without the families beside its own.
FOLDS = (("papers", "places"), ("products", "payments"), ("people", "music and film"), ("firms", "titles"))
# How many tables are generated, and how many variations each public set has.
GENERATED, VARIATIONS = 2000, 6
# For each pass: the network's width, and how often it sees each example.
WIDTHS, EPOCHS = (32, 64, 64), (4, 5, 6)
# How much more a pair of a public set counts than a generated one.
PUBLIC_WEIGHT = 1.5
# The most pairs that are taken from a generated table, a variation of a public set, and a whole one.
PAIRS = {"generated": 500, "varied": 1500, "whole": 6000}


class Taught(NamedTuple):
    family: str
    is_public: bool
    examples: Examples


@dataclass(frozen=True)
class School:
    """Each table waits in the `folder` between the passes."""

    folder: Path

    def path(self, lesson: Lesson, done: int) -> Path:
        return self.folder / f"{lesson.name.replace('/', '-')}.{done}.pickle"

    def taught(self, weights: Sequence[Weights], lessons: Sequence[Lesson]) -> list[Taught]:
        """Examples for the pass after those that have these `weights`."""
        # The largest tables come last, and are best begun first.
        found = in_parallel(partial(self._taught, weights), lessons[::-1])
        return [each for each in reversed(found) if each]

    def _taught(self, weights: Sequence[Weights], lesson: Lesson) -> Taught | None:
        threadpool_limits(1)
        try:
            exercise = (
                pickle.loads(self.path(lesson, len(weights) - 1).read_bytes())
                if weights
                else Exercise.of(lesson.make())
            )
        except (WhirlError, FileNotFoundError):
            return None  # It has no column to compare.
        if len(weights) == 1:
            exercise.passes = first_pass(exercise.records, Network(weights[0]))
        elif exercise.passes:
            exercise.passes.score(Network(weights[-1]))
        if exercise.passes and not exercise.records.link_only:
            exercise.passes.add_friends()
        self.path(lesson, len(weights)).write_bytes(pickle.dumps(exercise))
        if lesson.is_public and len(weights) < len(WIDTHS) - 1:
            return None
        is_large = lesson.is_whole or len(exercise.records) > 10_000
        count = PAIRS["whole" if is_large else "varied" if lesson.is_public else "generated"]
        examples = (exercise.later_examples if weights else exercise.first_examples)(count)
        return Taught(exercise.table.family, lesson.is_public, examples)


def in_parallel(work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
    with ProcessPoolExecutor(available_cores()) as pool:
        return list(pool.map(work, tasks, chunksize=max(len(tasks) // 400, 1)))


def save(weights: Sequence[Weights], path: Path) -> None:
    arrays = {
        f"{number}/{name}": array for number, own in enumerate(weights, 1) for name, array in own.items()
    }
    np.savez_compressed(path, allow_pickle=False, **arrays)


def last_pass(taught: Sequence[Taught], start: Weights, without: Collection[str]) -> Weights:
    """Trained on all but the public sets of some families."""
    chosen = [each for each in taught if not (each.is_public and each.family in without)]
    weights = [PUBLIC_WEIGHT if each.is_public else 1 for each in chosen]
    return train(Course([each.examples for each in chosen], weights), WIDTHS[-1], EPOCHS[-1], start)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, help="also write here, for each family, weights that lack it")
    arguments = parser.parse_args()
    lessons, early = curriculum(arguments.data, GENERATED, VARIATIONS), list[Weights]()
    with tempfile.TemporaryDirectory() as folder:
        school = School(Path(folder))
        for width, epochs in zip(WIDTHS[:-1], EPOCHS[:-1], strict=True):
            examples = [each.examples for each in school.taught(early, lessons)]
            early.append(train(Course(examples, [1] * len(examples)), width, epochs))
        taught = school.taught(early, lessons)
    folds = FOLDS if arguments.folds else ()
    shipped, *others = in_parallel(partial(last_pass, taught, early[-1]), [(), *folds])
    save([*early, shipped], WEIGHTS_FILE)
    for families, last in zip(folds, others, strict=True):
        arguments.folds.mkdir(parents=True, exist_ok=True)
        for family in families:
            save([*early, last], arguments.folds / f"{family}.npz")


if __name__ == "__main__":
    main()
