"""The estimators keep scikit-learn's conventions."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import check_is_fitted

from whirl import TitleWordClassifier, WhirlClassifier, WhirlError

TEXTS, LABELS = ["football goal", "football referee", "bread oven", "a hot oven"], [1, 1, 2, 2]
# A text is one feature, whatever the width of the matrix that it came from.
ABOUT_WIDTH = {"check_n_features_in", "check_n_features_in_after_fitting"}


class Worded(WhirlClassifier):
    """scikit-learn's checks make matrices of numbers, so each row is put into words."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = True, False
        return tags

    def fit(self, X, y):
        X = check_array(X, ensure_all_finite=False)
        self.width_ = X.shape[1]
        return super().fit(self._worded(X), y)

    def predict(self, X):
        return super().predict(self._worded(X))

    def predict_proba(self, X):
        return super().predict_proba(self._worded(X))

    def _worded(self, X):
        check_is_fitted(self)
        if isinstance(X, list) and isinstance(X[0], str):
            return X
        halves = np.nan_to_num(check_array(X, ensure_all_finite=False)) // 0.5
        words = [f"c{column}v" for column in range(self.width_)]
        return [
            " ".join(f"{word}{int(half) % 1000}" for word, half in zip(words, row, strict=True))
            for row in halves
        ]


@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pytest.param(estimator, check, id=f"{estimator.method}-{check.func.__name__}")
        for method in ("auto", "nb")
        for estimator, check in estimator_checks_generator(Worded(method, threads=1))
        if check.func.__name__ not in ABOUT_WIDTH
    ],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind", [list, np.float32, lambda y: np.array(y, object), lambda y: list(map(Decimal, y))]
)
def test_measures_are_no_classes(kind):
    classifier = WhirlClassifier()
    with pytest.raises(ValueError, match=r"continuous. `y` holds 0\.5") as raised:
        classifier.fit(TEXTS, kind([1.0, 0.5, 2.0, 2.0]))
    assert isinstance(raised.value, WhirlError)
    with pytest.raises(NotFittedError):
        classifier.predict(TEXTS)
    assert classifier.fit(TEXTS, kind([1.0, 1.0, 2.0, 2.0])).predict(TEXTS).tolist() == LABELS


@pytest.mark.parametrize("make", [WhirlClassifier, lambda: TitleWordClassifier({1: "football", 2: "bread"})])
def test_the_text_is_the_one_feature(make):
    classifier = make()
    assert not hasattr(classifier, "n_features_in_")
    classifier = pickle.loads(pickle.dumps(classifier.fit(pd.DataFrame({"body": TEXTS}), LABELS)))
    assert (classifier.n_features_in_, classifier.feature_names_in_.tolist()) == (1, ["body"])
    assert (
        classifier.predict(pd.DataFrame({"body": TEXTS})).tolist()
        == classifier.predict(TEXTS).tolist()
        == LABELS
    )
    with pytest.raises(ValueError, match="feature names should match"):
        classifier.predict(pd.DataFrame({"subject": TEXTS}))
    classifier.fit(TEXTS, LABELS)
    assert classifier.n_features_in_ == 1 and not hasattr(classifier, "feature_names_in_")
