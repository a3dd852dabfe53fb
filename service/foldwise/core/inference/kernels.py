"""Weighs units under many replicates at once. Whole counts are bytes, so that a thousand replicates fit the cache."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned

_INTS, _UNITS, _LINE = read_only("int64"), read_only("int32"), read_only("float64")


@kernel(f"void({read_only('int64', 2)}, uint8[:, ::1])")
def count_draws(draws: Ints, times: NDArray[np.uint8]) -> None:
    """`draws` are replicates × units, and `times` is zeros, as units × replicates."""
    for replicate in range(len(draws)):
        for place in range(draws.shape[1]):
            times[unsigned(draws[replicate, place]), replicate] += 1


@kernel(f"void({_INTS}, {_UNITS}, {_LINE}, float64[:, ::1])")
def add_to_cells(bins: Ints, units: Ints, amounts: Floats, sums: Floats) -> None:
    for entry in range(len(bins)):
        sums[unsigned(bins[entry]), unsigned(units[entry])] += amounts[entry]


@kernel(f"int64({_INTS}, {_UNITS}, {_LINE}, int64, int64[::1], int32[::1], float64[::1])")
def list_cells(bins: Ints, units: Ints, amounts: Floats, n_units: int, starts: Ints, listed: Ints, sums: Floats) -> int:
    """Fills in the fields of `SumsByUnit`, whose `starts` are zeros, and counts its entries."""
    for entry in range(len(bins)):
        starts[unsigned(bins[entry])] += 1
    for index in range(1, len(starts)):
        starts[index] += starts[index - 1]
    for entry in range(len(bins) - 1, -1, -1):
        starts[unsigned(bins[entry])] = place = starts[unsigned(bins[entry])] - 1
        listed[unsigned(place)], sums[unsigned(place)] = units[entry], amounts[entry]
    # Each unit's last entry, counted from 1. If that is in the same bin, the next is added to it.
    latest, n_cells = np.zeros(n_units, np.int64), 0
    for index in range(len(starts) - 1):
        first, starts[index] = starts[index], n_cells
        for place in range(first, starts[index + 1]):
            unit, amount = listed[place], sums[place]
            if latest[unit] > starts[index]:
                sums[latest[unit] - 1] += amount
            else:
                listed[n_cells], sums[n_cells], latest[unit] = unit, amount, n_cells + 1
                n_cells += 1
    starts[len(starts) - 1] = n_cells
    return n_cells


@kernel_part
def _multiply(starts: Ints, units: Ints, amounts: Floats, lanes: NDArray[Any], sums: Floats) -> None:
    """Adds a sparse matrix of bins × units, times units × weightings."""
    for index in range(len(sums)):
        for entry in range(starts[index], starts[index + 1]):
            unit, amount = unsigned(units[entry]), amounts[entry]
            for lane in range(sums.shape[1]):
                sums[index, lane] += amount * lanes[unit, lane]


@kernel(f"void({_INTS}, {_UNITS}, {_LINE}, {read_only('uint8', 2)}, float64[:, ::1])")
def multiply_counts(starts: Ints, units: Ints, amounts: Floats, lanes: NDArray[np.uint8], sums: Floats) -> None:
    _multiply(starts, units, amounts, lanes, sums)


@kernel(f"void({_INTS}, {_UNITS}, {_LINE}, {read_only('float64', 2)}, float64[:, ::1])")
def multiply_weights(starts: Ints, units: Ints, amounts: Floats, lanes: Floats, sums: Floats) -> None:
    _multiply(starts, units, amounts, lanes, sums)


@kernel(f"void({read_only('float64', 2)}, {_LINE}, {_LINE}, float64[:, :, ::1])")
def lay_draws(draws: Floats, by_replicate: Floats, by_unit: Floats, lanes: Floats) -> None:
    """From replicates × units to units × kinds × replicates, times a factor for each."""
    for first in range(0, len(by_unit), 16):
        for replicate in range(len(draws)):
            for unit in range(first, min(first + 16, len(by_unit))):
                at = unsigned(unit)
                lanes[at, 0, replicate] = draws[replicate, at] * by_replicate[replicate] * by_unit[at]
    for unit in range(len(by_unit)):
        for kind in range(1, lanes.shape[1]):
            for replicate in range(len(draws)):
                lanes[unit, kind, replicate] = lanes[unit, 0, replicate]
