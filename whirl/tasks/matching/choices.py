"""The arguments of `join` and `dedupe` that choose between the learned matcher and the formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from whirl.errors import WhirlError
from whirl.tasks.inputs import Input
from whirl.tasks.matching.criteria import Columns, Criteria
from whirl.tasks.matching.measures import DEFAULT_SIMILARITY, Similarities

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model

_LEAST_PROBABILITY = 0.5


class ForFormula(float):
    """A default `min` that gives way to the learned matcher's own."""


@dataclass(frozen=True)
class Choices:
    on: Columns | None = None
    exact: Columns = ()
    weights: Mapping[str, float] | None = None
    similarity: Similarities = DEFAULT_SIMILARITY
    learn: bool = False
    kinds: Mapping[str, str] | None = None
    ignore: str | Sequence[str] = ()
    id: str | None = None
    model: object = None
    meaning: "Model | Literal[False] | None" = False

    @property
    def is_learned(self) -> bool:
        """An option that only the learned matcher has implies it."""
        is_told = self.kinds or self.ignore or self.id is not None or self.model is not None
        return bool(self.on is None or self.learn or is_told)

    def least(self, given: float | None, usual: ForFormula) -> float:
        if given is None or given is usual:
            return _LEAST_PROBABILITY if self.is_learned else usual
        return given

    def criteria(self, left: Input, right: Input) -> Criteria:
        criteria = self._by_terms(left, right)
        if self.meaning is False or self.meaning is None:
            return criteria
        from whirl.similarity.meaning.encoders import encoder_of, name_of

        # A model that cannot be had is reported here, where no program's text comes with the message.
        encoder_of(name := name_of(self.meaning))
        return replace(criteria, meaning=name)

    def _by_terms(self, left: Input, right: Input) -> Criteria:
        if self.on is not None and not self.is_learned:
            return Criteria.of(left, right, self.on, self.exact, self.weights, self.similarity)
        if self.weights or self.similarity not in (DEFAULT_SIMILARITY, (), (DEFAULT_SIMILARITY,)):
            raise WhirlError(
                f"the learned matcher chooses its own {'weights' if self.weights else 'similarities'}",
                hint="correct a column with --kind COL=KIND; or give --on without --learn, for the formula",
            )
        from whirl.tasks.matching.learned_criteria import LearnedCriteria

        return LearnedCriteria.chosen(
            left, right, self.on, self.exact, self.kinds, self.ignore, self.id, self.model
        )
