"""Functions on numbers. What has no result, as a division by 0, is missing."""

import decimal
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.columns.column import Column
from whirl.columns.numbers import DIGITS_IN_FLOAT, EXACT_IN_FLOAT, PLACES_IN_AMOUNT, UNROUNDED, Numbers
from whirl.errors import Span, WhirlError
from whirl.kernels.search.scores import round_scores
from whirl.support.memory import LONGEST_INTEGER

# The highest power of ten that is exact as a float.
MOST_PLACES = 22

_TOO_LONG = 10**DIGITS_IN_FLOAT
_FACTORS = np.array([float(10 ** max(power, 0)) for power in range(-MOST_PLACES, MOST_PLACES + 1)])
_DIVISORS = _FACTORS[::-1].copy()
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_MOST_DIGITS = 300
_MEAN_RADIUS_KM = 6371.0088
# To the millimetre: the last bits of a sine differ between processors.
_DECIMALS = 6
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXING = ((30, np.uint64(0xBF58476D1CE4E5B9)), (27, np.uint64(0x94D049BB133111EB)))
# Arithmetic that gives 0 or 1 on paper may miss it by a little.
_NOISE = 1e-12


@dataclass(frozen=True)
class FixedPoint:
    """Each number is `units / 10**places`. Its units are NaN if it is no decimal of up to 15 digits.

    It makes arithmetic exact on the decimals that floats stand for: 10.7 + 0.1 is (107 + 1) / 10. Whole
    numbers below 2**53 are exact in floats, and one division rounds them to the float of the true result.
    """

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


def calculate(sign: str, left: Numbers, right: Numbers) -> Column:
    if sign in "/%":
        right = Numbers(np.where(right.values == 0, 1, right.values), right.valid & (right.values != 0))
    on_values = _on_integers if left.are_integers and right.are_integers else _on_decimals
    with np.errstate(all="ignore"), decimal.localcontext(UNROUNDED):
        return Column(Numbers(on_values(sign, left, right), left.valid & right.valid).to_arrow())


def _on_integers(sign: str, left: Numbers, right: Numbers) -> NDArray[Any]:
    one, other = left.values, right.values
    if sign == "/":
        one, other = left.floats(), right.floats()
    elif sign != "%" and _OPERATORS["*" if sign == "*" else "+"](left.magnitude, right.magnitude) >= 2**63:
        if max(left.magnitude, right.magnitude) >= 10**LONGEST_INTEGER:
            raise WhirlError(f"arithmetic takes integers of at most {LONGEST_INTEGER:,} digits")
        one, other = left.objects(), right.objects()
    return np.asarray(_OPERATORS[sign](one, other))


def _on_decimals(sign: str, left: Numbers, right: Numbers) -> NDArray[Any]:
    apply, one, other = _OPERATORS[sign], FixedPoint.of(left), FixedPoint.of(right)
    floating = apply(left.floats(), right.floats())
    if sign == "*":
        result = FixedPoint(one.units * other.units, one.places + other.places)
    else:
        places = np.maximum(one.places, other.places)
        first, second = one.units_at(places), other.units_at(places)
        units = np.where(np.isfinite(first + second), apply(first, second), np.nan)
        if sign == "/":
            return np.where(np.isnan(units), floating, units)
        result = FixedPoint(units, places)
    if not result.needs_objects((left, one), (right, other)):
        return result.floats(floating)
    operands = left.objects(), right.objects()
    exact: NDArray[Any] = apply(*operands)
    if sign == "%":
        # A Decimal's remainder has the sign of the dividend.
        return np.where(exact * operands[1] < 0, exact + operands[1], exact)
    return exact


def absolute(numbers: Numbers) -> Column:
    is_too_low = numbers.are_integers and numbers.magnitude >= 2**63
    with decimal.localcontext(UNROUNDED):
        values = np.abs(numbers.objects() if is_too_low else numbers.values)
    return Column(Numbers(values, numbers.valid).to_arrow())


def round_half_away(numbers: Numbers, digits: Numbers | None = None) -> Column:
    """The result is an integer where no decimals are asked for and it fits one."""
    if digits is None:
        digits = Numbers(np.zeros(1, np.int64), np.ones(1, np.bool_))
    valid = numbers.valid & digits.valid
    places = np.clip(digits.floats(), -_MOST_DIGITS, _MOST_DIGITS).astype(np.int64)
    if numbers.are_integers and (places >= 0).all():
        return Column(Numbers(np.broadcast_to(numbers.values, valid.shape), valid).to_arrow())
    if are_long(numbers):
        rounded = np.frompyfunc(_round_object, 2, 1)(numbers.objects(), places.astype(object))
        return Column(Numbers(rounded, valid).to_arrow())
    with np.errstate(all="ignore"):
        result = FixedPoint.of(numbers).rounded(places).floats(_round_floats(numbers.floats(), places))
    is_whole = len(places) == 1 and places[0] <= 0 and np.abs(result).max(initial=0) < 2**63
    return Column(Numbers(result.astype(np.int64) if is_whole else result, valid).to_arrow())


def _round_object(value: int | decimal.Decimal, places: int) -> int | decimal.Decimal:
    rounded = UNROUNDED.quantize(value, decimal.Decimal(f"1e{-places}"))
    return int(rounded) if places <= 0 else rounded


def _round_floats(values: Floats, places: Ints) -> Floats:
    scale = 10.0 ** np.abs(places)
    scaled = np.where(places >= 0, np.abs(values) * scale, np.abs(values) / scale)
    # Floating point may leave a result a hair below the half that it is on paper.
    whole = np.floor(scaled + np.minimum(scaled * 2**-51, 2**-10) + 0.5)
    rounded = np.copysign(np.where(places >= 0, whole / scale, whole * scale), values)
    return np.where(scaled < 2**52, rounded, values)


def distance(latitude: Numbers, longitude: Numbers, to_latitude: Numbers, to_longitude: Numbers) -> Column:
    """In kilometres, on a sphere, by the haversine formula. A latitude beyond a pole gives missing."""
    north, to_north = latitude.floats(), to_latitude.floats()
    valid = latitude.valid & longitude.valid & to_latitude.valid & to_longitude.valid
    valid = valid & (np.abs(north) <= 90) & (np.abs(to_north) <= 90)
    with np.errstate(all="ignore"):
        up = np.sin(np.radians(to_north - north) / 2)
        across = np.sin(np.radians(to_longitude.floats() - longitude.floats()) / 2)
        haversine = up**2 + np.cos(np.radians(north)) * np.cos(np.radians(to_north)) * across**2
        kilometres = 2 * _MEAN_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
        return Column(Numbers(np.round(kilometres, _DECIMALS), valid).to_arrow())


def random(*seed_and_rows: Numbers) -> Column:
    """SplitMix64's hash of a derivation's row numbers, so no plan or thread can change it.

    Users count on a seed to give the same sample in every release.
    """
    state = np.zeros(1, np.uint64)
    for numbers in seed_and_rows:
        state = state + (numbers.values.astype(np.uint64) + np.uint64(1)) * _GOLDEN
        for shift, factor in _MIXING:
            state = (state ^ (state >> np.uint64(shift))) * factor
        state ^= state >> np.uint64(31)
    return Column(arrow.from_numpy((state >> np.uint64(11)) / 2.0**53))


def as_score(numbers: Numbers) -> Column:
    """The value of `score(e)`. One out of range is left to `checked`, as a filter may yet drop it."""
    values = numbers.floats()
    values[(values < 0) & (values > -_NOISE)] = 0
    is_near = (values > 0) & (values < 2)
    values[is_near] = round_scores(values[is_near])
    return Column(arrow.from_numpy(values, numbers.valid))


def checked(scores: Column, span: Span) -> Floats:
    """A missing value scores 0."""
    values: Floats = arrow.to_numpy(scores.array)
    if len(wrong := values[(values < 0) | (values > 1)]):
        raise WhirlError(
            f"a score is from 0 to 1, but this is {wrong[0]:.9g}",
            span,
            "scale the value, or add a filter that leaves out such rows",
        )
    return values
