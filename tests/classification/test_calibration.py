"""Probabilities, precision and rejection, on texts that the classifier has not seen."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

import whirl
from tests.classification.test_estimators import NOTES, made_up
from whirl.classification.calibration import Calibration
from whirl.classification.methods import FROM_EXAMPLES

TEXTS, LABELS = made_up(600, 3, seed=1, purity=0.6)
NEW, TRUTH = made_up(1500, 3, seed=2, purity=0.6)
TRAIN, TEST = {"text": TEXTS, "label": LABELS}, {"text": NEW, "label": TRUTH}


@pytest.mark.parametrize("method", FROM_EXAMPLES)
def test_probabilities_say_how_often_the_label_is_right(method):
    raw = whirl.WhirlClassifier(method, background=NOTES).fit(TEXTS, LABELS)
    labels, scores = raw.predict(NEW), raw.predict_proba(NEW)
    chances = raw.set_params(calibrate=True).predict_proba(NEW)
    assert raw.classes_[chances.argmax(axis=1)].tolist() == labels.tolist()
    assert chances.max(axis=1).mean() == pytest.approx((labels == TRUTH).mean(), abs=0.05)
    assert log_loss(TRUTH, chances) < log_loss(TRUTH, scores) + 0.02


@pytest.mark.parametrize("method", ["auto", "svm", "nn"])
def test_precision_is_met_and_its_coverage_is_told(method):
    result = whirl.classify(TRAIN, TEST, method=method, precision=0.9)
    kept = [truth == predicted for _, truth, predicted, *_ in result if predicted]
    assert 0.9 <= np.mean(kept) < 1
    assert f"{len(kept):,} of 1,500 rows" in result.notices[-1]


@pytest.mark.parametrize("held", [200, 1000])
def test_precision_is_a_bound_that_holds_in_nine_draws_of_ten(held):
    draw, precisions = np.random.default_rng(0), []
    for _ in range(200):
        chances, new = np.sort(draw.beta(3, 0.5, held))[::-1], draw.beta(3, 0.5, 1000)
        calibration = Calibration(np.zeros(0), chances, draw.random(held) < chances, np.zeros(0))
        if threshold := calibration.threshold(0.9):
            precisions.append((draw.random(1000) < new)[new >= threshold.least].mean())
    assert len(precisions) > 180
    assert np.mean(np.array(precisions) >= 0.9) >= 0.9
    assert np.mean(precisions) < 0.97


@pytest.mark.parametrize(("precision", "needed"), [(0.95, 79), (0.9, 39)])
def test_how_many_right_answers_it_takes_to_show_a_precision(precision, needed):
    def threshold(count):
        return Calibration(np.zeros(0), np.ones(count), np.ones(count, bool), np.zeros(0)).threshold(
            precision
        )

    assert (threshold(needed - 1), threshold(needed)) == (None, (1, 1))


def test_too_few_examples_promise_nothing():
    result = whirl.classify({"text": TEXTS[:9], "label": LABELS[:9]}, TEST, precision=0.95, reject=0.01)
    assert {row[2] for row in result} == {None}
    assert "do not show 95% precision" in result.notices[0]
    assert "too few to reject 1%" in result.notices[1]


def test_rejection_costs_the_share_that_was_given():
    strangers = [f"{text.split()[0]} {text[::-1]}" for text in NEW[:200]]
    sources = np.array([row[2] for row in whirl.classify(TRAIN, {"text": NEW + strangers}, reject=0.1)])
    assert (sources[:1500] == "rejected").mean() == pytest.approx(0.1, abs=0.04)
    assert (sources[1500:] == "rejected").mean() > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": None}, "either `train` or `model`"),
        ({"test": None}, "give `test`, or `save_model`"),
        ({"precision": 95}, "`precision` is a number from 0 to 1"),
        ({"text": 3}, "a column's name"),
        ({"ask": 2, "top": 2}, "chooses its own rows"),
        ({"train": None, "model": "m", "method": "svm"}, "has learned already"),
    ],
)
def test_faults_name_their_cause(arguments, message):
    with pytest.raises(whirl.WhirlError, match=message):
        whirl.classify(**{"train": TRAIN, "test": TEST} | arguments)
