"""Stage 2: find the words that go with one title, and not with the others."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.tasks.bootstrapping.algebra import presence, ratio
from whirl.tasks.learning.evidence import strongest


def title_similarities(counts: sparse.csr_array, titles: sparse.csr_array) -> Floats:
    """The cosine of each term (a row) and each title (a column), as occurrences in documents.

    A title of several words occurs in a document by the square of the share of them that it holds.
    """
    held = presence(counts)
    occurrences = (held @ titles.T).power(2)
    lengths = np.sqrt(np.outer(held.sum(axis=0), occurrences.power(2).sum(axis=0)))
    return ratio((held.T @ occurrences).toarray(), lengths)


def keywords_of(similarities: Floats, is_eligible: Mask, most: int) -> list[Ints]:
    """Each category's keywords, best first. A word goes to its best title only."""
    second, best = np.sort(similarities, axis=1)[:, -2:].T
    scores = (best + (best - second)) * is_eligible
    categories = similarities.argmax(axis=1)
    chosen = strongest(categories, scores, most)
    return [chosen[categories[chosen] == category] for category in range(similarities.shape[1])]
