"""The learned matcher as a scorer: one similarity, between whole records."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.database import Database
from whirl.errors import WhirlError
from whirl.jobs.programs import call, rule
from whirl.linkage.clustering.constraints import NO_LABELS, Labels
from whirl.linkage.kinds.registry import SOURCE
from whirl.linkage.programs.scorer import ANSWER, PairScorer, cell
from whirl.linkage.schema.fields import FieldMapping, Schema
from whirl.linkage.scoring.model import Model, Saved, text_of
from whirl.linkage.settings import DEFAULT_SIMILARITY, MatchSettings
from whirl.linkage.space import LearnedSpace
from whirl.support.runtime import Progress
from whirl.syntax.quoting import quote

_UNIQUE = "Unique"


class LearnedScorer(PairScorer):
    """It keeps one database, so that it learns only once."""

    unscored = "it is blank in every compared column"

    def __init__(
        self, schema: Schema, settings: MatchSettings, progress: Progress | None, model: Model | None
    ) -> None:
        is_default = settings.similarity in (None, (), DEFAULT_SIMILARITY, (DEFAULT_SIMILARITY,))
        if settings.weights or not is_default:
            raise WhirlError(
                f"the learned matcher chooses its own {'weights' if settings.weights else 'similarities'}",
                hint="correct a column with --kind COL=KIND; or give --on without --learn, for the formula",
            )
        super().__init__(schema, settings, progress)
        self.model, self._labels = model, NO_LABELS

    def obey(self, labels: Labels) -> None:
        self._labels, self.has_labels = labels, bool(len(labels.same))
        if self.has_labels:
            words = arrow.from_strings(["no", "yes"]).take(arrow.from_numpy(labels.same.astype(np.int64)))
            cells = [arrow.from_numpy(labels.left + 1), arrow.from_numpy(labels.right + 1), words]
            self.database().load(ANSWER, pa.Table.from_arrays(cells, ["i", "j", "same"]))

    def fitted(self) -> LearnedSpace:
        """What the program's `~[learned]` has fitted. The engine keeps it, so it is fitted only once."""
        [space] = self.database()._spaces(
            f"?- {' ∧ '.join([self.row(0), self.row(1), *self.similarities()])}."
        )
        assert isinstance(space, LearnedSpace)
        return space

    def database(self) -> Database:
        return self._database

    @cached_property
    def _database(self) -> Database:
        database = super().database()
        if self.schema.unique:
            database.load(_UNIQUE, {"source": list(self.schema.unique)})
        return database

    @property
    def naming(self) -> FieldMapping:
        fields = self.schema.fields
        wordy = (each for each in fields if each.kind.splits == "words" and each.kind.role != "where")
        return (
            fields[0]
            if self.settings.on
            else next((each for each in wordy if each.kind.name != "category"), fields[0])
        )

    def columns(self, side: int) -> list[int]:
        return [*super().columns(side), *([] if self.schema.source is None else [self.schema.source])]

    def statements(self, rules: str) -> str:
        lines = [super().statements(rules), *(f"{_UNIQUE}({quote(name)})." for name in self.schema.unique)]
        if self.has_labels:
            lines.append("\n# The answers, by row number.")
            for left, right, same in zip(*(part.tolist() for part in self._labels), strict=True):
                lines.append(f"{ANSWER}({left + 1}, {right + 1}, {quote('yes' if same else 'no')}).")
        return "\n".join(lines)

    def equalities(self) -> list[str]:
        """The measure holds them too, and there a "yes" overrules them."""
        return [] if self.has_labels else super().equalities()

    def similarities(self) -> list[str]:
        schema, options = self.schema, ["learned"]
        kinds = [field.kind for field in schema.saved] if self.model is None else []
        kinds += [] if schema.source is None else [SOURCE]
        given = {
            f'kinds="{", ".join(kinds)}"': kinds,
            "link_only": self.settings.link_only,
            f"unique={_UNIQUE}": schema.unique,
            f"meaning={quote(self.meaning or '')}": self.meaning,
            f"answers={ANSWER}": self.has_labels,
        }
        options += [option for option, is_wanted in given.items() if is_wanted]
        if self.model is not None:
            options.append(f"model={quote(text_of(Saved(schema.saved, self.model), is_compact=True))}")
        return [f"{self._record(0)}\n      ~[{', '.join(options)}]\n      {self._record(1)}"]

    def links(self, is_shown: bool) -> list[str]:
        body = [self.row(0), self.row(1), "j < i", *self.equalities()]
        return [
            "# In one table, ~[learned] is the score at which two rows' groups merge, so links don't chain.",
            rule(
                "Link(i, j)", [*body, f"{self.similarities()[0]} >= {self.settings.threshold}"], "top 1 per i"
            ),
        ]

    def _record(self, place: int) -> str:
        schema, side, parts = self.schema, self.sides[place], []
        for field in schema.fields:
            columns = field.right if place else field.left
            parts.append(f"{quote(' + '.join(side.names[at] for at in columns))}: {cell(side, columns)}")
        for pairing in schema.exact:
            kinds = {schema.left.column(pairing.left).kind, schema.right.column(pairing.right).kind}
            function = "number" if "number" in kinds else "date" if kinds == {"date", "text"} else "trim"
            parts.append(call(function, [side.variable(pairing[place])]))
        return call("record", parts if schema.source is None else [*parts, side.variable(schema.source)])
