"""Describes each pair's fields by numbers that mean the same in any table."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.comparison import FOUND_ELSEWHERE, Comparisons, log1p
from whirl.linkage.kinds.base import BLANK
from whirl.linkage.peers import Peers
from whirl.linkage.records import Records
from whirl.linkage.scoring.context import NATS, Context, context_of
from whirl.linkage.scoring.network import Inputs, Values
from whirl.linkage.scoring.omissions import Omissions
from whirl.linkage.scoring.rivals import Rivals
from whirl.linkage.scoring.statistics import AGREES, Round, Survey
from whirl.linkage.tables import Pairs


@dataclass(frozen=True, eq=False)
class Frequencies:
    """For each field, how many records have each value: in one table, or on the left and on the right.

    The last is no value.
    """

    counts: list[Values]

    @classmethod
    def of(cls, records: Records, weights: Floats | None = None) -> "Frequencies":
        """With `weights`, a record counts for so much."""
        sides = [slice(records.probes), slice(records.targets.start, None)][: 1 + records.link_only]

        def counts_of(place: int, peers: Peers) -> Values:
            found = np.zeros((len(sides), len(records.fields[place].values) + 1), np.float32)
            for row, side in zip(found, sides[:: -1 if records.probing == 1 else 1], strict=True):
                row[:-1] = records.counts(place, side, weights, peers)
            return found

        return cls(list(records.peers.map(counts_of, range(len(records.fields)))))

    def with_new(self, new: "Frequencies", values: list[Ints]) -> "Frequencies":
        """For a batch, whose values have these places here, or -1.

        One table counts as a batch's right side. Such a batch is of lookups, so none counts for another.
        """
        counts = [more * (len(more) == len(own)) for more, own in zip(new.counts, self.counts, strict=True)]
        for found, own, at in zip(counts, self.counts, values, strict=True):
            found[-len(own) :] += own[:, at]
        return Frequencies(counts)


class Estimates(NamedTuple):
    """What a pass has shown. `entities` counts each value with every record as its `shares` of an entity."""

    round: Round
    context: Context
    shares: Floats
    entities: Frequencies
    omissions: dict[int, Omissions]


@dataclass(frozen=True, eq=False)
class Features:
    """The first pass has only the `survey`. Each later one also has what was `learned` before it."""

    records: Records
    survey: Survey
    context: Context
    frequencies: Frequencies
    learned: Estimates | None = None

    @classmethod
    def first(cls, records: Records, survey: Survey) -> "Features":
        return cls(records, survey, context_of(records, survey), Frequencies.of(records))

    def after(self, learned: Estimates) -> "Features":
        return replace(self, context=learned.context, learned=learned)

    def of(
        self, comparisons: Comparisons, rivals: Rivals | None = None, places: Ints | slice = slice(None)
    ) -> Inputs:
        """For some `places` among the compared pairs."""
        own, fields = comparisons.take(places), self.records.fields
        pairs = Pairs(*own.pairs[:: -1 if self.records.probing == 1 else 1])
        agrees = np.array(
            [
                (field.kind.likenesses >= AGREES)[levels]
                for field, levels in zip(fields, own.levels, strict=True)
            ]
        )
        of_levels = [table[:, levels] for table, levels in zip(self.context.levels, own.levels, strict=True)]
        # Fellegi and Sunter's log-odds, and that the pair is no coincidence. Each field is told these sums.
        weights = sum(each[-self.context.weights :] for each in of_levels)
        odds = np.arcsinh(2 * (weights - np.float32(np.log(self.records.size) / NATS)))
        # How far the fields that agree imply that each does.
        implied = np.array(
            [(self.context.implied[:, :, at, None] * agrees).max(1) for at in range(len(fields))]
        )
        parts = [
            measures := own.measured(),
            np.array(of_levels),
            odds[None].repeat(len(fields), 0),
            implied,
            self._of_values(pairs),
        ]
        if self.learned is not None and rivals is not None:
            probabilities = rivals.probabilities[places]
            later = (
                [*self._later(self.learned, at, pairs, probabilities), *rivals.leads_in(at, places)]
                for at in range(len(fields))
            )
            parts.append(np.array(list(later), np.float32))
        # Beside a blank, a field speaks only if its words stand in another field.
        is_active = (own.levels != BLANK) | (measures[:, FOUND_ELSEWHERE] > 0.3)
        competition = np.zeros((0, len(own)), np.float32) if rivals is None else rivals.at(places)
        return Inputs(
            np.concatenate(parts, 1, dtype=np.float32),
            is_active,
            self.context.fields,
            self.context.table,
            competition,
        )

    def _of_values(self, pairs: Pairs) -> Values:
        """For each field, how many other records have either value, on either side."""
        sides = np.array(pairs)
        codes = np.array([field.codes[sides] for field in self.records.fields])
        is_same = codes[:, 0] == codes[:, 1]
        counts = np.array(
            [own.take(both, 1) for own, both in zip(self.frequencies.counts, codes, strict=True)]
        )
        one, other = counts[:, :, 0], counts[:, :, 1]
        if self.records.link_only:
            others = [one[:, 0] - 1, one[:, 1] - is_same, other[:, 1] - 1, other[:, 0] - is_same]
        else:
            both = one[:, 0] - 1 - is_same, other[:, 0] - 1 - is_same
            others = [np.minimum(*both)] * 2 + [np.maximum(*both)] * 2
        logs = log1p(np.maximum(np.stack(others, 1), 0))
        rarity = (np.float32(np.log(self.records.size)) - logs.max(1, keepdims=True)) / NATS
        return np.concatenate([logs / 4, rarity], 1)

    def _later(
        self, learned: Estimates, place: int, pairs: Pairs, probabilities: Floats
    ) -> list[NDArray[Any]]:
        counts, (one, other) = (
            learned.entities.counts[place],
            (self.records.fields[place].codes[side] for side in pairs),
        )
        own = [learned.shares[side] for side in pairs]
        others = np.maximum(
            counts[-1, one] - own[0] * (not self.records.link_only), counts[-1, other] - own[1]
        )
        entities = log1p((others - own[1] * (one == other) * (not self.records.link_only)).clip(0))
        omitted = (
            learned.omissions[place].of(pairs, probabilities)
            if place in learned.omissions
            else np.zeros((4, len(one)))
        )
        return [entities / 4, *omitted]
