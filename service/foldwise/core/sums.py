"""Sums that several metrics and intervals share."""

from typing import NamedTuple

from foldwise.core.arrays import Floats, as_floats
from foldwise.core.sum_kernels import sum_powers, survey_errors


class Errors(NamedTuple):
    """What one pass finds of the errors, actual - predicted, with no weights."""

    # The sums of the errors, of their sizes, squares and relative sizes, and of the actual values' sizes.
    signed: float
    sizes: float
    squares: float
    relative: float
    scale: float
    # The extremes of the errors' sizes, and of the actual values.
    least: float
    largest: float
    lowest_actual: float
    highest_actual: float

    @classmethod
    def of(cls, actual: Floats, predicted: Floats) -> "Errors":
        return cls(*survey_errors(as_floats(actual), as_floats(predicted)))


def power_sums(values: Floats, centre: float, factor: float = 1, counts: Floats | None = None) -> tuple[float, ...]:
    """The sums of the first four powers of (value - centre) × factor, where each value may count several times."""
    return sum_powers(as_floats(values), float(centre), float(factor), as_floats(() if counts is None else counts))
