"""Exact arithmetic on the decimals that floats stand for: 10.7 + 0.1 is (107 + 1) / 10.

Whole numbers below 2**53 are exact in floats, and one division rounds them to the float of the true result.
"""

from dataclasses import dataclass

import numpy as np

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.numbers import DIGITS_IN_FLOAT, EXACT_IN_FLOAT, PLACES_IN_AMOUNT, Numbers

# The highest power of ten that is exact as a float.
MOST_PLACES = 22

_TOO_LONG = 10**DIGITS_IN_FLOAT
_FACTORS = np.array([float(10 ** max(power, 0)) for power in range(-MOST_PLACES, MOST_PLACES + 1)])
_DIVISORS = _FACTORS[::-1].copy()


@dataclass(frozen=True)
class FixedPoint:
    """Each number is `units / 10**places`. Its units are NaN if it is no decimal of up to 15 digits."""

    units: Floats
    places: Ints

    @classmethod
    def of(cls, numbers: Numbers) -> "FixedPoint":
        """With as few places as can be. What is missing is 0."""
        values = np.where(numbers.valid, numbers.floats(), 0)
        # Just under a power of ten, the logarithm may round up.
        leading = np.floor(np.log10(np.abs(np.where(values == 0, 1, values))) - 1e-9)
        places = np.clip(DIGITS_IN_FLOAT - 1 - leading, -MOST_PLACES, MOST_PLACES).astype(np.int64)
        units = np.rint(_shifted(values, places))
        is_decimal = _shifted(units, -places) == values
        for zeros in (8, 4, 2, 1):
            shorter = units / 10**zeros
            has_zeros = shorter == np.rint(shorter)
            units, places = np.where(has_zeros, shorter, units), places - zeros * has_zeros
        return cls(np.where(is_decimal & (np.abs(units) < _TOO_LONG), units, np.nan), places)

    def units_at(self, places: Ints) -> Floats:
        """For as many places as it has, or more. Infinite where a float would lose digits."""
        units = _shifted(self.units, places - self.places)
        return np.where(np.abs(units) >= EXACT_IN_FLOAT, np.inf, units)

    def rounded(self, places: Ints) -> "FixedPoint":
        """Halves round away from zero."""
        kept = np.minimum(places, self.places)
        units = np.floor(_shifted(np.abs(self.units), kept - self.places) + 0.5)
        return FixedPoint(np.copysign(units, self.units), kept)

    def floats(self, otherwise: Floats) -> Floats:
        """`otherwise` has the floating-point results, for the numbers that this does not hold."""
        return np.where(self._is_within(EXACT_IN_FLOAT), _shifted(self.units, -self.places), otherwise)

    def needs_objects(self, *operands: tuple[Numbers, "FixedPoint"]) -> bool:
        """Whether this result must be computed again with Decimals, to keep digits that floats lack.

        Not if an operand is itself inexact; nor for products of measurements, whose places pile up.
        """
        if any(
            numbers.values.dtype == np.float64 and np.isnan(point.units).any() for numbers, point in operands
        ):
            return False
        if any(are_long(numbers) for numbers, _ in operands):
            return True
        places = self.places[~self._is_within(_TOO_LONG)]
        return bool(len(places) and places.max() <= PLACES_IN_AMOUNT)

    def _is_within(self, limit: int) -> Mask:
        return (np.abs(self.units) < limit) & (np.abs(self.places) <= MOST_PLACES)


def are_long(numbers: Numbers) -> bool:
    """Whether they have digits that their floats may lack."""
    return numbers.values.dtype == object or (numbers.are_integers and numbers.magnitude >= _TOO_LONG)


def _shifted(values: Floats, places: Ints) -> Floats:
    """`values * 10**places`, rounded once."""
    at = places + MOST_PLACES
    shifted: Floats = values * _FACTORS.take(at, mode="clip") / _DIVISORS.take(at, mode="clip")
    return shifted
