"""Does this background help, how many labels are needed, and where does it go wrong?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from whirl.classification.evaluation.comparison import comparison_of, verdicts
from whirl.classification.evaluation.experiment import (
    WHOLE,
    Contender,
    Experiment,
    Outcome,
    OutcomesBySize,
    Size,
    cross_validation,
    first_words,
    into_folds,
    with_test,
)
from whirl.classification.evaluation.label_noise import Suspects
from whirl.classification.evaluation.mistakes import Mistakes
from whirl.classification.inputs.tables import (
    BACKGROUND,
    LABEL,
    Labeled,
    PooledTexts,
    Texts,
    background_notices,
    examples_in,
)
from whirl.classification.inputs.training import Corpus, Settings
from whirl.classification.methods import method_named
from whirl.columns import arrow
from whirl.errors import WhirlError, counted
from whirl.result import Result

_PERCENTAGES = [20, 40, 60, 80, 100]


@dataclass(frozen=True)
class EvaluationOptions:
    """Those of `whirl evaluate`. With no `seed`, rows keep their order."""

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

    def __post_init__(self) -> None:
        if self.percentages and self.per_class:
            raise WhirlError("give `percent` or `per_class`, not both")
        if max(self.percentages, default=0) > 100:
            raise WhirlError(f"`percent` is at most 100, not {max(self.percentages)}")
        if self.folds < 2:
            raise WhirlError("`folds` is at least 2")
        if self.seed is not None and not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise WhirlError(f"`seed` is a whole number from 0 up, or None, not {self.seed!r}")
        if self.per_class and self.multi_label is not None:
            raise WhirlError("rows with several labels cannot be counted by class", hint="give percentages")
        if self.multi_label is not None and {*self.methods} - {"auto"}:
            raise WhirlError("only the method `auto` gives a text several labels")
        if self.meaning and self.methods and "auto" not in self.methods:
            raise WhirlError("only the method `auto` uses meaning", hint="add it to the methods")

    @property
    def sizes(self) -> list[Size]:
        amounts = self.per_class or self.percentages or _PERCENTAGES
        return [Size(amount, bool(self.per_class)) for amount in sorted({*amounts})]


class Evaluation:
    """`texts` has the relation `Labeled`, and any others. Each part is worked out when it is first read."""

    def __init__(self, texts: Mapping[str, Texts], options: EvaluationOptions) -> None:
        background = texts.get(BACKGROUND)
        self._options, self._has_background, self._has_test = options, background is not None, "Test" in texts
        self.labeled = examples_in(texts, "Labeled", options.label, options.multi_label)
        parts = _parts_of(background) if options.compares_backgrounds else {}
        self._contenders = self._line_up([*parts])
        self._uses_background = any(contender.has_background for contender in self._contenders)
        # The one whose mistakes are shown.
        self._studied = self._equipped(options.methods[0] if options.methods else "auto")
        if self._has_test:
            test = Labeled(texts["Test"], options.label, self.labeled.separator)
            rows = with_test(self.labeled, test, options.folds, options.seed)
        else:
            rows = into_folds(self.labeled, options.folds, options.seed)
        if options.words is not None:
            rows = rows._replace(texts=first_words(rows.texts, options.words))
        self.notices, corpora = self.labeled.notices, {}
        for name, each in [(None, background), *parts.items()] if background else []:
            self.notices += background_notices(each, self._uses_background)
            corpora[name] = Corpus(each.texts.drop_null())
        self.notices += rows.notices
        self._experiment = Experiment(rows, corpora, Settings(k=options.k, meaning=options.meaning))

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
            is_right = self.mistakes.outcome.is_right
            how = "wholly right" if self.labeled.separator else "right"
            lines.append(
                f"{self._studied} gets {is_right.mean():.1%} of {counted(len(is_right), 'row')} {how}"
            )
        if "mislabeled" in tables:
            lines.append(f"probably mislabeled: {counted(len(self.suspects.rows), 'row')}")
        return lines

    @cached_property
    def outcomes(self) -> OutcomesBySize:
        return self._experiment.run(self._options.sizes, self._contenders)

    @cached_property
    def mistakes(self) -> Mistakes:
        rows, outcome = self._experiment.rows, _on_all_rows(self._experiment, self._studied)
        return Mistakes(rows.texts.take(arrow.from_numpy(np.concatenate(outcome.rows))), rows.names, outcome)

    @cached_property
    def suspects(self) -> Suspects:
        labels, experiment, options = self.labeled.labels, self._experiment, self._options
        if len(labels) < 2:
            return Suspects(self.labeled, labels[:0], self.labeled.classes[:0], np.empty(0))
        if self._has_test:
            trials = cross_validation(labels, min(options.folds, len(labels)), options.seed)
            experiment = replace(experiment, rows=experiment.rows._replace(trials=trials))
        # The scores of simpler methods raise false alarms.
        judge = Contender("auto", self._uses_background, None, bool(options.meaning))
        return Suspects.of(self.labeled, _on_all_rows(experiment, judge))

    def _line_up(self, parts: Sequence[str]) -> list[Contender]:
        """The baseline is first. A method that can do without a background, or meaning, runs both ways."""
        usual = ["svm", "bg", "dis", "em", "auto"] if self._has_background else ["svm", "auto"]
        found: list[Contender] = []
        for name in ["auto"] if self.labeled.separator else ["nn", *(self._options.methods or usual)]:
            full = self._equipped(name)
            ways = [full._replace(part=part) for part in [*parts, None] if full.has_background]
            if method_named(name, self._has_background).background != "needed":
                ways.insert(0, full._replace(has_background=False))
            found += [*(way._replace(has_meaning=False) for way in ways), *ways]
        return list(dict.fromkeys(found))

    def _equipped(self, name: str) -> Contender:
        """The method as `classify` would run it."""
        takes_background = method_named(name, self._has_background).background != "unused"
        has_meaning = bool(self._options.meaning) and name == "auto"
        return Contender(name, self._has_background and takes_background, None, has_meaning)


def _on_all_rows(experiment: Experiment, contender: Contender) -> Outcome:
    return experiment.run([WHOLE], [contender])[WHOLE][contender]


def _parts_of(background: Texts | None) -> dict[str, Texts]:
    if not isinstance(background, PooledTexts):
        raise WhirlError("there are no backgrounds to compare", hint="give two or more")
    return {part.path: part for part in background.parts}
