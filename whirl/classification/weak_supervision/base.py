"""What the two ways of learning from titles share."""

import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.classification.features.matrices import row_shares, strongest
from whirl.classification.features.terms import WORDS, HashedVocabulary, Parameters
from whirl.classification.inputs.titles import Titles
from whirl.classification.learners.linear import LinearLearner
from whirl.classification.weak_supervision.documents import STOP_WORDS, Documents
from whirl.columns.arrays import Floats, Ints, Mask, offsets_of
from whirl.errors import WhirlError, quoted
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of
from whirl.similarity.tfidf.weights import Vocabulary, learn
from whirl.support import runtime
from whirl.support.blas import one_blas_thread

CONTENT_WORDS = TermOptions(stop=STOP_WORDS)

_MOST_NAMED = 10


class TitleLearner(LinearLearner):
    """It labels the background from the titles, and learns from those labels.

    As it learns, it notes what helps to mend a title: each class's `keywords`, and in `mentions` the number
    of documents that hold a word of its title.
    """

    title_options: ClassVar[TermOptions] = WORDS
    keywords: list[list[str]]
    mentions: list[int]

    @property
    def source(self) -> str:
        return "titles"

    @property
    def sizes(self) -> Ints:
        sizes: Ints = self.learned["sizes"]
        return sizes

    def learn(self) -> Parameters:
        runtime.current().report("reading words")
        training, meaning = self.training, self.training.settings.meaning
        assert training.titles is not None
        texts = self.prepared(training.background.texts if len(training.background) else training.texts)
        whole = learn(texts, WORDS).vocabulary
        titles = self.usable(_worded(training.titles, whole))
        documents = Documents(texts, self.chosen_terms(whole, titles), meaning)
        with one_blas_thread():
            learned, keywords = self.fit(documents, titles)
        self.keywords = documents.spelled(keywords)
        # Nearly every document holds a stop word of a title, so those would hide a rare title.
        title_words = title_matrix(titles, documents.vocabulary, CONTENT_WORDS)
        self.mentions = ((documents.counts @ title_words.T) > 0).sum(axis=0).tolist()
        # By meaning, a title serves though no document holds it.
        self.notices = [
            *titles.notices,
            *([] if meaning else _weak_titles(titles, whole, self.title_options)),
        ]
        return hashed(documents.vocabulary, learned)

    def prepared(self, texts: pa.Array) -> pa.Array:
        """The texts as it reads them."""
        return texts

    @abstractmethod
    def usable(self, titles: Titles) -> Titles:
        """The titles, with whatever examples it makes use of."""

    @abstractmethod
    def chosen_terms(self, whole: Vocabulary, titles: Titles) -> Vocabulary:
        """The terms that it works with, given those of the documents."""

    @abstractmethod
    def fit(self, documents: Documents, titles: Titles) -> tuple[Parameters, list[Ints]]:
        """At least `weights`, and in `sizes` the documents that each class got; and each one's keywords."""


def hashed(spelled: Vocabulary, learned: Parameters) -> Parameters:
    """With its vocabulary, and with nothing left in the order in which the documents had their words."""
    vocabulary = HashedVocabulary.of(spelled)
    places = vocabulary.find(spelled.terms)
    by_term = learned.keys() & {"weights", "ties"}
    moved = {name: part[np.argsort(places)] for name, part in learned.items() if name in by_term}
    if "paired" in learned:
        paired = places[learned["paired"]]
        order = np.argsort(paired)
        moved |= {"paired": paired[order], "gains": learned["gains"][np.ix_(order, order)]}
    return learned | moved | vocabulary.to_arrays("words")


def title_matrix(titles: Titles, vocabulary: Vocabulary, options: TermOptions) -> sparse.csr_array:
    """A row for each class, where the title words that some document holds share a weight of 1."""
    numbers, is_held = vocabulary.numbers, vocabulary.frequencies > 0
    rows = [
        sorted(
            {numbers[term] for term in terms_of(text, options) if term in numbers and is_held[numbers[term]]}
        )
        for text in titles.texts
    ]
    columns = np.array([number for row in rows for number in row], np.int64)
    offsets = offsets_of(np.array(list(map(len, rows))))
    return row_shares(sparse.csr_array((np.ones(len(columns)), columns, offsets), (len(rows), len(numbers))))


def keywords_of(similarities: Floats, is_eligible: Mask, most: int) -> list[Ints]:
    """Each class's keywords, best first, from a row for each term. A word goes to its best class only."""
    second, best = np.sort(similarities, axis=1)[:, -2:].T
    classes = similarities.argmax(axis=1)
    chosen = strongest(classes, (best + (best - second)) * is_eligible, most)
    return [chosen[classes[chosen] == label] for label in range(similarities.shape[1])]


def _worded(titles: Titles, vocabulary: Vocabulary) -> Titles:
    """`CardArrival` is two words, but `PayPal` is one if a document holds it."""

    def is_word(run: str) -> bool:
        return all(term in vocabulary.numbers for term in terms_of(run, vocabulary.options))

    return replace(titles, texts=[_name_as_words(text, is_word) for text in titles.texts])


def _name_as_words(name: str, is_word: Callable[[str], bool]) -> str:
    """With spaces for underscores, and at the capitals inside anything that is not a word as it stands.

    >>> _name_as_words("ATMSupport for_PCs, topUp2Failed by PayPal", {"PayPal"}.__contains__)
    'ATM Support for PCs, top Up 2 Failed by PayPal'
    """

    def parted(match: re.Match[str]) -> str:
        run = match[0]
        shape = "".join("A" if letter.isupper() else "0" if letter.isdigit() else "a" for letter in run)
        if not re.search("aA|AAaa", shape.replace("0", "")) or is_word(run):
            return run
        return " ".join(run[slice(*part.span())] for part in re.finditer("A+(?=Aaa)|A*a+|A+|0+", shape))

    return re.sub(r"\w+", parted, name.replace("_", " "))


def _weak_titles(titles: Titles, vocabulary: Vocabulary, options: TermOptions) -> list[str]:
    """A class that has a description or an example does not depend on its title, and gets no notice."""
    described = {number for number, _ in titles.examples}
    absent, partial, vague, twins, owners = [], [], [], [], dict[frozenset[str], str]()
    for number, (label, text) in enumerate(zip(titles.labels, titles.texts, strict=True)):
        if number in described:
            continue
        name, words = quoted(str(label)), words_of(text)
        counted = [word for word in words if word not in options.stop] or words
        stems = {word: terms_of(word, vocabulary.options)[0] for word in counted}
        known = frozenset(stem for stem in stems.values() if stem in vocabulary.numbers)
        if not known:
            absent.append(f"the title {quoted(text)} of {name}")
            continue
        if missing := [word for word, stem in stems.items() if stem not in known]:
            partial.append(f"{', '.join(map(quoted, missing))}, from the title of {name}")
        if STOP_WORDS.issuperset(words):
            vague.append(name)
        if (other := owners.setdefault(known, name)) != name:
            twins.append(f"{other} and {name}")
    templates = [
        ("no document holds {}: few rows or none get such a label", absent),
        ("no document holds {}", partial),
        ("only stop words, which documents on any topic hold, are in the title of {}", vague),
        ("{} have the same title words in these documents, so they cannot be told apart", twins),
    ]
    return [template.format(_listed(phrases)) for template, phrases in templates if phrases]


def unheld(needed: str, texts: list[str]) -> WhirlError:
    return WhirlError(
        f"{needed} must occur in the documents, but no document holds {_listed(list(map(quoted, texts)))}",
        hint="give words that the documents use, or more documents",
    )


def _listed(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return "; ".join(phrases[:_MOST_NAMED]) + (f"; and {rest:,} more" if rest > 0 else "")
