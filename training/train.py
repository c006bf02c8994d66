"""Trains the scorer's weights, from a fixed seed.

    pip install -e . -r benchmarks/requirements.txt
    python -m training.train DATA [--folds FOLDER]

DATA holds dedupe/, link/, joins/ and titles/; benchmarks/README.md credits them. All the networks learn
from generated tables, and the last pass is then tuned on the public ones too. It takes about an hour on
two cores, and 15 GB of temporary files.
"""

import argparse
import pickle
import tempfile
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from training.curriculum import Lesson, curriculum
from training.examples import Examples, Unscreened
from training.generator.domain import TINY
from training.generator.registers import (
    Bills,
    Branches,
    Credits,
    Families,
    Loners,
    Monographs,
    Offers,
    Remakes,
    Variants,
)
from training.network import Course, train, train_classifier
from whirl.errors import WhirlError
from whirl.linkage.matcher import first_pass
from whirl.linkage.scoring.network import WEIGHTS_FILE, Network
from whirl.support.runtime import available_cores

Weights = dict[str, NDArray[np.float32]]

# A set is scored by the weights that were trained without the families beside its own.
FOLDS = (("papers", "places"), ("products", "payments"), ("people", "music and film"), ("firms", "titles"))
# How many tables are generated, and how many variations each public set has.
GENERATED, VARIATIONS = 2000, 6
# For each pass: the network's width, and how often it sees each generated example.
WIDTHS, EPOCHS = (32, 64, 64), (4, 5, 9)
# The last pass is the mean of so many networks.
MEMBERS = 3
# Each is then tuned, briefly and gently, or it would know the few public sets by heart.
TUNING_EPOCHS, TUNING_RATE = 2, 0.0015
# Generated rows differ less than real ones do, so in a table of over so many, matches must count for more.
MATCH_WEIGHT, FEW_RECORDS = 1.25, 100
# A tiny table has few pairs. Where a set lists only some of its matches, a pair that it lacks may be one.
TINY_WEIGHT, UNLISTED_WEIGHT = 5, 0.6
# Some kinds of table are there for their few hard non-matches, such as a lone twin.
NON_MATCH_WEIGHTS = {Loners.name: 20, Monographs.name: 20, Offers.name: 10, Credits.name: 8}
SHORT_LISTS = (Variants.name, Bills.name, Families.name, Branches.name, Remakes.name)
NON_MATCH_WEIGHTS |= dict.fromkeys(SHORT_LISTS, 4) | {Bills.name: 8}
# These only temper what the others have taught.
TUNING_KINDS = (Offers.name, Credits.name, *SHORT_LISTS)
# The most pairs that are taken from a generated table, a variation of a public set, and a whole one.
PAIRS = {"generated": 500, "varied": 1500, "whole": 6000}


class Taught(NamedTuple):
    kind: str
    family: str
    is_public: bool
    is_complete: bool
    records: int
    examples: Examples

    def weighted(self) -> Examples:
        """As the last pass learns them."""
        matches = MATCH_WEIGHT if self.records > FEW_RECORDS else 1
        others = NON_MATCH_WEIGHTS.get(self.kind, 1 if self.is_complete else UNLISTED_WEIGHT)
        weights = np.where(self.examples.labels, matches, others)
        weights = weights * (TINY_WEIGHT if self.records <= TINY else 1)
        return self.examples._replace(weights=self.examples.weights * weights)


@dataclass(frozen=True)
class School:
    """Trains one network after another. Each table waits in the `folder` between them."""

    folder: Path
    lessons: Sequence[Lesson]

    def classifier(self) -> Weights:
        """Nobody has said which columns of the public sets are unrelated, so it learns from the others."""
        features, labels = zip(*self._of_each(self._columns), strict=True)
        return train_classifier(np.concatenate(features), np.concatenate(labels))

    def taught(self, weights: Sequence[Weights]) -> list[Taught]:
        """Examples for the next pass, after the classifier and the passes that have these `weights`."""
        return self._of_each(partial(self._taught, weights))

    def path(self, lesson: Lesson) -> Path:
        return self.folder / f"{lesson.name.replace('/', '-')}.pickle"

    def _of_each(self, work: Callable[[Lesson], Any]) -> list[Any]:
        # The largest tables come last, and are best begun first.
        return [each for each in reversed(in_parallel(work, self.lessons[::-1])) if each]

    def _columns(self, lesson: Lesson) -> tuple[NDArray[np.float32], NDArray[np.bool_]] | None:
        try:
            found = Unscreened.of(lesson.make())
        except WhirlError:
            return None  # It has no column to compare.
        self.path(lesson).write_bytes(pickle.dumps(found))
        return None if lesson.is_late else (found.features, found.unrelated)

    def _taught(self, weights: Sequence[Weights], lesson: Lesson) -> Taught | None:
        if not (path := self.path(lesson)).exists():
            return None
        exercise, latest, done = pickle.loads(path.read_bytes()), Network(weights[-1]), len(weights) - 1
        if done == 0:
            exercise = exercise.screened(latest)
        elif done == 1:
            exercise.passes = first_pass(exercise.records, latest)
        else:
            exercise.passes.score(latest)
        if done and not exercise.records.link_only:
            exercise.passes.add_friends()
        path.write_bytes(pickle.dumps(exercise))
        if lesson.is_late and done < len(WIDTHS) - 1:
            return None
        is_large = lesson.is_whole or len(exercise.records) > 10_000
        count = PAIRS["whole" if is_large else "varied" if lesson.is_late else "generated"]
        examples = (exercise.later_examples if done else exercise.first_examples)(count)
        kind, table = lesson.name.split("-")[0], exercise.table
        return Taught(kind, table.family, lesson.is_public, table.complete, len(exercise.records), examples)


def in_parallel(work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
    with ProcessPoolExecutor(available_cores(), initializer=threadpool_limits, initargs=(1,)) as pool:
        return list(pool.map(work, tasks, chunksize=max(len(tasks) // 400, 1)))


def save(weights: Sequence[Weights], path: Path) -> None:
    arrays = {f"{number}/{name}": array for number, own in enumerate(weights) for name, array in own.items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


def member(taught: Sequence[Taught], before: Weights, seed: int) -> Weights:
    """Of the last pass, from the generated tables alone. The first goes on from the pass `before`."""
    generated = [each for each in taught if not each.is_public and each.kind not in TUNING_KINDS]
    course = Course([each.weighted() for each in generated])
    return train(course, WIDTHS[-1], EPOCHS[-1], None if seed else before, seed=seed)


def tuned(taught: Sequence[Taught], members: Sequence[Weights], task: tuple[Collection[str], int]) -> Weights:
    """A member, on half of the generated tables and the public sets of all but some families."""
    without, seed = task
    generated = [each for each in taught if not each.is_public][seed % 2 :: 2]
    public = [each for each in taught if each.is_public and each.family not in without]
    course = Course([each.weighted() for each in (*generated, *public)])
    return train(course, WIDTHS[-1], TUNING_EPOCHS, members[seed], TUNING_RATE, seed)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path, help="also write here, for each family, weights that lack it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        school = School(Path(folder), curriculum(arguments.data, GENERATED, VARIATIONS))
        early = [school.classifier()]
        for width, epochs in zip(WIDTHS[:-1], EPOCHS[:-1], strict=True):
            examples = [each.examples for each in school.taught(early)]
            early.append(train(Course(examples), width, epochs))
        taught = school.taught(early)
    members = in_parallel(partial(member, taught, early[-1]), range(MEMBERS))
    folds = [(), *(FOLDS if arguments.folds else ())]
    lasts = iter(in_parallel(partial(tuned, taught, members), [*product(folds, range(MEMBERS))]))
    for families in folds:
        weights = [*early, *islice(lasts, MEMBERS)]
        for path in [arguments.folds / f"{family}.npz" for family in families] or [WEIGHTS_FILE]:
            path.parent.mkdir(parents=True, exist_ok=True)
            save(weights, path)


if __name__ == "__main__":
    main()
