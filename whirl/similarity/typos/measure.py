"""The two measures, and their space."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from rapidfuzz.distance import OSA, JaroWinkler

from whirl.columns.arrays import Floats, Ints, group
from whirl.columns.column import Column
from whirl.errors import counted
from whirl.similarity.protocols import Evidence, Items, Options, Side, opposite
from whirl.similarity.scanning import PairSpace
from whirl.similarity.typos.index import LetterIndex
from whirl.similarity.typos.metrics import Metric
from whirl.similarity.typos.texts import FoldedTexts, folded
from whirl.support import runtime

_PAIRS_PER_TASK = 2**15


@dataclass(frozen=True)
class _Typos:
    name: ClassVar[str]
    metric: ClassVar[Metric]
    version: ClassVar[int] = 1
    options: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, options: Options) -> Self:
        options.require_bare(cls.name)
        return cls()

    def space(self, left: Column, right: Column, **passed: Any) -> "TypoSpace":
        return TypoSpace(self, left, right)

    def summary(self, left: str, right: str) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.name


class Edit(_Typos):
    name = "edit"
    metric = Metric(OSA.normalized_similarity, is_jaro=False, pair_cost=24)

    def summary(self, left: str, right: str) -> str:
        edits, longest = OSA.distance(left, right), max(len(left), len(right))
        return f"{counted(edits, 'edit')} in {counted(longest, 'character')}"


class Jaro(_Typos):
    name = "jaro"
    metric = Metric(JaroWinkler.normalized_similarity, is_jaro=True, pair_cost=10)

    def summary(self, left: str, right: str) -> str:
        jaro = JaroWinkler.similarity(left, right, prefix_weight=0)
        bonus = self.metric.of_pairs([left], [right])[0] - jaro
        return f"Jaro {jaro:.6f}" + (f" + same beginning {bonus:.6f}" if round(bonus, 8) else "")


@dataclass(eq=False)
class TypoSpace(PairSpace):
    measure: _Typos

    @cached_property
    def _sides(self) -> tuple[FoldedTexts, FoldedTexts]:
        return folded(self.left), folded(self.right)

    def score(self, left: Ints, right: Ints) -> Floats:
        (one, other), metric = self._sides, self.measure.metric
        mine, theirs, scores = one.codes[left], other.codes[right], np.zeros(len(left))
        both = np.flatnonzero((mine >= 0) & (theirs >= 0))
        alike = group([mine[both], theirs[both]], len(both))
        mine, theirs = mine[both[alike.firsts]], theirs[both[alike.firsts]]
        parts = runtime.current().map(
            lambda part: metric.of_pairs(one.strings(mine[part]), other.strings(theirs[part])),
            runtime.slices(len(mine), _PAIRS_PER_TASK),
        )
        scores[both] = np.concatenate([np.empty(0), *parts])[alike.labels]
        return scores

    def identities(self, side: Side, rows: Ints) -> Ints:
        return self._sides[side].codes[rows]

    def strategy(self, threshold: float, rows: float) -> str:
        return "scan of letter counts"

    def index(self, items: Items) -> LetterIndex:
        return LetterIndex(
            items, self._sides[items.side], self._sides[opposite(items.side)], self.measure.metric
        )

    def explain(self, left: int, right: int) -> Evidence:
        texts = [
            side.distinct[code].as_py() if (code := int(side.codes[row])) >= 0 else ""
            for side, row in zip(self._sides, (left, right), strict=True)
        ]
        return Evidence(self.measure.summary(*texts) if all(texts) else "nothing to compare")
