"""The program of `join`: for each left row, its best right rows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, offsets_of
from whirl.database import Database
from whirl.errors import counted
from whirl.jobs.programs import call, fresh_names, labelled, rule
from whirl.jobs.tally import Tally
from whirl.linkage.programs.formula import FormulaScorer
from whirl.linkage.programs.join_rules import REPEAT, FormulaSearch, JoinRules, RowPairs
from whirl.linkage.programs.scorer import PairScorer
from whirl.linkage.result import Matched, Reasons
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result

_BATCH_ROWS, _BATCH_PAIRS = 2**16, 2**20
# A one-to-one join keeps this many candidate pairs in all, and at least so many for each left row.
_CANDIDATE_PAIRS, _FEWEST_CANDIDATES = 2_000_000, 30
# Probable partners down to this tell what another threshold would give.
_LEAST_OFFERED = 0.005


class _Lines(NamedTuple):
    """Some of the output, and the positions of the rows behind it. An unmatched row has -1 in `right`."""

    table: pa.Table
    scores: Floats
    left: Ints
    right: Ints


class JoinProgram:
    """`tally` and `notices` fill as its lines are made.

    `result` leaves each line's left and right position in `rows`, its score in `scores`, and in `offered`
    the pairs that the learned matcher would give at any threshold.
    """

    rows: tuple[Ints, Ints]
    scores: Floats
    offered: RowPairs

    def __init__(self, scorer: PairScorer) -> None:
        self.scorer, self._settings = scorer, scorer.settings
        self._left, self._right = scorer.schema.left, scorer.schema.right
        self._rules = JoinRules(scorer, self._count(), self._settings.threshold, self._settings.one_to_one)
        self._names = self._output_names()
        self.tally, self.notices = Tally(), list[str]()

    def _output_names(self) -> list[str]:
        left, right = self._left.names, self._right.names
        shared = set(left) & set(right)
        both = [(side, name) for side, names in (("left", left), ("right", right)) for name in names]
        own = [name for _, name in both if name not in shared]
        prefixed = iter(fresh_names((f"{side}.{name}" for side, name in both if name in shared), own))
        names = [next(prefixed) if name in shared else name for _, name in both]
        scores = [f"{name}_score" for name in self.scorer.factors]
        return names + fresh_names(scores, names)

    @property
    def score_names(self) -> list[str]:
        """The columns that score one compared column each."""
        return self._names[len(self._names) - len(self._rules.scores) :]

    @property
    def program(self) -> str:
        """A whole program that gives the same pairs, best first."""
        one, other = self.scorer.sides
        cells = [side.variable(column) for side in self.scorer.sides for column in range(len(side.names))]
        names = fresh_names(["left_row", "right_row"], self._names) + self._names
        head = call(
            "Joined", labelled(dict(zip(names, ["i", "j", *cells, *self._rules.scores], strict=True)))
        )
        rules, right = f"{self._rules.text}\n\n", other.literal("Right")
        if self._right.stored is not None and (self._right.stored.scores < 1).any():
            unscored = ["j", *cells[len(one.names) :]]
            rules += "# A count scores 1, so that a right row's own score counts only once.\n"
            rules += f"{call('Cells', [*unscored, 'count()'])} ?- {right}.\n"
            right = call("Cells", [*unscored, "_"])
        rules += rule(head, [self._rules.pair("Pair"), one.literal("Left"), right]) + "\n"
        return f"{self.scorer.statements(rules)}\n\n{rules}"

    def result(self) -> Matched:
        tables, *arrays = zip(*self._lines(), strict=True)
        self.scores, *rows = map(np.concatenate, arrays)
        self.rows, scorer = (rows[0], rows[1]), self.scorer
        body = [scorer.row(0), scorer.row(1), *scorer.similarities()]
        reasons = Reasons(scorer.database, body, *self.rows, self._unmatched)
        sides = [(scorer.naming.left[0], len(self._left.names) + scorer.naming.right[0])]
        return Matched(pa.concat_tables(tables), self.scores, self.notices, self.program, sides, reasons)

    def batches(self) -> pa.RecordBatchReader:
        """The lines of `result`, made as they are read. The first are made now, to bring out any fault."""
        readers = (Result.of(lines.table, lines.scores).batches() for lines in self._lines())
        first = next(readers)
        return pa.RecordBatchReader.from_batches(first.schema, chain(first, chain.from_iterable(readers)))

    @property
    def headline(self) -> str:
        rows, matched = self._left.count, self.tally.total
        return f"{counted(rows, 'left row')}: {matched:,} matched, {rows - matched:,} unmatched"

    @property
    def _unmatched(self) -> str:
        rows, least = "no free candidate" if self._settings.one_to_one else "no right row", self._rules.least
        equal = " that is equal in the exact columns" if self.scorer.schema.exact else ""
        return f"unmatched: {rows}{equal} scores {f'{least:g} or more' if least else 'above 0'}"

    def _count(self) -> int:
        """How many right rows the search keeps for each left row."""
        usual = (
            max(_CANDIDATE_PAIRS // max(self._left.count, 1), _FEWEST_CANDIDATES)
            if self._settings.one_to_one
            else 1
        )
        return min(int(self._settings.top or usual), max(len(self._right.table), 1))

    def _lines(self) -> Iterator[_Lines]:
        """The formula scores a pair regardless of the other left rows, so those can come in batches."""
        if isinstance(self.scorer, FormulaScorer):
            yield from self._in_batches(self.scorer)
            return
        # The best pairs are settled first, so those under the threshold change none above it.
        rules = replace(self._rules, least=min(self._rules.least, _LEAST_OFFERED))
        self.offered = pairs = rules.pairs(self.scorer.database())
        yield self._assemble(self._left.table, 0, pairs.take(pairs.scores + ALLOWANCE >= self._rules.least))

    def _in_batches(self, formula: FormulaScorer) -> Iterator[_Lines]:
        count, one_to_one = self._left.count, self._settings.one_to_one
        size = max(count if one_to_one else min(_BATCH_ROWS, _BATCH_PAIRS // self._rules.count), 1)

        def report(stage: str, done: int, total: int) -> None:
            if formula.progress is not None:
                through = start + len(batch) * done // total if total else start
                formula.progress(stage, *((done, total) if size >= count else (through, count)))

        start, batch = 0, self._left.table
        database = Database(threads=self._settings.threads, progress=report)
        for table in formula.inputs[1:]:
            database.load(table.relation, table.source)
        search = FormulaSearch(formula, self._rules, database)
        for batch in self._left.batches(size):
            yield self._assemble(
                batch, start, self._settle(database, search, batch) if one_to_one else search.of(batch)
            )
            start += len(batch)

    def _settle(self, database: Database, search: FormulaSearch, left: pa.Table) -> RowPairs:
        firsts, count = search.copies.firsts, self._rules.count
        repeats = np.delete(np.arange(self._right.count), firsts)
        database.load(REPEAT, pa.Table.from_arrays([arrow.from_numpy(repeats + 1)], ["j"]))
        offered = search.of(left)
        pairs = search.one_to_one(left, offered)
        losers = int((np.delete(np.bincount(offered.left), pairs.left) == count).sum())
        if losers and count < len(firsts) and len(pairs.left) < self._right.count:
            self.notices.append(
                f"{counted(losers, 'left row')} lost every one of "
                f"{counted(count, 'candidate')} to other rows; a higher `top` looks further"
            )
        return pairs

    def _assemble(self, left: pa.Table, start: int, pairs: RowPairs) -> _Lines:
        """The lines of a batch that begins at row `start`, from pairs that are in its order."""
        matches = np.bincount(pairs.left, minlength=len(left))
        self.tally.add(pairs.scores[offsets_of(matches)[:-1][matches > 0]])
        lines = np.maximum(matches, 1) if self._settings.keep_unmatched else matches
        matched = (matches > 0).repeat(lines)

        def spread(values: NDArray[Any], otherwise: float) -> NDArray[Any]:
            placed = np.full(len(matched), otherwise, values.dtype)
            placed[matched] = values
            return placed

        rows, partners = np.arange(len(left)).repeat(lines), spread(pairs.right, -1)
        columns = [
            *left.take(arrow.from_numpy(rows)).columns,
            *self._right.table.take(arrow.from_numpy(partners, matched)).columns,
            *(arrow.from_numpy(spread(factor, 0), matched) for factor in pairs.factors.T),
        ]
        table = pa.Table.from_arrays(columns, self._names)
        return _Lines(table, spread(pairs.scores, np.nan), rows + start, partners)
