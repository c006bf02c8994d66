"""Says why two rows were not matched: at which stage the pair was lost, and by how much."""

import math
from functools import cached_property

import numpy as np
from scipy.special import expit

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.database import Database
from whirl.errors import WhirlError, counted, quoted
from whirl.linkage.entities.ids import BothIds, places_of
from whirl.linkage.explanation import BIT, contributions_of, lines_of
from whirl.linkage.matcher import Matcher
from whirl.linkage.programs.dedupe import DedupeProgram
from whirl.linkage.programs.join import JoinProgram
from whirl.linkage.programs.learned import LearnedScorer
from whirl.linkage.programs.scorer import PairScorer
from whirl.linkage.result import Cause, PairExplanation, query_pair
from whirl.linkage.schema.sources import cells_of
from whirl.linkage.tables import Pairs
from whirl.logical.plan import ALLOWANCE

_IDS_SHOWN = 5
# A cause, its sentence, and the score that the pair needed to get past it, if any would do.
Finding = tuple[Cause, str, float | None]


class PairExplainer:
    """For a `task` that has given its result."""

    def __init__(self, task: DedupeProgram | JoinProgram) -> None:
        self._task, self._scorer = task, task.scorer
        self._schema, self._settings = task.scorer.schema, task.scorer.settings

    def rows_named(self, left: object, right: object) -> tuple[int, int]:
        rows = self._row_named(0, left), self._row_named(1, right)
        if rows[0] == rows[1] and not self._settings.link_only:
            raise WhirlError(
                f"both are the row {self._ids[0].shown(rows[0])}", hint="name two different rows"
            )
        return rows

    def __call__(self, left: object, right: object) -> PairExplanation:
        rows = self.rows_named(left, right)
        score, evidence = (
            self._by_formula(*rows) if self._matcher is None else _by_matcher(self._matcher, *rows)
        )
        cause, message, needed = self._first_failure(*rows, score)
        keys = (ids.texts[row].as_py() for ids, row in zip(self._ids, rows, strict=True))
        cells = {
            field.name: (self._cell(0, field.left, rows[0]), self._cell(1, field.right, rows[1]))
            for field in self._schema.fields
        }
        return PairExplanation(next(keys), next(keys), cause, message, score, needed, cells, evidence)

    def _first_failure(self, left: int, right: int, score: float) -> Finding:
        """The stages, in the order in which a pair meets them."""
        task, least = self._task, self._settings.threshold
        if isinstance(task, DedupeProgram) and task.groups[left] == task.groups[right]:
            return "matched", "they are in one group", None
        if isinstance(task, JoinProgram) and ((task.rows[0] == left) & (task.rows[1] == right)).any():
            return "matched", "they are a pair of the result", None
        if found := self._forbidden(left, right) or self._not_compared(left, right, score):
            return found
        if score + ALLOWANCE < least:
            return (
                "threshold",
                f"they score {score:.3f}, which is {least - score:.3g} under the threshold of {least:g}",
                least,
            )
        if not score:
            return "threshold", "they score 0, which is never a match", least
        if isinstance(task, JoinProgram):
            return self._outranked(task, left, right, score)
        return self._in_other_groups(task.groups, left, right, score)

    def _forbidden(self, left: int, right: int) -> Finding | None:
        """What no score would overcome."""
        matcher, schema = self._matcher, self._schema
        if matcher is not None:
            nodes = matcher.nodes.pairs(np.array([left]), np.array([right]))
            if np.min(nodes) >= 0 and matcher.constraints.about(nodes)[0] < 0:
                return "answer", "the answers say that they are different", None
        # With answers, the learned scorer leaves these literals out of its program.
        for pairing, literal in zip(schema.exact, PairScorer.equalities(self._scorer), strict=True):
            if not len(query_pair(self._database, [*self._row_literals, literal], left, right)):
                cells = self._cell(0, [pairing.left], left), self._cell(1, [pairing.right], right)
                one, other = ("a blank" if cell is None else quoted(cell) for cell in cells)
                name = quoted(schema.left.names[pairing.left])
                return "exact", f"{name} must be equal, but they have {one} and {other}", None
        if source := self._unique_source([left], [right]):
            return "unique", f"both are from {quoted(source)}, which has no duplicates of its own", None
        return None

    def _not_compared(self, left: int, right: int, score: float) -> Finding | None:
        """The formula misses no pair, but the learned matcher compares only its candidates."""
        if self._matcher is None:
            return None
        pair = _records_of(self._matcher, left, right)
        for ids, row, [record] in zip(self._ids, (left, right), pair, strict=True):
            if record < 0:
                return "blank", f"{ids.shown(row)} has no value in any compared column", None
        if pair.ones[0] == pair.others[0] or self._matcher.scores.places_of(pair)[0] >= 0:
            return None
        reason = "they were never compared, as neither is among the rows that share most with the other"
        return "candidate", f"{reason}; they would have scored about {score:.3f}", None

    def _outranked(self, task: JoinProgram, left: int, right: int, score: float) -> Finding:
        lefts, rights = task.rows

        def one(row: int) -> str:
            return f"the left {self._ids[0].shown(row)}"

        def other(row: int) -> str:
            return f"the right {self._ids[1].shown(row)}"

        def against(line: int) -> str:
            rival = task.scores[line]
            if abs(rival - score) <= ALLOWANCE:
                return f"also at {score:.3f}, and a tie goes to an identical row, or else to the earlier"
            return f"at {rival:.3f}; this pair scores {score:.3f}, which is {rival - score:.3g} less"

        own = np.flatnonzero((lefts == left) & (rights >= 0))
        if not self._settings.one_to_one:
            last = int(own[::-1][task.scores[own[::-1]].argmin()])
            kept = "its best match is" if len(own) == 1 else f"the last of its best {len(own)} is"
            reason = f"`top` keeps no more for {one(left)}: {kept} {other(rights[last])}"
            return "top", f"{reason} {against(last)}", float(task.scores[last])
        rivals = np.append(own, np.flatnonzero(rights == right))
        if not len(rivals := rivals[task.scores[rivals] + ALLOWANCE >= score]):
            return (
                "top",
                f"{other(right)} is not among the candidates that `top` leaves {one(left)}",
                None,
            )
        line = int(rivals[task.scores[rivals].argmax()])
        reason = f"no row is used twice, and {one(lefts[line])} went with {other(rights[line])}"
        return "one_to_one", f"{reason} {against(line)}", float(task.scores[line])

    def _in_other_groups(self, groups: Ints, left: int, right: int, score: float) -> Finding:
        """Of the learned matcher. Under the formula, a pair that scores enough is linked."""
        assert self._matcher is not None
        ones, others = (np.flatnonzero(groups == groups[row]).tolist() for row in (left, right))
        alone, least = f"alone they score {score:.3f}", self._settings.threshold
        labels = self._matcher.labels
        ends = np.sort([groups[labels.left], groups[labels.right]], 0).T
        if len(denials := np.flatnonzero(~labels.same & (ends == np.sort(groups[[left, right]])).all(1))):
            one, other = (self._ids[0].shown(rows[denials[0]]) for rows in (labels.left, labels.right))
            return (
                "answer",
                f"{alone}, but their groups hold {one} and {other}, which the answers keep apart",
                None,
            )
        if source := self._unique_source(ones, others):
            reason = (
                f"each of their groups has a row from {quoted(source)}, which has no duplicates of its own"
            )
            return "unique", f"{alone}, but {reason}", None
        merged = self._matcher.score(np.array([left]), np.array([right]))[0]
        sizes = f"their groups, of {len(ones):,} and {counted(len(others), 'row')}"
        return (
            "clustering",
            f"{alone}, but {sizes}, merge only at {merged:.3f}: {least - merged:.3g} under the threshold",
            least,
        )

    def _unique_source(self, ones: list[int], others: list[int]) -> str | None:
        """One that both sets of rows have."""
        if self._schema.source is None:
            return None
        sources = self._schema.left.column(self._schema.source)
        one, other = (set(sources.take(np.array(rows)).texts.to_pylist()) for rows in (ones, others))
        return next((source for source in self._schema.unique if source in one & other), None)

    def _by_formula(self, left: int, right: int) -> tuple[float, list[str]]:
        """Each literal is asked alone, since a query has no row for a product of 0."""

        def score_of(*literals: str) -> float:
            found = query_pair(self._database, [*self._row_literals, *literals], left, right)
            return float(found[0][-1]) if len(found) else 0.0

        # The rows of a stored relation may have scores of their own.
        own = score_of()
        factors = [score_of(literal) / (own or 1) for literal in self._scorer.similarities()]
        names = [*(field.name for field in self._schema.fields), "meaning"]
        lines = [f"{name}: {factor:.3f}" for name, factor in zip(names, factors, strict=False)]
        return own * math.prod(factors), lines if own == 1 else [*lines, f"the rows' own scores: {own:.3f}"]

    def _row_named(self, side: int, name: object) -> int:
        """By its id; or else by its text in the column that names the thing, if no other row has that."""
        ids, given = self._ids[side], arrow.from_strings([str(name)])
        if (row := int(ids.find(given)[0])) >= 0:
            return row
        field = self._scorer.naming
        texts = cells_of(ids.table, field.right if side else field.left, np.arange(len(ids))).texts
        if len(rows := np.flatnonzero(places_of(texts, given) == 0)) == 1:
            return int(rows[0])
        if not len(rows):
            raise WhirlError(
                f"no row of {ids.table.title} has the id or the name {quoted(str(name))}", hint=ids.hint
            )
        hint = f"give an id: {', '.join(map(ids.shown, rows[:_IDS_SHOWN]))}"
        raise WhirlError(
            f"{len(rows):,} rows of {ids.table.title} have the name {quoted(str(name))}", hint=hint
        )

    def _cell(self, side: int, columns: list[int], row: int) -> str | None:
        text: str | None = cells_of(self._ids[side].table, columns, np.array([row])).texts[0].as_py()
        return text

    @property
    def _row_literals(self) -> list[str]:
        return [self._scorer.row(0), self._scorer.row(1)]

    @property
    def _ids(self) -> BothIds:
        return self._scorer.ids

    @cached_property
    def _database(self) -> Database:
        return self._scorer.database()

    @cached_property
    def _matcher(self) -> Matcher | None:
        return self._scorer.fitted().matcher if isinstance(self._scorer, LearnedScorer) else None


def _records_of(matcher: Matcher, left: int, right: int) -> Pairs:
    return Pairs(matcher.records.of_rows[0][[left]], matcher.records.of_rows[1][[right]])


def _by_matcher(matcher: Matcher, left: int, right: int) -> tuple[float, list[str]]:
    """What the evidence alone gives, before any answer is obeyed or any group is formed."""
    pair = _records_of(matcher, left, right)
    if np.min(pair) < 0:
        return 0.0, []
    if pair.ones[0] == pair.others[0]:
        line = "equal in every compared column; the fewer of those are filled, the less that proves"
        return float(matcher.copies[matcher.nodes.of_rows[0][left]]), [line]
    parts = contributions_of(matcher, pair)
    # The matcher's own figure is the one that met the threshold, but it has none for a hopeless pair.
    [known] = matcher.alone(nodes := matcher.nodes.pairs(np.array([left]), np.array([right])))
    is_known = known > 0 and not matcher.constraints.about(nodes)[0]
    return float(known if is_known else expit(parts.total[0] * BIT)), lines_of(parts, matcher)
