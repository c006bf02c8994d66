"""Match weights, after Fellegi and Sunter: the log of a level's rate in matches over its rate by chance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.comparison import Comparisons
from whirl.linkage.kinds.base import DIFFERENT, EQUAL, Kind
from whirl.linkage.records import IMAGINED_RECORDS, Field, Records
from whirl.linkage.tables import Pairs
from whirl.support import runtime

Logs = NDArray[np.float32]

_PAIRS_PER_TASK = 2**16
# A level at least so alike counts as agreement, where fields are checked for saying the same thing.
AGREES = 0.7
# The least u of a conflict. Neighbours are far commoner among candidates than among random pairs.
CHANCE_OF_CONFLICT = 0.3


class Parameters(NamedTuple):
    """For each field, each level's share among matches (`m`) and among other pairs (`u`).

    `ceilings[f, g]` is the most that agreeing in field g adds, once the stronger field f agrees.
    `partners` is how many a record has.
    """

    m: list[Floats]
    u: list[Floats]
    ceilings: Floats
    partners: float


@dataclass(frozen=True, eq=False)
class FieldWeights:
    """`counts` has how many entities have each value, and `total` how many have any."""

    field: Field
    m: Floats
    u: Floats
    counts: NDArray[np.float32]
    total: float

    @cached_property
    def of_levels(self) -> Floats:
        """Before a value's rarity counts. Being more alike in spelling is never worth less."""
        weights: Floats = np.log(self.m / self.u)
        weights[DIFFERENT] = min(weights[DIFFERENT], 0)
        return np.minimum(weights, max(weights[EQUAL], 0)) if self.field.values.numbers is None else weights

    @property
    def potential(self) -> float:
        """What it usually adds to a match."""
        codes = self.field.codes
        return float(max(self.of_levels[EQUAL], 0) * (codes >= 0).sum() / max(len(codes), 1))

    def by_frequency(self, pairs: Pairs, shares: NDArray[np.float32]) -> Logs:
        """The weight of agreeing on the commoner of each pair's values. A pair's own records don't count."""
        one, other = (self.field.codes[side] for side in pairs)
        rivals = np.maximum(self.counts[one] - shares[pairs.ones], self.counts[other] - shares[pairs.others])
        rivals = (rivals - shares[pairs.others] * (one == other)).clip(0)
        usual = IMAGINED_RECORDS**2 * self.field.kind.chance / (IMAGINED_RECORDS + self.total)
        unseen = min(1.0, self.total * self.u[EQUAL])
        chance = (rivals + usual + unseen) / (self.total + IMAGINED_RECORDS)
        weights: Logs = np.log(self.m[EQUAL] / chance).clip(0).astype(np.float32)
        return weights


@dataclass(frozen=True, eq=False)
class Weights:
    """`shares[r]` is the part of an entity that record r is: a half, if it has one duplicate.

    `prior` is the log-odds that a random pair is a match.
    """

    parameters: Parameters
    fields: list[FieldWeights]
    shares: NDArray[np.float32]
    prior: float

    @classmethod
    def of(cls, records: Records, parameters: Parameters, shares: NDArray[np.float32]) -> "Weights":
        """How rare each value is comes from these records."""
        fields = []
        for field, m, u in zip(records.fields, parameters.m, parameters.u, strict=True):
            counts = np.bincount(field.codes + 1, shares, len(field.values) + 1)
            fields.append(FieldWeights(field, m, u, np.roll(counts, -1).astype(np.float32), counts[1:].sum()))
        return cls(parameters, fields, shares, float(np.log(parameters.partners / records.size)))

    def for_others(self, records: Records, origins: Ints, values: list[Ints]) -> "Weights":
        """The same, for records and values that have these places here, or -1."""
        fields = [
            replace(own, field=field, counts=np.where(places < 0, 0, own.counts[places]))
            for own, field, places in zip(self.fields, records.fields, values, strict=True)
        ]
        return replace(self, fields=fields, shares=np.where(origins < 0, 0, self.shares[origins]))

    def log_odds(self, comparisons: Comparisons) -> Logs:
        def total(part: slice) -> Logs:
            own = comparisons.take(part)
            return np.asarray(self.together(own, self.separately(own)).sum(0) + np.float32(self.prior))

        totals = runtime.current().map(total, runtime.slices(len(comparisons), _PAIRS_PER_TASK))
        return np.concatenate([np.empty(0, np.float32), *totals])

    def separately(self, comparisons: Comparisons) -> Logs:
        """Each field's weight for each pair, as if the fields had nothing to do with each other."""
        found = np.empty(comparisons.levels.shape, np.float32)
        for own, weights, levels in zip(found, self.fields, comparisons.levels, strict=True):
            own[:] = weights.of_levels[levels]
            alike = np.flatnonzero((own > 0) | (levels == EQUAL))
            adjusted = weights.by_frequency(comparisons.pairs.take(alike), self.shares)
            own[alike] = np.where(levels[alike] == EQUAL, adjusted, np.minimum(own[alike], adjusted))
        return found

    def together(self, comparisons: Comparisons, separate: Logs) -> Logs:
        """The same, counting once what several fields say."""
        found, ceilings = separate.copy(), self.parameters.ceilings
        for strong, weak in np.argwhere(np.isfinite(ceilings)):
            agrees = (self.fields[strong].field.kind.likenesses >= AGREES)[comparisons.levels[strong]]
            np.minimum(found[weak], ceilings[strong, weak], out=found[weak], where=agrees)
        return found


def usual_shares(kind: Kind) -> tuple[Floats, Floats]:
    """Each level's m and u, before anything is learned."""
    m = np.array([level.m for level in kind.all_levels], np.float64)
    m *= (1 - kind.constancy) / m.sum()
    m[EQUAL] = kind.constancy
    u = np.array([level.u for level in kind.all_levels], np.float64) * kind.chance
    u[DIFFERENT + 1 :] = u[DIFFERENT + 1 :].clip(1e-6, 0.3 / len(u))
    u[DIFFERENT] = 1 - u.sum()
    return m, u
