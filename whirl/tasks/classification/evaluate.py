"""Does this background help, and how many labels are needed?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.errors import WhirlError, counted, quoted
from whirl.result import Result
from whirl.tasks.classification.experiment import Contender, Experiment, Outcome, Outcomes, first_words
from whirl.tasks.classification.measures import paired_p_value
from whirl.tasks.classification.methods import method_named
from whirl.tasks.classification.trials import Size, Trial, cross_validation, fixed_split
from whirl.tasks.learning.tables import NO_TEXTS, Labeled, Texts, background_notices

BASELINE = Contender("nn", False)
FRACTIONS = ["accuracy", "macro_f1", "gain", "p_value"]


@dataclass(eq=False)
class Evaluation:
    """With no `seed`, rows keep their order. `notices` fills as it runs."""

    labeled: Labeled
    test: Labeled | None
    background: Texts | None
    methods: Sequence[str]
    sizes: Sequence[Size]
    folds: int
    seed: int | None
    words: int | None
    k: int
    notices: list[str] = field(default_factory=list)

    def run(self) -> Outcomes:
        contenders = self._contenders()
        is_used = any(contender.has_background for contender in contenders)
        self.notices += [*self.labeled.notices, *background_notices(self.background, is_used)]
        texts, labels, trials = self._folded() if self.test is None else self._split(self.test)
        texts = texts if self.words is None else first_words(texts, self.words)
        background = NO_TEXTS if self.background is None else self.background.texts.drop_null()
        return Experiment(texts, labels, trials, background, self.k).run(self.sizes, contenders)

    def _contenders(self) -> list[Contender]:
        """`nn` is always one. A method that can do without the background runs both ways."""
        has_background = self.background is not None
        usual = ["svm", "bg", "dis", "em", "auto"] if has_background else ["svm", "auto"]
        ways = {"unused": [False], "needed": [True], "optional": [False, has_background]}
        named = [
            Contender(name, way)
            for name in self.methods or usual
            for way in ways[method_named(name, has_background).background]
        ]
        return list(dict.fromkeys([BASELINE, *named]))

    def _folded(self) -> tuple[pa.Array, Ints, list[Trial]]:
        labels, title = self.labeled.labels, self.labeled.column.title
        if len(labels) < self.folds:
            raise WhirlError(
                f"{title} has {counted(len(labels), 'labeled row')}, too few for {self.folds} folds",
                hint="label more rows, or ask for fewer folds",
            )
        if len(lone := np.flatnonzero(np.bincount(labels) == 1)):
            self.notices.append(
                f"{title} has {counted(len(lone), 'label')} with one row, which no fold can get right, "
                f"such as {quoted(self.labeled.names[int(lone[0])].as_py())}"
            )
        return self.labeled.texts, labels, cross_validation(labels, self.folds, self.seed)

    def _split(self, test: Labeled) -> tuple[pa.Array, Ints, list[Trial]]:
        train = self.labeled
        found = pc.index_in(test.names, train.names)
        is_known = arrow.validity(found)
        numbers = np.where(is_known, arrow.to_numpy(found), len(train.names) + np.arange(len(found)))
        self.notices += test.notices
        if len(unseen := np.flatnonzero(~is_known[test.labels])):
            self.notices.append(
                f"{test.column.title} has {counted(len(unseen), 'row')} with a label that "
                f"{train.column.title} lacks, such as "
                f"{quoted(test.names[int(test.labels[unseen[0]])].as_py())}; they count as errors"
            )
        return (
            pa.concat_arrays([train.texts, test.texts]),
            np.concatenate([train.labels, numbers[test.labels]]),
            fixed_split(len(train.labels), len(test.labels), self.folds, self.seed),
        )


class Report(Result):
    """Its last column is no score, but the p-value."""

    def head(self, count: int = 10) -> "Report":
        return Report(super().head(count)._relation)

    @property
    def columns(self) -> list[str]:
        return [*super().columns[:-1], FRACTIONS[-1]]

    def batches(self) -> pa.RecordBatchReader:
        return super().batches().read_all().rename_columns(self.columns).to_reader()


def report_of(outcomes: Outcomes) -> Report:
    """A line for each size and contender, with its means over the trials, and its gain on `nn`."""
    lines = [(size, *line) for size, by_contender in outcomes.items() for line in by_contender.items()]
    sizes, contenders, found = zip(*lines, strict=True)
    gains, p_values = np.array([_against(outcome, outcomes[size][BASELINE]) for size, _, outcome in lines]).T
    amounts = np.array([size.amount for size in sizes])
    columns = {
        "per_class" if sizes[0].per_class else "percent": arrow.from_numpy(amounts),
        "examples": arrow.from_numpy(np.array([round(np.mean(outcome.examples)) for outcome in found])),
        "method": arrow.from_strings([contender.method for contender in contenders]),
        "background": arrow.from_strings(["yes" if each.has_background else "no" for each in contenders]),
        "accuracy": arrow.from_numpy(np.array([outcome.accuracies.mean() for outcome in found])),
        "macro_f1": arrow.from_numpy(np.array([outcome.macro_f1s.mean() for outcome in found])),
        "gain": arrow.from_numpy(gains, np.array([contender != BASELINE for contender in contenders])),
    }
    return Report(
        Result.of(pa.Table.from_arrays(list(columns.values()), list(columns)), p_values.copy())._relation
    )


def verdicts(outcomes: Outcomes) -> list[str]:
    """For each size, the best contender, and what the background does for the best one that has it."""
    lines = []
    for size, found in outcomes.items():
        ranked = sorted(found, key=lambda contender: -found[contender].accuracies.mean())
        line = f"{size}: {ranked[0]} is best, at {found[ranked[0]].accuracies.mean():.1%}"
        helped = [found[contender] for contender in ranked if contender.has_background]
        if helped:
            alone = next(found[contender] for contender in ranked if not contender.has_background)
            gain, p_value = _against(helped[0], alone)
            line += f"; the background makes {100 * gain:+.1f} points"
            line += "" if math.isnan(p_value) else f" (p = {p_value:.2g})"
        lines.append(line)
    return lines


def _against(outcome: Outcome, baseline: Outcome) -> tuple[float, float]:
    # Rounding keeps the noise of arithmetic from showing as a gain, or as -0.
    gain = round(float((outcome.accuracies - baseline.accuracies).mean()), 12) + 0.0
    return gain, paired_p_value(outcome.accuracies, baseline.accuracies)
