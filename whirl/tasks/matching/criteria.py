"""What makes two rows a match: the columns that are compared, those that must be equal, and how."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Mask
from whirl.columns.column import Column, Kind
from whirl.columns.relation import arrays_of
from whirl.database import Database
from whirl.errors import Source, WhirlError, quoted
from whirl.expressions.readings import NUMBER_WITH_COMMA
from whirl.similarity.registry import COSINES
from whirl.syntax import nodes
from whirl.syntax.parser import parse
from whirl.syntax.quoting import quote
from whirl.tasks.inputs import Input
from whirl.tasks.programs import Side, answers, call

Columns = str | Sequence[str | tuple[str, str]] | Mapping[str, str]

DEFAULT_SIMILARITY = "mixed"
# However many further columns there are, blanks in all of them leave about 0.85 of a score, and
# disagreement about 0.7. So the default threshold of `dedupe` forgives the first, and not the second.
_SHARED_WEIGHT = 0.3
_CHECKED_ROWS = 2**16
# For each kind of value: which cells beside it are ambiguous, and what mends them.
_AMBIGUOUS: dict[Kind, tuple[Callable[[Column], Mask], str]] = {
    "date": (
        lambda column: ~column.moments.valid,
        "write dates as 2024-01-31, and leave an unknown one blank",
    ),
    "number": (
        lambda column: arrow.to_numpy(pc.match_substring_regex(column.texts, NUMBER_WITH_COMMA)),
        "write numbers as 1500.5, with a decimal point and no mark between thousands",
    ),
}


class Pairing(NamedTuple):
    """The positions of a left and a right column."""

    left: int
    right: int


@dataclass(frozen=True, eq=False)
class Criteria:
    """A weight of None makes a column necessary: rows with no term in common there are no match."""

    left: Input
    right: Input
    compared: dict[Pairing, float | None]
    exact: list[Pairing]
    similarity: str

    @classmethod
    def of(
        cls,
        left: Input,
        right: Input,
        on: Columns,
        exact: Columns = (),
        weights: Mapping[str, float] | None = None,
        similarity: str = DEFAULT_SIMILARITY,
    ) -> Self:
        pairings = _pairings(on, left, right, "on")
        if not pairings:
            raise WhirlError("`on` names no column", hint="give the column whose texts are to be compared")
        first, *further = pairings
        compared: dict[Pairing, float | None] = {first: None}
        compared |= {pairing: round(_SHARED_WEIGHT / len(further), 4) for pairing in further}
        if not isinstance(weights, Mapping | None):
            raise WhirlError(f"`weights` is a dict from columns to numbers, not {weights!r}")
        for name, weight in (weights or {}).items():
            compared |= dict.fromkeys(_named(name, pairings, left, right), share(weight, "a weight"))
        equal = _pairings(exact, left, right, "exact")
        for one, other in equal:
            _refuse_ambiguous(left, one, beside=right.column(other))
            _refuse_ambiguous(right, other, beside=left.column(one))
        return cls(left, right, compared, equal, _options(similarity))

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
        return [notice] if len(self.compared) > 1 else []

    def similar(self, one: str, other: str, weight: float | None = None) -> str:
        """A literal whose statistics come from `other`."""
        soft = "" if weight is None else f", weight={weight}"
        return f"{one} ~[{self.similarity}, idf={other}{soft}] {other}"

    def similarities(self, one: Side, other: Side) -> list[str]:
        return [
            self.similar(one.variable(pairing.left), other.variable(pairing.right), weight)
            for pairing, weight in self.compared.items()
        ]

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


def _refuse_ambiguous(table: Input, place: int, beside: Column) -> None:
    """01/02/2024 could be either of two days, and 1,500 either of two numbers: neither is guessed."""
    if beside.kind not in _AMBIGUOUS:
        return
    find, hint = _AMBIGUOUS[beside.kind]
    for number, batch in enumerate(table.batches(_CHECKED_ROWS)):
        column = Column(arrays_of(batch)[place])
        if len(wrong := np.flatnonzero(column.present & find(column))):
            row, cell = number * _CHECKED_ROWS + wrong[0] + 1, column.texts[int(wrong[0])].as_py()
            raise WhirlError(
                f"the column {quoted(table.names[place])} of {table.title} must equal {beside.kind}s, "
                f"but its row {row} holds {quoted(cell)}",
                hint=hint,
            )


def _pairings(columns: Columns, left: Input, right: Input, argument: str) -> list[Pairing]:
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


def _named(name: str, pairings: list[Pairing], left: Input, right: Input) -> list[Pairing]:
    """The compared columns of that name in the left table, or else in the right."""
    for side, table in enumerate((left, right)):
        found = [
            pairing for pairing in pairings if table.has(str(name)) and pairing[side] == table.find(name)
        ]
        if found:
            return found
    compared = ", ".join(left.names[pairing.left] for pairing in pairings)
    raise WhirlError(
        f"{quoted(str(name))} has a weight, but is not compared", hint=f"the compared columns are {compared}"
    )


def _options(similarity: str) -> str:
    """The options of `~`, written afresh from their parse so that nothing else can come with them."""
    hint = 'give mixed, words, chars or chars=N, and perhaps stem=LANGUAGE or stop="WORDS"'
    wrong = WhirlError(f"{quoted(str(similarity))} is not a similarity", hint=hint)
    text = f"?- a ~[{similarity}] b"
    try:
        statements = parse(Source(text))
    except WhirlError:
        raise wrong from None
    match statements:
        case [nodes.Rule(body=[nodes.Similarity() as node])] if node.right.span.start == len(text) - 1:
            options = node.options
        case _:
            raise wrong
    written = []
    for option in options:
        match option.name.name, option.value:
            case name, value if name not in (*COSINES, "stem", "stop") or isinstance(value, nodes.Parameter):
                raise wrong
            case name, nodes.Constant(value=str(words)):
                written.append(f"{name}={quote(words)}")
            case name, value:
                written.append(name if value is None else f"{name}={value.span.text}")
    has_kind = any(option.name.name != "stop" for option in options)
    checked = ", ".join(written if has_kind else [DEFAULT_SIMILARITY, *written])
    # Defining a view checks its options, without evaluating it.
    answers(Database(), f"T(1). V(a) ?- T(a) ∧ a ~[{checked}] a. ?- T(a).")
    return checked
