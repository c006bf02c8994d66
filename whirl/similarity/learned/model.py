"""All that a matcher has learned which holds for other tables too. It has none of their text."""

from dataclasses import dataclass
from typing import NamedTuple

from whirl.columns.arrays import Floats
from whirl.similarity.learned.assessment import Shape
from whirl.similarity.learned.evidence import Rates


class Embedder(NamedTuple):
    """A model of meaning: its name, and the hash of its files unless it is a function."""

    name: str
    fingerprint: str | None


@dataclass(frozen=True, eq=False)
class Model:
    """`main` is the place of the field that names the thing, and `probing` the side that probes, of two.

    Learning starts from the first of the `rounds` and ends with the last. Going through them all again gives
    the same tables the same scores. The `correction` has the coefficients that answers have taught.
    """

    shape: Shape
    main: int | None
    probing: int | None
    rounds: list[Rates]
    correction: Floats | None = None
    meaning: Embedder | None = None
