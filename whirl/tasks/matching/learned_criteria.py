"""What the learned matcher compares, and what it has been told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.database import Database
from whirl.errors import WhirlError
from whirl.similarity.learned.laws import NO_LAWS, Laws
from whirl.similarity.learned.model import Model
from whirl.similarity.learned.model_text import text_of
from whirl.similarity.learned.space import LearnedSpace
from whirl.support.runtime import Progress
from whirl.syntax.quoting import quote
from whirl.tasks.inputs import Input
from whirl.tasks.matching.criteria import Columns, Criteria, Pairing, exact_pairings, pairings_of
from whirl.tasks.matching.production.ids import ids_of
from whirl.tasks.matching.production.models import read_model, require_consistent, saved_of, schema_for
from whirl.tasks.matching.schema import Schema
from whirl.tasks.programs import Side, call

ANSWER = "Answer"


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnedCriteria(Criteria):
    """One similarity, between whole records. `compared` has only the columns that name the thing."""

    schema: Schema
    model: Model | None = None
    laws: Laws = NO_LAWS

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
        model: object = None,
    ) -> Self:
        if not isinstance(kinds, Mapping | None):
            raise WhirlError(f"`kinds` is a dict from columns to kinds, not {kinds!r}")
        if not isinstance(ignore, Sequence) or not isinstance(key, str | None):
            raise WhirlError("`ignore` and `id` take names of columns, as text")
        named, equal = pairings_of(on or (), left, right, "on"), exact_pairings(exact, left, right)
        excluded = dict.fromkeys([ignore] if isinstance(ignore, str) else ignore, "as asked")
        if key is not None:
            excluded |= {
                ids.name: "the id" for ids in ids_of(left, right, key) if ids.name and not ids.is_guessed
            }
        saved = None if model is None else read_model(model)
        if saved is None:
            schema = Schema.of(left, right, named, equal, kinds or {}, excluded)
        else:
            schema, kept = schema_for(saved, left, right)
            require_consistent(schema, named, kinds or {}, excluded)
            equal = list(dict.fromkeys([*kept, *equal]))
        wordy = [
            choice
            for choice in schema.choices
            if choice.kind.comparison == "words"
            and choice.kind.role != "where"
            and choice.kind.name != "category"
        ]
        first = (schema.choices if named else [*wordy, *schema.choices])[0]
        compared: dict[Pairing, float | None] = {Pairing(first.left[0], first.right[0]): None}
        return cls(left, right, compared, equal, "learned", schema=schema, model=saved and saved.model)

    @property
    def has_answers(self) -> bool:
        return bool(len(self.laws.same))

    def loaded(self, database: Database | None, threads: int | None, progress: Progress | None) -> Database:
        """A database with the tables and the answers. One that has the tables keeps what it has learned."""
        if database is None:
            database = Database(threads=threads, progress=progress)
            for table in dict.fromkeys([self.left, self.right]):
                database.load(table.relation, table.source)
        if self.has_answers and ANSWER not in database.relations:
            left, right, same = self.laws
            words = arrow.from_strings(["no", "yes"]).take(arrow.from_numpy(same.astype(np.int64)))
            cells = [arrow.from_numpy(left + 1), arrow.from_numpy(right + 1), words]
            database.load(ANSWER, pa.Table.from_arrays(cells, ["i", "j", "same"]))
        return database

    def space(self, database: Database, body: Sequence[str]) -> LearnedSpace:
        """The fitted measure of a clause."""
        [space] = database._spaces(f"?- {' ∧ '.join(body)}.")
        assert isinstance(space, LearnedSpace)
        return space

    def statements(self, rules: str) -> str:
        facts = [
            f"{ANSWER}({left + 1}, {right + 1}, {quote('yes' if same else 'no')})."
            for left, right, same in zip(*(part.tolist() for part in self.laws), strict=True)
        ]
        return "\n".join(
            [super().statements(rules), *["\n# The answers, by row number."] * bool(facts), *facts]
        )

    def equalities(self, one: Side, other: Side) -> list[str]:
        """The measure holds them too, and there a "yes" overrules them."""
        return [] if self.has_answers else super().equalities(one, other)

    @property
    def left_columns(self) -> list[int]:
        return [*(at for choice in self.schema.choices for at in choice.left), *(at for at, _ in self.exact)]

    @property
    def right_columns(self) -> list[int]:
        return [*(at for choice in self.schema.choices for at in choice.right), *(at for _, at in self.exact)]

    def similarities(self, one: Side, other: Side) -> list[str]:
        kinds = [choice.kind.name for choice in self.schema.choices] + ["exact"] * len(self.exact)
        options = f'learned, kinds="{", ".join(kinds)}"'
        if self.model is not None:
            text = text_of(saved_of(self.model, self.schema, self.exact), is_compact=True)
            options = f"learned, model={quote(text)}"
        options += "" if self.meaning is None else f", meaning={quote(self.meaning)}"
        options += f", answers={ANSWER}" * self.has_answers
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
