"""The experts of `auto` that read sentence embeddings."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.support import runtime
from whirl.tasks.classification.experts import Features
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.margins import fit_margins, margins
from whirl.tasks.learning.matches import Matches
from whirl.tasks.learning.model import Learned, Training
from whirl.tasks.learning.regression import fit_softmax
from whirl.tasks.learning.topics import Dense, unit_vectors

_PENALTY, _CONSTANT, _SETS_COST = 0.03, 0.3, 2.0
# A neighbour counts e times less for each `_FALL` that its cosine is below the nearest one's.
_NEIGHBOURS, _FALL = 15, 0.2
_BALANCING_ROUNDS = 5
_PRODUCTS_AT_ONCE = 2**22


class ByMeaning:
    """Regression on a text's vector; its nearness to each class's mean and name; and its neighbours.

    The regression labels the background, and each background text then takes on its neighbours' labels.
    """

    def __init__(self, training: Training, learned: Learned) -> None:
        self._training, self._fixed = training, learned
        self.usual = {"meaning": 0.4, "centroids": 3.0} if training.sets is None else {"meaning": 2.0}
        if training.names is not None and pc.any(pc.match_substring_regex(training.names, r"\pL")).as_py():
            self.usual["names"] = 4.0
        if len(training.background) and training.sets is None:
            self.usual |= {"meaning": 0.3, "centroids": 2.0, "neighbours": 2.0}
        if "blend" not in learned:
            learned["centre"] = self._examples.mean(axis=0)
            if "names" in self.usual:
                learned["name_vectors"] = self._embedded(pc.replace_substring(training.names, "_", " "))
            if "neighbours" in self.usual:
                learned["background_vectors"] = self._embedded(training.background.texts)

    def features(self, texts: pa.Array) -> Features:
        vectors = self._examples if texts is self._training.texts else self._embedded(texts)
        if "neighbours" not in self.usual:
            return {"vectors": vectors}
        return {"vectors": vectors, "near": _shares(vectors, self._fixed["background_vectors"])}

    def learn(self, features: Features, members: Mask) -> Learned:
        if self._training.sets is not None:
            centred = features["vectors"] - self._fixed["centre"]
            return {"meaning": fit_margins(features["wording"], centred, members, _SETS_COST)}
        examples = self._centred(features["vectors"])
        centroids = unit_vectors(members.T @ examples[:, :-1])
        learned = {"meaning": fit_softmax(examples, members, _PENALTY), "centroids": centroids}
        if "neighbours" in self.usual:
            unlabeled, shares = self._centred(self._fixed["background_vectors"]), members.mean(axis=0)
            logits = (unlabeled @ learned["meaning"]).astype(np.float64)
            if "names" in self.usual:
                logits += self.usual["names"] * unlabeled[:, :-1] @ self._fixed["name_vectors"].T
            spread = self._graph @ (self._graph @ _balanced(logits, shares))
            learned["neighbours"] = _balanced(2 * np.log(spread + 1e-6), shares).astype(np.float32)
        return learned

    def opinions(self, features: Features, learned: Learned) -> dict[str, Floats]:
        # In single precision, the size of a batch would show in the last digits of a matrix product.
        vectors = features["vectors"].astype(np.float64)
        centred = vectors - self._fixed["centre"]
        opinions: dict[str, Floats]
        if self._training.sets is None:
            opinions = {"meaning": centred @ learned["meaning"][:-1] + _CONSTANT * learned["meaning"][-1]}
            opinions["centroids"] = centred @ learned["centroids"].T
        else:
            opinions = {"meaning": margins(features["wording"], centred, learned["meaning"])}
        if "names" in self.usual:
            opinions["names"] = centred @ self._fixed["name_vectors"].T
        if "neighbours" in self.usual:
            opinions["neighbours"] = features["near"] @ learned["neighbours"]
        return opinions

    def nearest(self, texts: pa.Array) -> Matches:
        examples, cosines = _nearest(self._embedded(texts), self._examples, self._training.k)
        rows = np.arange(len(texts)).repeat(examples.shape[1])
        return Matches(rows, examples.ravel(), np.full(len(rows), -1), cosines.ravel()).take(
            cosines.ravel() > 0
        )

    @cached_property
    def _examples(self) -> Dense:
        return self._embedded(self._training.texts)

    @cached_property
    def _graph(self) -> sparse.csr_array:
        return _shares(self._fixed["background_vectors"], self._fixed["background_vectors"])

    def _embedded(self, texts: pa.Array) -> Dense:
        from whirl.similarity.meaning.encoders import embed

        return embed(texts, self._training.meaning)

    def _centred(self, vectors: Dense) -> Dense:
        return np.hstack([vectors - self._fixed["centre"], np.full((len(vectors), 1), _CONSTANT, np.float32)])


def _nearest(vectors: Dense, others: Dense, most: int) -> tuple[Ints, Floats]:
    """For each vector, its nearest others in their own order, and its cosines with them."""
    most = min(most, len(others))
    near, cosines = np.empty((len(vectors), most), np.int64), np.empty((len(vectors), most))
    for part in runtime.slices(
        len(vectors), max(_PRODUCTS_AT_ONCE // max(len(others), others[:most].size), 64)
    ):
        near[part] = np.sort(np.argpartition(vectors[part] @ others.T, -most, axis=1)[:, -most:], axis=1)
        cosines[part] = np.einsum("ij,ikj->ik", vectors[part], others[near[part]], dtype=np.float64)
    return near, cosines


def _shares(vectors: Dense, others: Dense) -> sparse.csr_array:
    """How much each of the others counts for each vector: 1 in all, but nothing for a missing text."""
    near, cosines = _nearest(vectors, others, _NEIGHBOURS)
    shares = softmax(cosines / _FALL) * vectors.any(axis=1, keepdims=True)
    offsets = np.arange(len(vectors) + 1) * near.shape[1]
    return sparse.csr_array((shares.ravel(), near.ravel(), offsets), (len(vectors), len(others)))


def _balanced(logits: Floats, shares: Floats) -> Floats:
    """Probabilities, scaled until the classes have about these shares, so that none takes over the rest."""
    chances = softmax(logits)
    for _ in range(_BALANCING_ROUNDS):
        chances *= shares / chances.mean(axis=0)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances
