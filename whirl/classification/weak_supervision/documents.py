"""Documents as the terms of a vocabulary, and the choice of those terms."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from whirl.classification.features.embeddings import embeddings_of
from whirl.classification.features.terms import weighed
from whirl.columns import arrow
from whirl.columns.arrays import Ints, Mask, Singles, offsets_of
from whirl.similarity.tfidf.terms import split_words, terms_of, tokenise
from whirl.similarity.tfidf.weights import Vocabulary

# English function words, as `fold` spells them. Every other word is a content word.
_BY_KIND = {
    "determiners": """a an the this that these those each every either neither some any no all both few many
        much more most less least several such other others another own same enough""",
    "pronouns": """i me my myself we us our ours ourselves you your yours yourself yourselves he him his
        himself she her hers herself it its itself they them their theirs themselves one ones who whom whose
        which what whoever whatever whichever anybody anyone anything everybody everyone everything nobody
        none nothing somebody someone something""",
    "prepositions": """about above across after against along among around as at before behind below beside
        besides between beyond by despite down during except for from in inside into near of off on onto out
        outside over per since through throughout till to toward towards under unlike until up upon via with
        within without""",
    "conjunctions": """and or nor but so yet if unless because although though while whereas whether than
        when whenever where wherever why how""",
    "auxiliaries": """am is are was were be been being have has had having do does did doing done can cannot
        could may might must shall should will would ought""",
    "contractions": """im ive youre youve youll youd hes shes weve theyre theyve theyll theyd thats theres
        whats whos isnt arent wasnt werent hasnt havent hadnt dont doesnt didnt cant couldnt shouldnt wont
        wouldnt""",
    "adverbs": """not yes also too very just only even still already again ever never always often sometimes
        here there now then thus hence therefore however otherwise instead rather quite almost perhaps maybe
        really else anyway indeed etc""",
}

STOP_WORDS = frozenset(word for words in _BY_KIND.values() for word in words.split())


class Documents:
    """Row i has the terms `terms[offsets[i]:offsets[i + 1]]`, in order and with repeats.

    Words that the vocabulary lacks are left out, so a row may have none.
    """

    def __init__(self, texts: pa.Array, vocabulary: Vocabulary, meaning: Any = False) -> None:
        self.texts, self.vocabulary, self.meaning = texts, vocabulary, meaning
        rows, words, spellings = tokenise(texts, vocabulary.options)
        terms = vocabulary.find(spellings)[words.values][rows.values]
        self.offsets, self.terms = offsets_of(terms >= 0)[rows.offsets], terms[terms >= 0]

    @cached_property
    def counts(self) -> sparse.csr_array:
        return self.summed(np.ones(len(self.terms)), self.terms, self.offsets)

    @cached_property
    def weights(self) -> sparse.csr_array:
        return weighed(self.counts, self.vocabulary.idf)

    @cached_property
    def vectors(self) -> Singles:
        return embeddings_of(self.texts, self.meaning)

    def summed(self, values: NDArray[Any], terms: Ints, offsets: Ints) -> sparse.csr_array:
        """A value for each occurrence of a term, added up by row and term."""
        shape = len(offsets) - 1, len(self.vocabulary.terms)
        matrix = sparse.csr_array((values, terms, offsets), shape, copy=True)
        matrix.sum_duplicates()
        return matrix

    def spelled(self, groups: list[Ints]) -> list[list[str]]:
        """Terms are stems, so people are shown the commonest word that has each."""
        rows, words = split_words(self.texts)
        stems = Documents(words, self.vocabulary).counts.tocsc()
        uses = np.bincount(rows.values, minlength=len(words))

        def spelling(term: int) -> str:
            forms = stems.indices[stems.indptr[term] : stems.indptr[term + 1]]
            word = words[forms[uses[forms].argmax()]] if len(forms) else self.vocabulary.terms[term]
            return str(word.as_py())

        return [list(map(spelling, terms.tolist())) for terms in groups]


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


def narrowed(vocabulary: Vocabulary, kept: Mask) -> Vocabulary:
    terms = vocabulary.terms.filter(arrow.from_numpy(kept))
    return Vocabulary(vocabulary.options, terms, vocabulary.frequencies[kept], vocabulary.documents)
