"""`titles`: guess from the titles, refine the guesses, and train a linear classifier on the surer ones."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.special import softmax

from whirl.classification.features.embeddings import embeddings_of
from whirl.classification.features.matrices import presence, ratio, scaled_columns, unit_rows, with_values
from whirl.classification.features.terms import Parameters
from whirl.classification.inputs.titles import Titles
from whirl.classification.inputs.training import Corpus, Training
from whirl.classification.learners.naive_bayes import term_lifts
from whirl.classification.learners.regression import fit_ridge
from whirl.classification.learners.stacking import BaseLearners, Matrices
from whirl.classification.learners.svm import fit_svm
from whirl.classification.weak_supervision.base import TitleLearner, keywords_of
from whirl.classification.weak_supervision.documents import (
    Documents,
    commonest,
    content_terms,
    narrowed,
    stop_terms,
)
from whirl.classification.weak_supervision.guesses import centred, first_guesses
from whirl.classification.weak_supervision.refining import Collection, refined, surest
from whirl.classification.weak_supervision.trust import learn_trust, trust_in
from whirl.classification.weak_supervision.tuning import DOCUMENTS, tuning_for
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, Singles, rank_in_run
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support import runtime

_TERMS, _OPENING_WORDS, _KEYWORDS = 100_000, 10, 6
_TRUSTED_SHARE = 0.9
_COST, _PENALTY = 0.5, 1.0
_SHARPNESS = 8


class SelfTraining(TitleLearner):
    name = "titles"
    is_calibrated = True

    def usable(self, titles: Titles) -> Titles:
        examples = zip(self.training.labels.tolist(), self.training.texts.to_pylist(), strict=True)
        return replace(titles, examples=[*titles.examples, *(pair for pair in examples if pair[1])])

    def chosen_terms(self, whole: Vocabulary, titles: Titles) -> Vocabulary:
        cues = arrow.from_strings(titles.cues[1])
        whole = whole.including(cues)
        is_attested = whole.frequencies >= tuning_for(whole).least_stop_word_texts
        is_usable = is_attested | ~stop_terms(whole)
        in_cues = presence(Documents(cues, whole).counts)
        is_title, is_cue = in_cues[: len(titles.labels)].sum(axis=0) > 0, in_cues.sum(axis=0) > 0
        return narrowed(whole, commonest(is_usable, _TERMS) | is_usable & is_cue | is_title)

    def fit(self, documents: Documents, titles: Titles) -> tuple[Parameters, list[Ints]]:
        vocabulary, class_count, (given, texts) = documents.vocabulary, len(titles.labels), titles.cues
        tuning = tuning_for(vocabulary)
        cues = Documents(arrow.from_strings(texts), vocabulary, documents.meaning)
        is_title, is_content = cues.counts[:class_count].sum(axis=0) > 0, content_terms(vocabulary)
        # A term of one text ties it to no other, and would only confirm whatever was guessed for it.
        is_link = vocabulary.frequencies + presence(cues.counts).sum(axis=0) > 1
        is_topical = is_link & (is_content | is_title)
        link_weights = is_link * np.maximum(is_topical, tuning.stop_word_weight * stop_terms(vocabulary))

        prominent = sparse.vstack(
            [prominences(each, tuning.opening_bonus) for each in (documents, cues)], "csr"
        )
        vectors = np.vstack([documents.vectors, cues.vectors])
        trust = learn_trust(_weighted(prominent, vocabulary), vectors, given, vocabulary.frequencies > 1)
        is_linked = (prominent @ link_weights > 0) | vectors.any(axis=1)
        rows = np.flatnonzero(is_linked[: len(documents.texts)])
        kept = np.concatenate([rows, len(documents.texts) + np.arange(len(given))])
        prominent, vectors, links = prominent[kept], vectors[kept], np.flatnonzero(link_weights)
        features = unit_rows(scaled_columns(prominent, link_weights)[:, links]).astype(np.float32)

        guesses, named = first_guesses(documents, cues, titles, rows, np.flatnonzero(is_topical))
        odds = refined(Collection(features, centred(vectors), given), guesses, named, tuning)

        runtime.current().report("learning")
        indicators = np.vstack([surest(odds, _TRUSTED_SHARE), np.eye(class_count, dtype=np.bool_)[given]])
        # A title is too unlike a whole document to be an example of one.
        indicators[len(rows) :][:class_count] &= tuning.title_weight > 0
        is_sure = indicators.any(axis=1)
        terms = _weighted(prominent[is_sure], vocabulary)
        learned = trust | _fitted(terms, vectors[is_sure], indicators[is_sure], tuning.svm_share)
        learned["opening"] = np.array(tuning.opening_bonus)
        learned["sizes"] = np.bincount(odds.argmax(axis=1), minlength=class_count)
        keywords = _typical_words(features, indicators, (is_content & ~is_title)[links])
        return learned, [links[words] for words in keywords]

    def features(self, texts: pa.Array) -> sparse.csr_array:
        # The first release stored neither this nor a bias.
        bonus = float(self.learned.get("opening", DOCUMENTS.opening_bonus))
        return _weighted(prominences(Documents(texts, self.vocabulary), bonus), self.vocabulary)

    def scores(self, texts: pa.Array) -> Floats:
        """What the classifier says, as far as it is trusted. The rest is shared evenly."""
        learned, terms = self.learned, self.features(texts)
        vectors = embeddings_of(texts, self.training.settings.meaning).astype(np.float64)
        values = terms @ learned["weights"] + (vectors @ learned["meaning"] if vectors.shape[1] else 0)
        is_known, values = values.any(axis=1, keepdims=True), values + learned.get("bias", 0)
        # Models of earlier releases lack the signs of trust.
        trust = trust_in(values, terms, vectors, learned)[:, None] if "cohesion" in learned else 1
        scores: Floats = (
            trust * softmax(_SHARPNESS * values, axis=1) + (1 - trust) / self.training.class_count
        )
        return np.where(is_known, scores, 0)


class ByTitles(BaseLearners):
    """The base learner of `auto` that reads the titles. It sees no example's label, so none is held out."""

    @property
    def default_weights(self) -> dict[str, float]:
        return {"titles": 0.5}

    def prepare(self) -> Parameters:
        return {"titles": SelfTraining(self._unlabeled).learned}

    def features(self, texts: pa.Array) -> Matrices:
        scores = SelfTraining(self._unlabeled, self.prepared["titles"]).scores(texts)
        return {"titles": np.log(scores + 1e-3) * scores.any(axis=1, keepdims=True)}

    def learn(self, features: Matrices, indicators: Mask) -> Parameters:
        return {}

    def decision_values(self, features: Matrices, learned: Parameters) -> Matrices:
        return {"titles": features["titles"]}

    @property
    def _unlabeled(self) -> Training:
        return replace(self.training.take(np.arange(0)), background=Corpus(self.training.all_texts))


def prominences(documents: Documents, bonus: float) -> sparse.csr_array:
    """1 + ln tf, and up to `bonus` more for a term near the start, where a document names its subject."""
    places = rank_in_run(np.arange(len(documents.texts)).repeat(np.diff(documents.offsets)))
    early = documents.summed((1 + places / _OPENING_WORDS) ** -2, documents.terms, documents.offsets)
    return with_values(early, 1 + np.log(documents.counts.data) + bonus * np.minimum(early.data, 1))


def _weighted(prominent: sparse.csr_array, vocabulary: Vocabulary) -> sparse.csr_array:
    return unit_rows(scaled_columns(prominent, vocabulary.idf))


def _fitted(terms: sparse.csr_array, vectors: Singles, indicators: Mask, svm_share: float) -> Parameters:
    terms, width = terms.astype(np.float32), terms.shape[1]
    weights = np.zeros((width + vectors.shape[1] + 1, indicators.shape[1]), np.float32)
    if svm_share > 0:
        # Margins run from -1 to 1, and the regression's targets from 0 to 1.
        weights += svm_share / 2 * fit_svm(terms, vectors, indicators, _COST)
    if svm_share < 1:
        weights[:-1] += (1 - svm_share) * fit_ridge(terms, vectors, indicators.astype(np.float32), _PENALTY)
    learned = {"weights": weights[:width], "bias": weights[-1]}
    return learned | ({"meaning": weights[width:-1]} if vectors.shape[1] else {})


def _typical_words(features: sparse.csr_array, indicators: Mask, is_eligible: Mask) -> list[Ints]:
    """Those that add most to each class's divergence from the whole collection."""
    counted = indicators.astype(np.float64)
    totals = features.T @ counted
    divergences = ratio(totals, totals.sum(axis=0)) * np.maximum(term_lifts(features, counted), 0)
    return keywords_of(divergences, is_eligible, _KEYWORDS)
