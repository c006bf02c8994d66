"""The classifier as a scikit-learn estimator.

>>> classifier = WhirlClassifier("bg", background=["a foal is a young horse"])
>>> classifier.fit(["blue cats", "riding horses"], ["cat", "horse"]).predict(["foals"]).tolist()
['horse']
"""

from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, column_or_1d

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Mask, group, rank_in_run
from whirl.errors import WhirlError, counted
from whirl.formats.paths import StrPath, shown
from whirl.jobs.inputs import as_count, warning_of
from whirl.support.memory import within_memory
from whirl.tasks.classification import trained
from whirl.tasks.classification.calibration import LIKELY
from whirl.tasks.classification.methods import method_named
from whirl.tasks.classification.trained import Trained
from whirl.tasks.learning.arguments import (
    ArgumentError,
    as_column,
    as_texts,
    pooled,
    read_backgrounds,
    running_on,
)
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.estimators import TextClassifier
from whirl.tasks.learning.labels import refuse_collections
from whirl.tasks.learning.model import Training, Votes
from whirl.tasks.learning.tables import NO_TEXTS, TEXT, Texts

_SETS_HINT = "for several labels a text, give the matrix of 0s and 1s that MultiLabelBinarizer makes"


class WhirlClassifier(TextClassifier):
    """Classifies texts, with the help of unlabeled ones if there are any.

    Args:
        method: "auto", "nn", "bg", "dis", or another method of `whirl classify`.
        k: How many neighbours vote.
        background: Related texts: a list or a Series; or a file, a folder or a table with a column `text`.
            A list of tables or of `Path`s is several backgrounds.
        threads: By default, all cores.
        meaning: Also use sentence embeddings: True, a model's name or folder, or a function of texts.
        calibrate: Fit `predict_proba` to held-out examples. That of "auto" always is.
    """

    # A pickle names the class by its public home, so this file may move.
    __module__ = "whirl"

    def __init__(
        self,
        method: str = "auto",
        *,
        k: int = 30,
        background: object = None,
        threads: int | None = None,
        meaning: object = False,
        calibrate: bool = False,
    ) -> None:
        self.method = method
        self.k = k
        self.background = background
        self.threads = threads
        self.meaning = meaning
        self.calibrate = calibrate

    @within_memory()
    def fit(self, X: Any, y: Any) -> Self:
        """`X` is a sequence of texts, or a table of one column.

        `y` has a label for each; or for any number of labels, a row of 0s and 1s.
        """
        method, k = method_named(self.method, self.background is not None), as_count(self.k, "k")
        if y is None:
            raise ArgumentError("WhirlClassifier requires y to be passed, but the target y is None")
        texts, sets = self._texts_to_learn(X), _indicators(y)
        if sets is None:
            classes, positions = _classes(y, len(texts))
            labels, firsts = group([positions], len(positions))
            positions, names = positions[firsts], classes[positions[firsts]].tolist()
        else:
            _require_rows(len(texts), len(sets))
            classes = positions = np.arange(sets.shape[1])
            labels, names = np.zeros(len(sets), np.int64), list(getattr(y, "columns", classes.tolist()))
        background = Corpus(NO_TEXTS if method.background == "unused" else _background(self.background))
        spelled = arrow.from_strings(list(map(str, names)))
        with running_on(self.threads):
            model = method.train(Training(texts, labels, background, k, self.meaning, spelled, sets))
            self._trained = Trained(model, spelled, [TEXT])
            if self.calibrate:
                self._trained.calibration  # noqa: B018  All the learning is done here.
        self.classes_, self._positions = classes, positions
        self._note_feature(X)
        return self

    @within_memory()
    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        if self._trained.is_multi_label:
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
        best = votes.take(rank_in_run(votes.rows) == 0)
        scores = np.zeros((len(best.rows), len(self.classes_)))
        scores[votes.rows, self._positions[votes.labels]] = votes.scores
        if self._trained.is_multi_label:
            return scores
        if self.calibrate:
            with running_on(self.threads):
                scores = self._trained.calibration.probabilities(scores)
        scores[np.ix_(best.scores == 0, self._positions)] = self._trained.model.training.sizes
        # So that among equal scores the greatest probability is still that of `predict`'s label.
        scores[best.rows, self._positions[best.labels]] *= 1 + 1e-12
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    @within_memory()
    def save(self, path: StrPath, *, include_texts: bool = False) -> None:
        """Write a file for `load` and for `whirl classify --model`.

        It holds the examples and the background only with `include_texts`. Some methods need them.
        """
        check_is_fitted(self)
        if not self._trained.is_multi_label:
            self._trained.classes = pa.array(self.classes_[self._positions].tolist())
        with running_on(self.threads):
            self._trained.save(path, include_texts)

    @classmethod
    @within_memory()
    def load(cls, path: StrPath, *, threads: int | None = None, calibrate: bool = False) -> Self:
        """A fitted classifier, from a file of `save` or of `whirl classify --save-model`."""
        with running_on(threads):
            loaded = trained.load(path)
        if not isinstance(loaded, Trained):
            raise WhirlError(f"{shown(path)} was made from titles", hint="apply it with `whirl.classify`")
        training = loaded.model.training
        background = training.background.texts.drop_null()
        self = cls(
            loaded.model.name,
            k=training.k,
            background=background if len(background) else None,
            threads=threads,
            meaning=training.meaning,
            calibrate=calibrate,
        )
        self._trained, labels = loaded, np.array(loaded.classes.to_pylist())
        if loaded.is_multi_label:
            self.classes_, self._positions = labels, np.arange(len(labels))
        else:
            self.classes_, self._positions = np.unique(labels, return_inverse=True)
        self.n_features_in_ = 1
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.method == "auto"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_trained" in state:
            state["_model"] = state.pop("_trained").plain(include_texts=True)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {"meaning": False, "calibrate": False} | state
        stored = state.pop("_model", None)
        super().__setstate__(state)
        if stored is not None:
            names = stored.get("names") or list(map(str, self.classes_[self._positions]))
            with running_on(self.threads):
                self._trained = Trained.from_plain(stored, arrow.from_strings(names), [TEXT])

    def _vote(self, X: Any, top: int) -> Votes:
        with running_on(self.threads):
            return self._trained.vote(self._texts_to_label(X), top)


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
