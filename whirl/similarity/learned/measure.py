"""`~[learned]` as a measure. Its sides are two records of as many fields, or two columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pyarrow as pa

from whirl.columns.column import Column
from whirl.columns.constant import ConstantColumn
from whirl.columns.record import RecordColumn
from whirl.errors import WhirlError, counted, suggestion
from whirl.similarity.learned.kinds import KINDS, Kind
from whirl.similarity.protocols import Options

if TYPE_CHECKING:
    from whirl.similarity.learned.matcher import Matcher
    from whirl.similarity.learned.space import LearnedSpace


@dataclass(frozen=True)
class Learned:
    """With no `kinds`, each field's is guessed."""

    kinds: tuple[Kind, ...] = ()

    name: ClassVar[str] = "learned"
    version: ClassVar[int] = 1
    options: ClassVar[tuple[str, ...]] = ("kinds",)

    @classmethod
    def of(cls, options: Options) -> Self:
        options.require_bare(cls.name)
        names = options.text("kinds").replace(",", " ").split() if "kinds" in options else []
        for name in names:
            if name not in KINDS:
                raise options.error("kinds", f"there is no kind `{name}`", suggestion(name, KINDS, "kinds"))
        if set(names) == {"exact"}:
            raise options.error("kinds", "an `exact` field is no evidence, so there is nothing to compare")
        return cls(tuple(KINDS[name] for name in names))

    def space(self, left: Column, right: Column, **passed: Any) -> "LearnedSpace":
        from whirl.similarity.learned.space import LearnedSpace

        if isinstance(left, ConstantColumn) or isinstance(right, ConstantColumn):
            raise WhirlError(
                "`~[learned]` learns from two tables, so it takes no constant",
                hint="search for a text with `~[mixed]`, or give the record as a fact",
            )
        matcher = left.memo.get((self, right.serial), lambda: self._fit(left, right))
        return LearnedSpace(self, left, right, matcher)

    def _fit(self, left: Column, right: Column) -> "Matcher":
        from whirl.similarity.learned.guessing import guess_kind, sample_of
        from whirl.similarity.learned.matcher import fit

        names, ones = _fields_of(left)
        others = _fields_of(right)[1]
        if len(ones) != len(others):
            raise WhirlError(
                f"one side has {counted(len(ones), 'field')}, and the other {len(others)}",
                hint="fields are paired in order, so list the same ones in each `record(...)`",
            )
        if self.kinds and len(self.kinds) != len(ones):
            raise WhirlError(f"`kinds` lists {len(self.kinds)}, but there are {counted(len(ones), 'field')}")
        kinds = self.kinds or [
            guess_kind(name, pa.concat_arrays([sample_of(column.texts) for column in both]))
            for name, *both in zip(names, ones, others, strict=True)
        ]
        return fit(names, kinds, [ones] if left is right else [ones, others])

    def __str__(self) -> str:
        return self.name


def _fields_of(side: Column) -> tuple[Sequence[str], Sequence[Column]]:
    if isinstance(side, RecordColumn):
        return side.names, side.parts
    return [side.label.column if side.label else "text"], [side]
