"""The categories and their titles: all that the user knows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.columns.arrays import Mask, offsets_of
from whirl.columns.column import Column
from whirl.errors import WhirlError, quoted
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.bootstrapping.algebra import row_shares
from whirl.tasks.bootstrapping.stop_words import STOP_WORDS
from whirl.tasks.inputs import Input
from whirl.tasks.learning.labels import refuse_collections, refuse_written_lists

_CONTENT_WORDS = TermOptions(stop=STOP_WORDS)


@dataclass(frozen=True)
class Titles:
    """At least two categories, in the user's order, each with a title that has a word."""

    labels: list[Hashable]
    texts: list[str]

    @classmethod
    def of(cls, pairs: Iterable[tuple[Hashable, str | None]]) -> "Titles":
        """A label that comes again adds words to its title."""
        merged: dict[Hashable, str] = {}
        for label, title in pairs:
            refuse_collections([label], "`titles`")
            if label is None or label == "":
                raise WhirlError(f"the title {quoted(title or '')} has no label")
            if not words_of(title or ""):
                raise WhirlError(
                    f"the title of {quoted(str(label))} has no words",
                    hint="give a word that its documents use",
                )
            merged[label] = f"{merged.get(label, '')} {title}".strip()
        if len(merged) < 2:
            raise WhirlError(f"there must be titles for at least two categories, not {len(merged)}")
        return cls(list(merged), list(merged.values()))

    @classmethod
    def read(cls, source: Input) -> "Titles":
        """From the columns `label` and `title`."""
        cells = source.table.column(source.find("label")).chunk(0)
        labels = (cells if pa.types.is_integer(cells.type) else Column(cells).texts).to_pylist()
        refuse_written_lists(map(str, labels), f"the column `label` of {source.title}")
        titles = source.column(source.find("title")).texts.to_pylist()
        return cls.of(
            (label.strip() if isinstance(label, str) else label, title)
            for label, title in zip(labels, titles, strict=True)
            if (label, title) != (None, None)
        )

    @cached_property
    def terms(self) -> list[list[str]]:
        """Stop words count only in a title that has no others."""
        return [list(dict.fromkeys(terms_of(text, _CONTENT_WORDS))) for text in self.texts]

    def matrix(self, vocabulary: Vocabulary) -> sparse.csr_array:
        """A row for each category, where its known title words share a weight of 1."""
        numbers = vocabulary.numbers
        rows = [sorted(numbers[term] for term in terms if term in numbers) for terms in self.terms]
        columns = np.array([number for row in rows for number in row], np.int64)
        offsets = offsets_of(np.array(list(map(len, rows))))
        return row_shares(
            sparse.csr_array((np.ones(len(columns)), columns, offsets), (len(rows), len(numbers)))
        )

    def words_in(self, vocabulary: Vocabulary) -> Mask:
        """Whether each term is a title word."""
        return np.bincount(self.matrix(vocabulary).indices, minlength=len(vocabulary.terms)) > 0

    def checked(self, vocabulary: Vocabulary) -> tuple[Mask, list[str]]:
        """Which categories can be learned from documents with this vocabulary, and notices on the titles."""
        notices, owners = [], dict[frozenset[str], str]()
        is_found = np.diff(self.matrix(vocabulary).indptr) > 0
        for label, text, terms in zip(self.labels, self.texts, self.terms, strict=True):
            name, known = quoted(str(label)), frozenset(term for term in terms if term in vocabulary.numbers)
            if known and (other := owners.setdefault(known, name)) != name:
                raise WhirlError(
                    f"{other} and {name} have the same title words in these documents: "
                    + ", ".join(sorted(known)),
                    hint="give each a word of its own that the documents use",
                )
            notices += _notices(name, text, bool(known), vocabulary)
        if is_found.sum() < 2:
            absent = ", ".join(quoted(self.texts[place]) for place in np.flatnonzero(~is_found)[:10])
            raise WhirlError(
                f"at least two titles must occur in the documents, but no document holds {absent}",
                hint="give words that the documents use, or more documents",
            )
        return is_found, notices


def _notices(name: str, title: str, is_found: bool, vocabulary: Vocabulary) -> list[str]:
    words = words_of(title)
    content = [word for word in words if word not in STOP_WORDS]
    stems = {word: terms_of(word, vocabulary.options)[0] for word in content or words}
    absent = [word for word, stem in stems.items() if stem not in vocabulary.numbers]
    if not is_found:
        return [f"no document holds the title {quoted(title)}, so no row gets the label {name}"]
    if absent:
        return [f"no document holds {', '.join(map(quoted, absent))}, from the title of {name}"]
    if not content:
        return [f"the title {quoted(title)} of {name} has only stop words, which documents on any topic hold"]
    return []
