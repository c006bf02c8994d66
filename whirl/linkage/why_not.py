"""Says why two rows were not matched: at which stage the pair was lost, and by how much."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.special import expit

from whirl.columns import arrow
from whirl.columns.arrays import Ints
from whirl.database import Database
from whirl.errors import WhirlError, counted, quoted
from whirl.linkage.entities.ids import SIDES, BothIds
from whirl.linkage.explanation import BIT, contributions_of, lines_of
from whirl.linkage.matcher import Matcher
from whirl.linkage.programs.dedupe import DedupeProgram
from whirl.linkage.programs.join import JoinProgram
from whirl.linkage.programs.learned import LearnedScorer
from whirl.linkage.programs.scorer import PairScorer
from whirl.linkage.result import PairExplanation, PairReason, query_pair
from whirl.linkage.schema.sources import cells_of
from whirl.linkage.tables import Pairs
from whirl.logical.plan import ALLOWANCE

_IDS_SHOWN = 5


class _Finding(NamedTuple):
    """Where a score was not enough: the one that was `needed`, and the one that fell `short` of it."""

    reason: PairReason
    message: str
    needed: float | None = None
    short: float | None = None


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
        reason, message, needed, short = self._first_failure(*rows, score)
        gap = None if needed is None or short is None else max(needed - short, 0.0)
        one, other = (ids.texts[row].as_py() for ids, row in zip(self._ids, rows, strict=True))
        cells = {
            field.name: (self._cell(0, field.left, rows[0]), self._cell(1, field.right, rows[1]))
            for field in self._schema.fields
        }
        return PairExplanation(one, other, reason, message, score, needed, gap, cells, evidence)

    def _first_failure(self, left: int, right: int, score: float) -> _Finding:
        """The stages, in the order in which a pair meets them."""
        task, least = self._task, self._settings.threshold
        if isinstance(task, DedupeProgram) and task.groups[left] == task.groups[right]:
            return _Finding("matched", "they are in one group")
        if isinstance(task, JoinProgram) and ((task.rows[0] == left) & (task.rows[1] == right)).any():
            return _Finding("matched", "they are a pair of the result")
        if found := self._forbidden(left, right) or self._not_compared(left, right, score):
            return found
        if score + ALLOWANCE < least or not score:
            message = f"they score {_short_of(score, least)}" if least else "a score of 0 is never a match"
            return _Finding("under the threshold", message, least, score)
        if isinstance(task, JoinProgram):
            return self._outranked(task, left, right, score)
        return self._in_other_groups(task.groups, left, right)

    def _forbidden(self, left: int, right: int) -> _Finding | None:
        """What no score would overcome."""
        if self._matcher is not None and _verdict(self._matcher, left, right) < 0:
            return _Finding("answered no", "the answers say that they are different")
        # With answers, the learned scorer leaves these literals out of its program.
        for pairing, literal in zip(self._schema.exact, PairScorer.equalities(self._scorer), strict=True):
            if not len(query_pair(self._database, [*self._row_literals, literal], left, right)):
                cells = self._cell(0, [pairing.left], left), self._cell(1, [pairing.right], right)
                one, other = ("a blank" if cell is None else quoted(cell) for cell in cells)
                name = quoted(self._schema.left.names[pairing.left])
                return _Finding("not equal", f"the exact column {name} has {one} and {other}")
        if source := self._unique_source(np.array([left]), np.array([right])):
            return _Finding("unique source", f"both are from {quoted(source)}, which has no duplicates")
        return None

    def _not_compared(self, left: int, right: int, score: float) -> _Finding | None:
        """The formula misses no pair, but the learned matcher compares only its candidates."""
        if self._matcher is None:
            return None
        pair = _records_of(self._matcher, left, right)
        for side, row in enumerate((left, right)):
            if pair[side][0] < 0:
                return _Finding("blank", f"{self._shown(side, row)} has no value in any compared column")
        if pair.ones[0] == pair.others[0] or self._matcher.scores.places_of(pair)[0] >= 0:
            return None
        message = f"they share too few rare words or values; compared, they would score about {score:.3f}"
        return _Finding("never a candidate", message)

    def _outranked(self, task: JoinProgram, left: int, right: int, score: float) -> _Finding:
        """By the weakest partner that the left row keeps; or by the best pair that took either row."""
        (lefts, rights), one_to_one = task.rows, self._settings.one_to_one
        rivals = np.flatnonzero(
            ((lefts == left) | (one_to_one & (rights == right))) & (task.scores + ALLOWANCE >= score)
        )
        if not len(rivals):
            one, other = self._shown(0, left), self._shown(1, right)
            return _Finding("cut by top", f"{other} is not among the candidates that are kept for {one}")
        rivals = rivals[np.argsort(-task.scores[rivals], kind="stable")]
        line = rivals[0 if one_to_one else -1]
        rival = float(task.scores[line])
        message = f"{self._shown(0, lefts[line])} went with {self._shown(1, rights[line])}; this pair scores "
        if rival - score > ALLOWANCE:
            message += _short_of(score, rival)
        else:
            message += "the same, and a tie goes to an identical row, or else to the earlier"
        return _Finding("partner taken" if one_to_one else "cut by top", message, rival, score)

    def _in_other_groups(self, groups: Ints, left: int, right: int) -> _Finding:
        """Of the learned matcher. Under the formula, a pair that scores enough is linked."""
        assert self._matcher is not None
        labels, least = self._matcher.labels, self._settings.threshold
        ends = np.sort([groups[labels.left], groups[labels.right]], 0).T
        if len(denials := np.flatnonzero(~labels.same & (ends == np.sort(groups[[left, right]])).all(1))):
            one, other = (self._shown(0, rows[denials[0]]) for rows in (labels.left, labels.right))
            return _Finding(
                "answered no", f"their groups hold {one} and {other}, which the answers keep apart"
            )
        ones, others = (np.flatnonzero(groups == groups[row]) for row in (left, right))
        if source := self._unique_source(ones, others):
            return _Finding(
                "unique source",
                f"both their groups have a row from {quoted(source)}, which has no duplicates",
            )
        merged = float(self._matcher.score(np.array([left]), np.array([right]))[0])
        sizes = f"{len(ones):,} and {counted(len(others), 'row')}"
        return _Finding(
            "other groups", f"their groups, of {sizes}, merge at {_short_of(merged, least)}", least, merged
        )

    def _unique_source(self, ones: Ints, others: Ints) -> str | None:
        """One that both sets of rows have."""
        if self._schema.source is None:
            return None
        sources = self._schema.left.column(self._schema.source)
        one, other = (set(sources.take(rows).texts.to_pylist()) for rows in (ones, others))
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
        """By its id; or else by a cell that no other row has, such as a name or an invoice's number."""
        ids, text = self._ids[side], str(name)
        if (row := int(ids.find(arrow.from_strings([text]))[0])) >= 0:
            return row
        table, cell = ids.table, arrow.scalar(text)
        has_it = (pc.equal(table.column(at).texts, cell) for at in range(len(table.names)))
        rows = np.flatnonzero(np.any([arrow.to_numpy(found) for found in has_it], 0))
        if not len(rows):
            raise WhirlError(f"no row of {table.title} has the id or the cell {quoted(text)}", hint=ids.hint)
        if len(rows) > 1:
            hint = f"give an id: {', '.join(map(ids.shown, rows[:_IDS_SHOWN]))}"
            raise WhirlError(f"{len(rows):,} rows of {table.title} have the cell {quoted(text)}", hint=hint)
        return int(rows[0])

    def _shown(self, side: int, row: int) -> str:
        key = self._ids[side].shown(row)
        return f"the {SIDES[side]} {key}" if self._settings.link_only else key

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


def _short_of(score: float, needed: float) -> str:
    return f"{score:.3f}, which is {needed - score:.3g} short of {needed:.3g}"


def _verdict(matcher: Matcher, left: int, right: int) -> int:
    """1 if the answers say yes, and -1 if they say no."""
    nodes = matcher.nodes.pairs(np.array([left]), np.array([right]))
    return int(matcher.constraints.about(nodes)[0]) if np.min(nodes) >= 0 else 0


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
    [known] = matcher.alone(matcher.nodes.pairs(np.array([left]), np.array([right])))
    is_known = known > 0 and not _verdict(matcher, left, right)
    return float(known if is_known else expit(parts.total[0] * BIT)), lines_of(parts, matcher)
