"""Learn a classifier from documents and titles, and apply it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.errors import WhirlError, suggestion
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import as_count
from whirl.similarity.tfidf.weights import Vocabulary, learn
from whirl.support import runtime
from whirl.support.blas import one_blas_thread
from whirl.tasks.bootstrapping.auto import Auto
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.bootstrapping.ko_seo import Paper
from whirl.tasks.bootstrapping.method import Method
from whirl.tasks.bootstrapping.stop_words import STOP_WORDS
from whirl.tasks.bootstrapping.title_notices import title_notices
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.bootstrapping.vocabularies import respelled
from whirl.tasks.learning.arguments import as_texts
from whirl.tasks.learning.evidence import telling_words
from whirl.tasks.learning.hashing import HashedVocabulary
from whirl.tasks.learning.matrices import WORDS
from whirl.tasks.learning.meaning import Meaning
from whirl.tasks.learning.model import Learned, Votes
from whirl.tasks.learning.saved import save_model

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model

_FORMAT = 3
_BATCH_ROWS = 2**13


@dataclass(frozen=True, eq=False)
class Bootstrapped:
    """`learned` and `sizes` are about the categories in `found` alone: those that the method could learn."""

    method: Method
    vocabulary: HashedVocabulary
    found: Mask
    learned: Learned
    sizes: Ints
    meaning: Meaning | None = None

    def scores(self, texts: pa.Array) -> Floats:
        """A row for each text and a column for each category. Zeros where nothing is known."""
        scores = np.zeros((len(texts), len(self.found)))
        model = self.meaning.checked() if self.meaning else None
        for batch in runtime.slices(len(texts), _BATCH_ROWS):
            runtime.current().report("classifying", batch.start, len(texts))
            documents = Documents(self.method.prepared(texts[batch]), self.vocabulary, model)
            scores[batch, self.found] = self.method.scores(documents, self.learned)
        return scores

    def why(self, texts: pa.Array, categories: Ints) -> list[str]:
        """The words of each text, as it has them, that speak most for its category."""

        def features(some: pa.Array) -> sparse.csr_array:
            return self.method.features(Documents(self.method.prepared(some), self.vocabulary), self.learned)

        columns, lines = (self.found.cumsum() - 1)[categories], []
        for batch in runtime.slices(len(texts), _BATCH_ROWS):
            runtime.current().report("explaining", batch.start, len(texts))
            count = len(columns[batch])
            votes = Votes(np.arange(count), columns[batch], np.ones(count), np.full(count, self.method.name))
            lines += telling_words(texts[batch], votes, features, self.learned["weights"])
        return lines

    def completed(self, scores: Floats) -> Floats:
        """With the categories' shares of the documents in place of each row of zeros."""
        shares = np.zeros(len(self.found))
        shares[self.found] = self.sizes / self.sizes.sum()
        return np.where(scores.any(axis=1, keepdims=True), scores, shares)

    def save(self, path: StrPath, labels: list[Hashable], columns: Sequence[str]) -> None:
        """For `whirl classify --model`."""
        if self.meaning and callable(self.meaning.model):
            raise WhirlError(
                "a function given as `meaning` cannot be saved", hint="give a model's name or folder"
            )
        save_model(path, "titles", pa.array(labels), columns, self.plain())

    def plain(self) -> dict[str, Any]:
        """Only built-in and NumPy values, for any later version to read."""
        return {
            "format": _FORMAT,
            "method": self.method.name,
            "number_tokens": isinstance(self.method, Paper) and self.method.number_tokens,
            "meaning": self.meaning and self.meaning.plain(),
            **self.vocabulary.plain("words"),
            "found": self.found,
            "learned": self.learned,
            "sizes": self.sizes,
        }

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any], function: object = None) -> "Bootstrapped":
        """A function that embeds texts is not among the plain values, and so is given again."""
        if stored["format"] > _FORMAT:
            raise WhirlError("this classifier was saved by a later version of WHIRL", hint="upgrade WHIRL")
        if "terms" in stored:  # Before format 3, they were spelled out.
            terms = arrow.from_strings(respelled(stored["terms"], WORDS))
            spelled = Vocabulary(WORDS, terms, stored["frequencies"], stored["documents"])
            vocabulary, learned = _hashed(spelled, stored["learned"])
        else:
            vocabulary, learned = HashedVocabulary.from_plain(dict(stored), "words"), stored["learned"]
        method = method_of(stored["method"], number_tokens=stored.get("number_tokens", False))
        meaning = stored.get("meaning") and Meaning.from_plain(stored["meaning"], function)
        return cls(method, vocabulary, stored["found"], learned, stored["sizes"], meaning)


@dataclass(frozen=True, eq=False)
class Findings:
    """What helps to mend a title. `mentions` counts the documents that hold a word of each."""

    keywords: list[list[str]]
    mentions: list[int]
    notices: list[str]


def method_of(
    name: object,
    meaning: object = None,
    stop_words: Iterable[str] | None = None,
    number_tokens: bool = False,
    select: int | None = None,
) -> Method:
    if name == Auto.name:
        if stop_words is not None or number_tokens or select is not None:
            raise WhirlError("stop words, number tokens and `select` are options of `paper`, not of `auto`")
        return Auto()
    if name != Paper.name:
        hint = suggestion(str(name), [Auto.name, Paper.name], "methods")
        raise WhirlError(f"there is no method `{name}`", hint=hint)
    if meaning is not None:
        raise WhirlError("`meaning` is an option of `auto`, not of `paper`")
    stop_words = STOP_WORDS if stop_words is None else stop_words
    listed = as_texts(sorted(stop_words) if isinstance(stop_words, Set) else stop_words, "stop_words")
    return Paper(
        frozenset(listed.drop_null().to_pylist()),
        bool(number_tokens),
        None if select is None else as_count(select, "select"),
    )


def bootstrap(
    texts: pa.Array, titles: Titles, method: Method, meaning: "Model | None" = None
) -> tuple[Bootstrapped, Findings]:
    runtime.current().report("reading words")
    texts = method.prepared(texts)
    whole = learn(texts, WORDS).vocabulary
    titles = method.usable(titles.worded(whole))
    documents = Documents(texts, method.vocabulary(whole, titles), meaning)
    with one_blas_thread():
        found, learned, terms, sizes = method.learn(documents, titles)
    spelled = iter(documents.spelled(terms))
    keywords = [next(spelled) if is_found else [] for is_found in found]
    # Nearly every document holds a stop word of a title, so those would hide a rare title.
    title_words = titles.matrix(documents.vocabulary, Paper.title_options)
    mentions = ((documents.counts @ title_words.T) > 0).sum(axis=0).tolist()
    # By meaning, a title serves though no document holds it.
    weak = title_notices(titles, whole, method.title_options) if meaning is None else []
    vocabulary, learned = _hashed(documents.vocabulary, learned)
    model = Bootstrapped(
        method, vocabulary, found, learned, sizes, None if meaning is None else Meaning.of(meaning)
    )
    return model, Findings(keywords, mentions, [*titles.notices, *weak])


def _hashed(spelled: Vocabulary, learned: Learned) -> tuple[HashedVocabulary, Learned]:
    """The same model, with nothing left in the order in which the documents had their words."""
    vocabulary = HashedVocabulary.of(spelled)
    places = vocabulary.find(spelled.terms)
    moved = {"weights": learned["weights"][np.argsort(places)]}
    if "paired" in learned:
        paired = places[learned["paired"]]
        order = np.argsort(paired)
        moved |= {"paired": paired[order], "gains": learned["gains"][np.ix_(order, order)]}
    return vocabulary, learned | moved
