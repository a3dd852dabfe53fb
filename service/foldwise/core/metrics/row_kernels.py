"""Single passes over rows or bins, where numpy would need several."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only

_TABLE, _CODES = read_only("float64", 2), read_only("int64")


@kernel(f"void({_TABLE}, {_CODES}, int64, float64[::1])")
def square_errors(probabilities: Floats, actual: Ints, only: int, out: Floats) -> None:
    """Each row's sum of squared errors over the classes or, unless it is negative, in `only` that class."""
    first, last = (0, probabilities.shape[1]) if only < 0 else (only, only + 1)
    for row in range(len(actual)):
        total = 0.0
        for label in range(first, last):
            total += (probabilities[row, np.uint64(label)] - (actual[row] == label)) ** 2
        out[row] = total


@kernel(f"void({_TABLE}, float64, int64[::1], int64[::1])")
def find_middles(weights: Floats, rounding: float, lower: Ints, upper: Ints) -> None:
    """`weights` is bins × weightings. Counts into `lower` the bins that end short of half the weight, and into
    `upper` those not past it."""
    n_bins, n_weightings = weights.shape
    half, running = np.zeros(n_weightings), np.zeros(n_weightings)
    for index in range(n_bins):
        for lane in range(n_weightings):
            half[lane] += weights[index, lane] / 2
    for index in range(n_bins - 1):
        for lane in range(n_weightings):
            running[lane] += weights[index, lane]
            lower[lane] += running[lane] < half[lane] * (1 - rounding)
            upper[lane] += running[lane] <= half[lane] * (1 + rounding)
