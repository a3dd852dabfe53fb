"""Several sums over the same rows in one pass, where numpy would write out an array for each."""

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.kernels import kernel, read_only, unsigned

_LINE = read_only("float64")
# Sums are made of partial ones of this length, which keeps their digits.
PARTIAL = 256


@kernel(f"({_LINE}, {_LINE})")
def survey_errors(actual: Floats, predicted: Floats) -> tuple[float, ...]:
    """The fields of `Errors`."""
    all_signed = all_sizes = all_squares = all_relative = all_scale = largest = 0.0
    least, lowest, highest = np.inf, np.inf, -np.inf
    for first in range(0, len(actual), PARTIAL):
        signed = sizes = squares = relative = scale = 0.0
        for row in range(first, min(first + PARTIAL, len(actual))):
            own = actual[unsigned(row)]
            error = own - predicted[unsigned(row)]
            size = abs(error)
            signed, sizes, squares = signed + error, sizes + size, squares + error * error
            relative, scale = relative + size / abs(own), scale + abs(own)
            least, largest = least if least < size else size, largest if largest > size else size
            lowest, highest = lowest if lowest < own else own, highest if highest > own else own
        all_signed, all_sizes, all_squares = all_signed + signed, all_sizes + sizes, all_squares + squares
        all_relative, all_scale = all_relative + relative, all_scale + scale
    return all_signed, all_sizes, all_squares, all_relative, all_scale, least, largest, lowest, highest


@kernel(f"({_LINE}, float64, float64, {_LINE})")
def sum_powers(values: Floats, centre: float, factor: float, counts: Floats) -> tuple[float, float, float, float]:
    """The sums of the first four powers of (value - centre) × factor. With no `counts`, each value counts once."""
    all_firsts = all_squares = all_cubes = all_fourths = 0.0
    for first in range(0, len(values), PARTIAL):
        firsts = squares = cubes = fourths = 0.0
        for row in range(first, min(first + PARTIAL, len(values))):
            step = (values[unsigned(row)] - centre) * factor
            counted, square = step * counts[unsigned(row)] if len(counts) else step, step * step
            firsts, squares = firsts + counted, squares + counted * step
            cubes, fourths = cubes + counted * square, fourths + counted * step * square
        all_firsts, all_squares = all_firsts + firsts, all_squares + squares
        all_cubes, all_fourths = all_cubes + cubes, all_fourths + fourths
    return all_firsts, all_squares, all_cubes, all_fourths
