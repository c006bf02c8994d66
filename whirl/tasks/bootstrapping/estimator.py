"""Bootstrapping as a scikit-learn estimator.

>>> texts = ["football goal", "football referee", "goal by the referee", "bread oven", "a hot oven"]
>>> classifier = TitleWordClassifier({"sport": "football", "food": "bread"}).fit(texts)
>>> classifier.predict(["a late goal", "hot"]).tolist()
['sport', 'food']
"""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from whirl.columns.arrays import Floats
from whirl.errors import WhirlError, quoted
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import Input, warning_of
from whirl.support.memory import within_memory
from whirl.tasks.bootstrapping.model import Bootstrapped, bootstrap, method_of
from whirl.tasks.bootstrapping.titles import Pairs, Titles, read_examples
from whirl.tasks.learning.arguments import running_on
from whirl.tasks.learning.estimators import TextClassifier
from whirl.tasks.learning.tables import Texts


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
        meaning = None if self.meaning is False else self.meaning
        method = method_of(self.method, meaning, self.stop_words, self.number_tokens, self.select)
        titles, texts = _titles(self.titles).including(_examples(self.examples)), self._texts_to_learn(X)
        if len({isinstance(label, str) for label in titles.labels}) > 1:
            raise WhirlError("the labels of `titles` must be of one type")
        with running_on(self.threads):
            self._model, findings = bootstrap(texts, titles, method, meaning)
        self.classes_, self._categories = np.unique(np.asarray(titles.labels), return_index=True)
        self.keywords_ = dict(zip(titles.labels, findings.keywords, strict=True))
        self._note_feature(X)
        for notice in findings.notices:
            warnings.warn(notice, stacklevel=2)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    @within_memory()
    def predict_proba(self, X: Any) -> Floats:
        """Each text's scores, which add up to 1; or the categories' shares, where it has no known word."""
        texts = self._texts_to_label(X)
        with running_on(self.threads):
            scores = self._model.completed(self._model.scores(texts))
        # So that a tie goes to the earlier title, as in the command, and not to the earlier of `classes_`.
        scores[np.arange(len(scores)), scores.argmax(axis=1)] *= 1 + 1e-12
        shares: Floats = scores[:, self._categories] / scores.sum(axis=1, keepdims=True)
        return shares

    def save(self, path: StrPath) -> None:
        """Write a file for `whirl.classify` and `whirl classify --model`. It holds none of the texts."""
        check_is_fitted(self)
        self._model.save(path, self.classes_[np.argsort(self._categories)].tolist(), ["text"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_model": self._model.plain()} if "_model" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release's pickle lacks the later parameters.
        super().__setstate__(TitleWordClassifier(None).get_params() | state)
        if "_model" in state:
            self._model = Bootstrapped.from_plain(state["_model"], self.meaning)


def _is_table(given: Any, *others: set[str]) -> bool:
    """A dict is a table only if its keys are `label` and one of these sets."""
    is_columns = isinstance(given, Mapping) and any(set(given) == {"label", *names} for names in others)
    is_records = isinstance(given, list) and bool(given) and isinstance(given[0], Mapping)
    return is_columns or is_records or isinstance(given, str | os.PathLike) or hasattr(given, "columns")


def _examples(given: Any) -> Pairs:
    if given is None:
        return []
    if _is_table(given, {"text"}):
        return read_examples(Texts.of(warning_of(Input.read("Examples", given)), {}))
    if not hasattr(given, "items"):
        raise WhirlError(f"`examples` is a dict, a table or a path, not a {type(given).__name__}")
    return [(label, text) for label, texts in given.items() for text in _texts(label, texts, "examples")]


def _titles(given: Any) -> Titles:
    if _is_table(given, {"title"}, {"description"}, {"title", "description"}):
        return Titles.read(warning_of(Input.read("Titles", given)))
    if hasattr(given, "items"):
        return Titles.of((label, _joined(label, title)) for label, title in given.items())
    if not isinstance(given, Iterable):
        raise WhirlError(f"`titles` is a dict, a list, a table or a path, not {given!r}")
    pairs = [
        item if isinstance(item, tuple) and len(item) == 2 else (_joined(item, item), item) for item in given
    ]
    return Titles.of((label, _joined(label, title)) for label, title in pairs)


def _joined(label: object, title: Any) -> str:
    return " ".join(_texts(label, title, "title"))


def _texts(label: object, given: Any, name: str) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise WhirlError(f"the {name} of {quoted(str(label))} must be a text or a list of texts")
    return texts
