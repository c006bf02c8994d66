"""Estimates m from the pairs that seem to match, and u from random pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints, offsets_of, sort_order
from whirl.linkage.comparison import Comparer, Comparisons
from whirl.linkage.kinds.base import BLANK, DIFFERENT, EQUAL, Kind
from whirl.linkage.records import IMAGINED_RECORDS, Field, Records
from whirl.linkage.scoring.weights import (
    AGREES,
    CHANCE_OF_CONFLICT,
    FieldWeights,
    Parameters,
    Weights,
    usual_shares,
)
from whirl.linkage.tables import Pairs

_RANDOM_PAIRS, _AGREEING_PAIRS = 60_000, 1500
# How many pairs it takes to outweigh what is usual for a kind.
_USUAL_MATCHES, _USUAL_AGREEING = 30, 30
_USUAL_TOGETHER, _STRAY_MATCHES = 0.3, 0.2
_USUAL_PARTNERS = 0.5
# Probabilities count to this power. Many doubtful pairs would otherwise teach that a match is what they are.
_SURENESS = 4


@dataclass(frozen=True, eq=False)
class Estimate:
    """One round's probability that each compared pair is a match, among `count` records."""

    comparisons: Comparisons
    probabilities: Floats
    count: int

    @property
    def matches(self) -> float:
        """How many pairs are likelier than not."""
        return float(self.probabilities[self.probabilities > 0.5].sum())

    @cached_property
    def partners(self) -> Floats:
        """How many each record has."""
        one, other = (np.bincount(side, self.probabilities, self.count) for side in self.comparisons.pairs)
        return np.asarray(one + other)

    @property
    def shares(self) -> NDArray[np.float32]:
        return (1 / (1 + self.partners)).astype(np.float32)

    def about(self, pairs: Pairs) -> Floats:
        (known, probabilities), keys = self._likely, pairs.keys(self.count)
        places = np.searchsorted(known, keys)
        return np.where(known[places] == keys, probabilities[places], 0)

    @cached_property
    def _likely(self) -> tuple[Ints, Floats]:
        likely = np.flatnonzero(self.probabilities > 0.01)
        keys = self.comparisons.pairs.take(likely).keys(self.count)
        order = np.argsort(keys)
        return np.append(keys[order], self.count**2), np.append(self.probabilities[likely][order], 0)


class Estimator:
    """It compares random pairs; and for each field, random pairs that are equal in it."""

    def __init__(self, comparer: Comparer) -> None:
        self._records = records = comparer.records
        draw, targets = np.random.default_rng(0), records.targets
        size = min(_RANDOM_PAIRS, records.probes * len(targets))
        ones = draw.integers(max(records.probes, 1), size=size)
        samples = [Pairs(ones, targets.start + draw.integers(max(len(targets), 1), size=size))]
        samples += [_agreeing(field, records, draw) for field in records.fields]
        samples = [pairs.take(pairs.ones != pairs.others) for pairs in samples]
        compared = comparer.compare(Pairs.stacked(samples))
        ends = offsets_of(np.array([len(pairs.ones) for pairs in samples]))
        self._random, *self._agreeing = (
            compared.take(slice(*ends[at : at + 2])) for at in range(len(samples))
        )

    def weights(self, estimate: Estimate) -> Weights:
        """Where it has few matches, they are taken to be as usual for each kind of field."""
        records, shares, compared = self._records, estimate.shares, estimate.comparisons
        likely = np.flatnonzero(estimate.probabilities > 0.3)
        # A large group has very many pairs, and would otherwise speak for the whole table.
        votes = estimate.probabilities[likely] ** _SURENESS * np.minimum(
            2 * shares[compared.pairs.ones[likely]], 1
        )
        doubts, trust = (
            1 - estimate.about(self._random.pairs),
            (len(records) / (len(records) + IMAGINED_RECORDS)) ** 2,
        )
        all_m, all_u = [], []
        for field, random, matching in zip(records.fields, self._random.levels, compared.levels, strict=True):
            kind, (m, u) = field.kind, usual_shares(field.kind)
            u = trust * _shares_of(random, doubts, u, 1.0) + (1 - trust) * u
            u[kind.conflicts] = u[kind.conflicts].clip(CHANCE_OF_CONFLICT)
            m = _shares_of(matching[likely], votes, m, _USUAL_MATCHES)
            unlike = [DIFFERENT, *np.flatnonzero(kind.conflicts)]
            m[unlike] = m[unlike].clip(max=kind.most_different)
            m[BLANK] = u[BLANK] = 1
            all_m.append(m)
            all_u.append(u)
        partners = _USUAL_PARTNERS
        if len(compared):
            found = estimate.matches * (1 if records.link_only else 2)
            partners = (found + _USUAL_MATCHES * partners) / (records.probes + _USUAL_MATCHES)
        ceilings = np.full((len(all_m), len(all_m)), np.inf)
        weights = Weights.of(records, Parameters(all_m, all_u, ceilings, partners), shares)
        self._lower(ceilings, weights.fields, estimate)
        return weights

    def _lower(self, ceilings: Floats, fields: list[FieldWeights], estimate: Estimate) -> None:
        """From how often different things that share one field share another: a postcode, and its town."""
        order = np.argsort([weights.u[EQUAL] for weights in fields], kind="stable").tolist()
        for rank, strong in enumerate(order):
            levels, doubts = self._agreeing[strong].levels, 1 - estimate.about(self._agreeing[strong].pairs)
            against = np.array(
                [each.of_levels[row].clip(max=0) for each, row in zip(fields, levels, strict=True)]
            )
            for weak in order[rank + 1 :]:
                weights, kinds = fields[weak], (fields[strong].field.kind, fields[weak].field.kind)
                if not _may_imply(*kinds):
                    continue
                # Only the other fields can tell that a pair is no match.
                doubt = doubts * (1 - np.exp((against.sum(0) - against[weak]) / 4)) ** 2
                is_agreement, is_given = kinds[1].likenesses >= AGREES, levels[weak] != BLANK
                alone = float(weights.u[is_agreement].sum())
                usual = max(alone, _USUAL_TOGETHER * _share_a_home(*kinds))
                # Some matches always look like others, so those count only where they are many.
                strength = _USUAL_AGREEING + _STRAY_MATCHES * is_given.sum()
                chance = (doubt @ is_agreement[levels[weak]] + strength * usual) / (
                    doubt @ is_given + strength
                )
                if chance > 2 * alone + 0.1:
                    ceilings[strong, weak] = max(np.log(weights.m[is_agreement].sum() / chance), 0)


def _agreeing(field: Field, records: Records, draw: np.random.Generator) -> Pairs:
    ones, first = draw.permutation(records.probes)[:_AGREEING_PAIRS], records.targets.start
    members = first + sort_order([field.codes[first:]])
    codes, wanted = field.codes[members], field.codes[ones]
    starts, ends = (np.searchsorted(codes, wanted, side) for side in ("left", "right"))
    has = (wanted >= 0) & (ends > starts)
    return Pairs(ones[has], members[draw.integers(starts[has], ends[has])])


def _shares_of(levels: NDArray[np.int8], votes: Floats, usual: Floats, strength: float) -> Floats:
    """Of the pairs that are not blank."""
    counts = np.bincount(levels, votes, len(usual)) + strength * usual
    counts[BLANK] = 0
    found: Floats = counts / counts.sum()
    return found


def _share_a_home(*kinds: Kind) -> bool:
    return all(kind.role == "where" or kind.name == "phone" for kind in kinds)


def _may_imply(strong: Kind, weak: Kind) -> bool:
    """Nothing that different people share decides their given names, or their dates of birth."""
    if strong.role in ("given", "who", "when"):
        return weak.name == "category" or (strong.role == "who" and weak.role == "where")
    return weak.role in ("where", "what") or weak.name in ("phone", "surname") or strong.name == "email"
