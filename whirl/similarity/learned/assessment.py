"""From the evidence on some pairs to their probabilities: first beliefs, and a judge's corrections."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.similarity.learned.comparing import Compared, Comparer
from whirl.similarity.learned.evidence import Beliefs, Weights
from whirl.similarity.learned.features import Describer, omissions_of
from whirl.similarity.learned.judges import Judge, judge_for
from whirl.similarity.learned.omissions import Omissions
from whirl.similarity.learned.verdicts import LEAST_BELIEF, Verdicts

if TYPE_CHECKING:
    from whirl.similarity.learned.meanings import Meanings

# What decides. In `fields`, the evidence alone does; each other shape has a judge:
#   few     too few records to learn from
#   texts   one table, whose main field is free text;  tables  two tables of several fields
#   list    one table that is mostly one text;         lists   two such tables
Shape = Literal["fields", "few", "texts", "tables", "list", "lists"]

# A pair is not judged if its log-odds and its cosine are both under these.
_HOPELESS_ODDS, _HOPELESS_COSINE = -5.0, 0.3
_COSINE_SLOPE, _EVEN_COSINE, _SURE = 14, 0.65, 30
_USUAL_PROBES, _SHARE_SLOPE = 10, 0.6


@dataclass(eq=False)
class Setting:
    """What a pair is weighed against: all that is known of the tables.

    `crowding` is each record's likeness to its nearest neighbour. `partnered` is the share of the probes
    that have a clear partner.
    """

    comparer: Comparer
    weights: Weights
    shape: Shape
    crowding: NDArray[np.float32]
    partnered: float
    omissions: Omissions | None
    meanings: "Meanings | None" = None

    @property
    def judge(self) -> Judge | None:
        return None if self.shape == "fields" else judge_for(self.shape)


def believe(shape: Shape, comparer: Comparer, compared: Compared, odds: NDArray[np.float32]) -> Beliefs:
    """By the evidence; or, where one field has nearly all of it, by that field's cosine."""
    records = comparer.records
    logs = _by_cosine(compared) if shape in ("list", "lists") else odds
    ratios = rivals = np.exp(logs.astype(np.float64).clip(-_SURE, _SURE))
    if not records.is_one_table:
        # A record's candidates compete for it.
        rivals = np.maximum(*(np.bincount(side, ratios, records.count)[side] for side in compared.pairs))
    return Beliefs(compared, ratios / (1 + rivals), records.count)


def setting_of(
    comparer: Comparer, weights: Weights, shape: Shape, crowding: NDArray[np.float32], beliefs: Beliefs
) -> Setting:
    partnered = (beliefs.matches + _USUAL_PROBES / 2) / (comparer.records.probes + _USUAL_PROBES)
    omissions = None if shape == "fields" else omissions_of(comparer, beliefs)
    return Setting(comparer, weights, shape, crowding, partnered, omissions)


@dataclass(eq=False)
class Assessment:
    """Some pairs, with the log-odds of their evidence and the `beliefs` that follow from those."""

    setting: Setting
    odds: NDArray[np.float32]
    beliefs: Beliefs

    @cached_property
    def describer(self) -> Describer:
        given = self.setting
        return Describer(
            given.comparer, given.weights, self.odds, self.beliefs, given.crowding, given.omissions
        )

    @cached_property
    def hopeful(self) -> Ints:
        """The pairs that a judge looks at. Between two tables, each record's best are among them."""
        standings, pairs, shape = self.describer.standings, self.beliefs.compared.pairs, self.setting.shape

        def leads(name: str, slack: float) -> Mask:
            own = standings[name]
            best = np.minimum(own.best[pairs.ones] - slack, own.best[pairs.others])
            return np.asarray((own.values >= best) & (own.values > own.worst))

        is_alike = standings["cosine"].values > _HOPELESS_COSINE
        is_open = (self.odds > _HOPELESS_ODDS) | (is_alike & (leads("cosine", 0.15) | (shape == "list")))
        if not self.setting.comparer.records.is_one_table:
            is_open |= leads("cosine", 0.2) if shape == "lists" else leads("odds", 1)
        if (meanings := self.setting.meanings) is not None:
            is_open |= np.isin(pairs.keys(self.setting.comparer.records.count), meanings.nominated)
        return np.flatnonzero(is_open)

    def first_logs(self, places: Ints) -> Floats:
        """The log-odds that a judge corrects."""
        if self.setting.shape != "lists":
            beliefs = self.beliefs.probabilities[places]
            return np.asarray(logit(beliefs.clip(LEAST_BELIEF, 1 - LEAST_BELIEF)))
        # Where few records have a clear partner, a vague one is more likely to be chance.
        shift = _SHARE_SLOPE * logit(np.clip(self.setting.partnered, 0.02, 0.7))
        return np.asarray(_by_cosine(self.beliefs.compared.take(places)) + shift)

    def verdicts(self, judge: Judge | None) -> Verdicts:
        compared, records, weights = (
            self.beliefs.compared,
            self.setting.comparer.records,
            self.setting.weights,
        )
        bare = Compared(compared.pairs, compared.levels, compared.wording[:0].copy())
        if judge is None:
            likely = np.flatnonzero(self.beliefs.probabilities > LEAST_BELIEF)
            return Verdicts(records, weights, bare, self.odds.astype(np.float64).clip(max=_SURE), likely)
        logs = self.odds.astype(np.float64).clip(max=logit(LEAST_BELIEF))
        logs[self.hopeful] = self.first_logs(self.hopeful) + judge.corrections(self.describer, self.hopeful)
        shifts = None
        if (meanings := self.setting.meanings) is not None:
            is_list, pairs = self.setting.shape in ("list", "lists"), compared.pairs.take(self.hopeful)
            terms = compared.words("cosine")[self.hopeful] if is_list else None
            shifts = meanings.shifts(records, pairs, logs[self.hopeful], terms)
            logs[self.hopeful] += shifts
        return Verdicts(records, weights, bare, logs, self.hopeful, shifts)


def _by_cosine(compared: Compared) -> NDArray[np.float32]:
    return np.asarray(_COSINE_SLOPE * (compared.words("cosine") - _EVEN_COSINE))
