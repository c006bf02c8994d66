"""What the scikit-learn estimators share."""

from typing import Any

import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from whirl.tasks.learning.arguments import ArgumentError, as_texts


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its one feature is the text. That has a name only if `fit` was given a table."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release's pickle lacks the count.
        super().__setstate__(state | ({"n_features_in_": 1} if "classes_" in state else {}))

    def _texts_to_learn(self, X: Any) -> pa.Array:
        texts = as_texts(X, "X")
        if texts.null_count == len(texts):
            raise ArgumentError("`X` has no text to learn from")
        return texts

    def _note_feature(self, X: Any) -> None:
        """The last step of `fit`, so that one which fails leaves it unfitted."""
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = 1

    def _texts_to_label(self, X: Any) -> pa.Array:
        check_is_fitted(self)
        texts = as_texts(X, "X")
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            try:
                validate_data(self, X, reset=False, skip_check_array=True)
            except ValueError as error:
                raise ArgumentError(str(error)) from None
        return texts
