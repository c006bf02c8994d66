"""Does this background help, how many labels are needed, and where does it go wrong?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.errors import WhirlError, counted, quoted
from whirl.result import Result
from whirl.tasks.classification.experiment import WHOLE, Contender, Experiment, Outcomes, first_words
from whirl.tasks.classification.methods import method_named
from whirl.tasks.classification.trials import Size, Trial, cross_validation, fixed_split
from whirl.tasks.evaluation.comparison import BASELINE, comparison_of, verdicts
from whirl.tasks.evaluation.mislabeled import chances_of_slips
from whirl.tasks.evaluation.mistakes import Mistakes
from whirl.tasks.learning.tables import NO_TEXTS, Labeled, Pooled, Texts, background_notices
from whirl.tasks.programs import fresh_names

_PERCENTAGES = [20, 40, 60, 80, 100]
_PROBABLE = 0.5


class Suspects(NamedTuple):
    """Labeled rows, by their places among those; the label that each should have, and how sure that is."""

    rows: Ints
    suggested: Ints
    chances: Floats


def name_of(column: Texts) -> str:
    return column.source.path or column.title


def sizes_of(percentages: Sequence[int], per_class: Sequence[int]) -> list[Size]:
    return [Size(amount, bool(per_class)) for amount in sorted({*(per_class or percentages or _PERCENTAGES)})]


@dataclass(eq=False)
class Evaluation:
    """Each part is worked out when it is first read. With no `seed`, rows keep their order."""

    labeled: Labeled
    test: Labeled | None
    background: Texts | None
    methods: Sequence[str]
    sizes: Sequence[Size]
    folds: int
    seed: int | None
    words: int | None
    k: int
    compares_backgrounds: bool = False
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._parts = self._named_parts() if self.compares_backgrounds else {}
        self._contenders = self._lined_up()
        is_used = any(contender.has_background for contender in self._contenders)
        self.notices += [*self.labeled.notices, *background_notices(self.background, is_used)]
        self.notices += [
            notice for part in self._parts.values() for notice in background_notices(part, is_used)
        ]
        texts, labels, self.names, trials = self._folded() if self.test is None else self._split(self.test)
        self._experiment = Experiment(
            texts if self.words is None else first_words(texts, self.words),
            labels,
            trials,
            NO_TEXTS if self.background is None else self.background.texts.drop_null(),
            self.k,
            {name: part.texts.drop_null() for name, part in self._parts.items()},
        )

    def table(self, name: str) -> Result:
        return {
            "methods": lambda: comparison_of(self.outcomes),
            "classes": lambda: self.mistakes.by_class(),
            "confusions": lambda: self.mistakes.by_confusion(),
            "coverage": lambda: self.mistakes.by_coverage(),
            "mislabeled": self._mislabeled,
        }[name]()

    def summary(self, tables: Sequence[str]) -> list[str]:
        """What those tables come to."""
        lines = verdicts(self.outcomes) if "methods" in tables else []
        if {"classes", "confusions", "coverage"} & {*tables}:
            is_right = self.mistakes.is_right
            lines.append(
                f"{self.studied} gets {is_right.mean():.1%} of {counted(len(is_right), 'row')} right"
            )
        if "mislabeled" in tables:
            lines.append(f"probably mislabeled: {counted(len(self.suspects.rows), 'row')}")
        return lines

    @cached_property
    def outcomes(self) -> Outcomes:
        return self._experiment.run(self.sizes, self._contenders)

    @property
    def studied(self) -> Contender:
        """The one whose mistakes are shown."""
        return self._equipped(self.methods[0] if self.methods else "auto")

    @cached_property
    def mistakes(self) -> Mistakes:
        rows, ranking = self._experiment.run([WHOLE], [self.studied])[WHOLE][self.studied].pooled()
        truths, predictions = (
            csr_array(
                (np.ones(len(rows), bool), labels, np.arange(len(rows) + 1)), (len(rows), len(self.names))
            )
            for labels in (self._experiment.labels[rows], ranking.labels[:, 0].copy())
        )
        texts = self._experiment.texts.take(arrow.from_numpy(rows))
        return Mistakes(texts, self.names, truths, predictions, ranking.scores[:, 0])

    @cached_property
    def suspects(self) -> Suspects:
        """The likeliest first. `auto` judges, since the scores of simpler methods raise false alarms."""
        labels, experiment, judge = self.labeled.labels, self._experiment, self._equipped("auto")
        if len(labels) < self.folds:
            return Suspects(labels[:0], labels[:0], np.empty(0))
        if self.test is not None:
            experiment = experiment.on(cross_validation(labels, self.folds, self.seed))
        rows, ranking = experiment.run([WHOLE], [judge])[WHOLE][judge].pooled()
        chances = chances_of_slips(labels[rows], ranking)
        order = np.lexsort([rows, -chances])[: np.count_nonzero(chances >= _PROBABLE)]
        return Suspects(rows[order], ranking.labels[order, 0], chances[order])

    def row_numbers(self, rows: Ints) -> Ints:
        """From places among the labeled rows to the table's own numbers, which count from 1."""
        return np.flatnonzero(arrow.validity(self.labeled.label.cells))[rows] + 1

    def _mislabeled(self) -> Result:
        source, (rows, suggested, chances) = self.labeled.column.source, self.suspects
        numbers = self.row_numbers(rows)
        columns = [
            arrow.from_numpy(numbers),
            *source.table.take(arrow.from_numpy(numbers - 1)).columns,
            self.labeled.classes.take(arrow.from_numpy(suggested)),
        ]
        first, last = fresh_names(["row", "suggested"], source.names)
        return Result.of(pa.Table.from_arrays(columns, [first, *source.names, last]), chances)

    def _named_parts(self) -> dict[str, Texts]:
        if not isinstance(self.background, Pooled):
            raise WhirlError("there are no backgrounds to compare", hint="give two or more")
        return {name_of(part): part for part in self.background.parts}

    def _equipped(self, method: str) -> Contender:
        """The method as `classify` would run it."""
        has_background = self.background is not None
        return Contender(
            method, has_background and method_named(method, has_background).background != "unused"
        )

    def _lined_up(self) -> list[Contender]:
        """`nn` is always one. A method that can do without the background runs both ways."""
        has_background, contenders = self.background is not None, [BASELINE]
        usual = ["svm", "bg", "dis", "em", "auto"] if has_background else ["svm", "auto"]
        for name in self.methods or usual:
            if method_named(name, has_background).background != "needed":
                contenders.append(Contender(name, False))
            if (equipped := self._equipped(name)).has_background:
                contenders += [equipped._replace(part=part) for part in [*self._parts, None]]
        return list(dict.fromkeys(contenders))

    def _folded(self) -> tuple[pa.Array, Ints, pa.Array, list[Trial]]:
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
        return self.labeled.texts, labels, self.labeled.names, cross_validation(labels, self.folds, self.seed)

    def _split(self, test: Labeled) -> tuple[pa.Array, Ints, pa.Array, list[Trial]]:
        train = self.labeled
        names = pc.unique(pa.concat_arrays([train.names, test.names]))
        test_labels = arrow.to_numpy(pc.index_in(test.names, names))[test.labels]
        self.notices += test.notices
        if len(unseen := test_labels[test_labels >= len(train.names)]):
            self.notices.append(
                f"{test.column.title} has {counted(len(unseen), 'row')} with a label that "
                f"{train.column.title} lacks, such as {quoted(names[int(unseen[0])].as_py())}; "
                "they count as errors"
            )
        return (
            pa.concat_arrays([train.texts, test.texts]),
            np.concatenate([train.labels, test_labels]),
            names,
            fixed_split(len(train.labels), len(test.labels), self.folds, self.seed),
        )
