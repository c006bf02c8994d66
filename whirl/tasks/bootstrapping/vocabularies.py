"""Choose the terms that a method works with."""

import numpy as np
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.bootstrapping.stop_words import STOP_WORDS


def stop_terms(vocabulary: Vocabulary, stop_words: frozenset[str] = STOP_WORDS) -> Mask:
    stems = arrow.from_strings(terms_of(" ".join(stop_words), vocabulary.options))
    return arrow.to_numpy(pc.is_in(vocabulary.terms, stems))


def content_terms(vocabulary: Vocabulary, stop_words: frozenset[str] = STOP_WORDS) -> Mask:
    """Those that hold no digit, and are not the stem of a stop word."""
    has_digit: Mask = arrow.holds(vocabulary.terms, "[0-9]")
    return ~stop_terms(vocabulary, stop_words) & ~has_digit


def commonest(among: Mask, most: int) -> Mask:
    """A vocabulary runs from rare to frequent, so these are the last."""
    return among & (np.cumsum(among[::-1])[::-1] <= most)


def respelled(terms: list[str], options: TermOptions) -> list[str]:
    """An earlier release's terms, as texts now give them. Where two have become one, only one is found."""
    spellings, taken = list(terms), set(terms)
    for place in reversed(np.flatnonzero(~arrow.to_numpy(pc.string_is_ascii(arrow.from_strings(terms))))):
        if words_of(terms[place]) != [terms[place]]:
            match terms_of(terms[place], options):
                case [term] if term not in taken:
                    spellings[place] = term
                    taken.add(term)
    return spellings


def narrowed(vocabulary: Vocabulary, kept: Mask) -> Vocabulary:
    terms = vocabulary.terms.filter(arrow.from_numpy(kept))
    return Vocabulary(vocabulary.options, terms, vocabulary.frequencies[kept], vocabulary.documents)
