"""Single passes over rows or bins, where numpy would need several."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only

_TABLE, _CODES = read_only("float64", 2), read_only("int64")


@kernel(f"void({_TABLE}, {_CODES}, float64[::1])")
def square_errors(probabilities: Floats, actual: Ints, out: Floats) -> None:
    """Each row's sum of squared errors over the classes."""
    for row in range(len(actual)):
        total = 0.0
        for label in range(probabilities.shape[1]):
            total += (probabilities[row, label] - (actual[row] == label)) ** 2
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


@kernel(f"void({_TABLE}, {_CODES}, float64[::1], float64[::1])")
def find_forecasts(probabilities: Floats, actual: Ints, forecasts: Floats, hits: Floats) -> None:
    """Of each row's likeliest class. Classes that tie for that share the hit, so that their order cannot matter."""
    for row in range(len(actual)):
        most, n_tied = 0.0, 0
        for label in range(probabilities.shape[1]):
            most = max(most, probabilities[row, label])
        for label in range(probabilities.shape[1]):
            n_tied += probabilities[row, label] == most
        forecasts[row], hits[row] = most, (probabilities[row, actual[row]] == most) / n_tied


@kernel(f"void({read_only('float64')}, {_CODES}, {read_only('float64')}, int64, int64[::1])")
def deal_into_bins(forecasts: Floats, ascending: Ints, mass: Floats, n_bins: int, bins: Ints) -> None:
    """Equal forecasts stay together, in the bin that holds the middle of their weight."""
    total = before = own = 0.0
    for row in range(len(mass)):
        total += mass[row]
    start = 0
    for place in range(len(ascending)):
        own += mass[ascending[place]]
        if place + 1 == len(ascending) or forecasts[ascending[place + 1]] != forecasts[ascending[place]]:
            for earlier in range(start, place + 1):
                bins[ascending[earlier]] = min(int((before + own / 2) / total * n_bins + 1e-9), n_bins - 1)
            before, own, start = before + own, 0.0, place + 1
