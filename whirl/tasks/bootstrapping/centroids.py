"""Stage 3: choose the contexts that stand for each category."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.tasks.bootstrapping.algebra import row_shares


def holders(
    contexts: sparse.csr_array, titles: sparse.csr_array, keywords: list[Ints], similarities: Floats
) -> Mask:
    """Whether each context (a row) is a centroid context of each category (a column).

    One with title words or keywords of several categories goes to that which they point to most: a title
    word counts by its share of the title, and a keyword by its similarity to it.
    """
    cues = titles.T.toarray()
    for category, words in enumerate(keywords):
        cues[words, category] = similarities[words, category]
    evidence = contexts @ cues
    held: Mask = (evidence > 0) & (evidence == evidence.max(axis=1, keepdims=True))
    return held


def word_weights(contexts: sparse.csr_array, members: Mask) -> Floats:
    """TF-ICF: a word's count in a category, times log(categories / categories that hold the word)."""
    counts = contexts.T @ members.astype(np.float64)
    spread = np.maximum(np.count_nonzero(counts, axis=1), 1)
    weights: Floats = counts * np.log(members.shape[1] / spread)[:, None]
    return weights


def ranked_centroids(contexts: sparse.csr_array, members: Mask) -> list[Ints]:
    """Each category's contexts, by falling mean weight of their words."""
    scores = row_shares(contexts) @ word_weights(contexts, members)
    return [
        np.flatnonzero(held)[np.argsort(-score[held], kind="stable")]
        for held, score in zip(members.T, scores.T, strict=True)
    ]
