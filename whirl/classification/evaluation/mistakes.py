"""Where a classifier goes wrong: in which classes, between which, and how surely."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.classification.evaluation.comparison import FigureTable, figures_of
from whirl.classification.evaluation.experiment import Outcome
from whirl.columns import arrow
from whirl.columns.arrays import Ints


class Confusions(NamedTuple):
    """Commonest first. The rows of each are `counts` of `rows` from its start, the surest mistake first."""

    labels: Ints
    predicted: Ints
    counts: Ints
    starts: Ints
    rows: Ints


@dataclass(frozen=True, eq=False)
class Mistakes:
    """`texts` are those that were tested, and `names` the classes."""

    texts: pa.Array
    names: pa.Array
    outcome: Outcome

    def by_class(self) -> FigureTable:
        """The worst first. A class that is never predicted has no precision."""
        truths, predictions = self.outcome.truths, self.outcome.predictions
        rows, predicted, right = (each.sum(axis=0) for each in (truths, predictions, truths * predictions))
        with np.errstate(invalid="ignore"):
            precision, recall, f1 = right / predicted, right / rows, 2 * right / (rows + predicted)
        order = np.lexsort([-rows, f1])[: np.count_nonzero(rows + predicted)]
        figures = {"rows": rows, "predicted": predicted, "precision": precision, "recall": recall, "f1": f1}
        return figures_of(
            {"label": self._names(order)} | {name: each[order] for name, each in figures.items()}
        )

    @cached_property
    def confusions(self) -> Confusions:
        """Each label that a text has but does not get, with each that it gets but does not have."""
        truths, predictions = self.outcome.truths, self.outcome.predictions
        rows, labels = (truths > predictions).nonzero()
        missed, predicted = (predictions > truths)[rows].nonzero()
        rows, pairs = rows[missed], labels[missed].astype(np.int64) * len(self.names) + predicted
        order = np.lexsort([-self.outcome.confidence[rows], pairs])
        pairs, starts, counts = np.unique(pairs[order], return_index=True, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")
        labels, predicted = np.divmod(pairs[commonest], len(self.names))
        return Confusions(labels, predicted, counts[commonest], starts[commonest], rows[order])

    def by_confusion(self) -> FigureTable:
        found = self.confusions
        return figures_of(
            {
                "label": self._names(found.labels),
                "predicted": self._names(found.predicted),
                "rows": found.counts,
                "example": self.texts.take(arrow.from_numpy(found.rows[found.starts])),
                "share": found.counts / self.outcome.truths.sum(axis=0)[found.labels],
            }
        )

    def by_coverage(self, steps: int = 10) -> FigureTable:
        """The accuracy on the surest rows, in growing shares. Rows of one score are taken together."""
        order = np.argsort(-self.outcome.confidence, kind="stable")
        scores = self.outcome.confidence[order]
        places = (np.arange(1, steps + 1) * len(scores) - 1) // steps
        rows = np.unique(np.searchsorted(-scores, -scores[places], side="right"))
        accuracy = np.cumsum(self.outcome.is_right[order])[rows - 1] / rows
        return figures_of(
            {"rows": rows, "coverage": rows / len(scores), "accuracy": accuracy, "min": scores[rows - 1]}
        )

    def _names(self, labels: Ints) -> pa.Array:
        return self.names.take(arrow.from_numpy(labels))
