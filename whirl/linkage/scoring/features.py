"""Describes each pair's fields by numbers that mean the same in any table."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.comparison import FOUND_ELSEWHERE, MEASURES, Comparisons, log1p
from whirl.linkage.kinds.base import BLANK
from whirl.linkage.records import Records
from whirl.linkage.scoring.context import NATS, Context, context_of
from whirl.linkage.scoring.network import Inputs, Values
from whirl.linkage.scoring.omissions import Omissions
from whirl.linkage.scoring.rivals import Rivals
from whirl.linkage.scoring.statistics import AGREES, Round, Survey
from whirl.linkage.tables import Pairs

# How many features a field has of its values' counts, and of the passes before.
_OF_VALUES, _LATER = 5, 7


@dataclass(frozen=True, eq=False)
class Frequencies:
    """A table's `value_counts`."""

    counts: list[Values]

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
        return cls(records, survey, context_of(records, survey), Frequencies(records.value_counts))

    def after(self, learned: Estimates) -> "Features":
        return replace(self, context=learned.context, learned=learned)

    def of(
        self, comparisons: Comparisons, rivals: Rivals | None = None, places: Ints | None = None
    ) -> Inputs:
        """For all the compared pairs, or for some `places` among them. Only those have `rivals`."""
        own, fields = comparisons if places is None else comparisons.take(places), self.records.fields
        pairs = Pairs(*own.pairs[:: -1 if self.records.probing == 1 else 1])
        codes = [(field.codes.take(pairs.ones), field.codes.take(pairs.others)) for field in fields]
        context = self.context
        widths = [len(MEASURES), len(context.levels[0]), context.weights, len(context.implied), _OF_VALUES]
        ends = np.cumsum([*widths, 0 if rivals is None else _LATER])
        found = np.empty((len(fields), ends[-1], len(own)), np.float32)
        measures, of_levels, odds, implied, of_values, later = np.split(found, ends[:-1], 1)
        competition = np.zeros((0, len(own)), np.float32)
        own.measures(out=measures)
        agrees = np.empty((len(fields), len(own)), np.float32)
        for at, (field, levels) in enumerate(zip(fields, own.levels.astype(np.intp), strict=True)):
            context.levels[at].take(levels, 1, of_levels[at], "clip")
            agrees[at] = (field.kind.likenesses >= AGREES).take(levels)
            self._of_values(self.frequencies.counts[at], *codes[at], of_values[at])
        if rivals is not None:
            assert self.learned is not None and places is not None
            competition, chances = rivals.at(places), rivals.probabilities[places]
            for at, both in enumerate(codes):
                some = _later(self.learned, at, pairs, both, chances, self.records.link_only)
                later[at] = [*some, *rivals.leads_in(at, places)]
        # Fellegi and Sunter's log-odds, and that the pair is no coincidence. Each field is told these sums.
        weights = sum(of_levels[:, -context.weights :])
        odds[:] = np.arcsinh(2 * (weights - np.float32(np.log(self.records.size) / NATS)))
        # How far the fields that agree imply that each does.
        for at in range(len(fields)):
            (context.implied[:, :, at, None] * agrees).max(1, implied[at])
        # Beside a blank, a field speaks only if its words stand in another field.
        is_active = (own.levels != BLANK) | (measures[:, FOUND_ELSEWHERE] > 0.3)
        return Inputs(found, is_active, context.fields, context.table, competition)

    def _of_values(self, counts: Values, ones: Ints, others: Ints, found: Values) -> None:
        """How many other records have either value, on either side; and how rare the commoner is."""
        one, other, is_same = counts.take(ones, 1), counts.take(others, 1), ones == others
        if self.records.link_only:
            rest = np.array([one[0] - 1, one[1] - is_same, other[1] - 1, other[0] - is_same])
        else:
            rest = np.vstack([np.minimum(one, other), np.maximum(one, other)]) - 1 - is_same
        logs = log1p(np.maximum(rest, 0))
        found[:-1] = (logs / 4).repeat(1 if self.records.link_only else 2, 0)
        found[-1] = (np.float32(np.log(self.records.size)) - logs.max(0)) / NATS


def _later(
    learned: Estimates, place: int, pairs: Pairs, codes: tuple[Ints, Ints], chances: Floats, link_only: bool
) -> list[NDArray[Any]]:
    counts, (one, other) = learned.entities.counts[place][-1], codes
    own = [learned.shares.take(side) for side in pairs]
    others = np.maximum(counts.take(one) - own[0] * (not link_only), counts.take(other) - own[1])
    entities = log1p((others - own[1] * (one == other) * (not link_only)).clip(0))
    omissions = learned.omissions.get(place)
    return [entities / 4, *(np.zeros((4, len(one))) if omissions is None else omissions.of(pairs, chances))]
