"""`join` and `dedupe` by the learned matcher. They run the programs that they print."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.database import Database
from whirl.logical.plan import ALLOWANCE
from whirl.similarity.learned.space import LearnedSpace
from whirl.support.runtime import Progress
from whirl.tasks.matching.candidates import Pairs
from whirl.tasks.matching.dedupe import Dedupe
from whirl.tasks.matching.join import Join, Lines
from whirl.tasks.matching.join_rules import JoinRules
from whirl.tasks.matching.learned_criteria import ANSWER, LearnedCriteria
from whirl.tasks.matching.learned_summary import summary_of
from whirl.tasks.programs import answers, call, positions, rule

# Partners down to this score tell what another threshold would give.
_LEAST_KEPT = 0.005


class AnsweredRules(JoinRules):
    """A row that was answered for is no copy of another, and every "yes" is a pair."""

    @property
    def text(self) -> str:
        if not self.one_to_one:
            return f'{super().text}\nPair(i, j) ?- {ANSWER}(i, j, "yes").'
        own = [
            f"Own(j, own: j) ?- {ANSWER}(_, j, _).",
            f"Own(j, 0) ?- Right(@row: j) ∧ not {ANSWER}(_, j, _).",
        ]
        return "\n".join([*own, super().text])

    @property
    def _likeness(self) -> tuple[list[str], str]:
        keys, row = super()._likeness
        return [*keys, "own"], f"{row} ∧ Own(j, own)"


@dataclass(eq=False)
class LearnedJoin(Join):
    """Both tables are learned from, so the left one is not read in batches.

    It leaves in `offered` the pairs that it would give at any threshold.
    """

    criteria: LearnedCriteria
    offered: Pairs = field(init=False)

    def fitted(self, threads: int | None, progress: Progress | None) -> LearnedSpace:
        return self.criteria.space(self._loaded(threads, progress), self._comparison)

    def _loaded(self, threads: int | None, progress: Progress | None) -> Database:
        self._database = self.criteria.loaded(self._database, threads, progress)
        return self._database

    @cached_property
    def _rules(self) -> JoinRules:
        kind = AnsweredRules if self.criteria.has_answers else JoinRules
        return kind(self.criteria, self._count, self.least, self.one_to_one)

    def _lines(self, threads: int | None, progress: Progress | None) -> Iterator[Lines]:
        self.summary = summary_of(self.criteria, self.fitted(threads, progress).matcher)
        # The best pairs are settled first, so those under the threshold change none above it.
        rules = replace(self._rules, least=min(self.least, _LEAST_KEPT))
        [(rows, [partners], scores)] = answers(
            self._loaded(threads, progress), f"{rules.text}\n?- Pair(i, j)."
        )
        pairs = Pairs(rows, positions(partners), scores, np.empty((len(rows), 0)))
        self.offered = pairs = pairs.take(sort_order([rows]))
        kept = np.flatnonzero(pairs.scores + ALLOWANCE >= self.least)
        yield self._assemble(self._left.table, 0, pairs.take(kept))


@dataclass(eq=False)
class LearnedDedupe(Dedupe):
    criteria: LearnedCriteria

    def fitted(self, threads: int | None, progress: Progress | None) -> LearnedSpace:
        return self.criteria.space(self._loaded(threads, progress), self._comparison([self._name]))

    def _loaded(self, threads: int | None, progress: Progress | None) -> Database:
        self._database = self.criteria.loaded(self._database, threads, progress)
        return self._database

    @property
    def _unscored(self) -> str:
        return "it is blank in every compared column"

    @property
    def _preference(self) -> str:
        return f"if(missing({self._sides[0].variable(self._name)}), 0, uses)"

    def _comparison(self, columns: list[int] | None) -> list[str]:
        (one, other), used = self._sides, self.criteria.left_columns
        return [
            one.literal("Table", columns and used),
            other.literal("Table", used),
            *self.criteria.similarities(one, other),
        ]

    def _links(self) -> list[str]:
        """Both sides read the table itself, or the matcher would take them for two."""
        side, used = self._sides[0], self.criteria.left_columns
        firsts, partner = [self._firsts], "First(j: j)"
        if self.criteria.has_answers:
            head, partner = call("First", ["j: min(i)", *side.variables(used)]), "Partner(j)"
            firsts = [
                f"Answered(i) ?- {ANSWER}(i, _, _).\nAnswered(j) ?- {ANSWER}(_, j, _).",
                f"{head} ?- {side.literal('Table', used)} ∧ not Answered(i).",
                "Partner(j) ?- First(j: j).\nPartner(j) ?- Answered(j).",
            ]
        one, other, similarity = self._comparison([self._name])
        body = [one, other, partner, "j < i", *self.criteria.equalities(*self._sides)]
        return [
            *firsts,
            self._SELF_LINKS,
            "# In one table, ~[learned] is the score at which two rows' groups merge, so links don't chain.",
            rule("Link(i, j)", [*body, f"{similarity} >= {self.least}"], "top 1 per i"),
        ]

    def _review(self, database: Database, groups: Ints, scores: Floats) -> list[str]:
        self.summary = summary_of(self.criteria, self.fitted(None, None).matcher)
        return []
