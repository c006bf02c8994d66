"""`join` and `dedupe` by the learned matcher. They run the programs that they print."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.database import Database
from whirl.errors import WhirlError, printable
from whirl.similarity.learned.space import LearnedSpace
from whirl.similarity.learned.telling import lessons_of
from whirl.support.runtime import Progress
from whirl.syntax.quoting import quote
from whirl.tasks.inputs import Input
from whirl.tasks.matching.candidates import Pairs
from whirl.tasks.matching.criteria import Columns, Criteria, Pairing, exact_pairings, pairings_of
from whirl.tasks.matching.dedupe import Dedupe
from whirl.tasks.matching.join import Join, Lines
from whirl.tasks.matching.schema import Schema
from whirl.tasks.programs import Side, answers, call, positions, rule


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnedCriteria(Criteria):
    """One similarity, between whole records. `compared` has only the columns that name the thing."""

    schema: Schema

    @classmethod
    def chosen(
        cls,
        left: Input,
        right: Input,
        on: Columns | None,
        exact: Columns,
        kinds: Mapping[str, str] | None,
        ignore: str | Sequence[str],
        key: str | None,
    ) -> Self:
        if not isinstance(kinds, Mapping | None):
            raise WhirlError(f"`kinds` is a dict from columns to kinds, not {kinds!r}")
        if not isinstance(ignore, Sequence) or not isinstance(key, str | None):
            raise WhirlError("`ignore` and `id` take names of columns, as text")
        named, equal = pairings_of(on or (), left, right, "on"), exact_pairings(exact, left, right)
        excluded = dict.fromkeys([ignore] if isinstance(ignore, str) else ignore, "as asked")
        excluded |= {} if key is None else {key: "the id"}
        schema = Schema.of(left, right, named, equal, kinds or {}, excluded)
        wordy = [
            choice
            for choice in schema.choices
            if choice.kind.comparison == "words"
            and choice.kind.role != "where"
            and choice.kind.name != "category"
        ]
        first = (schema.choices if named else [*wordy, *schema.choices])[0]
        return cls(
            left, right, {Pairing(first.left[0], first.right[0]): None}, equal, "learned", schema=schema
        )

    @property
    def left_columns(self) -> list[int]:
        return [*(at for choice in self.schema.choices for at in choice.left), *(at for at, _ in self.exact)]

    @property
    def right_columns(self) -> list[int]:
        return [*(at for choice in self.schema.choices for at in choice.right), *(at for _, at in self.exact)]

    def similarities(self, one: Side, other: Side) -> list[str]:
        kinds = [choice.kind.name for choice in self.schema.choices] + ["exact"] * len(self.exact)
        options = f'learned, kinds="{", ".join(kinds)}"'
        return [f"{self._record(one, 0)}\n      ~[{options}]\n      {self._record(other, 1)}"]

    def _record(self, side: Side, place: int) -> str:
        parts = []
        for choice in self.schema.choices:
            columns = choice.right if place else choice.left
            cells = ', " ", '.join(map(side.variable, columns))
            name = " + ".join(side.names[at] for at in columns)
            parts.append(f"{quote(name)}: {cells if len(columns) == 1 else call('concat', [cells])}")
        for pairing in self.exact:
            kinds = {self.left.column(pairing.left).kind, self.right.column(pairing.right).kind}
            function = "number" if "number" in kinds else "date" if kinds == {"date", "text"} else "trim"
            parts.append(call(function, [side.variable(pairing[place])]))
        return call("record", parts)

    def summary(self, database: Database, body: Sequence[str]) -> str:
        """What each column was taken for, and what the matcher of this body has learned of it."""
        [space] = database._spaces(f"?- {' ∧ '.join(body)}.")
        assert isinstance(space, LearnedSpace)
        rows: list[Sequence[str]] = [("column", "taken for", "equal in", "if equal", "if different")]
        for choice, lesson in zip(self.schema.choices, lessons_of(space.matcher), strict=True):
            worths = (f"{worth:+.1f} bits" for worth in (lesson.equal, lesson.different))
            rows.append(
                (printable(self.schema.name_of(choice)), choice.kind.name, f"{lesson.constancy:.0%}", *worths)
            )
        widths = np.max([list(map(len, row)) for row in rows], 0)
        lines = [
            "  ".join(
                cell.ljust(width) if at < 2 else cell.rjust(width)
                for at, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            for row in rows
        ]
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.schema.ignored:
            by_reason.setdefault(reason, []).append(name)
        if ignored := "; ".join(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items()):
            lines.append(printable(f"ignored: {ignored}"))
        return "\n".join(lines)


@dataclass(eq=False)
class LearnedJoin(Join):
    """Both tables are learned from, so the left one is not read in batches."""

    criteria: LearnedCriteria

    def _lines(self, threads: int | None, progress: Progress | None) -> Iterator[Lines]:
        self._database = database = Database(threads=threads, progress=progress)
        for table in (self._left, self._right):
            database.load(table.relation, table.source)
        [(rows, [partners], scores)] = answers(database, f"{self._rules.text}\n?- Pair(i, j).")
        self.summary = self.criteria.summary(database, self._comparison)
        pairs = Pairs(rows, positions(partners), scores, np.empty((len(rows), 0)))
        yield self._assemble(self._left.table, 0, pairs.take(sort_order([rows])))


@dataclass(eq=False)
class LearnedDedupe(Dedupe):
    criteria: LearnedCriteria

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

    def _links(self, rows: list[str]) -> list[str]:
        """Both sides read the table itself, or the matcher would take them for two."""
        one, other, similarity = self._comparison([self._name])
        body = [one, other, "First(j: j)", "j < i", *self.criteria.equalities(*self._sides)]
        return [
            "# In one table, ~[learned] is the score at which two rows' groups merge, so links don't chain.",
            rule("Link(i, j)", [*body, f"{similarity} >= {self.least}"], "top 1 per i"),
        ]

    def _review(self, database: Database, groups: Ints, scores: Floats) -> list[str]:
        self._database = database
        self.summary = self.criteria.summary(database, self._comparison([self._name]))
        return []
