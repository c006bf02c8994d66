"""The classifiers as scikit-learn estimators.

>>> classifier = WhirlClassifier("bg", background=["a foal is a young horse"])
>>> classifier.fit(["blue cats", "riding horses"], ["cat", "horse"]).predict(["foals"]).tolist()
['horse']
>>> texts = ["football goal", "football referee", "goal by the referee", "bread oven", "a hot oven"]
>>> classifier = TitleWordClassifier({"sport": "football", "food": "bread"}).fit(texts)
>>> classifier.predict(["a late goal", "hot"]).tolist()
['sport', 'food']
"""

import warnings
from collections.abc import Iterable, Set
from decimal import Decimal
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from whirl.classification import saving
from whirl.classification.classifier import Classifier, settings_for_titles
from whirl.classification.inputs.arguments import (
    ArgumentError,
    as_column,
    as_examples,
    as_texts,
    as_titles,
    pooled,
    read_backgrounds,
    running_on,
)
from whirl.classification.inputs.tables import TEXT, Texts, refuse_collections
from whirl.classification.inputs.training import NO_TEXTS, Corpus, Settings, Training
from whirl.classification.learners.base import LIKELY, Votes
from whirl.classification.methods import FROM_EXAMPLES, method_named, trained
from whirl.classification.saving import restored, state_of
from whirl.classification.weak_supervision.base import TitleLearner
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, group
from whirl.errors import WhirlError, counted
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import as_count, warning_of
from whirl.support.memory import within_memory

_SETS_HINT = "for several labels a text, give the matrix of 0s and 1s that MultiLabelBinarizer makes"


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its one feature is the text. That has a name only if `fit` was given a table."""

    _pickles_texts: ClassVar[bool]
    classes_: NDArray[Any]
    # For each class of the classifier, its place in `classes_`.
    _positions: Ints
    calibrate = False

    @within_memory()
    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        if self._classifier.is_multi_label:
            return (self.predict_proba(X) >= LIKELY).astype(np.int64)
        labels: NDArray[Any] = self.classes_[self._positions[self._vote(X, 1).labels]]
        return labels

    @within_memory()
    def predict_proba(self, X: Any) -> Floats:
        """Each text's scores, scaled to add up to 1; or the classes' shares, where it has none.

        With several labels a text, each has its own probability.
        """
        check_is_fitted(self)
        votes = self._vote(X, len(self.classes_))
        best = votes.best(1)
        scores = np.zeros((len(best.rows), len(self.classes_)))
        scores[votes.rows, self._positions[votes.labels]] = votes.scores
        if self._classifier.is_multi_label:
            return scores
        if self.calibrate:
            with running_on(self.threads):
                scores = self._classifier.calibration().probabilities(scores)
        scores[np.ix_(best.scores == 0, self._positions)] = self._classifier.learner.sizes
        # So that among equal scores the greatest probability is still that of `predict`'s label.
        scores[best.rows, self._positions[best.labels]] *= 1 + 1e-12
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    @within_memory()
    def save(self, path: StrPath, *, include_texts: bool = False) -> None:
        """Write a file for `WhirlClassifier.load` and for `whirl classify --model`.

        It holds the texts that it learned from only with `include_texts`. Some methods need them.
        """
        check_is_fitted(self)
        if not self._classifier.is_multi_label:
            self._classifier.classes = pa.array(self.classes_[self._positions].tolist())
        with running_on(self.threads):
            saving.save(self._classifier, path, include_texts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_classifier" in state:
            state["_model"] = state_of(state.pop("_classifier"), self._pickles_texts)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release's pickle lacks the later parameters, and the count of features.
        state = type(self)(None).get_params() | state
        if "_categories" in state:
            state["_positions"] = np.argsort(state.pop("_categories"))
        stored = state.pop("_model", None)
        super().__setstate__(state)
        if stored is not None:
            names = stored.get("names") or list(map(str, self.classes_[self._positions]))
            with running_on(self.threads):
                self._classifier = restored(stored, arrow.from_strings(names), [TEXT], self.meaning)
            self.n_features_in_ = 1

    def _learn(self, X: Any, training: Training, labels: Any) -> None:
        """`labels` are the classes of `training`, with their own type. If it fails, nothing is fitted."""
        if len({isinstance(label, str) for label in labels}) > 1:
            raise WhirlError("the labels of `titles` must be of one type")
        with running_on(self.threads):
            self._classifier = Classifier(trained(training), training.names, [TEXT])
            if self.calibrate:
                self._classifier.calibration()  # All the learning is done here.
        self.classes_, self._positions = np.unique(np.asarray(labels), return_inverse=True)
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = 1
        for notice in self._classifier.learner.notices:
            warnings.warn(notice, stacklevel=4)

    def _vote(self, X: Any, top: int) -> Votes:
        texts = as_texts(X, "X")
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            try:
                validate_data(self, X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise ArgumentError(str(error)) from None
        with running_on(self.threads):
            return self._classifier.vote(texts, top)


class WhirlClassifier(TextClassifier):
    """Classifies texts, with the help of unlabeled ones if there are any.

    Args:
        method: "auto", "nn", "bg", "dis", or another method of `whirl classify`.
        k: How many neighbours vote.
        background: Related texts: a list or a Series; or a file, a folder or a table with a column `text`.
            A list of tables or of `Path`s is several backgrounds.
        titles: For "auto", a title for some or all of the labels, as for `TitleWordClassifier`.
        threads: By default, all cores.
        meaning: Also use sentence embeddings: True, a model's name or folder, or a function of texts.
        calibrate: Fit `predict_proba` to held-out examples. That of "auto" always is.
    """

    # A pickle names the class by its public home, so this file may move.
    __module__ = "whirl"
    _pickles_texts = True

    def __init__(
        self,
        method: str = "auto",
        *,
        k: int = 30,
        background: object = None,
        titles: object = None,
        threads: int | None = None,
        meaning: object = False,
        calibrate: bool = False,
    ) -> None:
        self.method = method
        self.k = k
        self.background = background
        self.titles = titles
        self.threads = threads
        self.meaning = meaning
        self.calibrate = calibrate

    @within_memory()
    def fit(self, X: Any, y: Any) -> Self:
        """`X` is a sequence of texts, or a table of one column.

        `y` has a label for each; or for any number of labels, a row of 0s and 1s.
        """
        method = method_named(self.method, self.background is not None)
        settings = Settings(self.method, as_count(self.k, "k"), self.meaning)
        if y is None:
            raise ArgumentError("WhirlClassifier requires y to be passed, but the target y is None")
        texts, sets = _texts_to_learn(X), _indicators(y)
        classes: Any
        if sets is None:
            classes, positions = _classes(y, len(texts))
            labels, firsts = group([positions], len(positions))
            classes = classes[positions[firsts]]
        else:
            _require_rows(len(texts), len(sets))
            classes, labels = np.arange(sets.shape[1]), np.zeros(len(sets), np.int64)
        names = list(getattr(y, "columns", classes)) if sets is not None else classes.tolist()
        titles = None if self.titles is None else as_titles(self.titles).led_by(names)
        if titles is not None:
            classes = names = titles.labels
        background = Corpus(NO_TEXTS if method.background == "unused" else _background(self.background))
        spelled = arrow.from_strings(list(map(str, names)))
        self._learn(X, Training(settings, spelled, texts, labels, background, sets, titles), classes)
        return self

    @classmethod
    @within_memory()
    def load(cls, path: StrPath, *, threads: int | None = None, calibrate: bool = False) -> Self:
        """A fitted classifier, from a file of `save` or of `--save-model`."""
        with running_on(threads):
            loaded = saving.load(path)
        settings = loaded.learner.training.settings
        background = loaded.learner.training.background.texts.drop_null()
        self = cls(
            settings.method if settings.method in FROM_EXAMPLES else "auto",
            k=settings.k,
            background=background if len(background) else None,
            threads=threads,
            meaning=settings.meaning,
            calibrate=calibrate,
        )
        self._classifier, labels = loaded, np.array(loaded.classes.to_pylist())
        if loaded.is_multi_label:
            self.classes_, self._positions = labels, np.arange(len(labels))
        else:
            self.classes_, self._positions = np.unique(labels, return_inverse=True)
        self.n_features_in_ = 1
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.method == "auto" and self.titles is None
        return tags


class TitleWordClassifier(TextClassifier):
    """Classifies texts with no labeled examples, from a title for each category.

    Args:
        titles: A dict from each label to its title, a text or a list of words; or a list of titles that are
            their own labels; or a file or a table with the column `label`, and perhaps `title` and
            `description`.
        method: "auto" or "paper".
        examples: Descriptions or examples, for "auto". A dict from a label to a text or a list of texts; or
            a file or a table with the columns `text` and `label`.
        meaning: Whether "auto" also uses sentence embeddings; or the model's name, folder or function.
        stop_words: For "paper", the words to leave out in place of its own list.
        number_tokens: Whether "paper" reads all numbers as one word, and all telephone numbers as another.
        select: How many words the last stage of "paper" may use.
        threads: By default, all cores.

    Attributes:
        classes_: The labels, sorted.
        keywords_: For each label, the words that were found to go with its title, best first.
    """

    # A pickle names the class by its public home, so this file may move.
    __module__ = "whirl"
    _pickles_texts = False

    def __init__(
        self,
        titles: object,
        method: str = "auto",
        *,
        examples: object = None,
        meaning: Any = False,
        stop_words: Iterable[str] | None = None,
        number_tokens: bool = False,
        select: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.titles = titles
        self.method = method
        self.examples = examples
        self.meaning = meaning
        self.stop_words = stop_words
        self.number_tokens = number_tokens
        self.select = select
        self.threads = threads

    @within_memory()
    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` is a sequence of texts, or a table of one column. `y` is never read."""
        select = None if self.select is None else as_count(self.select, "select")
        stop_words = None if self.stop_words is None else _words(self.stop_words)
        settings = settings_for_titles(
            self.method, self.meaning, stop_words, bool(self.number_tokens), select
        )
        titles = as_titles(self.titles).including(as_examples(self.examples))
        documents = Corpus(_texts_to_learn(X).drop_null())
        training = Training(settings, titles.names, NO_TEXTS, np.arange(0), documents, None, titles)
        self._learn(X, training, titles.labels)
        learner = self._classifier.learner
        assert isinstance(learner, TitleLearner)
        self.keywords_ = dict(zip(titles.labels, learner.keywords, strict=True))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _texts_to_learn(X: Any) -> pa.Array:
    texts = as_texts(X, "X")
    if texts.null_count == len(texts):
        raise ArgumentError("`X` has no text to learn from")
    return texts


def _words(given: Iterable[str]) -> frozenset[str]:
    listed = as_texts(list(given) if isinstance(given, Set) else given, "stop_words")
    return frozenset(listed.drop_null().to_pylist())


def _indicators(y: Any) -> Mask | None:
    """`y` by row and class, if it is a matrix of 0s and 1s."""
    is_rows = isinstance(y, list) and y and all(isinstance(row, list | tuple | np.ndarray) for row in y)
    if not (is_rows and len(set(map(len, y))) == 1) and len(getattr(y, "shape", ())) != 2:
        return None
    matrix = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        return None
    if not ((matrix == 0) | (matrix == 1)).all():
        raise ArgumentError(f"`y` must be one column, but has the shape {matrix.shape}", hint=_SETS_HINT)
    return np.asarray(matrix == 1)


def _require_rows(texts: int, labels: int) -> None:
    if texts != labels:
        raise ArgumentError(f"`X` has {counted(texts, 'text')}, but `y` has {counted(labels, 'label')}")


def _classes(y: Any, rows: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The sorted labels, and each row's position among them."""
    labels = as_column(y, "y")
    _require_rows(rows, len(labels))
    refuse_collections(labels if isinstance(labels, list) else np.asarray(labels), "`y`", _SETS_HINT)
    if len(blank := np.flatnonzero(~arrow.validity(as_texts(labels, "y")))):
        raise ArgumentError(
            f"`y` has {counted(len(blank), 'blank label')}, the first at position {blank[0]}",
            hint="leave those rows out, or give their texts as the background",
        )
    try:
        classes, positions = np.unique(np.asarray(labels), return_inverse=True)
    except TypeError:
        raise ArgumentError("the labels of `y` must be of one type") from None
    if fractions := [each for each in classes.tolist() if _is_fraction(each)]:
        raise ArgumentError(
            f"Unknown label type: continuous. `y` holds {fractions[0]}, which is a measure and not a class",
            hint="if such numbers do name classes, give them as text",
        )
    if len(getattr(y, "shape", ())) == 2:
        column_or_1d(y, warn=True)
    return classes, positions


def _is_fraction(label: object) -> bool:
    return isinstance(label, float | np.floating | Decimal) and not float(label).is_integer()


def _background(source: Any) -> pa.Array:
    parts = [Texts.of(warning_of(each), {}) for each in read_backgrounds(source)]
    return pooled(parts).texts.drop_null() if parts else NO_TEXTS
