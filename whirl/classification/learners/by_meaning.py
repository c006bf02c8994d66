"""The base learners of `auto` that read sentence embeddings."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import softmax

from whirl.classification.features.embeddings import embeddings_of, measure_of
from whirl.classification.features.matrices import row_shares, unit_vectors, with_values
from whirl.classification.features.neighbours import nearest_background
from whirl.classification.features.terms import Parameters
from whirl.classification.learners.regression import fit_logistic
from whirl.classification.learners.stacking import BaseLearners, Matrices
from whirl.classification.learners.svm import fit_svm, svm_margins
from whirl.columns.arrays import Floats, Mask, Singles

_PENALTY, _CONSTANT, _SETS_COST = 0.03, 0.3, 2.0
# A neighbour counts e times less for each `_FALL` that its cosine is below the nearest one's.
_NEIGHBOURS, _FALL = 15, 0.2
_BALANCING_ROUNDS = 5


class ByMeaning(BaseLearners):
    """Regression on a text's vector; its nearness to each class's mean and name; and its neighbours.

    The regression labels the background, and each background text then takes on its neighbours' labels.
    """

    @cached_property
    def default_weights(self) -> dict[str, float]:
        training = self.training
        weights = {"meaning": 0.4, "centroids": 3.0} if training.sets is None else {"meaning": 2.0}
        if pc.any(pc.match_substring_regex(training.names, r"\pL")).as_py():
            weights["names"] = 4.0
        if len(training.background) and training.sets is None:
            weights |= {"meaning": 0.3, "centroids": 2.0, "neighbours": 2.0}
        return weights

    def prepare(self) -> Parameters:
        names = self._embedded(pc.replace_substring(self.training.names, "_", " "))
        return {"centre": self._examples.mean(axis=0), "name_vectors": names}

    def features(self, texts: pa.Array) -> Matrices:
        vectors = self._examples if texts is self.training.texts else self._embedded(texts)
        near = {"near": self._neighbours_of(texts)} if "neighbours" in self.default_weights else {}
        return {"vectors": vectors} | near

    def learn(self, features: Matrices, indicators: Mask) -> Parameters:
        if self.training.sets is not None:
            centred = features["vectors"] - self.prepared["centre"]
            return {"meaning": fit_svm(features["wording"], centred, indicators, _SETS_COST)}
        examples = self._centred(features["vectors"])
        centroids = unit_vectors(indicators.T @ examples[:, :-1])
        learned = {"meaning": fit_logistic(examples, indicators, _PENALTY), "centroids": centroids}
        if "neighbours" in self.default_weights:
            (unlabeled, graph), shares = self._background, indicators.mean(axis=0)
            logits = (unlabeled @ learned["meaning"]).astype(np.float64)
            logits += (
                self.default_weights.get("names", 0) * unlabeled[:, :-1] @ self.prepared["name_vectors"].T
            )
            spread = graph @ (graph @ _balanced(logits, shares))
            learned["neighbours"] = _balanced(2 * np.log(spread + 1e-6), shares).astype(np.float32)
        return learned

    def decision_values(self, features: Matrices, learned: Parameters) -> Matrices:
        # In single precision, the size of a batch would show in the last digits of a matrix product.
        centred, values = features["vectors"].astype(np.float64) - self.prepared["centre"], {}
        if self.training.sets is None:
            values["meaning"] = centred @ learned["meaning"][:-1] + _CONSTANT * learned["meaning"][-1]
            values["centroids"] = centred @ learned["centroids"].T
        else:
            values["meaning"] = svm_margins(features["wording"], centred, learned["meaning"])
        if "names" in self.default_weights:
            values["names"] = centred @ self.prepared["name_vectors"].T
        if "neighbours" in self.default_weights:
            values["neighbours"] = features["near"] @ learned["neighbours"]
        return values

    @cached_property
    def _examples(self) -> Singles:
        return self._embedded(self.training.texts)

    @cached_property
    def _background(self) -> tuple[Singles, sparse.csr_array]:
        texts = self.training.background.texts
        return self._centred(self._embedded(texts)), self._neighbours_of(texts)

    def _neighbours_of(self, texts: pa.Array) -> sparse.csr_array:
        """How much each background text counts for each of these: 1 in all, or nothing if none is near."""
        measure = measure_of(self.training.settings.meaning)
        cosines = nearest_background(texts, self.training.background, measure, _NEIGHBOURS)
        return row_shares(with_values(cosines, np.exp(cosines.data / _FALL)))

    def _embedded(self, texts: pa.Array) -> Singles:
        return embeddings_of(texts, self.training.settings.meaning)

    def _centred(self, vectors: Singles) -> Singles:
        constant = np.full((len(vectors), 1), _CONSTANT, np.float32)
        return np.hstack([vectors - self.prepared["centre"], constant])


def _balanced(logits: Floats, shares: Floats) -> Floats:
    """Probabilities, scaled until the classes have about these shares, so that none takes over the rest."""
    probabilities: Floats = softmax(logits, axis=1)
    for _ in range(_BALANCING_ROUNDS):
        probabilities *= shares / probabilities.mean(axis=0)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities
