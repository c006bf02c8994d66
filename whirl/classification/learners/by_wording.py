"""The base learners of `auto` that read the examples alone."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from whirl.classification.features.matrices import scaled_columns
from whirl.classification.features.terms import HashedVocabulary, Parameters
from whirl.classification.features.wording import factors_for, learn_wording, wording_of
from whirl.classification.learners.naive_bayes import term_lifts
from whirl.classification.learners.stacking import BaseLearners, Matrices
from whirl.classification.learners.svm import fit_svm, svm_margins
from whirl.columns.arrays import Floats, Mask, Singles

# These weigh the same terms as "wording", so once they are stacked, one set of weights stands for all.
MERGED = ("cautious", "phrases", "bayes")
# They have no default weight, and earn one only where many examples can be held out.
_EXAMPLES_FOR_MERGED = 500
_WORDING_COST, _CAUTIOUS_COST, _WORDS_COST = 2.0, 0.2, 0.7
_PHRASES = {"stems": 0.4, "pairs": 0.6}


class ByWording(BaseLearners):
    """SVMs on all the wording; on the words, which suits long texts; and on phrases, such as "how many".

    A more cautious SVM suits texts that say little about their label. Naive Bayes adds the evidence of rare
    terms, which an SVM holds near 0.
    """

    @property
    def default_weights(self) -> dict[str, float]:
        is_alone = not (len(self.training.background) or self.training.settings.meaning)
        weights = {"wording": 3.0, "words": 0.7} if is_alone else {"wording": 0.8, "words": 0.2}
        has_many = len(self.training.labels) >= _EXAMPLES_FOR_MERGED
        if has_many and not self.training.settings.is_early_stack:
            weights |= dict.fromkeys(MERGED, 0.0)
        return weights

    def prepare(self) -> Parameters:
        texts = self.training.texts
        return learn_wording(texts, self.training.class_count) | HashedVocabulary.among(texts).to_arrays(
            "words"
        )

    def features(self, texts: pa.Array) -> Matrices:
        words = HashedVocabulary.from_arrays(self.prepared, "words").weights(texts)
        return {"wording": wording_of(texts, self.prepared), "words": words}

    def learn(self, features: Matrices, indicators: Mask) -> Parameters:
        wording, none = features["wording"], _no_dense_features(features)
        learned = {
            "wording": fit_svm(wording, none, indicators, _WORDING_COST),
            "words": fit_svm(features["words"], none, indicators, _WORDS_COST),
        }
        if "cautious" in self.default_weights:
            learned["cautious"] = fit_svm(wording, none, indicators, _CAUTIOUS_COST)
            learned["phrases"] = _on_phrases(wording, none, indicators, factors_for(_PHRASES, self.prepared))
            learned["bayes"] = _by_bayes(wording, indicators)
        return learned

    def decision_values(self, features: Matrices, learned: Parameters) -> Matrices:
        none = _no_dense_features(features)
        return {
            name: svm_margins(features["words" if name == "words" else "wording"], none, learned[name])
            for name in self.default_weights
            if name in learned
        }


def merge_into_wording(learned: Parameters, weights: dict[str, float]) -> None:
    """Take the `MERGED` learners out of both, and leave the stack's weighted sum as it was."""
    for name in MERGED:
        own, weight = learned.pop(name, None), weights.pop(name, 0)
        if weight:
            weights["wording"] += weight
            learned["wording"] += weight / weights["wording"] * (own - learned["wording"])


def _on_phrases(wording: sparse.csr_array, none: Singles, indicators: Mask, factors: Floats) -> Singles:
    """Weights for the wording as it is, from an SVM on its columns times these `factors`."""
    weights, phrases = np.zeros((len(factors) + 1, indicators.shape[1]), np.float32), factors > 0
    scaled = scaled_columns(wording, factors)[:, phrases]
    weights[np.append(phrases, True)] = fit_svm(scaled, none, indicators, _WORDING_COST)
    weights[:-1] *= factors[:, None]
    return weights


def _by_bayes(wording: sparse.csr_array, indicators: Mask) -> Singles:
    """A text's value is about the mean lift of its terms, whatever the length of these texts. No bias."""
    lifts, mean_sum = term_lifts(wording, indicators.astype(np.float32)), wording.sum() / len(indicators) or 1
    return np.pad((lifts - lifts.mean(axis=1, keepdims=True)) / mean_sum, [(0, 1), (0, 0)])


def _no_dense_features(features: Matrices) -> Singles:
    return np.zeros((features["words"].shape[0], 0), np.float32)
