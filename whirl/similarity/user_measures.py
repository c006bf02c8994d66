"""Makes a whole measure of a user's class, and holds its scores to what the engine relies on."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from whirl.columns.arrays import Floats, Ints
from whirl.columns.column import Column
from whirl.errors import WhirlError
from whirl.kernels.search.scores import round_scores
from whirl.similarity.protocols import Evidence, Measure, Options
from whirl.similarity.scanning import PairSpace


@dataclass(frozen=True, eq=False)
class _UserMeasure:
    own: Any

    given: ClassVar[type[Any]]
    name: ClassVar[str]
    version: ClassVar[int]
    options: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, options: Options) -> Self:
        if hasattr(cls.given, "of"):
            return cls(cls.given.of(options))
        options.require_bare(cls.name)
        return cls(cls.given())

    def space(self, left: Column, right: Column, **passed: Any) -> "_UserSpace":
        return _UserSpace(self, left, right, self.own.space(left, right, **passed))

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class _UserSpace(PairSpace):
    own: Any

    def score(self, left: Ints, right: Ints) -> Floats:
        """The user's method never sees a missing value."""
        scores, both = (
            np.zeros(len(left)),
            np.flatnonzero(self.left.present[left] & self.right.present[right]),
        )
        if len(both):
            given = np.asarray(self.own.score(left[both], right[both]), np.float64)
            if given.shape != both.shape:
                raise WhirlError(f"the measure `{self.measure}` must give one score for each pair")
            if len(wrong := given[~((given >= 0) & (given <= 1))]):
                raise WhirlError(f"the measure `{self.measure}` gave {wrong[0]}, but a score is from 0 to 1")
            scores[both] = round_scores(given)
        return scores

    def explain(self, left: int, right: int) -> Evidence:
        if not hasattr(self.own, "explain"):
            return super().explain(left, right)
        return Evidence(str(self.own.explain(left, right)))


def adopted(given: type[Any]) -> type[Measure]:
    members = {
        "given": given,
        "name": given.name,
        "version": getattr(given, "version", 1),
        "options": tuple(getattr(given, "options", ())),
    }
    return type(given.__name__, (_UserMeasure,), members)
