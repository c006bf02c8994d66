"""What the programs of `dedupe` and `join` need of a way to score pairs of rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from whirl.columns.arrays import Floats, Ints
from whirl.database import Database
from whirl.jobs.inputs import Input
from whirl.jobs.programs import Side, call
from whirl.linkage.entities.ids import BothIds, ids_of
from whirl.linkage.schema.fields import FieldMapping, Schema
from whirl.linkage.settings import MatchSettings
from whirl.support.runtime import Progress

ANSWER = "Answer"


class PairScorer(ABC):
    """Writes its part of a program, where `i`, `a1`, … are the left row, and `j`, `b1`, … the right."""

    # Why a row of a group has no score.
    unscored: str
    # Whether the program has the relation `Answer`.
    has_labels = False

    def __init__(self, schema: Schema, settings: MatchSettings, progress: Progress | None) -> None:
        self.schema, self.settings, self.progress = schema, settings, progress
        self.sides = Side(schema.left.names, "i", "a"), Side(schema.right.names, "j", "b")
        self.inputs: list[Input] = list(dict.fromkeys([schema.left, schema.right]))
        # The name of each similarity, if there are several that a join shows.
        self.factors: list[str] = []
        self.meaning = _encoder_name(settings.meaning)

    @cached_property
    def ids(self) -> BothIds:
        """Found on demand, since that takes a look at every column."""
        return ids_of(self.schema.left, self.schema.right, self.settings.id, self.schema.source)

    @property
    def naming(self) -> FieldMapping:
        """The field that names the thing."""
        return self.schema.fields[0]

    @abstractmethod
    def similarities(self) -> list[str]:
        """The literals whose product is a pair's score."""

    @abstractmethod
    def links(self, is_shown: bool) -> list[str]:
        """Rules for `Link(i, j)`, whose components are the groups.

        Those that are shown are the plainest, and the others the fastest.
        """

    def to_representative(self) -> list[str]:
        """The literals that score a row against its group's representative."""
        return self.similarities()

    def warnings(self, database: Database, groups: Ints, scores: Floats) -> list[str]:
        """Notices about the groups that were found."""
        return []

    def columns(self, side: int) -> list[int]:
        return self.schema.columns(side)

    def row(self, side: int) -> str:
        """The literal of a row, with the columns that are read."""
        return self.sides[side].literal(
            (self.schema.left, self.schema.right)[side].relation, self.columns(side)
        )

    def equalities(self) -> list[str]:
        """Stray spaces don't count. Beside numbers, a text that is none equals nothing, and is no fault."""
        literals = []
        for left, right in self.schema.exact:
            kinds = self.schema.left.column(left).kind, self.schema.right.column(right).kind
            function = "number" if "number" in kinds else "trim"
            cells = self.sides[0].variable(left), self.sides[1].variable(right)
            sides = [
                call(function, [cell]) if kind == "text" else cell
                for cell, kind in zip(cells, kinds, strict=True)
            ]
            literals.append(" = ".join(sides))
        return literals

    def statements(self, rules: str) -> str:
        """What brings in the tables for these rules."""
        return "\n".join(table.statement(rules) for table in self.inputs)

    def database(self) -> Database:
        """One that holds the tables."""
        database = Database(threads=self.settings.threads, progress=self.progress)
        for table in self.inputs:
            database.load(table.relation, table.source)
        return database


def cell(side: Side, columns: Sequence[int]) -> str:
    """The expression for a field."""
    cells = ', " ", '.join(map(side.variable, columns))
    return cells if len(columns) == 1 else f"trim(concat({cells}))"


def _encoder_name(meaning: object) -> str | None:
    if meaning is False or meaning is None:
        return None
    from whirl.similarity.meaning.encoders import encoder_of, name_of

    # A model that cannot be had is reported here, where no program's text comes with the message.
    encoder_of(name := name_of(meaning))  # type: ignore[arg-type]
    return name
