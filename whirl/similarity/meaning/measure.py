"""`~[meaning]` and its space: the cosine of two embeddings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.column import Column, ConstantColumn
from whirl.errors import WhirlError, counted
from whirl.similarity.meaning.encoders import Encoder, encoder_of
from whirl.similarity.meaning.index import DenseIndex
from whirl.similarity.meaning.phrases import nearest_phrases
from whirl.similarity.meaning.sides import Embedded, embedded, holds_vectors
from whirl.similarity.protocols import Cost, Evidence, Items, Options, Side, opposite
from whirl.similarity.scanning import PairSpace

_USUAL_CLUSTERS, _MOST_CLUSTERS = 32, 2**20
# Of two unrelated texts. A plan is made without embedding any.
_USUAL_COSINE = 0.15


@dataclass(frozen=True)
class Meaning:
    """An approximate search reads so many `clusters` for each probe. With 0, it is exact."""

    model: str | None = None
    clusters: int = 0

    name: ClassVar[str] = "meaning"
    version: ClassVar[int] = 1
    options: ClassVar[tuple[str, ...]] = ("model", "approximate")

    @classmethod
    def of(cls, options: Options) -> Self:
        if options.value(cls.name) is not None:
            raise options.error(cls.name, "`meaning` takes no value", 'write `meaning, model="..."`')
        clusters = _USUAL_CLUSTERS * ("approximate" in options)
        if options.value("approximate") is not None:
            clusters = options.count("approximate", _MOST_CLUSTERS)
        return cls(options.text("model") if "model" in options else None, clusters)

    def space(self, left: Column, right: Column, **passed: Any) -> "MeaningSpace":
        are_vectors = _are_vectors(left, right), _are_vectors(right, left)
        encoder = None if all(are_vectors) else encoder_of(True if self.model is None else self.model)
        return MeaningSpace(self, left, right, tuple(None if held else encoder for held in are_vectors))

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class MeaningSpace(PairSpace):
    """A side with no encoder holds vectors."""

    measure: Meaning
    encoders: tuple[Encoder | None, ...]

    @cached_property
    def _sides(self) -> tuple[Embedded, Embedded]:
        one, other = map(embedded, (self.left, self.right), self.encoders)
        if one.width != other.width and (one.codes >= 0).any() and (other.codes >= 0).any():
            raise WhirlError(
                f"one side's vectors have {counted(one.width, 'number')}, and the other's {other.width:,}",
                hint="both must come from one model; name it with `model=` if a side is text",
            )
        return one, other

    def score(self, left: Ints, right: Ints) -> Floats:
        one, other = self._sides
        return one.cosines(left, other, right)

    def present(self, side: Side, rows: Ints) -> Mask:
        return self._sides[side].codes[rows] >= 0

    def identities(self, side: Side, rows: Ints) -> Ints:
        return self._sides[side].codes[rows]

    def estimate(self) -> Cost:
        return Cost(1.0, _USUAL_COSINE, is_indexed=True)

    def strategy(self, threshold: float, rows: float) -> str:
        return "nearest clusters" if self.measure.clusters else "matrix products"

    def index(self, items: Items) -> DenseIndex:
        sides = self._sides[items.side], self._sides[opposite(items.side)]
        if not self.measure.clusters:
            return DenseIndex(items, *sides)
        from whirl.similarity.meaning.approximate import approximate_index

        return approximate_index(items, *sides, self.measure.clusters)

    def explain(self, left: int, right: int) -> Evidence:
        encoder, other = self.encoders
        if encoder is None or other is None:
            return Evidence("the cosine of the vectors")
        one, two = (
            side.take(np.array([row])).texts[0].as_py()
            for side, row in ((self.left, left), (self.right, right))
        )
        return Evidence(", ".join(nearest_phrases(one, two, encoder)) or "the cosine of the embeddings")

    def describe(self) -> str:
        encoder = self.encoders[0] or self.encoders[1]
        return f"meaning, {'of the given vectors' if encoder is None else f'by {encoder.name}'}"


def _are_vectors(side: Column, other: Column) -> bool:
    """A constant is a vector only beside a column of them. A side that is all missing is like the other."""
    if not side.present.any():
        return holds_vectors(other)
    return holds_vectors(side) and (not isinstance(side, ConstantColumn) or holds_vectors(other))
