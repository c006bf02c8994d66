"""Groups of rows that are the same thing, in one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
import pyarrow as pa

from whirl.cluster.clients import using
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.database import Database
from whirl.errors import WhirlError, counted, quoted
from whirl.formats.paths import StrPath
from whirl.support.memory import within_memory
from whirl.support.runtime import Progress
from whirl.tasks.inputs import Input, noting
from whirl.tasks.matching.choices import Choices, ForFormula
from whirl.tasks.matching.criteria import DEFAULT_SIMILARITY, Criteria, share
from whirl.tasks.matching.disagreements import disagreeing
from whirl.tasks.matching.matched import Matched, Sides
from whirl.tasks.matching.measures import Similarities
from whirl.tasks.matching.production.orders import Orders
from whirl.tasks.matching.reasons import Reasons
from whirl.tasks.matching.tally import Tally
from whirl.tasks.programs import Side, answers, call, fresh_names, key_of, labelled, positions, rule

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model

HIGH_SIMILARITY = ForFormula(0.8)
_ADDED = ("group", "group_size", "representative")
_MEMBER = "Member(i, group, size, j)"


@within_memory()
def dedupe(
    table: object,
    on: str | Sequence[str] | None = None,
    *,
    min: float = HIGH_SIMILARITY,
    exact: str | Sequence[str] = (),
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
    options: Mapping[str, object] | None = None,
    threads: int | None = None,
    client: object = None,
) -> Matched:
    """Every row of `table`, in order, with its `group`, `group_size`, `representative` and score.

    Without `on`, it learns what each column is worth, and a row's score is the probability that it is the
    same thing as its group's representative. With `on` alone, rows that score at least `min` are linked, a
    group is all the rows that links connect, and a row's score is its similarity to the representative.

    Args:
        table: A dataframe, or anything else that `Database.load` takes.
        on: The column to compare. In a list, the columns after the first are further evidence.
        min: The least score that links two rows. By default 0.5 for a probability, and otherwise 0.8.
        exact: Columns that must be equal.
        weights: From 0 to 1, by column. By default the further columns share 0.3.
        similarity: The options of `~`, such as `"words"` or `"edit"`; or by column, `{"price": "near=5"}`.
        meaning: Also weigh what the main column means: True, or a model's name, its folder or a function.
        learn: Learn how much the columns of `on` are worth, in place of `weights` and `similarity`.
        kinds: What columns hold, where the guess is wrong, such as `{"ref": "code"}`.
        ignore: Columns that are no evidence.
        id: The column that names the rows. It is no evidence either.
        ask: Give so many pairs to answer, in place of the matches.
        answers: A file or a table of `left_id`, `right_id` and `same`, or a list of them, to learn and obey.
        review: First ask about pairs in the terminal, and add to the last file of `answers`.
        truth: A file or a table of `id` and `entity`, for the result's `quality`.
        report: A page to write, about the result.
        merge: Give one row for each group, with the best value of each column.
        prefer: Which value is best, such as `"longest"` or `{"email": "newest:updated"}`.
        previous: An earlier result, whose group ids are kept. `changes` tells of merges and splits.
        save_model, model: A file to keep what was learned in, and one to use in place of learning.
        options: The options of `load`, such as `{"skip": 2}`.
        threads: By default, all cores.
        client: A Dask client, on whose cluster to search.

    >>> for row in dedupe({"name": ["Acme Corp", "Apex Ltd", "ACME Corp."]}, on="name"):
    ...     print(row)
    ('Acme Corp', 1, 2, 'Acme Corp', 1.0)
    ('Apex Ltd', 2, 1, 'Apex Ltd', 1.0)
    ('ACME Corp.', 1, 2, 'Acme Corp', 1.0)
    """
    rows = Input.read("Table", table, options)
    orders = Orders(ask, answers, review, truth, report, merge, prefer, previous, save_model)
    choices = Choices(
        on, exact, weights, similarity, learn or orders.need_learning, kinds, ignore, id, model, meaning
    )
    job = Dedupe.chosen(choices, rows, min)
    with using(client):
        return noting(orders.carry_out(job, choices, threads), rows)


@dataclass(eq=False)
class Dedupe:
    """One run. It leaves each row's group in `groups`, from 0, and in `tally` the duplicates' scores."""

    criteria: Criteria
    least: float
    tally: Tally = field(default_factory=Tally)
    groups: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    summary: str = ""
    _database: Database | None = None

    _SELF_LINKS: ClassVar[str] = "Link(i, i) ?- Table(@row: i)."

    @staticmethod
    def chosen(choices: Choices, rows: Input, least: float | None) -> "Dedupe":
        kind: type[Dedupe] = Dedupe
        if choices.is_learned:
            from whirl.tasks.matching.learned import LearnedDedupe

            kind = LearnedDedupe
        return kind(choices.criteria(rows, rows), choices.least(least, HIGH_SIMILARITY))

    def __post_init__(self) -> None:
        self.least = share(self.least, "`min`")
        if not self.least:
            raise WhirlError("a `min` of 0 would link nearly all rows", hint="give a score such as 0.8")
        self._input, self._name = self.criteria.left, self.criteria.first.left
        self._sides = Side(self._input.names, "i", "a"), Side(self._input.names, "j", "b")

    @cached_property
    def names(self) -> list[str]:
        """The output's columns, but for the score."""
        return self._input.names + fresh_names(_ADDED, self._input.names)

    @property
    def program(self) -> str:
        """A whole program that gives the same groups and scores, best first."""
        one, other = self._sides
        cells = one.variables(range(len(one.names)))
        names = fresh_names(["row"], self.names) + self.names
        variables = ["i", *cells, "group", "size", other.variable(self._name)]
        head = call("Deduped", labelled(dict(zip(names, variables, strict=True))))
        rules = f"{self._rules}\n\n{self._scoring(head, None)}\n"
        return f"{self.criteria.statements(rules)}\n\n{rules}"

    def result(self, threads: int | None = None, progress: Progress | None = None) -> Matched:
        table, database = self._input.table, self._loaded(threads, progress)
        scoring = self._scoring("Scored(i)", [self._name])
        members, scored = answers(database, f"{self._rules}\n{scoring}\n?- {_MEMBER}.\n?- Scored(i).")
        order = np.empty(len(table), np.int64)
        order[members.rows] = np.arange(len(table))
        groups, sizes, chosen = (column.take(arrow.from_numpy(order)) for column in members.columns)
        representatives = positions(chosen)
        names = self._input.column(self._name).array

        # The program has no row for a score of 0. A text that does not even resemble itself gets a blank.
        is_duplicate = representatives != np.arange(len(table))
        scores = np.where(is_duplicate, 0.0, np.nan)
        scores[scored.rows] = scored.scores
        self.groups = positions(groups)
        self.tally.add(scores[is_duplicate])
        columns = [*table.columns, groups, sizes, names.take(arrow.from_numpy(representatives))]
        group, size, representative = range(table.num_columns, len(columns))
        sides: list[Sides] = [(self._name, representative), (group, ""), (size, "")]
        output = pa.Table.from_arrays(columns, self.names)
        notices = self._review(database, self.groups, scores)
        body = self._comparison([self._name])
        reasons = Reasons(
            [self._input, *self.criteria.synonyms],
            body,
            np.arange(len(table)),
            representatives,
            self._unscored,
            threads,
            self._database,
        )
        return Matched(output, scores, notices, self.program, sides, reasons, self.summary)

    @property
    def headline(self) -> str:
        sizes = np.bincount(self.groups)
        headline = f"{counted(len(self.groups), 'row')} in {counted(len(sizes), 'group')}: "
        headline += counted(self.tally.total, "duplicate")
        if len(shared := sizes[sizes > 1]):
            headline += f", in {counted(len(shared), 'group')} of up to {shared.max():,} rows"
        return headline

    def _loaded(self, threads: int | None, progress: Progress | None) -> Database:
        database = Database(threads=threads, progress=progress)
        database.load("Table", self._input.source)
        self.criteria.load_synonyms(database)
        return database

    @property
    def _unscored(self) -> str:
        return "its text shares no term with the representative of its group"

    @property
    def _preference(self) -> str:
        """What ranks a group's texts, for its representative."""
        return "uses"

    def _review(self, database: Database, groups: Ints, scores: Floats) -> list[str]:
        return [*self._chains(scores), *self._disagreements(database, groups), *self.criteria.notices]

    def _disagreements(self, database: Database, groups: Ints) -> list[str]:
        """A column with a weight is only evidence, so rows are linked in spite of it."""
        notices = []
        for (column, _), weight in self.criteria.compared.items():
            if weight and len(found := disagreeing(database, self.criteria, column, groups)):
                notices.append(
                    f"the rows of {counted(len(found), 'group')} wholly disagree on "
                    f"{quoted(self._input.names[column])}, first those of group {found[0] + 1}; "
                    "a higher weight or `min` will part them"
                )
        return notices

    def _chains(self, scores: Floats) -> list[str]:
        strays = int((scores[self._input.column(self._name).present] < self.least / 2).sum())
        notice = (
            f"chains of links put {counted(strays, 'row')} in a group whose representative scores under "
            f"{self.least / 2:g}; a higher `min`, or more columns, will break them"
        )
        return [notice] if strays else []

    def _scoring(self, head: str, columns: list[int] | None) -> str:
        return rule(head, [_MEMBER, *self._comparison(columns)], "top all")

    def _comparison(self, columns: list[int] | None) -> list[str]:
        one, other = self._sides
        similarities = self.criteria.of_first(one.variable(self._name), other.variable(self._name))
        return [one.literal("Table", columns), other.literal("Table", [self._name]), *similarities]

    @property
    def _firsts(self) -> str:
        one, used = self._sides[0], self.criteria.left_columns
        return f"{call('First', ['j: min(i)', *one.variables(used)])} ?- {one.literal('Table', used)}."

    def _links(self) -> list[str]:
        return [self._firsts, self._SELF_LINKS, *self._matches()]

    def _matches(self) -> list[str]:
        criteria, (one, other) = self.criteria, self._sides
        used = criteria.left_columns
        rows = [
            one.literal("Table", used),
            call("First", ["j", *other.variables(used)]),
            "j < i",
            *criteria.equalities(one, other),
        ]
        first, *further = criteria.similarities(one, other)
        body = [*rows, f"{first} >= {self.least}", *further]
        if list(criteria.compared.values()) == [None] and not further:
            return [rule("Link(i, j)", body)]
        columns = [pairing.left for pairing in criteria.compared]
        same = [f"{key_of(one.variable(column))} = {key_of(other.variable(column))}" for column in columns]
        if criteria.compared[criteria.first] is None:
            filled = criteria.similar(one.variable(self._name), other.variable(self._name)) + " > 0"
        else:
            filled = f"not ({' ∧ '.join(f'missing({cell})' for cell in one.variables(columns))})"
        return [
            rule("Match(i, j)", body, f"top all min {self.least}" if further else ""),
            "# Identical rows match, even if blanks hold their score down.",
            rule("Match(i, j)", [*rows, *same, filled]),
            "Link(i, j) ?- Match(i, j).",
        ]

    @property
    def _rules(self) -> str:
        """They define `Member`. A link to a first copy joins the same groups as one to a later copy."""
        one = self._sides[0]
        name = one.variable(self._name)
        return "\n".join(
            [
                "# Rows are compared with the first of each set of copies, so that n copies take n links.",
                *self._links(),
                "",
                "# Groups are numbered as they appear. Each is represented by its commonest text.",
                "Grouped(i, root) ?- components(Link, i, root).",
                "Size(root, size: count()) ?- Grouped(_, root).",
                rule(
                    f"Spelling(root, {name}, j: min(i), uses: count())",
                    ["Grouped(i, root)", one.literal("Table", [self._name])],
                ),
                f"Chosen(root, j) ?- Spelling(root, {name}, j, uses) top 1 per root by {self._preference}.",
                f"{_MEMBER} ?- Grouped(i, root) ∧ Size(@row: group, root, size) ∧ Chosen(root, j).",
            ]
        )
