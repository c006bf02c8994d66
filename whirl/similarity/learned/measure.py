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
from whirl.similarity.meaning.hub import DEFAULT_MODEL
from whirl.similarity.protocols import Options

if TYPE_CHECKING:
    from whirl.similarity.learned.matcher import Matcher
    from whirl.similarity.learned.model_text import Saved
    from whirl.similarity.learned.space import LearnedSpace


@dataclass(frozen=True)
class Learned:
    """With no `kinds`, they are guessed. `model` is the text of a saved one. `meaning` names an encoder."""

    kinds: tuple[Kind, ...] = ()
    model: str | None = None
    meaning: str | None = None

    name: ClassVar[str] = "learned"
    version: ClassVar[int] = 1
    options: ClassVar[tuple[str, ...]] = ("kinds", "answers", "model", "meaning")

    @classmethod
    def of(cls, options: Options) -> Self:
        options.require_bare(cls.name)
        options.pass_relation("answers")
        names = options.text("kinds").replace(",", " ").split() if "kinds" in options else []
        for name in names:
            if name not in KINDS:
                raise options.error("kinds", f"there is no kind `{name}`", suggestion(name, KINDS, "kinds"))
        if set(names) == {"exact"}:
            raise options.error("kinds", "an `exact` field is no evidence, so there is nothing to compare")
        kinds = tuple(KINDS[name] for name in names)
        meaning = _meaning_in(options)
        if "model" not in options:
            return cls(kinds, None, meaning)
        if not (text := options.text("model")).lstrip().startswith("{"):
            raise options.error("model", "`model` takes the text of a saved model", "pass it as a parameter")
        if kinds:
            raise options.error("kinds", "a model has its own kinds")
        return cls(tuple(source.kind for source in _saved(text).sources), text, meaning)

    def space(self, left: Column, right: Column, **passed: Any) -> "LearnedSpace":
        from whirl.similarity.learned.laws import laws_in
        from whirl.similarity.learned.space import LearnedSpace

        if isinstance(left, ConstantColumn) or isinstance(right, ConstantColumn):
            raise WhirlError(
                "`~[learned]` learns from two tables, so it takes no constant",
                hint="search for a text with `~[mixed]`, or give the record as a fact",
            )
        key, answers = (self, right.serial), passed.get("answers")

        def untaught() -> "Matcher":
            return left.memo.get(key, lambda: self._fit(left, right))

        def taught() -> "Matcher":
            laws = laws_in(passed["answers"], (len(left), len(right)), left is right)
            return untaught().taught(laws)

        matcher = untaught() if answers is None else answers.memo.get((*key, left.serial), taught)
        return LearnedSpace(self, left, right, matcher)

    def _fit(self, left: Column, right: Column) -> "Matcher":
        from whirl.similarity.learned.guessing import guess_kind, sample_of
        from whirl.similarity.learned.matcher import fit

        names, ones = fields_of(left)
        others = fields_of(right)[1]
        if len(ones) != len(others):
            raise WhirlError(
                f"one side has {counted(len(ones), 'field')}, and the other {len(others)}",
                hint="fields are paired in order, so list the same ones in each `record(...)`",
            )
        if self.kinds and len(self.kinds) != len(ones):
            lister = "`kinds`" if self.model is None else "the model"
            raise WhirlError(f"{lister} lists {len(self.kinds)}, but there are {counted(len(ones), 'field')}")
        model = None if self.model is None else _saved(self.model).model
        if model is not None and (model.probing is None) != (left is right):
            raise WhirlError(f"the model was made for {'two tables' if left is right else 'one table'}")
        kinds = self.kinds or [
            guess_kind(name, pa.concat_arrays([sample_of(column.texts) for column in both]))
            for name, *both in zip(names, ones, others, strict=True)
        ]
        return fit(names, kinds, [ones] if left is right else [ones, others], model, self.meaning)

    def __str__(self) -> str:
        return self.name


def _meaning_in(options: Options) -> str | None:
    if "meaning" not in options:
        return None
    return DEFAULT_MODEL if options.value("meaning") is None else options.text("meaning")


def _saved(text: str) -> "Saved":
    from whirl.similarity.learned.model_text import saved_in

    return saved_in(text, "`model`")


def fields_of(side: Column) -> tuple[Sequence[str], Sequence[Column]]:
    if isinstance(side, RecordColumn):
        return side.names, side.parts
    return [side.label.column if side.label else "text"], [side]
