"""`auto`: guess from the titles, refine the guesses, and train a linear classifier on the surer ones."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support import runtime
from whirl.tasks.bootstrapping.algebra import ratio, with_values
from whirl.tasks.bootstrapping.documents import Documents, Sequences
from whirl.tasks.bootstrapping.keywords import keywords_of
from whirl.tasks.bootstrapping.method import Method, Outcome
from whirl.tasks.bootstrapping.mixture import log_lifts, refined, surest
from whirl.tasks.bootstrapping.seeds import first_guesses, mentions
from whirl.tasks.bootstrapping.vocabularies import commonest, content_terms, stop_terms
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.matrices import unit_rows
from whirl.tasks.learning.model import Learned
from whirl.tasks.learning.ridge import ridge

_TERMS = 100_000
# Stop words can tell kinds of text apart (`my` marks a home page), but in a few documents only by chance.
_LEAST_STOP_WORD_DOCUMENTS = 50
_OPENING_WORDS, _OPENING_BONUS = 10, 2
_TRUSTED_SHARE = 0.9
_PENALTY = 1.0
_SHARPNESS = 8
_KEYWORDS = 6


def prominences(sequences: Sequences) -> sparse.csr_array:
    """1 + ln tf, and up to 2 more for a term near the start, where a text tends to say what it is about."""
    lengths = np.diff(sequences.offsets)
    places = rank_in_run(np.arange(len(lengths)).repeat(lengths))
    counts, early = (
        sequences.summed(np.ones(len(places))),
        sequences.summed((1 + places / _OPENING_WORDS) ** -2),
    )
    return with_values(counts, 1 + np.log(counts.data) + _OPENING_BONUS * np.minimum(early.data, 1))


def typical_words(features: sparse.csr_array, members: Mask, is_eligible: Mask) -> list[Ints]:
    """Those that add most to each category's divergence from the whole collection."""
    counted = members.astype(np.float64)
    totals = features.T @ counted
    divergences = ratio(totals, totals.sum(axis=0)) * np.maximum(log_lifts(features, counted), 0)
    return keywords_of(divergences, is_eligible, _KEYWORDS)


class Auto(Method):
    def terms(self, vocabulary: Vocabulary) -> Mask:
        is_attested = vocabulary.frequencies >= _LEAST_STOP_WORD_DOCUMENTS
        return commonest(is_attested | ~stop_terms(vocabulary), _TERMS)

    def learn(self, documents: Documents, titles: sparse.csr_array) -> Outcome:
        vocabulary, prominent = documents.vocabulary, prominences(documents.sequences)
        is_title = titles.sum(axis=0) > 0
        # A term of one document ties it to no other, and would only confirm whatever was guessed for it.
        links = np.flatnonzero(content_terms(vocabulary) & (vocabulary.frequencies > 1) | is_title)
        rows = np.flatnonzero(np.diff(prominent[:, links].indptr))
        weights, features = unit_rows(documents.weights[rows][:, links]), unit_rows(prominent[rows][:, links])
        named = mentions(weights, titles[:, links])
        odds = refined(features, first_guesses(weights, titles[:, links], named), named)

        runtime.current().report("learning")
        members = surest(odds, _TRUSTED_SHARE)
        is_sure = members.any(axis=1)
        examples = _weighted(prominent, vocabulary)[rows[is_sure]].astype(np.float32)
        no_topics = np.zeros((examples.shape[0], 0), np.float32)
        learned = {"weights": ridge(examples, no_topics, members[is_sure].astype(np.float32), _PENALTY)[0]}
        keywords = [links[words] for words in typical_words(features, members, ~is_title[links])]
        return Outcome(learned, keywords, np.bincount(odds.argmax(axis=1), minlength=titles.shape[0]))

    def scores(self, documents: Documents, learned: Learned) -> Floats:
        fits = _weighted(prominences(documents.sequences), documents.vocabulary) @ learned["weights"]
        scores: Floats = softmax(_SHARPNESS * fits) * fits.any(axis=1, keepdims=True)
        return scores


def _weighted(prominent: sparse.csr_array, vocabulary: Vocabulary) -> sparse.csr_array:
    return unit_rows(with_values(prominent, prominent.data * vocabulary.idf[prominent.indices]))
