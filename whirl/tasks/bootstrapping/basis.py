"""Stage 6: the basis classifier, naive Bayes on the clusters of contexts."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Mask
from whirl.tasks.bootstrapping.algebra import ratio, row_shares, with_values
from whirl.tasks.learning.bayes import log_likelihoods


def basis_scores(contexts: sparse.csr_array, clusters: Mask, documents: sparse.csr_array) -> Floats:
    """log P(c) / n + Σ P(t|d) log(P(t|c) / P(t|d)), for each document (a row of counts) and category.

    The vocabulary is that of the clusters. A category with no context scores -inf.
    """
    totals, sizes = contexts.T @ clusters.astype(np.float64), clusters.sum(axis=0)
    is_known = totals.any(axis=1)
    counts = documents[:, is_known]
    shares = row_shares(counts)
    entropies = -with_values(shares, shares.data * np.log(shares.data)).sum(axis=1)
    priors = ratio(np.log(np.maximum(sizes, 1) / sizes.sum()), counts.sum(axis=1)[:, None])
    return np.where(
        sizes > 0, priors + shares @ log_likelihoods(totals[is_known], 1.0) + entropies[:, None], -np.inf
    )
