"""Resampling by whole counts. They are kept in bytes, since as floats a thousand replicates would not fit the cache."""

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only, unsigned

_INTS = read_only("int64")


@kernel(f"void({read_only('int64', 2)}, uint8[:, ::1])")
def count_draws(draws: Ints, times: NDArray[np.uint8]) -> None:
    """`draws` are replicates × units, and `times` is zeros, as units × replicates."""
    for replicate in range(len(draws)):
        for place in range(draws.shape[1]):
            times[unsigned(draws[replicate, place]), replicate] += 1


@kernel(f"void({_INTS}, {_INTS}, {read_only('float64')}, {read_only('uint8', 2)}, float64[:, ::1])")
def multiply_counts(starts: Ints, units: Ints, amounts: Floats, lanes: NDArray[np.uint8], sums: Floats) -> None:
    """Adds a sparse matrix of bins × units, times units × weightings."""
    for index in range(len(sums)):
        for entry in range(starts[index], starts[index + 1]):
            unit, amount = unsigned(units[entry]), amounts[entry]
            for lane in range(sums.shape[1]):
                sums[index, lane] += amount * lanes[unit, lane]
