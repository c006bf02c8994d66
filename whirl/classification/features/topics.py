"""Describe a text by the topics of the background texts that have its terms."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.classification.features.matrices import ratio, truncated_svd, unit_vectors
from whirl.classification.features.neighbours import nearest_background
from whirl.classification.features.terms import WORDS, HashedVocabulary, Parameters, weights_of
from whirl.classification.inputs.training import Corpus
from whirl.columns.arrays import Singles
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import learn

_TOPICS, _MOST_TERMS, _NEIGHBOURS = 300, 2**17, 100
# The grams find a word's relatives where the background lacks the word itself.
_KINDS = {"topic_words": WORDS, "topic_grams": TermOptions(gram=4)}


def learn_topics(background: Corpus) -> Parameters:
    """The `places` of the texts; and for each term, the sum of those of the texts that have it."""
    learned: Parameters = {"places": _places(background)}
    for name, options in _KINDS.items():
        vocabulary = HashedVocabulary.among(background.texts, options, _MOST_TERMS)
        sums = _squared(background.texts, vocabulary).T @ learned["places"]
        # They are most of a saved model, and a byte each is precise enough.
        steps = np.abs(sums).max(axis=1) / 127
        codes = np.rint(ratio(sums, steps[:, None])).astype(np.int8)
        learned |= vocabulary.to_arrays(name) | {f"{name}_steps": steps, f"{name}_codes": codes}
    return learned


def topics_of(texts: pa.Array, learned: Parameters) -> Singles:
    """A unit vector of topics for each kind of term, side by side."""
    parts = []
    for name, options in _KINDS.items():
        weights = _squared(texts, HashedVocabulary.from_arrays(learned, name, options))
        used = np.unique(weights.indices)
        term_places = learned[f"{name}_codes"][used] * learned[f"{name}_steps"][used, None]
        parts.append(unit_vectors(weights[:, used] @ term_places))
    return np.hstack(parts)


def nearness(texts: pa.Array, background: Corpus) -> sparse.csr_array:
    """For each text, its squared similarities to its nearest background texts, added up over the kinds."""
    measures = (f"{options}, idf=b" for options in _KINDS.values())
    return sum(nearest_background(texts, background, each, _NEIGHBOURS).power(2) for each in measures)


def _squared(texts: pa.Array, vocabulary: HashedVocabulary) -> sparse.csr_array:
    """Squared weights favour close ties."""
    return vocabulary.weights(texts).power(2).astype(np.float32)


def _places(background: Corpus) -> Singles:
    """Each text's place on the main axes of the texts' similarities (LSA), from the mean of them all.

    An axis counts by its eigenvalue, so the broad ones lead and their number matters little.
    """
    values, axes = truncated_svd(weights_of(learn(background.texts, WORDS)), _TOPICS)
    # The first axis is what all the texts have in common, and would drown the others.
    values[-1] = values[-2:][0]
    places = unit_vectors(axes * values)
    # Else the common terms of a long text would add up to the mean place, and drown its subject.
    places -= places.mean(axis=0)
    return places
