"""For each row of one table, its best rows in another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.cluster.clients import using
from whirl.columns import arrow
from whirl.columns.arrays import Floats, offsets_of, sort_order
from whirl.database import Database
from whirl.errors import counted
from whirl.result import Result
from whirl.support.runtime import Progress
from whirl.tasks.inputs import Input, as_count
from whirl.tasks.matching.criteria import DEFAULT_SIMILARITY, Columns, Criteria, share
from whirl.tasks.matching.matched import Matched
from whirl.tasks.matching.tally import Tally
from whirl.tasks.programs import Answer, Side, answers, call, fresh_names, labelled, positions, rule

_BATCH_ROWS, _BATCH_PAIRS = 2**16, 2**20
# A one-to-one join keeps this many candidate pairs in all, and at least so many for each left row.
_CANDIDATE_PAIRS, _FEWEST_CANDIDATES = 2_000_000, 30


def join(
    left: object,
    right: object,
    on: Columns,
    *,
    top: int | None = None,
    min: float = 0.0,
    exact: Columns = (),
    weights: Mapping[str, float] | None = None,
    similarity: str = DEFAULT_SIMILARITY,
    one_to_one: bool = False,
    keep_unmatched: bool = False,
    left_options: Mapping[str, object] | None = None,
    right_options: Mapping[str, object] | None = None,
    threads: int | None = None,
    client: object = None,
) -> Matched:
    """For each row of `left`, in order, its best row of `right`: the columns of both, and the score.

    Args:
        left, right: Dataframes, or anything else that `Database.load` takes.
        on: The column to compare: `"name"`, or `"name=company"` where its names differ. In a list, or
            a dict from left names to right, the columns after the first are further evidence.
        top: Matches for each left row; 1 by default. With `one_to_one`, candidates for each.
        min: The least score that is a match.
        exact: Columns that must be equal, named as in `on`.
        weights: From 0 to 1, by column. By default the further columns share 0.3.
        similarity: The options of `~`, such as `"words"` or `"chars=4"`.
        one_to_one: Use no row of either table twice. The best pairs are settled first.
        keep_unmatched: Also give the left rows that have no match, with a missing score.
        left_options, right_options: The options of `load`, such as `{"skip": 2}`.
        threads: By default, all cores.
        client: A Dask client, on whose cluster to search.

    >>> found = join({"name": ["ACME Corp."]}, {"firm": ["Apex Ltd", "Acme Corp"]}, on="name=firm")
    >>> list(found)
    [('ACME Corp.', 'Acme Corp', 1.0)]
    """
    inputs = Input.read("Left", left, left_options), Input.read("Right", right, right_options)
    criteria = Criteria.of(*inputs, on, exact, weights, similarity)
    job = Join(criteria, top, min, one_to_one, keep_unmatched)
    with using(client):
        return job.result(threads)


@dataclass(eq=False)
class Join:
    """One run of a join. `tally` and `notices` fill as its lines are made."""

    criteria: Criteria
    top: int | None = None
    least: float = 0.0
    one_to_one: bool = False
    keep_unmatched: bool = False
    tally: Tally = field(default_factory=Tally)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.top is not None:
            as_count(self.top, "top")
        self.least = share(self.least, "`min`")
        self._left, self._right = self.criteria.left, self.criteria.right
        self._sides = Side(self._left.names, "i", "a"), Side(self._right.names, "j", "b")
        several = len(self.criteria.compared) > 1
        self._scores = [f"s{number}" for number in range(1, len(self.criteria.compared) + 1) if several]

    @cached_property
    def names(self) -> list[str]:
        """The output's columns, but for the score."""
        left, right = self._left.names, self._right.names
        shared = set(left) & set(right)
        both = [(side, name) for side, names in (("left", left), ("right", right)) for name in names]
        own = [name for _, name in both if name not in shared]
        prefixed = iter(fresh_names((f"{side}.{name}" for side, name in both if name in shared), own))
        names = [next(prefixed) if name in shared else name for _, name in both]
        scores = [f"{left[pairing.left]}_score" for pairing in self.criteria.compared if self._scores]
        return names + fresh_names(scores, names)

    @property
    def score_names(self) -> list[str]:
        """The columns that score one compared column each."""
        return self.names[len(self.names) - len(self._scores) :]

    @property
    def program(self) -> str:
        """A whole program that gives the same pairs, best first."""
        one, other = self._sides
        cells = [side.variable(column) for side in self._sides for column in range(len(side.names))]
        names = fresh_names(["left_row", "right_row"], self.names) + self.names
        head = call("Joined", labelled(dict(zip(names, ["i", "j", *cells, *self._scores], strict=True))))
        joined = rule(head, [self._pair("Pair"), one.literal("Left"), other.literal("Right")])
        rules = f"{self._rules}\n\n{joined}\n"
        return f"{self._left.statement(rules)}\n{self._right.statement(rules)}\n\n{rules}"

    def result(self, threads: int | None = None, progress: Progress | None = None) -> Matched:
        tables, scores = zip(*self._lines(threads, progress), strict=True)
        left, right = self.criteria.first
        sides = [(left, len(self._left.names) + right)]
        return Matched(pa.concat_tables(tables), np.concatenate(scores), self.notices, self.program, sides)

    def batches(self, threads: int | None = None, progress: Progress | None = None) -> pa.RecordBatchReader:
        """The lines of `result`, made as they are read. The first are made now, to bring out any fault."""
        readers = (Result.of(*lines).batches() for lines in self._lines(threads, progress))
        first = next(readers)
        return pa.RecordBatchReader.from_batches(first.schema, chain(first, chain.from_iterable(readers)))

    @property
    def _count(self) -> int:
        """How many right rows the search keeps for each left row."""
        if self.top is not None:
            wanted = int(self.top)
        elif self.one_to_one:
            wanted = max(_CANDIDATE_PAIRS // max(self._left.count, 1), _FEWEST_CANDIDATES)
        else:
            wanted = 1
        return min(wanted, max(len(self._right.table), 1))

    def _pair(self, relation: str) -> str:
        return call(relation, ["i", "j", *self._scores])

    @property
    def _rules(self) -> str:
        """They define `Pair`, of row numbers."""
        criteria, (one, other) = self.criteria, self._sides
        similarities = criteria.similarities(one, other)
        if self._scores:
            similarities = [
                f"{each} as {name}" for each, name in zip(similarities, self._scores, strict=True)
            ]
        body = [
            one.literal("Left", criteria.left_columns),
            other.literal("Right", criteria.right_columns),
            *criteria.equalities(one, other),
            *similarities,
        ]
        cuts = f"top {self._count} per i" + (f" min {self.least}" if self.least else "")
        if not self.one_to_one:
            return rule(self._pair("Pair"), body, cuts)
        settled = rule(self._pair("Pair"), [call("one_to_one", ["Candidate", "i", "j", *self._scores])])
        return f"{rule(self._pair('Candidate'), body, cuts)}\n\n{settled}"

    def _lines(self, threads: int | None, progress: Progress | None) -> Iterator[tuple[pa.Table, Floats]]:
        """The right table stays loaded, so one index of it serves each batch of left rows in turn."""
        count = self._left.count
        size = count if self.one_to_one else min(_BATCH_ROWS, _BATCH_PAIRS // self._count)
        size = max(size, 1)

        def report(stage: str, done: int, total: int) -> None:
            if progress is not None:
                through = start + len(batch) * done // total if total else start
                progress(stage, *((done, total) if size >= count else (through, count)))

        start, batch = 0, self._left.table
        database = Database(threads=threads, progress=report)
        database.load("Right", self._right.source)
        for batch in self._left.batches(size):
            database.load("Left", batch)
            yield self._assemble(batch, self._search(database))
            start += len(batch)

    def _search(self, database: Database) -> Answer:
        if not self.one_to_one or self._count >= len(self._right.table):
            return answers(database, self._rules)[0]
        counts = "Offered(i, n: count()) ?- Candidate(i: i)."
        outbid = f"?- Offered(i, {self._count}) ∧ not Pair(i: i)."
        pairs, losers = answers(database, f"{self._rules}\n{counts}\n?- {self._pair('Pair')}.\n{outbid}")
        if len(losers.rows) and len(pairs.rows) < len(self._right.table):
            self.notices.append(
                f"{counted(len(losers.rows), 'left row')} lost every one of "
                f"{counted(self._count, 'candidate')} to other rows; a higher `top` looks further"
            )
        return pairs

    def _assemble(self, left: pa.Table, pairs: Answer) -> tuple[pa.Table, Floats]:
        """A batch's lines: in its own order, and each row's matches best first."""
        order = sort_order([pairs.rows]) if len(pairs.rows) else np.empty(0, np.int64)
        matches = np.bincount(pairs.rows, minlength=len(left))
        self.tally.add(pairs.scores[order[offsets_of(matches)[:-1][matches > 0]]])
        lines = np.maximum(matches, 1) if self.keep_unmatched else matches
        matched = (matches > 0).repeat(lines)

        def spread(values: NDArray[Any]) -> NDArray[Any]:
            placed = np.zeros(len(matched), values.dtype)
            placed[matched] = values[order]
            return placed

        partners, *scores = pairs.columns
        columns = [
            *left.take(arrow.from_numpy(np.arange(len(left)).repeat(lines))).columns,
            *self._right.table.take(arrow.from_numpy(spread(positions(partners)), matched)).columns,
            *(arrow.from_numpy(spread(arrow.to_numpy(column)), matched) for column in scores),
        ]
        return pa.Table.from_arrays(columns, self.names), np.where(matched, spread(pairs.scores), np.nan)
