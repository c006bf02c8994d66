"""`paper`: the stages of Ko and Seo (ACL 2004), in order."""

from functools import cached_property

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support import runtime
from whirl.tasks.bootstrapping.assignment import assigned
from whirl.tasks.bootstrapping.basis import basis_scores
from whirl.tasks.bootstrapping.centroids import holders, ranked_centroids
from whirl.tasks.bootstrapping.contexts import contexts_of
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.bootstrapping.keywords import keywords_of, title_similarities
from whirl.tasks.bootstrapping.method import Method, Outcome
from whirl.tasks.bootstrapping.similarity import BLOCK, category_similarities
from whirl.tasks.bootstrapping.tcfp import learn_projections, vote_shares
from whirl.tasks.bootstrapping.vocabularies import commonest, content_terms
from whirl.tasks.learning.model import Learned

_TERMS = 10_000
_KEYWORDS = 2
_CENTROIDS = 500
# The cosine favours a rare title's rare companions, such as the name in one author's signature.
_LEAST_KEYWORD_SHARE = 0.005


class Stages:
    """Each is worked out on demand, so that a benchmark can look between them."""

    def __init__(self, documents: Documents, titles: sparse.csr_array) -> None:
        runtime.current().report("finding keywords")
        self.documents, self.contexts = documents, contexts_of(documents.sequences)
        similarities, vocabulary = title_similarities(documents.counts, titles), documents.vocabulary
        is_eligible = vocabulary.frequencies >= _LEAST_KEYWORD_SHARE * vocabulary.documents
        is_eligible[titles.indices] = False
        self.keywords = keywords_of(similarities, is_eligible, _KEYWORDS)
        self._holders = holders(self.contexts, titles, self.keywords, similarities)
        self._ranked = ranked_centroids(self.contexts, self._holders)

    @cached_property
    def centroids(self) -> Mask:
        kept = np.zeros_like(self._holders)
        for category, rows in enumerate(self._ranked):
            kept[rows[:_CENTROIDS], category] = True
        return kept

    @cached_property
    def clusters(self) -> Mask:
        remaining, clusters = np.flatnonzero(~self._holders.any(axis=1)), self.centroids.copy()
        best = [rows[:BLOCK] for rows in self._ranked]
        clusters[remaining] = assigned(category_similarities(self.contexts, remaining, best))
        return clusters

    @cached_property
    def labeled(self) -> tuple[Ints, Ints]:
        """The documents that have a word of some cluster, and the basis classifier's label for each."""
        counts, is_clustered = self.documents.counts, self.clusters.any(axis=1)
        rows = np.flatnonzero(counts @ (self.contexts.T @ is_clustered))
        return rows, basis_scores(self.contexts, self.clusters, counts[rows]).argmax(axis=1)


class Paper(Method):
    def terms(self, vocabulary: Vocabulary) -> Mask:
        return commonest(content_terms(vocabulary), _TERMS)

    def learn(self, documents: Documents, titles: sparse.csr_array) -> Outcome:
        stages, categories = Stages(documents, titles), titles.shape[0]
        rows, labels = stages.labeled
        runtime.current().report("learning")
        learned = learn_projections(documents.weights[rows], labels, categories)
        return Outcome(learned, stages.keywords, np.bincount(labels, minlength=categories))

    def scores(self, documents: Documents, learned: Learned) -> Floats:
        return vote_shares(documents.weights, learned)
