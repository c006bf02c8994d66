"""`paper`: the stages of Ko and Seo (ACL 2004), in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support import runtime
from whirl.tasks.bootstrapping.algebra import scaled_columns
from whirl.tasks.bootstrapping.assignment import assigned
from whirl.tasks.bootstrapping.basis import basis_scores
from whirl.tasks.bootstrapping.centroids import holders, ranked_centroids
from whirl.tasks.bootstrapping.contexts import contexts_of
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.bootstrapping.keywords import keywords_of, title_similarities
from whirl.tasks.bootstrapping.method import Method, Outcome
from whirl.tasks.bootstrapping.selection import most_informative
from whirl.tasks.bootstrapping.similarity import BLOCK, category_similarities
from whirl.tasks.bootstrapping.stop_words import STOP_WORDS
from whirl.tasks.bootstrapping.tcfp import boosted, learn_projections, vote_shares
from whirl.tasks.bootstrapping.title_notices import unheld
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.bootstrapping.vocabularies import commonest, content_terms, narrowed
from whirl.tasks.learning.model import Learned

_TERMS = 10_000
_KEYWORDS = 2
_CENTROIDS = 500
# The cosine favours a rare title's rare companions, such as the name in one author's signature.
_LEAST_KEYWORD_SHARE = 0.005
# Telephone numbers go first, since they are made of numbers.
_NUMBER_TOKENS = {
    r"(\(\d{3}\) ?|\b\d{3}[-. ])\d{3}[-. ]\d{4}\b": " anyphone ",
    r"\b\d+([.,]\d+)*\b": " anynumber ",
}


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


@dataclass(frozen=True)
class Paper(Method):
    """`select` is how many words TCFP may use: those that say most about the basis classifier's labels."""

    name, title_options = "paper", TermOptions(stop=STOP_WORDS)

    stop_words: frozenset[str] = STOP_WORDS
    number_tokens: bool = False
    select: int | None = None

    def prepared(self, texts: pa.Array) -> pa.Array:
        for pattern, token in _NUMBER_TOKENS.items() if self.number_tokens else ():
            texts = pc.replace_substring_regex(texts, pattern, token)
        return texts

    def usable(self, titles: Titles) -> Titles:
        notices = ["paper learns from titles alone, so descriptions and examples are not used"]
        texts = self.prepared(arrow.from_strings(titles.texts)).to_pylist()
        return replace(
            titles, texts=texts, examples=(), notices=[*titles.notices, *notices * bool(titles.examples)]
        )

    def vocabulary(self, whole: Vocabulary, titles: Titles) -> Vocabulary:
        is_common = commonest(content_terms(whole, self.stop_words), _TERMS)
        return narrowed(whole, is_common | titles.words_in(whole, self.title_options))

    def learn(self, documents: Documents, titles: Titles) -> Outcome:
        title_words = titles.matrix(documents.vocabulary, self.title_options)
        found = np.diff(title_words.indptr) > 0
        if (categories := int(found.sum())) < 2:
            raise unheld("at least two titles", [titles.texts[place] for place in np.flatnonzero(~found)])
        stages = Stages(documents, title_words[found])
        rows, labels = stages.labeled
        runtime.current().report("learning")
        weights = documents.weights[rows]
        if self.select is not None:
            weights = scaled_columns(weights, most_informative(weights, labels, self.select))
            weights.eliminate_zeros()
        learned = learn_projections(weights, labels, categories)
        return Outcome(found, learned, stages.keywords, np.bincount(labels, minlength=categories))

    def features(self, documents: Documents, learned: Learned) -> sparse.csr_array:
        return boosted(documents.weights, learned["paired"], learned["gains"])

    def scores(self, documents: Documents, learned: Learned) -> Floats:
        return vote_shares(documents.weights, learned)
