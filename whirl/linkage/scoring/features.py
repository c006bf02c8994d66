"""Describes a pair by numbers that mean the same in any table, so that one model can score them all."""

from functools import cached_property
from typing import get_args

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.nomination import Sparse, share_neighbours
from whirl.linkage.blocking.candidates import sparse_of
from whirl.linkage.comparison import TOKEN_FEATURES, Comparer, Comparisons
from whirl.linkage.kinds.base import BLANK, EQUAL, Role
from whirl.linkage.scoring.estimation import Estimate
from whirl.linkage.scoring.omissions import NO_OMISSIONS, Omissions
from whirl.linkage.scoring.weights import AGREES, Weights
from whirl.linkage.tables import Pairs

Values = NDArray[np.float32]
Features = dict[str, Values | float]

_WORST_ODDS = -20.0


class Ranks:
    """Each record's two best values among its pairs, and their mean."""

    def __init__(self, pairs: Pairs, count: int, values: Values, worst: float) -> None:
        self._pairs, self.values, self.worst = pairs, values, worst
        self.best, self._second = np.full((2, count), worst, np.float32)
        for side in pairs:
            np.maximum.at(self.best, side, values)
        leaders = np.zeros(count)
        for side in pairs:
            leads = values == self.best[side]
            leaders += np.bincount(side[leads], minlength=count)
            np.maximum.at(self._second, side, np.where(leads, np.float32(worst), values))
        self._second = np.where(leaders > 1, self.best, self._second)
        sizes, sums = (sum(np.bincount(side, weights, count) for side in pairs) for weights in (None, values))
        # A record with few candidates has others, unseen, that are unlike it.
        self._mean = ((sums + 2 * worst) / (np.asarray(sizes) + 2)).astype(np.float32)

    def leads(self, name: str, places: Ints) -> Features:
        """How far each pair is ahead of the best other pair of either record, and of their usual one."""
        values, found = self.values[places], Features()
        for title, side in zip(("one", "other"), self._pairs.take(places), strict=True):
            found[f"{name}_lead_of_{title}"] = values - np.where(
                values == self.best[side], self._second[side], self.best[side]
            )
            found[f"{name}_excess_of_{title}"] = values - self._mean[side]
        return found


class PairFeatures:
    """No feature measures the table as a whole: a model would learn from it to tell its few tables apart."""

    def __init__(
        self,
        comparer: Comparer,
        weights: Weights,
        odds: Values,
        estimate: Estimate,
        crowding: Values,
        omissions: Omissions | None,
    ) -> None:
        self.comparer, self.weights, self.estimate, self._crowding = comparer, weights, estimate, crowding
        self.comparisons = comparisons = estimate.comparisons
        self._prior, self._scale = -weights.prior, float(np.log(comparer.records.size))
        values = {
            "odds": (odds.clip(_WORST_ODDS), _WORST_ODDS),
            "shared": (comparisons.token_feature("shared").clip(0), 0.0),
            "cosine": (comparisons.token_feature("cosine").clip(0), 0.0),
            "belief": (estimate.probabilities.astype(np.float32), 0.0),
        }
        self.ranks = {
            name: Ranks(comparisons.pairs, len(comparer.records), *given) for name, given in values.items()
        }
        self._omissions = omissions

    def at(self, places: Ints) -> Features:
        comparisons, probabilities = self.comparisons.take(places), self.estimate.probabilities[places]
        found = self._of_fields(comparisons) | {
            name: comparisons.token_feature(name) for name in TOKEN_FEATURES
        }
        for name, ranks in self.ranks.items():
            found |= ranks.leads(name, places)
        crowding, main = self._crowding[comparisons.pairs.others], self.comparer.main
        found |= {
            "crowding": crowding,
            "cosine_over_crowding": (comparisons.token_feature("cosine") - crowding) * (crowding >= 0),
            "is_one_table": not self.comparer.records.link_only,
            "is_person": main is not None and main.kind.role in ("given", "who"),
        }
        omitted = (
            NO_OMISSIONS if self._omissions is None else self._omissions.of(comparisons.pairs, probabilities)
        )
        return found | self._of_neighbours(places) | omitted

    def _of_fields(self, comparisons: Comparisons) -> Features:
        fields, levels = self.weights.fields, comparisons.levels
        separate = self.weights.separately(comparisons)
        weights, is_given = self.weights.together(comparisons, separate), levels != BLANK
        total = weights.sum(0)
        likeness = np.array(
            [each.field.kind.likenesses[row] for each, row in zip(fields, levels, strict=True)], np.float32
        )
        potentials = (
            np.array([max(each.of_levels[EQUAL], 0.1) for each in fields], np.float32)[:, None] * is_given
        )
        potential = potentials.sum(0)
        conflicts = np.array(
            [each.field.kind.conflicts[row] for each, row in zip(fields, levels, strict=True)]
        )
        found: Features = {
            "odds": total - self._prior,
            "separate_odds": separate.sum(0) - self._prior,
            "odds_without_best": total - weights.max(0) - self._prior,
            "evidence_without_best": total - weights.max(0),
            "evidence_beside_main": sum(
                row for row, each in zip(weights, fields, strict=True) if each.field is not self.comparer.main
            ),
            "worst": weights.min(0).clip(max=0),
            "against": weights.clip(max=0).sum(0),
            "potential": potential - self._prior,
            "likeness": (likeness * potentials).sum(0) / potential.clip(1e-6),
            "strongest_unlike": (potentials * (1 - likeness)).max(0) / self._scale,
            "agreeing": ((likeness >= AGREES) & (potentials > 1.5)).sum(0, np.float32),
            "unequal": ((levels > EQUAL) & (potentials > 1.5)).sum(0, np.float32),
            "differing": ((likeness < 0.4) & (potentials > 1.5)).sum(0, np.float32),
            "conflicts": conflicts.sum(0, np.float32),
        }
        for role in get_args(Role):
            rows = [at for at, each in enumerate(fields) if each.field.kind.role == role]
            weight = potentials[rows].sum(0)
            # A blank stands between agreement and disagreement.
            found[f"likeness_of_{role}"] = np.where(
                weight > 0, (likeness[rows] * potentials[rows]).sum(0) / weight.clip(1e-6), 0.55
            )
            found[f"evidence_of_{role}"] = weights[rows].sum(0)
        return found

    @cached_property
    def _links(self) -> Sparse:
        """The probabilities between records, both ways."""
        likely, count = np.flatnonzero(self.estimate.probabilities > 0.05), len(self.comparer.records)
        weights = self.estimate.probabilities[likely].astype(np.float32)
        links = scipy.sparse.csr_array((weights, tuple(self.comparisons.pairs.take(likely))), (count, count))
        return sparse_of((links + links.T).sorted_indices())

    def _of_neighbours(self, places: Ints) -> Features:
        pairs, own = self.comparisons.pairs.take(places), self.estimate.probabilities[places]
        rivals = [(self.estimate.partners[side] - own).clip(0).astype(np.float32) for side in pairs]
        common = np.zeros((2, len(places)), np.float32)
        if not self.comparer.records.link_only:
            share_neighbours(self._links, *pairs, common)
        return {
            "belief": own.astype(np.float32),
            "rivals_of_one": rivals[0],
            "rivals_of_other": rivals[1],
            "through_another": common[1],
            "common_of_one": common[0] / (rivals[0] + 0.5),
            "common_of_other": common[0] / (rivals[1] + 0.5),
            "apart": np.minimum(*rivals) - common[0],
        }


def matrix_of(features: Features, names: list[str], count: int) -> Values:
    matrix = np.empty((len(names), count), np.float32)
    for row, name in zip(matrix, names, strict=True):
        row[:] = features[name]
    return np.ascontiguousarray(matrix.T)
