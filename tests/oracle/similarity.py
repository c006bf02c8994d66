"""The cosine of two texts, straight from its definition."""

import math
from collections import Counter

from tests.oracle.scores import ALMOST_ONE, rounded
from tests.oracle.values import as_text
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of


def term_options(options):
    """From the options of a `~`, where one written with no value is None."""
    stop = frozenset(words_of(options.get("stop", "")))
    if "mixed" in options:
        return TermOptions(mixed=True, stop=stop)
    if "sound" in options:
        return TermOptions(sound=True, stem=None, stop=stop)
    if "chars" in options:
        return TermOptions(gram=options["chars"] or 3, stem=None, stop=stop)
    stem = options.get("stem", "english")
    return TermOptions(gram=0, stem=None if stem == "none" else stem, stop=stop)


def larger(columns):
    """Which of the compared columns supplies the statistics."""
    return min(
        (column.statistics for column in columns),
        key=lambda column: (-sum(map(len, column.texts)), column.relation, column.name),
    )


class Space:
    """Unit vectors of texts, weighed by the statistics of one column's texts."""

    def __init__(self, texts, options, synonyms=None):
        self.terms = synonyms.terms if synonyms else lambda text: terms_of(text, options)
        self.options = options
        self.size = len(texts)
        self.frequency = Counter(term for text in texts for term in set(self.terms(text)))
        self._vectors = {}

    def _importance(self, term):
        rarity = math.log((self.size + 1) / max(self.frequency[term], 1))
        if not self.options.mixed:
            return rarity
        is_head, has_digit = term.startswith("="), not set(term).isdisjoint("0123456789")
        return rarity**0.75 * 1.5 ** (is_head + has_digit)

    def vector(self, text):
        if text not in self._vectors:
            weights = {
                term: (1 + math.log(count)) * self._importance(term)
                for term, count in Counter(self.terms(text)).items()
            }
            norm = math.hypot(*weights.values())
            self._vectors[text] = {term: weight / norm for term, weight in weights.items() if weight}
        return self._vectors[text]

    def cosine(self, left, right):
        first, second = self.vector(left), self.vector(right)
        exact = math.fsum(weight * second.get(term, 0) for term, weight in first.items())
        return 1.0 if exact >= 1 - 1e-13 else min(rounded(exact), ALMOST_ONE)

    def score(self, left, right, weight=None):
        if left is None or right is None:
            return 0.0 if weight is None else rounded(1 - weight / 2)
        cosine = self.cosine(as_text(left), as_text(right))
        return cosine if weight is None else rounded(1 - weight + weight * cosine)
