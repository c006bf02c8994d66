"""The classifier as a scikit-learn estimator.

>>> classifier = WhirlClassifier("bg", background=["a foal is a young horse"])
>>> classifier.fit(["blue cats", "riding horses"], ["cat", "horse"]).predict(["foals"]).tolist()
['horse']
"""

import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from whirl import __version__
from whirl.columns import arrow
from whirl.columns.arrays import Floats, group, rank_in_run
from whirl.errors import WhirlError, counted
from whirl.result import Result
from whirl.similarity import folding
from whirl.support.memory import within_memory
from whirl.tasks.classification.methods import METHODS, method_named
from whirl.tasks.inputs import Input, as_count, warning_of
from whirl.tasks.learning.arguments import as_column, as_texts, running_on
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.labels import refuse_collections
from whirl.tasks.learning.model import Model, Training, Votes
from whirl.tasks.learning.tables import NO_TEXTS, Texts


class WhirlClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies texts, with the help of unlabeled ones if there are any.

    Args:
        method: "auto", "nn", "bg", "dis", or another method of `whirl classify`.
        k: How many neighbours vote.
        background: Related texts: a list or a Series; or a file, a folder or a table with a column `text`.
        threads: By default, all cores.
    """

    # A pickle names the class by its public home, so this file may move.
    __module__ = "whirl"

    def __init__(
        self, method: str = "auto", *, k: int = 30, background: object = None, threads: int | None = None
    ) -> None:
        self.method = method
        self.k = k
        self.background = background
        self.threads = threads

    @within_memory()
    def fit(self, X: Any, y: Any) -> Self:
        """`X` is a sequence of texts, or a table of one column. `y` has a label for each."""
        method, k = method_named(self.method, self.background is not None), as_count(self.k, "k")
        texts = as_texts(X, "X")
        classes, positions = _classes(y, len(texts))
        if texts.null_count == len(texts):
            raise WhirlError("`X` has no text to learn from")
        background = NO_TEXTS if method.background == "unused" else _background(self.background)
        labels, firsts = group([positions], len(positions))
        with running_on(self.threads):
            self._model: Model = method.train(Training(texts, labels, Corpus(background), k))
        self.classes_, self._positions = classes, positions[firsts]
        return self

    @within_memory()
    def predict(self, X: Any) -> NDArray[Any]:
        votes = self._vote(X, every_label=False)
        labels: NDArray[Any] = self.classes_[self._positions[votes.labels]]
        return labels

    @within_memory()
    def predict_proba(self, X: Any) -> Floats:
        """Each text's scores, scaled to add up to 1; or the classes' shares, where it has none."""
        votes = self._vote(X, every_label=True)
        ranks = rank_in_run(votes.rows)
        best = votes.take(ranks == 0)
        scores = np.zeros((len(best.rows), len(self.classes_)))
        scores[votes.rows, self._positions[votes.labels]] = votes.scores
        scores[np.ix_(best.scores == 0, self._positions)] = self._model.training.sizes
        # So that among equal scores the greatest probability is still that of `predict`'s label.
        scores[best.rows, self._positions[best.labels]] *= 1 + 1e-12
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Only built-in and NumPy values stand for the model, so that any later version can read them."""
        state = dict(super().__getstate__())
        if "_model" in state:
            model, training = self._model, self._model.training
            state["_model"] = {
                "version": _version(),
                "method": model.name,
                "texts": training.texts.to_pylist(),
                "labels": training.labels,
                "background": training.background.texts.to_pylist(),
                "k": training.k,
                "learned": model.learned,
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(dict(state))
        if (stored := state.get("_model")) is not None:
            texts, background = arrow.from_strings(stored["texts"]), arrow.from_strings(stored["background"])
            training = Training(texts, stored["labels"], Corpus(background), stored["k"])
            # Another version may number its terms otherwise, so it learns again from the texts.
            learned = stored["learned"] if stored["version"] == _version() else None
            with running_on(self.threads):
                self._model = METHODS[stored["method"]].model(training, learned)

    def _vote(self, X: Any, every_label: bool) -> Votes:
        check_is_fitted(self)
        with running_on(self.threads):
            return self._model.vote(as_texts(X, "X"), len(self.classes_) if every_label else 1)


def _version() -> str:
    return f"{__version__}, folding {folding.REVISION}"


def _classes(y: Any, rows: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The sorted labels, and each row's position among them."""
    labels = as_column(y, "y")
    if len(labels) != rows:
        raise WhirlError(f"`X` has {counted(rows, 'text')}, but `y` has {counted(len(labels), 'label')}")
    refuse_collections(labels if isinstance(labels, list) else np.asarray(labels), "`y`")
    if len(blank := np.flatnonzero(~arrow.validity(as_texts(labels, "y")))):
        raise WhirlError(
            f"`y` has {counted(len(blank), 'blank label')}, the first at position {blank[0]}",
            hint="leave those rows out, or give their texts as the background",
        )
    try:
        return np.unique(np.asarray(labels), return_inverse=True)
    except TypeError:
        raise WhirlError("the labels of `y` must be of one type") from None


def _background(source: Any) -> pa.Array:
    if source is None:
        return NO_TEXTS
    is_records = isinstance(source, list) and source and isinstance(source[0], Mapping)
    is_wide = getattr(source, "shape", ())[1:] > (1,) and not isinstance(source, np.ndarray)
    if (
        is_records
        or is_wide
        or isinstance(source, str | os.PathLike | Mapping | Result)
        or hasattr(source, "to_arrow_table")
    ):
        return Texts.of(warning_of(Input.read("Background", source)), {}).texts.drop_null()
    return as_texts(source, "background").drop_null()
