"""`svm`: a linear support vector machine for each class against the rest."""

import warnings

import numpy as np

from whirl.tasks.learning.linear import LinearModel
from whirl.tasks.learning.matrices import TermMatrix
from whirl.tasks.learning.model import Learned


class LinearSvm(LinearModel):
    name = "svm"

    def fit(self, known: TermMatrix) -> Learned:
        features, classes = known.weights, self.training.classes
        if classes == 1 or not features.nnz:
            return {"weights": np.zeros((features.shape[1], classes)), "bias": np.zeros(classes)}
        from sklearn.svm import LinearSVC

        with warnings.catch_warnings():
            # They are advice on settings that our users don't have.
            warnings.simplefilter("ignore", UserWarning)
            machine = LinearSVC(random_state=0).fit(features, self.training.labels)
        # Two classes share one machine, which speaks for the second.
        signs = np.array([-1, 1] if classes == 2 else [1])
        return {"weights": np.ascontiguousarray(machine.coef_.T * signs), "bias": machine.intercept_ * signs}
