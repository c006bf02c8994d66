"""A trained learner with the user's labels: what is applied, pickled and saved."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from whirl.classification.calibration import Calibration
from whirl.classification.inputs.tables import BACKGROUND, Labeled, Texts, background_notices, examples_in
from whirl.classification.inputs.titles import Titles
from whirl.classification.inputs.training import NO_TEXTS, Corpus, Settings, Training
from whirl.classification.learners.base import Learner, Votes
from whirl.classification.methods import FROM_TITLES, method_named, trained
from whirl.columns import arrow
from whirl.errors import WhirlError, suggestion


@dataclass(eq=False)
class Classifier:
    """`classes` are the labels, with their own type. `columns` held the texts that it learned from."""

    learner: Learner
    classes: pa.Array
    columns: Sequence[str]
    known_calibration: Calibration | None = None
    notices: list[str] = field(default_factory=list)

    @classmethod
    def from_tables(
        cls,
        settings: Settings,
        texts: Mapping[str, Texts],
        label: str,
        multi_label: str | None,
        titles: Titles | None,
    ) -> "Classifier":
        """`texts` are by relation: the examples in `Train` and any `More`, and the `Background`."""
        if titles is not None and "Train" not in texts:
            return cls.from_titles(settings, titles, texts[BACKGROUND])
        examples = examples_in(texts, "Train", label, multi_label)
        return cls.from_examples(settings, examples, texts.get(BACKGROUND), titles)

    @classmethod
    def from_examples(
        cls, settings: Settings, examples: Labeled, background: Texts | None, titles: Titles | None = None
    ) -> "Classifier":
        is_used = method_named(settings.method, background is not None).background != "unused"
        corpus = Corpus(background.texts.drop_null() if background and is_used else NO_TEXTS)
        classes, names = examples.classes, examples.names
        if titles is not None:
            titles = titles.led_by(classes.to_pylist())
            classes, names = _typed(titles.labels), titles.names
        learner = trained(
            Training(settings, names, examples.texts, examples.labels, corpus, examples.sets, titles)
        )
        notices = [*examples.notices, *background_notices(background, is_used), *learner.notices]
        if titles is not None:
            notices = list(dict.fromkeys([*notices, *titles.notices]))
        elif learner.name != settings.method:
            notices.append(f"`{settings.method}` leaves {len(classes):,} classes to `{learner.name}`")
        return cls(learner, classes, examples.column.names, notices=notices)

    @classmethod
    def from_titles(cls, settings: Settings, titles: Titles, documents: Texts) -> "Classifier":
        """`settings` come from `settings_for_titles`."""
        if not len(texts := documents.texts.drop_null()):
            cause = f"no text in its column `{documents.name}`" if len(documents.texts) else "no rows"
            raise WhirlError(f"{documents.title} has {cause}")
        learner = trained(
            Training(settings, titles.names, NO_TEXTS, np.arange(0), Corpus(texts), None, titles)
        )
        return cls(learner, _typed(titles.labels), documents.names, notices=list(learner.notices))

    @property
    def is_multi_label(self) -> bool:
        return self.learner.training.sets is not None

    @property
    def has_examples(self) -> bool:
        return len(self.learner.training.labels) > 0

    def calibration(self) -> Calibration:
        if not self.has_examples:
            raise WhirlError(
                "a model made from titles has no examples for `calibrate`, `precision` or `reject`",
                hint="use `min`, or label some texts (`ask` chooses them) and learn from those too",
            )
        if self.known_calibration is None:
            self.known_calibration = Calibration.of(self.learner)
        return self.known_calibration

    def vote(self, texts: pa.Array, top: int, calibrated: bool = False) -> Votes:
        """Calibration changes the scores alone."""
        if not calibrated or self.learner.is_calibrated:
            return self.learner.vote(texts, top)
        votes = self.learner.vote(texts, len(self.classes))
        probabilities = self.calibration().probabilities(votes.table(len(texts), len(self.classes)))
        return votes._replace(scores=probabilities[votes.rows, votes.labels]).best(top)


def settings_for_titles(
    method: object,
    meaning: object,
    stop_words: frozenset[str] | None = None,
    number_tokens: bool = False,
    select: int | None = None,
) -> Settings:
    """From the options of `whirl bootstrap`."""
    if not isinstance(method, str) or method not in FROM_TITLES:
        raise WhirlError(
            f"there is no method `{method}`", hint=suggestion(str(method), FROM_TITLES, "methods")
        )
    if method == "paper" and meaning:
        raise WhirlError("`meaning` is an option of `auto`, not of `paper`")
    if method == "auto" and (stop_words is not None or number_tokens or select is not None):
        raise WhirlError("stop words, number tokens and `select` are options of `paper`, not of `auto`")
    return Settings(
        FROM_TITLES[method],
        meaning=meaning or False,
        stop_words=stop_words,
        number_tokens=number_tokens,
        select=select,
    )


def _typed(labels: Sequence[Hashable]) -> pa.Array:
    """Labels of several types become text."""
    is_text = len(set(map(type, labels))) > 1 or isinstance(labels[0], str)
    return arrow.from_strings(list(map(str, labels))) if is_text else pa.array(labels)
