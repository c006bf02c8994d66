"""Does this background help, how many labels are needed, and where does it go wrong?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whirl.columns import arrow
from whirl.errors import WhirlError, counted
from whirl.result import Result
from whirl.tasks.classification.classify import examples_in
from whirl.tasks.classification.experiment import WHOLE, Experiment, Outcomes, first_words
from whirl.tasks.classification.trials import Size, cross_validation
from whirl.tasks.evaluation.comparison import comparison_of, verdicts
from whirl.tasks.evaluation.contenders import LineUp
from whirl.tasks.evaluation.mistakes import Mistakes
from whirl.tasks.evaluation.splits import into_folds, with_test
from whirl.tasks.evaluation.suspects import Suspects, name_of
from whirl.tasks.learning.labels import as_separator
from whirl.tasks.learning.tables import (
    BACKGROUND,
    LABEL,
    NO_TEXTS,
    Labeled,
    Pooled,
    Texts,
    background_notices,
)

_PERCENTAGES = [20, 40, 60, 80, 100]


@dataclass(frozen=True)
class Plan:
    """The options of `whirl evaluate`. With no `seed`, rows keep their order."""

    label: str = LABEL
    multi_label: str | None = None
    methods: Sequence[str] = ()
    k: int = 30
    meaning: object = False
    compares_backgrounds: bool = False
    percentages: Sequence[int] = ()
    per_class: Sequence[int] = ()
    folds: int = 5
    seed: int | None = 0
    words: int | None = None

    @property
    def sizes(self) -> list[Size]:
        if self.per_class and self.multi_label is not None:
            raise WhirlError("rows with several labels cannot be counted by class", hint="give percentages")
        amounts = self.per_class or self.percentages or _PERCENTAGES
        return [Size(amount, bool(self.per_class)) for amount in sorted({*amounts})]


class Evaluation:
    """`texts` has the relation `Labeled`, and any others. Each part is worked out when it is first read."""

    def __init__(self, texts: Mapping[str, Texts], plan: Plan) -> None:
        self._plan, self._sizes, background = plan, plan.sizes, texts.get(BACKGROUND)
        self._separator = None if plan.multi_label is None else as_separator(plan.multi_label)
        self.labeled = examples_in({**texts, "Train": texts["Labeled"]}, plan.label, plan.multi_label)
        self._test = Labeled(texts["Test"], plan.label, self._separator) if "Test" in texts else None
        parts = _parts_of(background) if plan.compares_backgrounds else {}
        self._line_up = LineUp(
            plan.methods, background is not None, [*parts], bool(plan.meaning), self._separator is not None
        )
        self.notices = self.labeled.notices
        for each in [background, *parts.values()]:
            self.notices += background_notices(each, self._line_up.uses_background)
        if self._test is None:
            split = into_folds(self.labeled, plan.folds, plan.seed)
        else:
            split = with_test(self.labeled, self._test, plan.folds, plan.seed)
        self.notices += split.notices
        self._experiment = Experiment(
            split.texts if plan.words is None else first_words(split.texts, plan.words),
            split.labels,
            split.trials,
            NO_TEXTS if background is None else background.texts.drop_null(),
            plan.k,
            parts={name: part.texts.drop_null() for name, part in parts.items()},
            meaning=plan.meaning,
            names=split.names,
            sets=split.sets,
        )

    def table(self, name: str) -> Result:
        makers: dict[str, Callable[[], Result]] = {
            "methods": lambda: comparison_of(self.outcomes),
            "classes": lambda: self.mistakes.by_class(),
            "confusions": lambda: self.mistakes.by_confusion(),
            "coverage": lambda: self.mistakes.by_coverage(),
            "mislabeled": lambda: self.suspects.result(),
        }
        return makers[name]()

    def summary(self, tables: Sequence[str]) -> list[str]:
        """What those tables come to."""
        lines = verdicts(self.outcomes) if "methods" in tables else []
        if {"classes", "confusions", "coverage"} & {*tables}:
            is_right, how = self.mistakes.is_right, "right" if self._separator is None else "wholly right"
            lines.append(
                f"{self._line_up.studied} gets {is_right.mean():.1%} of {counted(len(is_right), 'row')} {how}"
            )
        if "mislabeled" in tables:
            lines.append(f"probably mislabeled: {counted(len(self.suspects.rows), 'row')}")
        return lines

    @cached_property
    def outcomes(self) -> Outcomes:
        return self._experiment.run(self._sizes, self._line_up.contenders)

    @cached_property
    def mistakes(self) -> Mistakes:
        experiment, studied = self._experiment, self._line_up.studied
        outcome = experiment.run([WHOLE], [studied])[WHOLE][studied]
        texts = experiment.texts.take(arrow.from_numpy(np.concatenate(outcome.rows)))
        return Mistakes(texts, experiment.names, *outcome.decisions(len(experiment.names)))

    @cached_property
    def suspects(self) -> Suspects:
        labels, experiment, judge = self.labeled.labels, self._experiment, self._line_up.judge
        if len(labels) < 2:
            return Suspects(self.labeled, labels[:0], self.labeled.classes[:0], np.empty(0))
        if self._test is not None:
            experiment = experiment.on(
                cross_validation(labels, min(self._plan.folds, len(labels)), self._plan.seed)
            )
        return Suspects.of(self.labeled, experiment.run([WHOLE], [judge])[WHOLE][judge], self._separator)


def _parts_of(background: Texts | None) -> dict[str, Texts]:
    if not isinstance(background, Pooled):
        raise WhirlError("there are no backgrounds to compare", hint="give two or more")
    return {name_of(part): part for part in background.parts}
