"""The value of `score(e)`."""

from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.columns.column import Column
from whirl.columns.numbers import Numbers
from whirl.errors import Span, WhirlError
from whirl.kernels.scores import round_scores

# Arithmetic that gives 0 or 1 on paper may miss it by a little.
_NOISE = 1e-12


def as_score(numbers: Numbers) -> Column:
    """Rounded as scores are. One out of range is left to `checked`, as a filter may yet drop it."""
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
