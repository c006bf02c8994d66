"""Describes a pair by numbers that mean the same in any table, so that one model can judge them all."""

from functools import cached_property
from typing import get_args

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from whirl.columns.arrays import Ints
from whirl.kernels.nomination import Sparse, share_neighbours
from whirl.similarity.learned.candidates import Pairs, sparse_of
from whirl.similarity.learned.comparing import WORDING, Compared, Comparer
from whirl.similarity.learned.evidence import AGREES, Beliefs, Weights
from whirl.similarity.learned.kinds import Role
from whirl.similarity.learned.levels import BLANK, CONFLICTS, EQUAL
from whirl.similarity.learned.omissions import NO_OMISSIONS, Omissions

Values = NDArray[np.float32]
Features = dict[str, Values | float]

_DOUBTFUL, _WORST_ODDS = 0.002, -20.0


class Standings:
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


class Describer:
    """No feature measures the table as a whole: a model would learn from it to tell its few tables apart."""

    def __init__(
        self,
        comparer: Comparer,
        weights: Weights,
        odds: Values,
        beliefs: Beliefs,
        crowding: Values,
        omissions: Omissions | None,
    ) -> None:
        self.comparer, self.weights, self.beliefs, self._crowding = comparer, weights, beliefs, crowding
        self.compared = compared = beliefs.compared
        self._prior, self._scale = -weights.prior, float(np.log(comparer.records.size))
        values = {
            "odds": (odds.clip(_WORST_ODDS), _WORST_ODDS),
            "shared": (compared.words("shared").clip(0), 0.0),
            "cosine": (compared.words("cosine").clip(0), 0.0),
            "belief": (beliefs.probabilities.astype(np.float32), 0.0),
        }
        self.standings = {
            name: Standings(compared.pairs, comparer.records.count, *given) for name, given in values.items()
        }
        self._omissions = omissions

    def describe(self, places: Ints) -> Features:
        compared, beliefs = self.compared.take(places), self.beliefs.probabilities[places]
        found = self._of_fields(compared) | {name: compared.words(name) for name in WORDING}
        for name, standings in self.standings.items():
            found |= standings.leads(name, places)
        crowding, main = self._crowding[compared.pairs.others], self.comparer.main
        found |= {
            "crowding": crowding,
            "cosine_over_crowding": (compared.words("cosine") - crowding) * (crowding >= 0),
            "is_one_table": self.comparer.records.is_one_table,
            "is_person": main is not None and main.kind.role in ("given", "who"),
        }
        omitted = NO_OMISSIONS if self._omissions is None else self._omissions.of(compared.pairs, beliefs)
        return found | self._of_neighbours(places) | omitted

    def _of_fields(self, compared: Compared) -> Features:
        fields, levels = self.weights.fields, compared.levels
        separate = self.weights.separately(compared)
        worths, is_given = self.weights.together(compared, separate), levels != BLANK
        total = worths.sum(0)
        likeness = np.array(
            [each.likenesses[row] for each, row in zip(fields, levels, strict=True)], np.float32
        )
        potentials = (
            np.array([max(each.worths[EQUAL], 0.1) for each in fields], np.float32)[:, None] * is_given
        )
        potential = potentials.sum(0)
        conflicts = np.array([CONFLICTS.get(each.field.kind.comparison, -1) for each in fields])[:, None]
        found: Features = {
            "odds": total - self._prior,
            "separate_odds": separate.sum(0) - self._prior,
            "odds_without_best": total - worths.max(0) - self._prior,
            "evidence_without_best": total - worths.max(0),
            "evidence_beside_main": sum(
                row for row, each in zip(worths, fields, strict=True) if each.field is not self.comparer.main
            ),
            "worst": worths.min(0).clip(max=0),
            "against": worths.clip(max=0).sum(0),
            "potential": potential - self._prior,
            "likeness": (likeness * potentials).sum(0) / potential.clip(1e-6),
            "strongest_unlike": (potentials * (1 - likeness)).max(0) / self._scale,
            "agreeing": ((likeness >= AGREES) & (potentials > 1.5)).sum(0, np.float32),
            "unequal": ((levels > EQUAL) & (potentials > 1.5)).sum(0, np.float32),
            "differing": ((likeness < 0.4) & (potentials > 1.5)).sum(0, np.float32),
            "conflicts": (levels == conflicts).sum(0, np.float32),
        }
        for role in get_args(Role):
            rows = [at for at, each in enumerate(fields) if each.field.kind.role == role]
            weight = potentials[rows].sum(0)
            # A blank stands between agreement and disagreement.
            found[f"likeness_of_{role}"] = np.where(
                weight > 0, (likeness[rows] * potentials[rows]).sum(0) / weight.clip(1e-6), 0.55
            )
            found[f"evidence_of_{role}"] = worths[rows].sum(0)
        return found

    @cached_property
    def _links(self) -> Sparse:
        """The beliefs between records, both ways."""
        likely, count = np.flatnonzero(self.beliefs.probabilities > 0.05), self.comparer.records.count
        weights = self.beliefs.probabilities[likely].astype(np.float32)
        links = scipy.sparse.csr_array((weights, tuple(self.compared.pairs.take(likely))), (count, count))
        return sparse_of((links + links.T).sorted_indices())

    def _of_neighbours(self, places: Ints) -> Features:
        pairs, belief = self.compared.pairs.take(places), self.beliefs.probabilities[places]
        rivals = [
            (np.asarray(self.beliefs.totals)[side] - belief).clip(0).astype(np.float32) for side in pairs
        ]
        common = np.zeros((2, len(places)), np.float32)
        if self.comparer.records.is_one_table:
            share_neighbours(self._links, *pairs, common)
        return {
            "belief": belief.astype(np.float32),
            "rivals_of_one": rivals[0],
            "rivals_of_other": rivals[1],
            "through_another": common[1],
            "common_of_one": common[0] / (rivals[0] + 0.5),
            "common_of_other": common[0] / (rivals[1] + 0.5),
            "apart": np.minimum(*rivals) - common[0],
        }


def omissions_of(comparer: Comparer, beliefs: Beliefs) -> Omissions | None:
    if (words := comparer.main_words) is None:
        return None
    near = np.flatnonzero(beliefs.probabilities > _DOUBTFUL)
    return Omissions(words, beliefs.compared.pairs.take(near), beliefs.probabilities[near])


def matrix_of(features: Features, names: list[str], count: int) -> Values:
    matrix = np.empty((len(names), count), np.float32)
    for row, name in zip(matrix, names, strict=True):
        row[:] = features[name]
    return np.ascontiguousarray(matrix.T)
