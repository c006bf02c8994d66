"""Each stage of bootstrapping, on a case small enough to work out by hand."""

from math import log, sqrt
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import mutual_info_score

from whirl.classification.features.matrices import unit_rows
from whirl.classification.features.terms import WORDS, weights_of
from whirl.classification.learners import tcfp
from whirl.classification.learners.naive_bayes import term_lifts
from whirl.classification.learners.regression import fit_ridge
from whirl.classification.weak_supervision import context_similarity, guesses, refining
from whirl.classification.weak_supervision.base import keywords_of
from whirl.classification.weak_supervision.context_similarity import (
    ContextBlock,
    context_similarities,
    word_factors,
)
from whirl.classification.weak_supervision.documents import Documents, commonest, content_terms
from whirl.classification.weak_supervision.ko_seo import (
    assigned,
    basis_scores,
    contexts_of,
    holders,
    mutual_information,
    ranked_centroids,
    title_similarities,
    word_weights,
)
from whirl.classification.weak_supervision.self_training import prominences
from whirl.classification.weak_supervision.tuning import DOCUMENTS, SENTENCES, tuning_for
from whirl.columns.arrow import from_strings
from whirl.similarity.tfidf.weights import Vocabulary, learn


def matrix(*rows):
    return sparse.csr_array(np.array(rows, float))


def sequences(*rows):
    """Documents, from the numbers of their terms."""
    terms = [f"t{number}" for number in range(max(map(max, filter(None, rows))) + 1)]
    vocabulary = Vocabulary(WORDS, from_strings(terms), np.ones(len(terms), int), len(rows))
    return Documents(from_strings([" ".join(terms[number] for number in row) for row in rows]), vocabulary)


def vocabulary_of(texts):
    return learn(texts, WORDS).vocabulary


def listed(arrays):
    return [array.tolist() for array in arrays]


def test_content_words_are_neither_stop_words_nor_numbers():
    vocabulary = vocabulary_of(from_strings(["The 3 horses weren't in barn B52", "a barn", "कम"]))
    terms, is_content = np.array(vocabulary.terms.to_pylist()), content_terms(vocabulary)
    assert set(terms[is_content]) == {"hors", "barn", "कम"}
    assert terms[commonest(is_content, 1)].tolist() == ["barn"]


def test_documents_have_the_weights_of_the_similarity_literal():
    texts = from_strings(["red horses, red horses", None, "a red horse", "horses"])
    weighted = learn(texts, WORDS)
    documents = Documents(texts, weighted.vocabulary)
    assert_allclose(documents.weights.toarray(), weights_of(weighted).toarray())
    assert documents.spelled([np.array([weighted.vocabulary.numbers["hors"]])]) == [["horses"]]


def test_contexts_are_overlapping_windows_within_a_document():
    windows = contexts_of(sequences([0, 1, 2, 3, 4], [], [0, 0], [1, 2, 3, 4]), size=4, step=2)
    assert windows.toarray().tolist() == [[1, 1, 1, 1, 0], [0, 0, 1, 1, 1], [2, 0, 0, 0, 0], [0, 1, 1, 1, 1]]
    assert contexts_of(sequences([0] * 100)).toarray().tolist() == [[60], [60], [40]]


def test_a_title_and_a_word_are_as_similar_as_their_documents():
    counts = matrix([2, 0, 1], [1, 0, 5], [0, 1, 1], [0, 0, 1])
    found = title_similarities(counts, matrix([1, 0, 0], [0, 1, 0]))
    assert_allclose(found, [[1, 0], [0, 1], [2 / sqrt(2 * 4), 1 / sqrt(1 * 4)]])


def test_half_a_title_is_a_quarter_of_an_occurrence():
    found = title_similarities(matrix([1, 1, 0], [1, 0, 1]), matrix([0.5, 0.5, 0]))
    assert found[2, 0] == pytest.approx(0.25 / sqrt(1 + 0.25**2))


def test_a_keyword_gains_from_its_distance_to_the_other_titles():
    # They score 0.7, 1.0, 0.5, 2.0 (but it is a title word) and 0.
    similarities = np.array([[0.6, 0.5], [0.5, 0], [0.1, 0.3], [1, 0], [0, 0]])
    is_eligible = np.array([True, True, True, False, True])
    assert listed(keywords_of(similarities, is_eligible, 5)) == [[1, 0], [2]]
    assert listed(keywords_of(similarities, is_eligible, 1)) == [[1], [2]]


def test_a_centroid_context_goes_to_its_strongest_cue():
    contexts = matrix([1, 0, 0, 0], [0, 0, 1, 0], [1, 0, 1, 0], [1, 0, 3, 0], [0, 0, 0, 1])
    titles, keywords = matrix([1, 0, 0, 0], [0, 1, 0, 0]), [np.array([], int), np.array([2])]
    held = holders(contexts, titles, keywords, np.full((4, 2), 0.5))
    assert held.astype(int).tolist() == [[1, 0], [0, 1], [1, 0], [0, 1], [0, 0]]


def test_centroid_contexts_are_ranked_by_tf_icf():
    contexts, members = matrix([1, 0, 3], [2, 0, 0], [0, 1, 1]), np.array([[1, 0], [1, 0], [0, 1]], bool)
    assert_allclose(word_weights(contexts, members), [[3 * log(2), 0], [0, log(2)], [0, 0]])
    assert listed(ranked_centroids(contexts, members)) == [[1, 0], [2]]


def test_a_word_weighs_by_its_rarity_and_its_lift():
    # The five commonest average 20. The last word is 11 times as common in the centroids as overall.
    factors = word_factors(np.array([40.0, 20, 15, 15, 10, 10]), np.array([0.0, 0, 0, 0, 0, 5]))
    assert_allclose(factors, [0, 0, 0.25, 0.25, 0.5, 0.5 * (1 + 0.5 * log(11))])


@pytest.mark.parametrize(("rounds", "expected"), [(1, [0.5, 0]), (2, [0.625, 0.125]), (3, [0.6875, 0.25])])
def test_similarity_spreads_through_shared_words(rounds, expected):
    # "a b" and "b c" against "a". After round 1, sim(b, a) is 0.25; after 2 it is 0.375, and sim(c, a) 0.125.
    remaining, centroids = ContextBlock.of(matrix([1, 1, 0], [0, 1, 1])), ContextBlock.of(matrix([1, 0, 0]))
    assert_allclose(context_similarities(remaining, centroids, np.ones(3), rounds)[:, 0], expected)


def by_the_formulas(remaining, centroids, factors):
    remaining, centroids = ([set(np.flatnonzero(row)) for row in rows] for rows in (remaining, centroids))
    words = {(w, v): float(w == v) for w in set().union(*remaining) for v in set().union(*centroids)}
    for _ in range(3):
        contexts = [
            [
                np.average([max(words[w, v] for v in y) for w in x], weights=factors[list(x)])
                for y in centroids
            ]
            for x in remaining
        ]
        for w, v in words:
            rows = [row for row, x in zip(contexts, remaining, strict=True) if w in x]
            affinities = [max(s for s, y in zip(row, centroids, strict=True) if v in y) for row in rows]
            words[w, v] = 1 if w == v else np.mean(affinities)
    return contexts


@pytest.mark.parametrize("seed", range(5))
def test_grouping_words_by_kind_changes_no_similarity(seed, monkeypatch):
    monkeypatch.setattr(context_similarity, "_WORDS_IN_CACHE", 4)
    random = np.random.default_rng(seed)
    contexts, factors = random.random((15, 40)) < 0.15, random.random(40)
    contexts[np.arange(15), random.integers(40, size=15)] = True
    found = context_similarities(
        ContextBlock.of(matrix(*contexts[:10])), ContextBlock.of(matrix(*contexts[10:])), factors
    )
    assert_allclose(found, by_the_formulas(contexts[:10], contexts[10:], factors), atol=1e-6)


def test_only_contexts_well_above_the_mean_are_assigned():
    # The bests have a mean of 0.4 and a deviation of 0.27, so the threshold is 0.68.
    similarities = np.array([[0.1, 0], [0.1, 0.2], [0.3, 0.1], [0.6, 0.5], [0.2, 0.8]])
    assert np.argwhere(assigned(similarities)).tolist() == [[4, 1]]
    assert not assigned(np.zeros((3, 2))).any()


def test_the_basis_classifier_is_naive_bayes_by_divergence():
    contexts = matrix([2, 0, 0], [1, 1, 0], [0, 2, 0], [0, 0, 9])
    clusters = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0]], bool)
    first = log(2 / 3) / 4 + 0.75 * log(4 / 6 / 0.75) + 0.25 * log(2 / 6 / 0.25)
    second = log(1 / 3) / 4 + 0.75 * log(1 / 4 / 0.75) + 0.25 * log(3 / 4 / 0.25)
    assert_allclose(basis_scores(contexts, clusters, matrix([3, 1, 7])), [[first, second, -np.inf]])


def test_only_weights_that_reach_their_mean_vote():
    weights = matrix([0.9, 0.1], [0.1, 0.1], [0.6, 0.1], [0.2, 0])
    assert_allclose(tcfp.voting_ratios(weights, np.array([0, 0, 1, 1]), 2), [[0.6, 0.4], [2 / 3, 1 / 3]])


def test_chi_square_of_a_perfect_a_useless_and_a_rare_term():
    weights = matrix([1, 1, 1], [1, 1, 0], [0, 1, 0], [0, 1, 0])
    assert_allclose(tcfp.chi_squares(weights, np.array([0, 0, 1, 1]), 2), [4, 0, 4 / 3])


def test_a_pair_gains_by_its_count_and_loses_by_its_spread():
    weights = matrix([1, 1, 0], [1, 1, 0], [1, 1, 1], [0, 1, 1])
    once, spread = log(2) / log(4), log(2) / log(4) / (1 + log(2))
    gains = tcfp.pair_gains(weights, np.array([0, 0, 0, 1]))
    assert_allclose(gains, [[0, 1, once], [1, 0, spread], [once, spread, 0]])


@pytest.mark.parametrize("at_once", [3, 100])
def test_a_term_is_boosted_by_its_best_partner(at_once, monkeypatch):
    monkeypatch.setattr(tcfp, "_PAIRS_AT_ONCE", at_once)
    gains = np.array([[0, 1, 0.5], [1, 0, 0.25], [0.5, 0.25, 0]])
    weights = matrix([1, 1, 1, 1], [0, 0, 0, 0], [0, 2, 2, 0], [0, 0, 0, 3])
    found = tcfp.boosted(weights, np.array([3, 2, 1]), gains).toarray()
    assert found.tolist() == [[1, 1.5, 2, 2], [0, 0, 0, 0], [0, 2.5, 2.5, 0], [0, 0, 0, 3]]


def test_tcfp_adds_up_the_votes_of_the_terms():
    learned = tcfp.learn_projections(
        matrix([1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]), np.array([0, 0, 1, 1]), 2
    )
    # The first two terms are a pair with a gain of 1.
    votes = np.array([2 * log(1 + 4) + 2 * log(1 + 4 / 3), 3 * log(1 + 4)])
    learner = tcfp.Tcfp(None, learned)
    learner.vocabulary = SimpleNamespace(weights=lambda rows: matrix(*rows))
    assert_allclose(learner.scores([[1, 1, 3], [0, 0, 0]]), [votes / votes.sum(), [0, 0]])


def test_an_opening_word_is_more_prominent():
    found = prominences(sequences([0] * 10 + [1], [1]), 2).toarray()
    assert_allclose(found, [[1 + log(10) + 2, 1 + 2 / 4], [0, 3]])


def test_a_whole_title_is_a_stronger_mention_than_a_part():
    # 1 · 1² against 0.5 · 0.5², scaled to a mean of 1.
    found = guesses.mentions(matrix([1, 1, 0], [1, 0, 0], [0, 0, 1]), matrix([0.5, 0.5, 0]))
    assert_allclose(found[:, 0], [16 / 9, 2 / 9, 0])


def test_latent_similarity_needs_no_shared_word():
    weights = matrix([1, 1, 0, 0], [1, 1, 0, 0], [0, 0.1, 0, 0], [0, 0, 1, 1])
    found = guesses.latent_cosines(weights, matrix([1, 0, 0, 0], [0, 0, 1, 0]), [2])
    assert_allclose(found, [[1, 0], [1, 0], [1, 0], [0, 1]], atol=1e-3)


def test_lifts_are_smoothed_towards_the_collection():
    assert_allclose(term_lifts(matrix([1, 0], [0, 1]), np.eye(2)), np.log([[1.7, 0.3], [0.3, 1.7]]))


def test_each_category_keeps_its_own_surest_rows():
    scores = np.array([[5, 0], [9, 0], [0, 1], [3, 3]])
    assert np.argwhere(refining.surest(scores, 0.5)).tolist() == [[1, 0], [2, 1]]


def test_refining_carries_a_label_along_shared_words():
    features = matrix([1, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 0], [0, 1, 1, 0, 0, 0], [0, 0, 0, 0, 1, 1])
    first = np.array([[1.0, -1], [-1, 1], [0, 0], [0, 0]])
    collection = refining.Collection(sparse.vstack([features, features[:2]], "csr"), np.zeros((6, 0)), [0, 1])
    for settings in (DOCUMENTS, SENTENCES):
        odds = refining.refined(collection, first, first.clip(0), settings)
        assert odds.argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_a_document_is_scored_as_if_left_out_of_its_category():
    features, members = matrix([1, 1, 0], [0, 1, 0], [0, 0, 1]), np.eye(2)[[0, 0, 1]]
    totals, overall = features.T @ members, features.sum(axis=0) / features.sum()
    plain = refining.mean_lifts(features, members, totals, overall, 0)
    assert_allclose(plain, [[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]] @ term_lifts(features, members))
    # Only the first document has the first word. The second word is 1 / 3 of the category, and half of all.
    left_out = refining.mean_lifts(features, members, totals, overall, 1)
    assert_allclose(left_out[0], [(log(0.3) + log(0.3 + 0.7 * 2 / 3)) / 2, plain[0, 1]])


def test_a_title_partly_matches_words_that_are_spelled_like_it():
    texts = from_strings(["withdrew", "withdraw", *["oven", "bread", "flour", "garlic", "comet", "orbit"]])
    documents = Documents(texts, vocabulary_of(texts))
    like, same, other, *_ = guesses.spelling_cosines(documents, documents.weights[[1]])[:, 0]
    assert other == 0 < like < same == pytest.approx(1)


def test_a_document_quotes_the_nearest_title_that_it_holds_in_full():
    titles = matrix([1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1])
    found = guesses.quotations(matrix([1, 1, 0, 0], [1, 1, 1, 0], [1, 0, 1, 1]), titles)
    assert found.tolist() == [[2, 0, 0], [0, 3, 0], [0, 0, 0]]


def test_settings_follow_the_length_of_the_texts():
    def of(words):
        return tuning_for(vocabulary_of(from_strings([" ".join(f"w{n}" for n in range(words))])))

    assert (of(8), of(200)) == (SENTENCES, DOCUMENTS)
    assert_allclose(of(35), np.mean([SENTENCES, DOCUMENTS], axis=0))


def test_mutual_information_agrees_with_scikit_learn():
    chance = np.random.default_rng(0)
    counts, labels = chance.integers(3, size=(30, 5)) * [1, 1, 1, 1, 0], chance.integers(3, size=30)
    expected = [mutual_info_score(column > 0, labels) for column in counts.T]
    assert_allclose(mutual_information(matrix(*counts), labels), expected, atol=1e-12)


def test_ridge_agrees_with_the_closed_form():
    chance = np.random.default_rng(0)
    terms = unit_rows(sparse.random_array((40, 30), density=0.1, format="csr", random_state=chance))
    topics, targets = chance.normal(size=(40, 4)) / 2, chance.normal(size=(40, 3)) * [1, 1, 0]
    both = np.hstack([terms.toarray(), topics])
    expected = np.linalg.solve(both.T @ both + 2 * np.eye(34), both.T @ targets)
    assert fit_ridge(terms, topics, targets, 2) == pytest.approx(expected, abs=0.02)
