"""An explanation, as data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from whirl.support.memory import within_memory

Combination = Literal["stored", "noisy-or", "best", "aggregate", "components"]


@dataclass(frozen=True)
class Explanation:
    """Row number `row`, from 1, of `relation`, which is "" for a query.

    `how` tells what makes its score: it is "stored"; it is the "noisy-or" of its derivations, or in a
    recursive view the "best" of them; or it is 1, for an "aggregate" of them or a row of "components".
    """

    relation: str
    row: int
    values: dict[str, Any]
    score: float
    how: Combination
    _derive: Callable[[], list[Derivation]] = field(default=list, repr=False, compare=False)

    @cached_property
    def derivations(self) -> list[Derivation]:
        """Best first."""
        with within_memory():
            return self._derive()

    def __str__(self) -> str:
        from whirl.explanations.rendering import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from whirl.explanations.rendering import as_html

        return as_html(self)


@dataclass(frozen=True)
class Derivation:
    """Its score is the product of its literals' scores. A fact has no literals."""

    clause: str
    score: float
    _find: Callable[[], list[Match]] = field(default=list, repr=False, compare=False)

    @cached_property
    def literals(self) -> list[Match]:
        with within_memory():
            return self._find()


@dataclass(frozen=True)
class RowMatch:
    """A relation literal. Several `rows` agree on its `columns`, and its score is their noisy-or."""

    literal: str
    score: float
    columns: list[str]
    rows: list[Explanation]


@dataclass(frozen=True)
class TextMatch:
    """A similarity literal. `cosine` is what its `measure` gave, and is the score unless it has a `weight`.

    The contributions in `terms`, largest first, add up to `cosine`. A measure that has no terms tells its
    reasons in the lines of `evidence`. A missing text is None.
    """

    literal: str
    score: float
    left: str | None
    right: str | None
    cosine: float
    weight: float | None
    terms: list[tuple[str, float]]
    measure: str = "words"
    evidence: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ScoreMatch:
    """A `score(e)` literal."""

    literal: str
    score: float


Match = RowMatch | TextMatch | ScoreMatch
