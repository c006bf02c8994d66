"""A matcher fitted to its tables: the probability of every pair of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, find
from whirl.columns.column import Column
from whirl.kernels.scores import round_scores
from whirl.similarity.learned.assessment import Setting
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.comparing import Comparer
from whirl.similarity.learned.evidence import Weights
from whirl.similarity.learned.judges import Judge
from whirl.similarity.learned.kinds import Kind
from whirl.similarity.learned.laws import NO_LAWS, Laws, Nodes, Rulings
from whirl.similarity.learned.learning import Learner
from whirl.similarity.learned.levels import EQUAL
from whirl.similarity.learned.linkage import Linkage, link
from whirl.similarity.learned.model import Model
from whirl.similarity.learned.records import Records, records_of
from whirl.similarity.learned.teaching import Posterior, posterior
from whirl.similarity.learned.verdicts import Verdicts

# Beside answers, only a "yes" scores 1.
_SUREST = 0.999999


@dataclass(eq=False)
class Matcher:
    """The `verdicts` were reached without answers. The `model` may correct them, and `laws` overrule both."""

    setting: Setting
    verdicts: Verdicts
    model: Model
    is_learning: bool
    laws: Laws = NO_LAWS

    @classmethod
    def of(cls, learner: Learner, judge: Judge | None) -> "Matcher":
        return cls(learner.assessment.setting, learner.verdicts(judge), learner.model, learner.given is None)

    def taught(self, laws: Laws) -> "Matcher":
        """It obeys the answers; and learns from them, unless its model was given."""
        if not len(laws.same):
            return self
        obedient = replace(self, laws=laws)
        if self.is_learning:
            obedient.model = replace(self.model, correction=obedient.posterior.coefficients)
        return obedient

    @property
    def comparer(self) -> Comparer:
        return self.setting.comparer

    @property
    def weights(self) -> Weights:
        return self.setting.weights

    @property
    def records(self) -> Records:
        return self.comparer.records

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes.of(self.records, self.laws)

    @property
    def pairs(self) -> Pairs:
        """The pairs of nodes that have `probabilities`."""
        return Pairs.of(self._known[0], len(self.nodes))

    @property
    def probabilities(self) -> Floats:
        return self._known[1]

    def score(self, left: Ints, right: Ints) -> Floats:
        """Of rows. Within one table, it is the score of their groups."""
        ones, others = self.nodes.of_rows[0][left], self.nodes.of_rows[1][right]
        scores, known = np.zeros(len(left)), np.flatnonzero((ones >= 0) & (others >= 0))
        ones, others = ones[known], others[known]
        if self.records.is_one_table:
            copies = np.where(left[known] == right[known], 1.0, self.copies[ones])
            scores[known] = np.where(ones == others, copies, self.linkage.score(ones, others))
        else:
            scores[known] = self.alone(Pairs(ones, others))
        return round_scores(scores)

    def alone(self, pairs: Pairs) -> Floats:
        """The probability of each pair of nodes, before any are grouped."""
        keys, probabilities = self._known
        places = find(keys, pairs.keys(len(self.nodes)))
        return np.where(places < 0, 0, probabilities[places] if len(keys) else 0)

    @cached_property
    def linkage(self) -> Linkage:
        if not len(self.laws.same):
            return link(self.pairs, self.probabilities, len(self.nodes))
        evidence = np.where(self.rulings.about(self.pairs) < 0, -np.inf, self.probabilities)
        return link(self.pairs, evidence, len(self.nodes)).obeying(self.rulings.pairs, self.laws.same)

    @cached_property
    def copies(self) -> Floats:
        """For each node, that two rows which have it are one thing."""
        return np.asarray(np.maximum(np.append(self._sameness, 0)[self.nodes.records], self.linkage.closest))

    @cached_property
    def posterior(self) -> Posterior:
        """What the answers teach. Those about blank rows or copies teach nothing."""
        records, laws = self.records, self.laws
        pairs = Pairs(records.of_rows[0][laws.left], records.of_rows[1][laws.right])
        useful = np.flatnonzero((np.minimum(*pairs) >= 0) & (pairs.ones != pairs.others))
        compared = self.comparer.compare(Pairs(*np.sort(pairs.take(useful), 0)))
        return posterior(
            self.weights, self.verdicts.examples(compared), laws.same[useful], self.verdicts.anchors
        )

    @cached_property
    def rulings(self) -> Rulings:
        pairs = self.nodes.pairs(self.laws.left, self.laws.right)
        return Rulings(pairs, self.laws.same, len(self.nodes), self.records.is_one_table)

    @cached_property
    def _sameness(self) -> Floats:
        """Copies of a record are surely one thing, unless it is mostly blank."""
        records = self.records
        own, usual = np.zeros(records.count), 0.0
        for weights in self.weights.fields:
            is_given = weights.field.codes >= 0
            worth = max(weights.worths[EQUAL], 0.1)
            own, usual = own + worth * is_given, usual + worth * is_given.sum() / max(records.count, 1)
        return np.asarray(expit(np.maximum(own - np.log(records.size), 20 * (own / max(usual, 1e-9) - 0.6))))

    @cached_property
    def _known(self) -> tuple[Ints, Floats]:
        """Pairs of nodes by their keys, ascending, and their probabilities."""
        pairs, probabilities = self.verdicts.corrected(self.model.correction)
        if len(self.laws.same):
            copies = self._sameness * self.records.is_one_table
            pairs, probabilities = self.nodes.spread(pairs, probabilities, copies)
        keys = pairs.keys(len(self.nodes))
        if len(self.laws.same):
            answered, firsts = np.unique(self.rulings.pairs.keys(len(self.nodes)), return_index=True)
            free = ~np.isin(keys, answered)
            keys = np.append(keys[free], answered)
            probabilities = np.append(probabilities[free].clip(max=_SUREST), self.laws.same[firsts])
        order = np.argsort(keys)
        return keys[order], probabilities[order]


def fit(
    names: Sequence[str],
    kinds: Sequence[Kind],
    tables: Sequence[Sequence[Column]],
    model: Model | None = None,
    meaning: str | None = None,
) -> Matcher:
    """With a `model`, only the rarity of values is learned from these tables. `meaning` names an encoder."""
    records = records_of(names, kinds, tables, None if model is None else model.probing)
    if meaning is None and (model is None or model.meaning is None):
        learner = Learner(records, model)
    else:
        from whirl.similarity.learned.meanings import embedder_for, meanings_of

        embedder = embedder_for(meaning, model)
        places = [place for place, kind in enumerate(kinds) if kind.comparison != "block"]
        written = [[table[place] for table in tables] for place in places]
        learner = Learner(records, model, partial(meanings_of, embedder.name, records, written))
        learner.model = replace(learner.model, meaning=embedder)
    return Matcher.of(learner, learner.assessment.setting.judge)
