"""What makes two rows a match: the columns that are compared, those that must be equal, and how."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.column import Column, Kind
from whirl.columns.relation import arrays_of
from whirl.database import Database
from whirl.errors import WhirlError, quoted
from whirl.expressions.readings import NUMBER_WITH_COMMA
from whirl.similarity.protocols import OperandKind
from whirl.syntax.quoting import quote
from whirl.tasks.inputs import Input
from whirl.tasks.matching.measures import DEFAULT_SIMILARITY as DEFAULT_SIMILARITY
from whirl.tasks.matching.measures import Measures, Similarities, by_column, operand_kind, takes_statistics
from whirl.tasks.programs import Side, call

Columns = str | Sequence[str | tuple[str, str]] | Mapping[str, str]

# However many further columns there are, blanks in all of them leave about 0.85 of a score, and
# disagreement about 0.7. So the default threshold of `dedupe` forgives the first, and not the second.
_SHARED_WEIGHT = 0.3
# Beside meaning, the first column's terms have this weight, so that texts which share none can match.
_TERMS_WEIGHT = 0.8
_CHECKED_ROWS = 2**16
# For each kind of value: which cells beside it are ambiguous, and what mends them.
_AMBIGUOUS: dict[Kind, tuple[Callable[[Column], Mask], str]] = {
    "date": (
        lambda column: ~column.moments.valid,
        "write dates as 2024-01-31, and leave an unknown one blank",
    ),
    "number": (
        lambda column: arrow.holds(column.texts, NUMBER_WITH_COMMA),
        "write numbers as 1500.5, with a decimal point and no mark between thousands",
    ),
}


class Pairing(NamedTuple):
    """The positions of a left and a right column."""

    left: int
    right: int


@dataclass(frozen=True, eq=False)
class Criteria:
    """A weight of None makes a column necessary: rows with no term in common there are no match.

    `similarity` holds the options of `~` for the columns that have none of their `own`. `meaning` names
    a model, by which the first column is compared as well.
    """

    left: Input
    right: Input
    compared: dict[Pairing, float | None]
    exact: list[Pairing]
    similarity: str
    own: dict[Pairing, str] = field(default_factory=dict, kw_only=True)
    synonyms: Sequence[Input] = field(default=(), kw_only=True)
    meaning: str | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        left: Input,
        right: Input,
        on: Columns,
        exact: Columns = (),
        weights: Mapping[str, float] | None = None,
        similarity: Similarities = DEFAULT_SIMILARITY,
    ) -> Self:
        pairings = pairings_of(on, left, right, "on")
        if not pairings:
            raise WhirlError("`on` names no column", hint="give the column whose texts are to be compared")
        first, *further = pairings
        compared: dict[Pairing, float | None] = {first: None}
        compared |= {pairing: round(_SHARED_WEIGHT / len(further), 4) for pairing in further}
        if not isinstance(weights, Mapping | None):
            raise WhirlError(f"`weights` is a dict from columns to numbers, not {weights!r}")
        for name, weight in (weights or {}).items():
            compared |= dict.fromkeys(
                _named(name, pairings, left, right, "a weight"), share(weight, "a weight")
            )
        equal = exact_pairings(exact, left, right)
        measures, shared, own = Measures(), DEFAULT_SIMILARITY, dict[Pairing, str]()
        for column, options in by_column(similarity, lambda name: left.has(name) or right.has(name)):
            if column is None:
                shared = measures.checked(options)
            else:
                named = _named(column, pairings, left, right, "a similarity")
                own |= dict.fromkeys(named, measures.checked(options))
        for pairing in pairings:
            if kind := operand_kind(own.get(pairing, shared)):
                _require_kind(left, pairing.left, kind)
                _require_kind(right, pairing.right, kind)
        return cls(left, right, compared, equal, shared, own=own, synonyms=list(measures.synonyms.values()))

    @property
    def first(self) -> Pairing:
        return next(iter(self.compared))

    @property
    def left_columns(self) -> list[int]:
        return [pairing.left for pairing in (*self.compared, *self.exact)]

    @property
    def right_columns(self) -> list[int]:
        return [pairing.right for pairing in (*self.compared, *self.exact)]

    @property
    def notices(self) -> list[str]:
        notice = (
            "several columns are weighed by a fixed formula; "
            "--learn (in Python, `learn=True`) learns what each is worth"
        )
        read = [str(notice) for table in self.synonyms for notice in table.notices]
        return [*read, notice] if len(self.compared) > 1 else read

    def similar(
        self, one: str, other: str, weight: float | None = None, pairing: Pairing | None = None
    ) -> str:
        """A literal for that column, or the first. Any statistics come from `other`."""
        options = [self.own.get(pairing or self.first, self.similarity)]
        options += [f"idf={other}"] if takes_statistics(options[0]) else []
        options += [] if weight is None else [f"weight={weight}"]
        return f"{one} ~[{', '.join(options)}] {other}"

    def load_synonyms(self, database: Database) -> None:
        for table in self.synonyms:
            database.load(table.relation, table.source)

    def statements(self, rules: str) -> str:
        """What brings in the tables for these rules."""
        tables = dict.fromkeys([self.left, self.right, *self.synonyms])
        return "\n".join(table.statement(rules) for table in tables)

    def similarities(self, one: Side, other: Side) -> list[str]:
        """One for each compared column, and then any by meaning."""
        (first, weight), *further = self.compared.items()
        by_terms, *by_meaning = self.of_first(one.variable(first.left), other.variable(first.right), weight)
        others = [
            self.similar(one.variable(pairing.left), other.variable(pairing.right), weight, pairing)
            for pairing, weight in further
        ]
        return [by_terms, *others, *by_meaning]

    def of_first(self, one: str, other: str, weight: float | None = None) -> list[str]:
        if self.meaning is None:
            return [self.similar(one, other, weight)]
        options = f"meaning, model={quote(self.meaning)}" + ("" if weight is None else f", weight={weight}")
        lesser = round(_TERMS_WEIGHT * (1 if weight is None else weight), 4)
        return [self.similar(one, other, lesser), f"{one} ~[{options}] {other}"]

    @property
    def scored(self) -> list[str]:
        """What each similarity is named for, if there are several columns."""
        names = [self.left.names[pairing.left] for pairing in self.compared]
        return [] if len(names) < 2 else names if self.meaning is None else [*names, "meaning"]

    def equalities(self, one: Side, other: Side) -> list[str]:
        """Stray spaces don't count. Beside numbers, a text that is none equals nothing, and is no fault."""
        literals = []
        for left, right in self.exact:
            kinds = self.left.column(left).kind, self.right.column(right).kind
            function = "number" if "number" in kinds else "trim"
            sides = [
                call(function, [variable]) if kind == "text" else variable
                for variable, kind in zip((one.variable(left), other.variable(right)), kinds, strict=True)
            ]
            literals.append(" = ".join(sides))
        return literals


def share(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise WhirlError(f"{what} is a number from 0 to 1, not {value!r}")
    return abs(float(value))


def exact_pairings(exact: Columns, left: Input, right: Input) -> list[Pairing]:
    equal = pairings_of(exact, left, right, "exact")
    for one, other in equal:
        _refuse_ambiguous(left, one, beside=right.column(other))
        _refuse_ambiguous(right, other, beside=left.column(one))
    return equal


def _refuse_ambiguous(table: Input, place: int, beside: Column) -> None:
    """01/02/2024 could be either of two days, and 1,500 either of two numbers: neither is guessed."""
    if beside.kind in _AMBIGUOUS:
        _refuse(table, place, f"equal {beside.kind}s", *_AMBIGUOUS[beside.kind])


def _require_kind(table: Input, place: int, kind: OperandKind) -> None:
    find, hint = _AMBIGUOUS[kind]
    if kind == "number":
        find, hint = (lambda column: ~column.numbers.valid), f"{hint}; for dates, give a unit: near=7days"
    _refuse(table, place, f"hold {kind}s", find, hint)


def _refuse(table: Input, place: int, duty: str, find: Callable[[Column], Mask], hint: str) -> None:
    for number, batch in enumerate(table.batches(_CHECKED_ROWS)):
        column = Column(arrays_of(batch)[place])
        if len(wrong := np.flatnonzero(column.present & find(column))):
            row, cell = number * _CHECKED_ROWS + wrong[0] + 1, column.texts[int(wrong[0])].as_py()
            raise WhirlError(
                f"the column {quoted(table.names[place])} of {table.title} must {duty}, "
                f"but its row {row} holds {quoted(cell)}",
                hint=hint,
            )


def pairings_of(columns: Columns, left: Input, right: Input, argument: str) -> list[Pairing]:
    given: object = columns.items() if isinstance(columns, Mapping) else columns
    pairings = []
    for entry in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        match entry:
            case str():
                names = _split(entry, left, right)
            case (str(one), str(other)):
                names = one, other
            case _:
                raise WhirlError(f"`{argument}` takes names of columns, as text, not {entry!r}")
        pairing = Pairing(left.find(names[0]), right.find(names[1]))
        if left is right and pairing.left != pairing.right:
            raise WhirlError(f"`{argument}` takes one column at a time, which is compared with itself")
        if pairing in pairings:
            raise WhirlError(f"`{argument}` names the column {quoted(names[0])} twice")
        pairings.append(pairing)
    return pairings


def _split(text: str, left: Input, right: Input) -> tuple[str, str]:
    """`COL` or `LEFT=RIGHT`. A name may itself hold `=`, so the tables' headers decide."""
    cuts = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "="]
    best = max([*cuts, (text, text)], key=lambda names: left.has(names[0]) + right.has(names[1]))
    if left.has(text) and right.has(text):
        return text, text
    if not left.has(text) and "," in text and all(left.has(part.split("=")[0]) for part in text.split(",")):
        raise WhirlError(
            f"{quoted(text)} names several columns",
            hint="give each its own --on or --exact; in Python, a list",
        )
    if not cuts and left.has(text):
        try:
            right.find(text)
        except WhirlError as error:
            hint = f"if it has another name there, write `{text}=NAME`; {error.hint}"
            raise WhirlError(error.message, hint=hint) from None
    return best


def _named(name: str, pairings: list[Pairing], left: Input, right: Input, what: str) -> list[Pairing]:
    """The compared columns of that name in the left table, or else in the right."""
    for side, table in enumerate((left, right)):
        found = [
            pairing for pairing in pairings if table.has(str(name)) and pairing[side] == table.find(name)
        ]
        if found:
            return found
    compared = ", ".join(left.names[pairing.left] for pairing in pairings)
    raise WhirlError(
        f"{quoted(str(name))} has {what}, but is not compared", hint=f"the compared columns are {compared}"
    )
