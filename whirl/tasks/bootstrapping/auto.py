"""`auto`: guess from the titles, refine the guesses, and train a linear classifier on the surer ones."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask, rank_in_run
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.support import runtime
from whirl.tasks.bootstrapping.algebra import centred, presence, ratio, scaled_columns, with_values
from whirl.tasks.bootstrapping.documents import Documents, Sequences
from whirl.tasks.bootstrapping.guesses import first_guesses
from whirl.tasks.bootstrapping.keywords import keywords_of
from whirl.tasks.bootstrapping.method import Method, Outcome
from whirl.tasks.bootstrapping.mixture import Collection, log_lifts, refined, surest
from whirl.tasks.bootstrapping.ridge import ridge
from whirl.tasks.bootstrapping.settings import DOCUMENTS, settings_for
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.bootstrapping.vocabularies import commonest, content_terms, narrowed, stop_terms
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.margins import fit_margins
from whirl.tasks.learning.matrices import WORDS, unit_rows
from whirl.tasks.learning.model import Learned

_TERMS = 100_000
_OPENING_WORDS = 10
_TRUSTED_SHARE = 0.9
_COST, _PENALTY = 0.5, 1.0
_SHARPNESS = 8
_KEYWORDS = 6


def prominences(sequences: Sequences, bonus: float) -> sparse.csr_array:
    """1 + ln tf, and up to `bonus` more for a term near the start, where a document names its subject."""
    lengths = np.diff(sequences.offsets)
    places = rank_in_run(np.arange(len(lengths)).repeat(lengths))
    counts, early = (
        sequences.summed(np.ones(len(places))),
        sequences.summed((1 + places / _OPENING_WORDS) ** -2),
    )
    return with_values(counts, 1 + np.log(counts.data) + bonus * np.minimum(early.data, 1))


def typical_words(features: sparse.csr_array, members: Mask, is_eligible: Mask) -> list[Ints]:
    """Those that add most to each category's divergence from the whole collection."""
    counted = members.astype(np.float64)
    totals = features.T @ counted
    divergences = ratio(totals, totals.sum(axis=0)) * np.maximum(log_lifts(features, counted), 0)
    return keywords_of(divergences, is_eligible, _KEYWORDS)


class Auto(Method):
    name, title_options = "auto", WORDS

    def vocabulary(self, whole: Vocabulary, titles: Titles) -> Vocabulary:
        cues = arrow.from_strings(titles.cues[1])
        whole = whole.including(cues)
        is_attested = whole.frequencies >= settings_for(whole).least_stop_word_texts
        is_usable = is_attested | ~stop_terms(whole)
        in_cues = presence(Documents(cues, whole).counts)
        is_title, is_cue = in_cues[: len(titles.labels)].sum(axis=0) > 0, in_cues.sum(axis=0) > 0
        return narrowed(whole, commonest(is_usable, _TERMS) | is_usable & is_cue | is_title)

    def learn(self, documents: Documents, titles: Titles) -> Outcome:
        vocabulary, categories = documents.vocabulary, len(titles.labels)
        settings = settings_for(vocabulary)
        bonus = settings.opening_bonus
        given, texts = titles.cues
        cues = Documents(arrow.from_strings(texts), vocabulary, documents.meaning)
        is_title, is_content = cues.counts[:categories].sum(axis=0) > 0, content_terms(vocabulary)
        # A term of one text ties it to no other, and would only confirm whatever was guessed for it.
        is_link = vocabulary.frequencies + presence(cues.counts).sum(axis=0) > 1
        is_topical = is_link & (is_content | is_title)
        link_weights = is_link * np.maximum(is_topical, settings.stop_word_weight * stop_terms(vocabulary))

        prominent = sparse.vstack([prominences(each.sequences, bonus) for each in (documents, cues)], "csr")
        vectors = np.vstack([documents.vectors, cues.vectors])
        is_linked = (prominent @ link_weights > 0) | vectors.any(axis=1)
        rows = np.flatnonzero(is_linked[: len(documents.texts)])
        kept = np.concatenate([rows, len(documents.texts) + np.arange(len(given))])
        prominent, vectors = prominent[kept], vectors[kept]
        links = np.flatnonzero(link_weights)
        features = unit_rows(scaled_columns(prominent, link_weights)[:, links]).astype(np.float32)

        guesses, named = first_guesses(documents, cues, titles, rows, np.flatnonzero(is_topical))
        odds = refined(Collection(features, centred(vectors), given), guesses, named, settings)

        runtime.current().report("learning")
        members = np.vstack([surest(odds, _TRUSTED_SHARE), np.eye(categories, dtype=np.bool_)[given]])
        # A title is too unlike a whole document to be an example of one.
        members[len(rows) :][:categories] &= settings.title_weight > 0
        is_sure = members.any(axis=1)
        learned = _fitted(
            _weighted(prominent[is_sure], vocabulary), vectors[is_sure], members[is_sure], settings.svm_share
        )
        learned["opening"] = np.array(bonus)
        is_eligible = (is_content & ~is_title)[links]
        keywords = [links[words] for words in typical_words(features, members, is_eligible)]
        sizes = np.bincount(odds.argmax(axis=1), minlength=categories)
        return Outcome(np.ones(categories, np.bool_), learned, keywords, sizes)

    def features(self, documents: Documents, learned: Learned) -> sparse.csr_array:
        # The first release stored neither this nor a bias.
        bonus = float(learned.get("opening", DOCUMENTS.opening_bonus))
        return _weighted(prominences(documents.sequences, bonus), documents.vocabulary)

    def scores(self, documents: Documents, learned: Learned) -> Floats:
        fits = self.features(documents, learned) @ learned["weights"]
        if "meaning" in learned:
            fits += documents.vectors.astype(np.float64) @ learned["meaning"]
        is_known = fits.any(axis=1, keepdims=True)
        scores: Floats = softmax(_SHARPNESS * (fits + learned.get("bias", 0))) * is_known
        return scores


def _fitted(
    terms: sparse.csr_array, vectors: NDArray[np.float32], members: Mask, svm_share: float
) -> Learned:
    terms, width = terms.astype(np.float32), terms.shape[1]
    weights = np.zeros((width + vectors.shape[1] + 1, members.shape[1]), np.float32)
    if svm_share > 0:
        # Margins run from -1 to 1, and the regression's targets from 0 to 1.
        weights += svm_share / 2 * fit_margins(terms, vectors, members, _COST)
    if svm_share < 1:
        weights[:-1] += (1 - svm_share) * np.vstack(
            ridge(terms, vectors, members.astype(np.float32), _PENALTY)
        )
    learned = {"weights": weights[:width], "bias": weights[-1]}
    return learned | ({"meaning": weights[width:-1]} if vectors.shape[1] else {})


def _weighted(prominent: sparse.csr_array, vocabulary: Vocabulary) -> sparse.csr_array:
    return unit_rows(scaled_columns(prominent, vocabulary.idf))
