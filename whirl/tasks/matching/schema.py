"""What the learned matcher compares: which columns, with which, and as what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import pyarrow as pa

from whirl.errors import WhirlError, quoted, suggestion
from whirl.similarity.learned.guessing import guess_kind, sample_of
from whirl.similarity.learned.kinds import COLUMN_KINDS, KINDS, Kind
from whirl.tasks.inputs import Input
from whirl.tasks.matching.pairing import Pair, pair_columns
from whirl.tasks.matching.survey import Survey

Value = TypeVar("Value")


class Choice(NamedTuple):
    """One field: the positions of its columns in either table, and its kind."""

    left: list[int]
    right: list[int]
    kind: Kind


class Ignored(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Schema:
    """For one table, `right` is `left`."""

    left: Input
    right: Input
    choices: list[Choice]
    ignored: list[Ignored]

    @classmethod
    def of(
        cls,
        left: Input,
        right: Input,
        on: Sequence[tuple[int, int]] = (),
        exact: Sequence[tuple[int, int]] = (),
        kinds: Mapping[str, str] | None = None,
        excluded: Mapping[str, str] | None = None,
    ) -> Self:
        """With no `on`, every usable column counts. `excluded` has the reasons for leaving some out."""
        tables = [left] if left is right else [left, right]
        surveys = [
            [Survey(name, table.column(at)) for at, name in enumerate(table.names)] for table in tables
        ]
        told = _by_column(tables, {name: _kind_named(kind) for name, kind in (kinds or {}).items()})
        reasons = _by_column(tables, excluded or {})
        if on:
            pairs: list[Pair] = [
                ([one], [other]) for one, other in on if (0, one) not in reasons and (1, other) not in reasons
            ]
        else:
            reasons |= {(side, pair[side]): "must be equal" for pair in exact for side in range(len(tables))}
            for side, table in enumerate(surveys):
                for at, survey in enumerate(table):
                    if (side, at) not in told and (reason := _why_useless(survey, left is right)):
                        reasons.setdefault((side, at), reason)
            usable = [
                {at: survey for at, survey in enumerate(table) if (side, at) not in reasons}
                for side, table in enumerate(surveys)
            ]
            pairs = [([at], [at]) for at in usable[0]] if left is right else pair_columns(*usable)
            for side, columns in enumerate(usable):
                reasons |= {
                    (side, at): "only in " + tables[side].title
                    for at in columns
                    if not any(at in pair[side] for pair in pairs)
                }
        ignored = list(
            dict.fromkeys(Ignored(tables[side].names[at], reasons[side, at]) for side, at in sorted(reasons))
        )
        if not pairs:
            raise _nothing_to_compare(tables, reasons)
        choices = []
        for pair in pairs:
            given = [told[side, at] for side in range(len(tables)) for at in pair[side] if (side, at) in told]
            sides = [[table[at] for at in columns] for table, columns in zip(surveys, pair, strict=False)]
            choices.append(Choice(*pair, given[0] if given else _kind_of(sides)))
        return cls(left, right, choices, ignored)

    def name_of(self, choice: Choice) -> str:
        left, right = (
            " + ".join(table.names[at] for at in columns)
            for table, columns in ((self.left, choice.left), (self.right, choice.right))
        )
        return left if left == right else f"{left} = {right}"


def _kind_named(name: object) -> Kind:
    if name not in COLUMN_KINDS:
        raise WhirlError(f"there is no kind `{name}`", hint=suggestion(str(name), COLUMN_KINDS, "kinds"))
    return KINDS[str(name)]


def _by_column(tables: Sequence[Input], given: Mapping[str, Value]) -> dict[tuple[int, int], Value]:
    """A name stands for that column in each table that has one."""
    found: dict[tuple[int, int], Value] = {}
    for name, value in given.items():
        sides = [side for side, table in enumerate(tables) if table.has(str(name))] or [0]
        found |= {(side, tables[side].find(str(name))): value for side in sides}
    return found


def _why_useless(survey: Survey, is_alone: bool) -> str | None:
    if not len(survey.column):
        return None
    if survey.is_empty:
        return "empty"
    if survey.is_bookkeeping:
        return "when the row was changed"
    return "a key" if (survey.is_key if is_alone else survey.is_row_key) else None


def _kind_of(sides: Sequence[Sequence[Survey]]) -> Kind:
    """Where a table has a field in several columns, the other's single one tells its kind."""
    whole = [side[0] for side in sides if len(side) == 1]
    if len({survey.kind for survey in whole}) == 1:
        return whole[0].kind
    if not whole:
        return KINDS["text"]
    pooled = sample_of(pa.concat_arrays([survey.sample for survey in whole]))
    guesses = [guess_kind(survey.name, pooled) for survey in whole]
    return next((kind for kind in guesses if kind.name not in ("text", "code", "number")), guesses[0])


def _nothing_to_compare(tables: Sequence[Input], reasons: Mapping[tuple[int, int], str]) -> WhirlError:
    def described(side: int, at: int) -> str:
        name, reason = quoted(tables[side].names[at]), reasons.get((side, at), "only in")
        return name if reason.startswith("only in") else f"{name} ({reason})"

    listed = "; ".join(
        f"{table.title} has {', '.join(described(side, at) for at in range(len(table.names)))}"
        for side, table in enumerate(tables)
    )
    if len(tables) == 1:
        return WhirlError(
            f"there is no column to compare: {listed}", hint="name one, with --learn --on COLUMN"
        )
    return WhirlError(
        f"the tables have no columns in common: {listed}", hint="pair them, with --learn --on LEFT=RIGHT"
    )
