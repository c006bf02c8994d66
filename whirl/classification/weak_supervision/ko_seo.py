"""`paper`: the stages of Ko and Seo (ACL 2004). The fourth has a file of its own, and the last is TCFP."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, special

from whirl.classification.features.matrices import (
    class_totals,
    presence,
    ratio,
    row_shares,
    scaled_columns,
    with_values,
)
from whirl.classification.features.terms import Parameters
from whirl.classification.inputs.titles import Titles
from whirl.classification.learners.naive_bayes import log_likelihoods
from whirl.classification.learners.tcfp import Tcfp, learn_projections
from whirl.classification.weak_supervision.base import (
    CONTENT_WORDS,
    TitleLearner,
    keywords_of,
    title_matrix,
    unheld,
)
from whirl.classification.weak_supervision.context_similarity import BLOCK, class_similarities
from whirl.classification.weak_supervision.documents import (
    STOP_WORDS,
    Documents,
    commonest,
    content_terms,
    narrowed,
)
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, offsets_of, ranges
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support import runtime

_TERMS, _KEYWORDS, _CENTROIDS = 10_000, 2, 500
# The cosine favours a rare title's rare companions, such as the name in one author's signature.
_LEAST_KEYWORD_SHARE = 0.005
# 15% of a normal distribution lies more than this many deviations above the mean.
_THETA = 1.036
# Telephone numbers go first, since they are made of numbers.
_NUMBER_TOKENS = {
    r"(\(\d{3}\) ?|\b\d{3}[-. ])\d{3}[-. ]\d{4}\b": " anyphone ",
    r"\b\d+([.,]\d+)*\b": " anynumber ",
}


class KoSeo(TitleLearner):
    name, title_options = "paper", CONTENT_WORDS

    def prepared(self, texts: pa.Array) -> pa.Array:
        for pattern, token in _NUMBER_TOKENS.items() if self.training.settings.number_tokens else ():
            texts = pc.replace_substring_regex(texts, pattern, token)
        return texts

    def usable(self, titles: Titles) -> Titles:
        texts, notices = self.prepared(arrow.from_strings(titles.texts)).to_pylist(), list(titles.notices)
        if titles.examples or len(self.training.labels):
            notices.append("paper learns from titles alone, so descriptions and examples are not used")
        return replace(titles, texts=texts, examples=(), notices=notices)

    def chosen_terms(self, whole: Vocabulary, titles: Titles) -> Vocabulary:
        stop_words = self.training.settings.stop_words
        is_kept = commonest(content_terms(whole, STOP_WORDS if stop_words is None else stop_words), _TERMS)
        is_kept[title_matrix(titles, whole, CONTENT_WORDS).indices] = True
        return narrowed(whole, is_kept)

    def fit(self, documents: Documents, titles: Titles) -> tuple[Parameters, list[Ints]]:
        title_words, class_count = (
            title_matrix(titles, documents.vocabulary, CONTENT_WORDS),
            len(titles.labels),
        )
        if len(absent := np.flatnonzero(np.diff(title_words.indptr) == 0)) > class_count - 2:
            raise unheld("at least two titles", [titles.texts[place] for place in absent])
        held = np.delete(np.arange(class_count), absent)
        stages = KoSeoStages(documents, title_words[held])
        rows, labels = stages.labeled
        runtime.current().report("learning")
        weights, labels = documents.weights[rows], held[labels]
        if (most := self.training.settings.select) is not None:
            ranks = np.argsort(np.argsort(-mutual_information(weights, labels), kind="stable"))
            weights = scaled_columns(weights, ranks < most)
            weights.eliminate_zeros()
        learned = learn_projections(weights, labels, class_count) | {
            "sizes": np.bincount(labels, None, class_count)
        }
        keywords = dict(zip(held.tolist(), stages.keywords, strict=True))
        return learned, [keywords.get(label, np.arange(0)) for label in range(class_count)]

    def features(self, texts: pa.Array) -> sparse.csr_array:
        return self._last_stage.features(self.prepared(texts))

    def scores(self, texts: pa.Array) -> Floats:
        return self._last_stage.scores(self.prepared(texts))

    @cached_property
    def _last_stage(self) -> Tcfp:
        return Tcfp(self.training, self.learned)


class KoSeoStages:
    """Each is worked out on demand, so that a benchmark can look between them."""

    def __init__(self, documents: Documents, titles: sparse.csr_array) -> None:
        runtime.current().report("finding keywords")
        self.documents, self.contexts = documents, contexts_of(documents)
        similarities, vocabulary = title_similarities(documents.counts, titles), documents.vocabulary
        is_eligible = vocabulary.frequencies >= _LEAST_KEYWORD_SHARE * vocabulary.documents
        is_eligible[titles.indices] = False
        self.keywords = keywords_of(similarities, is_eligible, _KEYWORDS)
        self._holders = holders(self.contexts, titles, self.keywords, similarities)
        self._ranked = ranked_centroids(self.contexts, self._holders)

    @cached_property
    def centroids(self) -> Mask:
        kept = np.zeros_like(self._holders)
        for label, rows in enumerate(self._ranked):
            kept[rows[:_CENTROIDS], label] = True
        return kept

    @cached_property
    def clusters(self) -> Mask:
        remaining, clusters = np.flatnonzero(~self._holders.any(axis=1)), self.centroids.copy()
        best = [rows[:BLOCK] for rows in self._ranked]
        clusters[remaining] = assigned(class_similarities(self.contexts, remaining, best))
        return clusters

    @cached_property
    def labeled(self) -> tuple[Ints, Ints]:
        """The documents that have a word of some cluster, and the basis classifier's label for each."""
        counts, is_clustered = self.documents.counts, self.clusters.any(axis=1)
        rows = np.flatnonzero(counts @ (self.contexts.T @ is_clustered))
        return rows, basis_scores(self.contexts, self.clusters, counts[rows]).argmax(axis=1)


def contexts_of(documents: Documents, size: int = 60, step: int = 30) -> sparse.csr_array:
    """Stage 1. Term counts, a row for each window. A document's last is the first to reach its end."""
    lengths = np.diff(documents.offsets)
    windows = np.where(lengths > 0, 1 + -(-np.maximum(lengths - size, 0) // step), 0)
    starts = documents.offsets[:-1].repeat(windows) + step * ranges(np.zeros_like(windows), windows)
    sizes = np.minimum(documents.offsets[1:].repeat(windows) - starts, size)
    terms = documents.terms[ranges(starts, sizes)]
    return documents.summed(np.ones(len(terms)), terms, offsets_of(sizes))


def title_similarities(counts: sparse.csr_array, titles: sparse.csr_array) -> Floats:
    """Stage 2. The cosine of each term (a row) and each title (a column), as occurrences in documents.

    A title of several words occurs in a document by the square of the share of them that it holds.
    """
    held = presence(counts)
    occurrences = (held @ titles.T).power(2)
    lengths = np.sqrt(np.outer(held.sum(axis=0), occurrences.power(2).sum(axis=0)))
    return ratio((held.T @ occurrences).toarray(), lengths)


def holders(
    contexts: sparse.csr_array, titles: sparse.csr_array, keywords: list[Ints], similarities: Floats
) -> Mask:
    """Stage 3. Whether each context (a row) is a centroid context of each class (a column).

    One with title words or keywords of several classes goes to that which they point to most: a title
    word counts by its share of the title, and a keyword by its similarity to it.
    """
    cues = titles.T.toarray()
    for label, words in enumerate(keywords):
        cues[words, label] = similarities[words, label]
    evidence = contexts @ cues
    held: Mask = (evidence > 0) & (evidence == evidence.max(axis=1, keepdims=True))
    return held


def word_weights(contexts: sparse.csr_array, indicators: Mask) -> Floats:
    """TF-ICF: a word's count in a class, times log(classes / classes that hold the word)."""
    counts = contexts.T @ indicators.astype(np.float64)
    spread = np.maximum(np.count_nonzero(counts, axis=1), 1)
    weights: Floats = counts * np.log(indicators.shape[1] / spread)[:, None]
    return weights


def ranked_centroids(contexts: sparse.csr_array, indicators: Mask) -> list[Ints]:
    """Each class's contexts, by falling mean weight of their words."""
    scores = row_shares(contexts) @ word_weights(contexts, indicators)
    return [
        np.flatnonzero(held)[np.argsort(-score[held], kind="stable")]
        for held, score in zip(indicators.T, scores.T, strict=True)
    ]


def assigned(similarities: Floats) -> Mask:
    """Stage 5. Each context (a row) joins its best class, if that reaches μ + θσ of all the bests."""
    joins = np.zeros(similarities.shape, np.bool_)
    if len(similarities):
        best = similarities.max(axis=1)
        rows = np.flatnonzero((best >= best.mean() + _THETA * best.std()) & (best > 0))
        joins[rows, similarities[rows].argmax(axis=1)] = True
    return joins


def basis_scores(contexts: sparse.csr_array, clusters: Mask, documents: sparse.csr_array) -> Floats:
    """Stage 6. log P(c) / n + Σ P(t|d) log(P(t|c) / P(t|d)), by document (of counts) and class.

    The vocabulary is that of the clusters. A class with no context scores -inf.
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


def mutual_information(counts: sparse.csr_array, labels: Ints) -> Floats:
    """Between each term's presence and the label, in nats."""
    sizes = np.bincount(labels)
    holding = class_totals(presence(counts), labels, len(sizes))
    joint = np.stack([holding, sizes - holding]) / len(labels)
    independent = joint.sum(axis=2, keepdims=True) * sizes / len(labels)
    information: Floats = special.rel_entr(joint, independent).sum(axis=(0, 2))
    return information
