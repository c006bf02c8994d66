"""`~[learned]` as a measure. Its sides are two records of as many fields, or two columns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Ints, group
from whirl.columns.column import Column, RecordColumn
from whirl.columns.relation import Relation
from whirl.errors import WhirlError, counted, suggestion
from whirl.linkage.clustering.constraints import Labels, evidence_in, labels_in
from whirl.linkage.kinds import registry
from whirl.linkage.kinds.registry import EXACT, SOURCE
from whirl.linkage.matcher import Matcher, fit
from whirl.linkage.records import Stack
from whirl.linkage.schema.profile import Profile, kind_of
from whirl.linkage.scoring.model import saved_in
from whirl.linkage.space import LearnedSpace
from whirl.linkage.tables import Matches, Pairs
from whirl.similarity.meaning.hub import DEFAULT_MODEL
from whirl.similarity.protocols import Options


@dataclass(frozen=True)
class LearnedMeasure:
    """With no `kinds`, they are detected. `model` is the text of a saved one. `meaning` names an encoder."""

    kinds: tuple[str, ...] = ()
    model: str | None = None
    meaning: str | None = None
    link_only: bool = False

    name: ClassVar[str] = "learned"
    version: ClassVar[int] = 2
    options: ClassVar[tuple[str, ...]] = (
        "kinds",
        "answers",
        "evidence",
        "model",
        "meaning",
        "link_only",
        "unique",
    )

    @classmethod
    def of(cls, options: Options) -> Self:
        measure, (width, other) = cls._parsed(options), options.widths
        if not (width and other):
            raise WhirlError(
                "`~[learned]` learns from two tables, so it takes no constant",
                hint="search for a text with `~[mixed]`, or give the record as a fact",
            )
        if width != other:
            raise WhirlError(
                f"one side has {counted(width, 'field')}, and the other {other}",
                hint="fields are paired in order, so list the same ones in each `record(...)`",
            )
        if measure.kinds and len(measure.kinds) != width:
            lister = "`kinds`" if measure.model is None else "the model"
            raise WhirlError(f"{lister} lists {len(measure.kinds)}, but there are {counted(width, 'field')}")
        return measure

    @classmethod
    def _parsed(cls, options: Options) -> Self:
        options.require_bare(cls.name)
        options.require_bare("link_only")
        options.pass_relation("answers", 3)
        options.pass_relation("evidence", 2)
        options.pass_relation("unique")
        kinds = tuple(options.text("kinds").replace(",", " ").split() if "kinds" in options else ())
        for name in kinds:
            if name not in (known := [*registry.names(), EXACT, SOURCE]):
                raise options.error("kinds", f"there is no kind `{name}`", suggestion(name, known, "kinds"))
        meaning, link_only = _meaning_in(options), "link_only" in options
        if "model" not in options:
            if kinds and {EXACT, SOURCE}.issuperset(kinds):
                raise options.error(
                    "kinds", f"an `{kinds[0]}` field is no evidence, so there is nothing to compare"
                )
            return cls(kinds, None, meaning, link_only)
        if not (text := options.text("model")).lstrip().startswith("{"):
            raise options.error("model", "`model` takes the text of a saved model", "pass it as a parameter")
        if not {EXACT, SOURCE}.issuperset(kinds):
            raise options.error(
                "kinds", "a model has its own kinds", "list only further exact fields, or a source"
            )
        fields, model = saved_in(text, "`model`")
        return cls(
            (*(field.kind for field in fields), *kinds), text, meaning, link_only or model.probing is not None
        )

    def space(self, left: Column, right: Column, **passed: Any) -> LearnedSpace:
        unique = tuple(passed["unique"].columns[0].texts.to_pylist()) if "unique" in passed else ()
        key: tuple[Hashable, ...] = (self, right.serial, unique)
        space = left.memo.get(key, lambda: self._fitted(left, right, unique))
        key += (left.serial,)
        # Each round of a program brings other evidence, and reuses the fit.
        for name, step in (("evidence", _with_evidence), ("answers", _with_answers)):
            if (relation := passed.get(name)) is not None:
                matcher = relation.memo.get((*key, name), partial(step, space, relation))
                space, key = LearnedSpace(self, left, right, matcher, space.rows), (*key, matcher)
        return space

    def _fitted(self, left: Column, right: Column, unique: Sequence[str]) -> LearnedSpace:
        (names, ones), (_, others) = fields_of(left), fields_of(right)
        rows = np.arange(len(left)), np.arange(len(right))
        same = None if self.link_only else rows if left is right else _as_one_table(ones, others)
        sides = [ones, others] if same is None else [others if len(right) > len(left) else ones]
        model = None if self.model is None else saved_in(self.model, "`model`").model
        if model is not None and model.probing is None and same is None:
            raise WhirlError("the model was made for one table")
        matcher = fit(self._stack(names, sides, unique), model, self.meaning)
        return LearnedSpace(self, left, right, matcher, same or rows)

    def _stack(self, names: Sequence[str], sides: Sequence[Sequence[Column]], unique: Sequence[str]) -> Stack:
        parts, link_only = list(zip(*sides, strict=True)), len(sides) == 2
        columns = [_stacked(both) if link_only else both[0] for both in parts]
        kinds = self.kinds or [
            kind_of([Profile(name, column) for column in both]).name
            for name, both in zip(names, parts, strict=True)
        ]
        sources, known = np.arange(len(sides)).repeat([len(side[0]) for side in sides]), list[str]()
        if SOURCE in kinds and not link_only:
            named = Column(columns[kinds.index(SOURCE)].texts)
            sources, known = (
                np.where(named.codes < 0, len(named.distinct), named.codes),
                named.distinct.to_pylist(),
            )
        elif unique:
            raise WhirlError("`unique` lists values of a field of the kind `source`, within one table")
        evidence = [at for at, kind in enumerate(kinds) if kind not in (EXACT, SOURCE)]
        return Stack(
            [names[at] for at in evidence],
            [registry.kind_named(kinds[at]) for at in evidence],
            [columns[at] for at in evidence],
            sources,
            [column for column, kind in zip(columns, kinds, strict=True) if kind == EXACT],
            [number for number, name in enumerate(known) if name in unique],
            link_only,
        )

    def __str__(self) -> str:
        return self.name


def _with_evidence(space: LearnedSpace, relation: Relation) -> Matcher:
    (left, right), scores = evidence_in(relation, space.sizes)
    return space.matcher.with_evidence(Matches(Pairs(space.rows[0][left], space.rows[1][right]), scores))


def _with_answers(space: LearnedSpace, relation: Relation) -> Matcher:
    left, right, same = labels_in(relation, space.sizes, space.matcher.records.link_only)
    return space.matcher.with_labels(Labels(space.rows[0][left], space.rows[1][right], same))


def fields_of(side: Column) -> tuple[Sequence[str], Sequence[Column]]:
    if isinstance(side, RecordColumn):
        return side.names, side.parts
    return [side.label.column if side.label else "text"], [side]


def _as_one_table(left: Sequence[Column], right: Sequence[Column]) -> tuple[Ints, Ints] | None:
    """If both sides hold the same records, in any order and however often: each row's place in the longer."""
    sizes = len(left[0]), len(right[0])
    rows = group([_stacked(both).codes for both in zip(left, right, strict=True)], sum(sizes))
    sides = np.split(rows.labels, [sizes[0]])
    if not all(np.bincount(side, minlength=len(rows.firsts)).all() for side in sides):
        return None
    if np.array_equal(sides[0], sides[1]):
        return np.arange(sizes[0]), np.arange(sizes[1])
    is_right_longer = sizes[1] > sizes[0]
    firsts = np.unique(sides[is_right_longer], return_index=True)[1]
    return (
        (firsts[sides[0]], np.arange(sizes[1]))
        if is_right_longer
        else (np.arange(sizes[0]), firsts[sides[1]])
    )


def _stacked(columns: Sequence[Column]) -> Column:
    return Column(pa.concat_arrays([column.texts for column in columns]))


def _meaning_in(options: Options) -> str | None:
    if "meaning" not in options:
        return None
    return DEFAULT_MODEL if options.value("meaning") is None else options.text("meaning")
