"""A label from titles scores high only where something ties the text to that title."""

import numpy as np
import pytest

from tests.classification.test_estimators import made_up
from whirl import TitleWordClassifier

TITLES = ["baking", "plumbing", "gardening", "painting", "sailing"]
TIED = ["baking bread", "plumbing repairs", "gardening tools", "oil painting", "sailing"]
# They share words with each other, and with nothing else.
STRANGERS = ["violin lessons", "piano lessons", "tax return", "tax refund", "used violin"]


def test_texts_that_nothing_ties_to_a_title_score_near_chance():
    classifier = TitleWordClassifier(TITLES).fit(TIED + STRANGERS)
    tied, strangers = (classifier.predict_proba(texts).max(axis=1) for texts in (TIED, STRANGERS))
    assert strangers.max() < 1.5 / len(TITLES) < tied.min()


def test_by_meaning_a_text_that_is_no_nearer_to_one_title_scores_low():
    def senses(texts):
        """A text that holds a title is near it, and any other about as far from all."""
        noise = [np.random.default_rng(list(text.encode())).normal(size=380) / 30 for text in texts]
        return [[*(title in text for title in TITLES), *own] for text, own in zip(texts, noise, strict=True)]

    classifier = TitleWordClassifier(TITLES, meaning=senses).fit(TIED + STRANGERS)
    tied, strangers = (classifier.predict_proba(texts).max(axis=1) for texts in (TIED, STRANGERS))
    assert strangers.max() < 0.5 < 0.8 < tied.min()


@pytest.mark.parametrize(("words", "purity"), [(4, 0.7), (8, 0.7)])
def test_scores_near_nine_tenths_are_right_eight_times_in_ten(words, purity):
    texts, labels = made_up(1500, words, seed=1, purity=purity)
    titles = dict(zip(*reversed(made_up(3, 3, seed=2, purity=1)), strict=True))
    classifier = TitleWordClassifier(titles).fit(texts)
    scores, is_right = classifier.predict_proba(texts).max(axis=1), classifier.predict(texts) == labels
    assert is_right[abs(scores - 0.9) < 0.05].mean() >= 0.8
