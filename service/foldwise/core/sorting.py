"""Sorts long arrays of numbers, and what follows from their order."""

import numpy as np
from llvmlite.binding import get_host_cpu_name

from foldwise.core.arrays import ROUNDING, Floats, Ints, are_equal
from foldwise.core.order_kernels import rank_in_order
from foldwise.core.sort_kernels import Keys, key_numbers, sort_keys, unkey_numbers

# On AMD's Zen 4 numpy sorts with an instruction that makes it eight times slower. Its own switch for that would also
# change the last bits of its logarithms, though not on a Dask worker.
IS_NUMPY_SLOW = get_host_cpu_name() == "znver4"
# Fewer values than this are not worth a kernel's call.
FEW = 500
_NO_ROWS = np.empty(0, dtype=np.int64)


def sort_in_place(values: Floats) -> Floats:
    """Of contiguous values."""
    if not IS_NUMPY_SLOW or len(values) < FEW:
        values.sort()
        return values
    keys = values.view(np.uint64)
    key_numbers(keys, keys)
    sort_keys(keys, _NO_ROWS, np.empty_like(keys), _NO_ROWS)
    unkey_numbers(keys)
    return values


def order_of(values: Floats | Ints) -> Ints:
    """A stable `argsort`, at the speed of numpy's unstable one. Whole numbers must fit a double."""
    if len(values) < FEW:
        return values.argsort(kind="stable")
    keys = np.empty(len(values), dtype=np.uint64)
    key_numbers(np.ascontiguousarray(values, dtype=np.float64).view(np.uint64), keys)
    return order_of_keys(keys)


def order_of_keys(keys: Keys) -> Ints:
    """Which it leaves sorted."""
    rows = np.arange(len(keys))
    sort_keys(keys, rows, np.empty_like(keys), np.empty_like(rows))
    return rows


def rank(values: Floats) -> tuple[Floats, Ints]:
    """The distinct values in ascending order, and each one's place among them. NaN takes the place after the last."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    distinct, places = np.empty(len(values)), np.empty(len(values), dtype=np.int32)
    return distinct[: rank_in_order(values, order_of(values), places, distinct)], places


def sort_with_weights(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    if are_equal(weights):
        return sort_in_place(values.astype(np.float64)), weights
    order = order_of(values)
    return values[order], weights[order]


def weighted_median(values: Floats, weights: Floats) -> float:
    """The median that repeating each value by its weight would give."""
    return median_of_sorted(*sort_with_weights(values, weights))


def median_of_sorted(ascending: Floats, weights: Floats) -> float:
    running = np.cumsum(weights)
    lower = np.searchsorted(running, running[-1] / 2 * (1 - ROUNDING), side="left")
    upper = np.searchsorted(running, running[-1] / 2 * (1 + ROUNDING), side="right")
    return float(ascending[lower] / 2 + ascending[upper] / 2)
