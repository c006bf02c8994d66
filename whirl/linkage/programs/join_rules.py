"""The rules behind a join, and faster ways to their pairs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import (
    Floats,
    Groups,
    Ints,
    Mask,
    best_first,
    group,
    offsets_of,
    rank_in_run,
    run_starts,
    sort_order,
)
from whirl.columns.column import Column
from whirl.columns.relation import arrays_of
from whirl.database import Database
from whirl.jobs.programs import Answer, answers, call, key_of, positions, rule
from whirl.kernels.relational.graphs import match_with_copies
from whirl.linkage.programs.formula import FormulaScorer
from whirl.linkage.programs.scorer import ANSWER, PairScorer
from whirl.linkage.schema.arguments import Pairing
from whirl.logical.plan import ALLOWANCE

NEAR, REPEAT = "Near", "Repeat"
_BLANK, _UNKNOWN = -1, -2
Codes = dict[Pairing, Ints]


@dataclass(frozen=True, eq=False)
class JoinRules:
    """`count` right rows are kept for each left row."""

    scorer: PairScorer
    count: int
    least: float
    one_to_one: bool

    @cached_property
    def scores(self) -> list[str]:
        """A variable for each compared column's score, if there are several."""
        return [f"s{number + 1}" for number in range(len(self.scorer.factors))]

    @cached_property
    def tiers(self) -> dict[str, list[Pairing]]:
        """The searches, each with the columns in which its rows are identical. An earlier one wins a tie."""
        fields = self.scorer.schema.fields if self.scores else []
        first, *compared = (Pairing(each.left[0], each.right[0]) for each in (self.scorer.naming, *fields))
        return ({"Identical": compared} if compared else {}) | {"Same": [first], NEAR: []}

    def pair(self, relation: str, *more: str, partner: str = "j") -> str:
        return call(relation, ["i", partner, *self.scores, *more])

    def search(self, tier: str) -> str:
        scorer, (one, other) = self.scorer, self.scorer.sides
        similarities = scorer.similarities()
        if self.scores:
            similarities = [f"{each} as {name}" for each, name in zip(similarities, self.scores, strict=True)]
        key = key_of if len(self.tiers[tier]) > 1 else "text({})".format
        body = [
            scorer.row(0),
            scorer.row(1),
            *([f"not {REPEAT}(j)"] if self.one_to_one else []),
            *scorer.equalities(),
            *(
                f"{key(one.variable(left))} = {key(other.variable(right))}"
                for left, right in self.tiers[tier]
            ),
            *similarities,
        ]
        least = f" min {self.least}" if self.least else ""
        return rule(self.pair(tier), body, f"top {self.count} per i{least}")

    @property
    def text(self) -> str:
        """They define `Pair`, of row numbers."""
        if not self.one_to_one:
            best = f"{self.pair('Pair')} ?- {self.pair('Option', '_')} top {self.count} per i."
            answered = [f'Pair(i, j) ?- {ANSWER}(i, j, "yes").'] if self.scorer.has_labels else []
            return "\n".join([self._options, best, *answered])
        candidates = ["Left(@row: i)", "Copy(j, k)", self.pair("Best", "same", partner="k")]
        settling = [
            rule(self.pair("Candidate"), candidates, "top all by same"),
            f"{self.pair('Pair')} ?- {call('one_to_one', ['Candidate', 'i', 'j', *self.scores])}.",
        ]
        return "\n".join([self._best, *settling])

    def pairs(self, database: Database) -> "RowPairs":
        """`Pair`, in the order of the left rows, without the `Candidate` for each copy of a right row."""
        if not self.one_to_one:
            [found] = answers(database, f"{self.text}\n?- {self.pair('Pair')}.")
            return RowPairs.of(found).take(sort_order([found.rows]))
        best, copy = answers(database, f"{self._best}\n?- {self.pair('Best', 'same')}.\n?- Copy(j, k).")
        offered = RowPairs.of(best._replace(columns=best.columns[:-1]))
        copies = group([positions(copy.columns[0])[sort_order([copy.rows])]], len(copy.rows))
        return offered.one_to_one(-arrow.to_numpy(best.columns[-1]), copies)

    @property
    def _best(self) -> str:
        best = f"{self.pair('Best', 'same')} ?- {self.pair('Option', 'same')} top {self.count} per i."
        return "\n\n".join([self._copies, self._options, best])

    @property
    def _options(self) -> str:
        tiers = list(self.tiers)
        lines = [self.search(NEAR), "", "# Of rows that tie, an identical one comes first."]
        lines += map(self.search, tiers[:-1])
        for place, tier in enumerate(tiers):
            unseen = [f"not {earlier}(i: i, j: j)" for earlier in tiers[:place]]
            head = self.pair("Option", f"same: {len(tiers) - 1 - place}")
            lines.append(f"{head} ?- {' ∧ '.join([self.pair(tier), *unseen])}.")
        return "\n".join(lines)

    @property
    def _copies(self) -> str:
        scorer, row, rules = self.scorer, self.scorer.row(1), []
        keys = [key_of(cell) for cell in scorer.sides[1].variables(scorer.columns(1))]
        if scorer.schema.right.stored is not None:
            keys, row = [*keys, "worth"], f"{row} as worth"
        if scorer.has_labels:
            keys, row = [*keys, "own"], f"{row} ∧ Own(j, own)"
            rules = [
                "# A row that was answered for is no copy of another.",
                f"Own(j, own: j) ?- {ANSWER}(_, j, _).",
                f"Own(j, 0) ?- Right(@row: j) ∧ not {ANSWER}(_, j, _).",
            ]
        names = [f"key{number + 1}" for number in range(len(keys))]
        equal = [f"{name} = {key}" for name, key in zip(names, keys, strict=True)]
        return "\n".join(
            [
                *rules,
                "# The copies of a right row are one candidate, which can be taken once for each.",
                f"{call('First', ['k: min(j)', *keys])} ?- {row}.",
                rule("Copy(j, first: min(k))", [row, call("First", ["k", *names]), *equal]),
                f"{REPEAT}(j) ?- Copy(j, k) ∧ j > k.",
            ]
        )


class RowPairs(NamedTuple):
    """Positions of rows. `factors` has a row for each pair, with the scores of its several columns."""

    left: Ints
    right: Ints
    scores: Floats
    factors: Floats

    @classmethod
    def of(cls, answer: Answer) -> "RowPairs":
        rows, (partners, *columns), scores = answer
        factors = np.array([arrow.to_numpy(column) for column in columns]).reshape(len(columns), len(rows))
        return cls(rows, positions(partners), scores, factors.T)

    def take(self, which: Ints | Mask) -> "RowPairs":
        return RowPairs(self.left[which], self.right[which], self.scores[which], self.factors[which])

    def one_to_one(self, tiers: Ints, copies: Groups) -> "RowPairs":
        """Best first, then by tier and by row, each left row takes a free copy of a right row."""
        keys = [best_first(self.scores), tiers, self.left]
        order = sort_order(keys)
        runs = np.append(np.flatnonzero(run_starts([key[order] for key in keys])), len(order))
        bounds, members = offsets_of(np.bincount(copies.labels)), sort_order([copies.labels])
        edges, partners = np.full((2, self.left.max(initial=0) + 1), -1)
        sources, sets = self.left[order], copies.labels[self.right[order]]
        match_with_copies(runs, sources, sets, members, bounds[:-1].copy(), bounds[1:], edges, partners)
        return self.take(order[edges[edges >= 0]])._replace(right=partners[edges >= 0])


class FormulaSearch:
    """Gives what the `rules` do, but searches for ties only where there may be one.

    The right table stays in `database`, so one index of it serves each batch of left rows in turn.
    """

    def __init__(self, formula: FormulaScorer, rules: JoinRules, database: Database) -> None:
        self._formula, self._rules, self._database = formula, rules, database
        self._right = formula.schema.right

    def of(self, left: pa.Table) -> RowPairs:
        """In the order of the left rows, and each row's best first."""
        near = self._search(left, [NEAR])
        doubtful = self._doubtful(left, near)
        if not len(doubtful):
            return near.take(sort_order([near.left]))
        same = self._search(left.take(arrow.from_numpy(doubtful)), list(self._rules.tiers)[:-1])
        pairs = _together([near, same._replace(left=doubtful[same.left])])
        pairs = pairs.take(group([pairs.left, pairs.right], len(pairs.left)).firsts)
        ranking = [pairs.left, best_first(pairs.scores), self._tiers(left, pairs), pairs.right]
        pairs = pairs.take(sort_order(ranking))
        return pairs.take(rank_in_run(pairs.left) < self._rules.count)

    def one_to_one(self, left: pa.Table, offered: RowPairs) -> RowPairs:
        return offered.one_to_one(self._tiers(left, offered), self.copies)

    @cached_property
    def copies(self) -> Groups:
        """Sets of right rows that no left row tells apart. Each is one candidate, so n take n pairs."""
        keys = [Column(self._right.column(place).texts).codes for place in set(self._formula.columns(1))]
        scores = [] if self._right.stored is None else [self._right.stored.scores.view(np.int64)]
        return group([*keys, *scores], self._right.count)

    def _tiers(self, left: pa.Table, pairs: RowPairs) -> Ints:
        """The place of the first tier that each pair belongs to."""
        codes = self._codes(left)
        places: Ints = np.argmax(
            [self._identical(codes, columns, pairs) for columns in self._rules.tiers.values()], axis=0
        )
        return places

    def _search(self, left: pa.Table, tiers: list[str]) -> RowPairs:
        self._database.load("Left", left)
        program = "\n".join(f"{self._rules.search(tier)}\n?- {self._rules.pair(tier)}." for tier in tiers)
        return _together([*map(RowPairs.of, answers(self._database, program))])

    def _doubtful(self, left: pa.Table, near: RowPairs) -> Ints:
        """The left rows that have an identical right row, and another partner that could tie with it."""
        stored = self._right.stored
        least = math.prod(1 - (weight or 0) for weight in self._formula.weights.values())
        least *= 1 if stored is None else stored.scores.min(initial=1)
        high = near.take(near.scores >= least - ALLOWANCE)
        is_doubtful = np.zeros(len(left), np.bool_)
        if len(high.left):
            codes = self._codes(left)
            for columns in filter(None, self._rules.tiers.values()):
                rows = np.unique(high.left[~self._identical(codes, columns, high)])
                is_doubtful[rows[self._have_identical(codes, columns, rows)]] = True
        return np.flatnonzero(is_doubtful)

    def _identical(self, codes: Codes, columns: list[Pairing], pairs: RowPairs) -> Mask:
        """Two blanks are identical only as part of a whole row."""
        holds = np.ones(len(pairs.left), np.bool_)
        for column in columns:
            ours = codes[column][pairs.left]
            holds &= (ours == self._texts[column].codes[pairs.right]) & (
                (ours != _BLANK) | (len(columns) > 1)
            )
        return holds

    def _have_identical(self, codes: Codes, columns: list[Pairing], rows: Ints) -> Mask:
        first = columns[0]
        theirs = np.flatnonzero(np.isin(self._texts[first].codes, codes[first][rows]))
        keys = [np.concatenate([self._texts[each].codes[theirs], codes[each][rows]]) for each in columns]
        labels, firsts = group(keys, len(theirs) + len(rows))
        found: Mask = firsts[labels[len(theirs) :]] < len(theirs)
        return found

    @cached_property
    def _texts(self) -> dict[Pairing, Column]:
        return {pairing: Column(self._right.column(pairing.right).texts) for pairing in self._formula.weights}

    def _codes(self, left: pa.Table) -> Codes:
        """For each compared cell, the code of its text in the right table."""
        cells, codes = arrays_of(left), {}
        for pairing, theirs in self._texts.items():
            ours = Column(Column(cells[pairing.left]).texts)
            places = arrow.places_in(ours.distinct, theirs.distinct)
            codes[pairing] = np.append(np.where(places < 0, _UNKNOWN, places), _BLANK)[ours.codes]
        return codes


def _together(parts: list[RowPairs]) -> RowPairs:
    return parts[0] if len(parts) == 1 else RowPairs(*map(np.concatenate, zip(*parts, strict=True)))
