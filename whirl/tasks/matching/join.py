"""For each row of one table, its best rows in another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from whirl.cluster.clients import using
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, offsets_of
from whirl.database import Database
from whirl.errors import counted
from whirl.formats.paths import StrPath
from whirl.result import Result
from whirl.support.memory import within_memory
from whirl.support.runtime import Progress
from whirl.tasks.inputs import Input, as_count, noting
from whirl.tasks.matching.candidates import Candidates, Pairs
from whirl.tasks.matching.choices import Choices, ForFormula
from whirl.tasks.matching.criteria import DEFAULT_SIMILARITY, Columns, Criteria, share
from whirl.tasks.matching.join_rules import REPEAT, JoinRules
from whirl.tasks.matching.matched import Matched
from whirl.tasks.matching.measures import Similarities
from whirl.tasks.matching.partners import right_copies, settled
from whirl.tasks.matching.production.orders import Orders
from whirl.tasks.matching.reasons import Reasons
from whirl.tasks.matching.tally import Tally
from whirl.tasks.programs import call, fresh_names, labelled, rule

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model

ANY_SIMILARITY = ForFormula(0.0)
_BATCH_ROWS, _BATCH_PAIRS = 2**16, 2**20
# A one-to-one join keeps this many candidate pairs in all, and at least so many for each left row.
_CANDIDATE_PAIRS, _FEWEST_CANDIDATES = 2_000_000, 30


@within_memory()
def join(
    left: object,
    right: object,
    on: Columns | None = None,
    *,
    top: int | None = None,
    min: float = ANY_SIMILARITY,
    exact: Columns = (),
    weights: Mapping[str, float] | None = None,
    similarity: Similarities = DEFAULT_SIMILARITY,
    meaning: "Model | Literal[False]" = False,
    learn: bool = False,
    kinds: Mapping[str, str] | None = None,
    ignore: str | Sequence[str] = (),
    id: str | None = None,
    ask: int | None = None,
    answers: object = None,
    review: bool = False,
    truth: object = None,
    report: StrPath | None = None,
    merge: bool = False,
    prefer: str | Sequence[str] | Mapping[str, str] | None = None,
    previous: object = None,
    save_model: StrPath | None = None,
    model: StrPath | None = None,
    one_to_one: bool = False,
    keep_unmatched: bool = False,
    left_options: Mapping[str, object] | None = None,
    right_options: Mapping[str, object] | None = None,
    threads: int | None = None,
    client: object = None,
) -> Matched:
    """For each row of `left`, in order, its best row of `right`: the columns of both, and the score.

    Without `on`, it pairs the columns, learns what each is worth, and scores by probability.

    Args:
        left, right: Dataframes, or anything else that `Database.load` takes.
        on: The column to compare: `"name"`, or `"name=company"` where its names differ. In a list, or
            a dict from left names to right, the columns after the first are further evidence.
        top: Matches for each left row; 1 by default. With `one_to_one`, candidates for each.
        min: The least score that is a match. By default 0.5 for a probability, and otherwise 0.
        exact: Columns that must be equal, named as in `on`.
        weights: From 0 to 1, by column. By default the further columns share 0.3.
        similarity: The options of `~`, such as `"words"` or `"edit"`; or by column, `{"price": "near=5"}`.
        meaning: Also weigh what the main column means: True, or a model's name, its folder or a function.
        learn: Learn how much the columns of `on` are worth, in place of `weights` and `similarity`.
        kinds: What columns hold, where the guess is wrong, such as `{"ref": "code"}`.
        ignore: Columns that are no evidence.
        id: The column that names the rows, or `"left=right"`. It is no evidence either.
        ask: Give so many pairs to answer, in place of the matches.
        answers: A file or a table of `left_id`, `right_id` and `same`, or a list of them, to learn and obey.
        review: First ask about pairs in the terminal, and add to the last file of `answers`.
        truth: A file or a table of `left_id` and `right_id`, for the result's `quality`.
        report: A page to write, about the result.
        merge: Give one row for each left row, with what its matches add.
        prefer: Which value is best, such as `"longest"` or `{"email": "newest:updated"}`.
        previous: With `merge`, an earlier such result, whose group ids are kept.
        save_model, model: A file to keep what was learned in, and one to use in place of learning.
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
    orders = Orders(ask, answers, review, truth, report, merge, prefer, previous, save_model)
    choices = Choices(
        on, exact, weights, similarity, learn or orders.need_learning, kinds, ignore, id, model, meaning
    )
    job = Join.chosen(choices, *inputs, top, min, one_to_one, keep_unmatched)
    with using(client):
        return noting(orders.carry_out(job, choices, threads), *inputs)


class Lines(NamedTuple):
    """Some of the output, and the positions of the rows behind it. An unmatched row has -1 in `right`."""

    table: pa.Table
    scores: Floats
    left: Ints
    right: Ints


@dataclass(eq=False)
class Join:
    """One run of a join. `tally`, `notices` and `summary` fill as its lines are made.

    `result` leaves each line's left and right position in `rows`.
    """

    criteria: Criteria
    top: int | None = None
    least: float = 0.0
    one_to_one: bool = False
    keep_unmatched: bool = False
    tally: Tally = field(default_factory=Tally)
    notices: list[str] = field(default_factory=list)
    summary: str = ""
    rows: tuple[Ints, Ints] = (np.empty(0, np.int64), np.empty(0, np.int64))
    _database: Database | None = None

    @staticmethod
    def chosen(
        choices: Choices,
        left: Input,
        right: Input,
        top: int | None,
        least: float | None,
        one_to_one: bool,
        keep_unmatched: bool,
    ) -> "Join":
        kind: type[Join] = Join
        if choices.is_learned:
            from whirl.tasks.matching.learned import LearnedJoin

            kind = LearnedJoin
        return kind(
            choices.criteria(left, right),
            top,
            choices.least(least, ANY_SIMILARITY),
            one_to_one,
            keep_unmatched,
        )

    def __post_init__(self) -> None:
        if self.top is not None:
            as_count(self.top, "top")
        self.least = share(self.least, "`min`")
        self._left, self._right = self.criteria.left, self.criteria.right
        self._sides, self._scores = self._rules.sides, self._rules.scores
        self.notices += self.criteria.notices

    @cached_property
    def names(self) -> list[str]:
        """The output's columns, but for the score."""
        left, right = self._left.names, self._right.names
        shared = set(left) & set(right)
        both = [(side, name) for side, names in (("left", left), ("right", right)) for name in names]
        own = [name for _, name in both if name not in shared]
        prefixed = iter(fresh_names((f"{side}.{name}" for side, name in both if name in shared), own))
        names = [next(prefixed) if name in shared else name for _, name in both]
        scores = [f"{name}_score" for name in self.criteria.scored]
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
        rules, right = f"{self._rules.text}\n\n", other.literal("Right")
        if self._right.stored is not None and (self._right.stored.scores < 1).any():
            unscored = ["j", *cells[len(one.names) :]]
            rules += "# A count scores 1, so that a right row's own score counts only once.\n"
            rules += f"{call('Cells', [*unscored, 'count()'])} ?- {right}.\n"
            right = call("Cells", [*unscored, "_"])
        rules += rule(head, [self._rules.pair("Pair"), one.literal("Left"), right]) + "\n"
        return f"{self.criteria.statements(rules)}\n\n{rules}"

    def result(self, threads: int | None = None, progress: Progress | None = None) -> Matched:
        tables, *arrays = zip(*self._lines(threads, progress), strict=True)
        scores, rows, partners = map(np.concatenate, arrays)
        self.rows = rows, partners
        tables_read = [self._left, self._right, *self.criteria.synonyms]
        reasons = Reasons(
            tables_read, self._comparison, rows, partners, self._unmatched, threads, self._database
        )
        left, right = self.criteria.first
        sides = [(left, len(self._left.names) + right)]
        return Matched(
            pa.concat_tables(tables), scores, self.notices, self.program, sides, reasons, self.summary
        )

    @property
    def headline(self) -> str:
        rows, matched = self._left.count, self.tally.total
        return f"{counted(rows, 'left row')}: {matched:,} matched, {rows - matched:,} unmatched"

    @property
    def _comparison(self) -> list[str]:
        criteria, (one, other) = self.criteria, self._sides
        return [
            one.literal("Left", criteria.left_columns),
            other.literal("Right", criteria.right_columns),
            *criteria.similarities(one, other),
        ]

    def batches(self, threads: int | None = None, progress: Progress | None = None) -> pa.RecordBatchReader:
        """The lines of `result`, made as they are read. The first are made now, to bring out any fault."""
        readers = (Result.of(lines.table, lines.scores).batches() for lines in self._lines(threads, progress))
        first = next(readers)
        return pa.RecordBatchReader.from_batches(first.schema, chain(first, chain.from_iterable(readers)))

    @property
    def _unmatched(self) -> str:
        rows = "no free candidate" if self.one_to_one else "no right row"
        equal = " that is equal in the exact columns" if self.criteria.exact else ""
        return f"unmatched: {rows}{equal} scores {f'{self.least:g} or more' if self.least else 'above 0'}"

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

    @cached_property
    def _rules(self) -> JoinRules:
        return JoinRules(self.criteria, self._count, self.least, self.one_to_one)

    def _lines(self, threads: int | None, progress: Progress | None) -> Iterator[Lines]:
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
        self.criteria.load_synonyms(database)
        candidates = Candidates(self._rules, database)
        for batch in self._left.batches(size):
            pairs = self._settle(database, candidates, batch) if self.one_to_one else candidates.of(batch)
            yield self._assemble(batch, start, pairs)
            start += len(batch)

    def _settle(self, database: Database, candidates: Candidates, left: pa.Table) -> Pairs:
        copies = right_copies(self.criteria)
        repeats = np.delete(np.arange(self._right.count), copies.firsts)
        database.load(REPEAT, pa.Table.from_arrays([arrow.from_numpy(repeats + 1)], ["j"]))
        offered = candidates.of(left)
        pairs = settled(offered, candidates.tiers(left, offered), copies, len(left))
        losers = int((np.delete(np.bincount(offered.left), pairs.left) == self._count).sum())
        if losers and self._count < len(copies.firsts) and len(pairs.left) < self._right.count:
            self.notices.append(
                f"{counted(losers, 'left row')} lost every one of "
                f"{counted(self._count, 'candidate')} to other rows; a higher `top` looks further"
            )
        return pairs

    def _assemble(self, left: pa.Table, start: int, pairs: Pairs) -> Lines:
        """The lines of a batch that begins at row `start`, from pairs that are in its order."""
        matches = np.bincount(pairs.left, minlength=len(left))
        self.tally.add(pairs.scores[offsets_of(matches)[:-1][matches > 0]])
        lines = np.maximum(matches, 1) if self.keep_unmatched else matches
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
        table = pa.Table.from_arrays(columns, self.names)
        return Lines(table, spread(pairs.scores, np.nan), rows + start, partners)
