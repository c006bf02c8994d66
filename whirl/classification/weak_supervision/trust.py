"""How far a label from self-training can be trusted.

The classifier learned from its own guesses, so it is sure even of a text that nothing ties to a title. There
are no labels to check that against. So trust rests on what did not come from the guesses: a logistic
regression on three signs, whose coefficients were fitted once, on public sets that do have labels.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit

from whirl.classification.features.matrices import one_hot, presence, ratio, unit_rows, unit_vectors
from whirl.classification.features.terms import Parameters
from whirl.columns.arrays import Floats, Ints, Mask, Singles

# An intercept, and a coefficient for each sign: the classifier's margin, the tie, and the cohesion.
_BY_WORDS, _BY_MEANING = (-1.35, 1.07, 0.49, 3.41), (-1.9, 0.63, 6.45, 2.43)
_LEAST_TIE = 1e-3
# A document that holds words of several titles counts mostly for the nearest.
_NEARNESS_POWER = 4


def learn_trust(terms: sparse.csr_array, vectors: Singles, given: Ints, is_shared: Mask) -> Parameters:
    """`terms` and `vectors` are those of the documents, and then of the cues, whose classes are `given`.

    The `cohesion` is the share of the documents' weight that is on terms which other documents have too.
    A term's `ties` are each class's share of the documents that hold both the term and a word of some cue.
    """
    count, owners = terms.shape[0] - len(given), one_hot(given, given.max() + 1)
    learned: Parameters = {"cohesion": np.array((terms[:count].power(2) @ is_shared).mean())}
    if vectors.shape[1]:
        means = unit_vectors(owners.T @ vectors[count:])
        directions = unit_vectors(means - means.mean(axis=0))
        return learned | {"centre": vectors[:count].mean(axis=0), "cue_directions": directions}
    cues = unit_rows((owners.T @ terms[count:]).tocsr())
    nearness = (terms[:count] @ cues.T).toarray() ** _NEARNESS_POWER
    shares = np.vstack([ratio(nearness, nearness.sum(axis=1, keepdims=True)), owners.toarray()])
    totals = presence(terms).T @ shares
    # One more document, of no class, keeps a term of few documents from a close tie.
    return learned | {"ties": (totals / (totals.sum(axis=1, keepdims=True) + 1)).astype(np.float32)}


def trust_in(values: Floats, terms: sparse.csr_array, vectors: Floats, learned: Parameters) -> Floats:
    """From 0 to 1, in each text's best label by its decision `values`."""
    labels = values.argmax(axis=1)
    if vectors.shape[1]:
        cosines = unit_vectors(vectors - learned["centre"]) @ learned["cue_directions"].T
        ties, coefficients = _leads(cosines, labels), _BY_MEANING
    else:
        by_class = terms.power(2) @ learned["ties"]
        ties, coefficients = np.log(by_class[np.arange(len(labels)), labels] + _LEAST_TIE), _BY_WORDS
    intercept, by_margin, by_tie, by_cohesion = coefficients
    logits = (
        intercept + by_margin * _leads(values, labels) + by_tie * ties + by_cohesion * learned["cohesion"]
    )
    trust: Floats = expit(logits)
    return trust


def _leads(scores: Floats, labels: Ints) -> Floats:
    """How far each row's label is ahead of the best of the others."""
    is_own = np.arange(scores.shape[1]) == labels[:, None]
    leads: Floats = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
    return leads
