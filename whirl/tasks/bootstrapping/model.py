"""Learn a classifier from documents and titles, and apply it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.errors import WhirlError, suggestion
from whirl.similarity.tfidf.weights import Vocabulary, learn
from whirl.support import runtime
from whirl.support.blas import one_blas_thread
from whirl.tasks.bootstrapping.auto import Auto
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.bootstrapping.ko_seo import Paper
from whirl.tasks.bootstrapping.method import Method
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.bootstrapping.vocabularies import narrowed, respelled
from whirl.tasks.learning.matrices import WORDS
from whirl.tasks.learning.model import Learned

METHODS: dict[str, Method] = {"auto": Auto(), "paper": Paper()}

_BATCH_ROWS = 2**13


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """`learned` and `sizes` are about the categories in `found` alone: those whose title occurs."""

    method: str
    vocabulary: Vocabulary
    found: Mask
    learned: Learned
    sizes: Ints

    def scores(self, texts: pa.Array) -> Floats:
        """A row for each text and a column for each category. Zeros where nothing is known."""
        scores = np.zeros((len(texts), len(self.found)))
        for batch in runtime.slices(len(texts), _BATCH_ROWS):
            runtime.current().report("classifying", batch.start, len(texts))
            documents = Documents(texts[batch], self.vocabulary)
            scores[batch, self.found] = METHODS[self.method].scores(documents, self.learned)
        return scores

    def completed(self, scores: Floats) -> Floats:
        """With the categories' shares of the documents in place of each row of zeros."""
        shares = np.zeros(len(self.found))
        shares[self.found] = self.sizes / self.sizes.sum()
        return np.where(scores.any(axis=1, keepdims=True), scores, shares)

    def plain(self) -> dict[str, Any]:
        """Only built-in and NumPy values, with the terms spelled out, for any later version to read."""
        vocabulary = self.vocabulary
        return {
            "format": 1,
            "method": self.method,
            "terms": vocabulary.terms.to_pylist(),
            "frequencies": vocabulary.frequencies,
            "documents": vocabulary.documents,
            "found": self.found,
            "learned": self.learned,
            "sizes": self.sizes,
        }

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any]) -> "Bootstrapped":
        if stored["format"] != 1:
            raise WhirlError("this classifier was saved by a later version of WHIRL", hint="upgrade WHIRL")
        terms = arrow.from_strings(respelled(stored["terms"], WORDS))
        vocabulary = Vocabulary(WORDS, terms, stored["frequencies"], stored["documents"])
        return cls(stored["method"], vocabulary, stored["found"], stored["learned"], stored["sizes"])


@dataclass(frozen=True, eq=False)
class Findings:
    """What helps to mend a title. `mentions` counts the documents that hold a word of each."""

    keywords: list[list[str]]
    mentions: list[int]
    notices: list[str]


def documents_for(texts: pa.Array, whole: Vocabulary, titles: Titles, method: str) -> Documents:
    return Documents(texts, narrowed(whole, METHODS[method].terms(whole) | titles.words_in(whole)))


def bootstrap(texts: pa.Array, titles: Titles, method: str) -> tuple[Bootstrapped, Findings]:
    if not isinstance(method, str) or method not in METHODS:
        raise WhirlError(f"there is no method `{method}`", hint=suggestion(str(method), METHODS, "methods"))
    runtime.current().report("reading words")
    whole = learn(texts, WORDS).vocabulary
    found, notices = titles.checked(whole)
    documents = documents_for(texts, whole, titles, method)
    title_words = titles.matrix(documents.vocabulary)
    with one_blas_thread():
        outcome = METHODS[method].learn(documents, title_words[found])
    spelled = iter(documents.spelled(outcome.keywords))
    keywords = [next(spelled) if is_found else [] for is_found in found]
    mentions = ((documents.counts @ title_words.T) > 0).sum(axis=0).tolist()
    model = Bootstrapped(method, documents.vocabulary, found, outcome.learned, outcome.sizes)
    return model, Findings(keywords, mentions, notices)
