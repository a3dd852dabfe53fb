"""Sorts long arrays of numbers, and what follows from their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import ROUNDING, Floats, Ints, are_equal, as_floats
from foldwise.core.order_kernels import rank_in_order

# Below this many values, numpy's own stable `argsort` is the fastest.
FEW = 500
# Whole numbers are counted rather than sorted, if they span at most so many times their number.
WIDEST_SPAN = 4
BLOCK_ROWS = 1024


def order_of(values: NDArray[Any]) -> Ints:
    """A stable `argsort`."""
    return _sort(values)[0]


def rank(values: Floats) -> tuple[Floats, Ints]:
    """The distinct values in ascending order, and each one's place among them. NaN takes the place after the last."""
    return rank_with_order(values)[:2]


def rank_with_order(values: Floats) -> tuple[Floats, Ints, Ints]:
    """What `rank` gives, and what `order_of` does."""
    order, ascending = _sort(np.asarray(values, dtype=np.float64))
    places = np.empty(len(values), dtype=np.int32)
    return ascending[: rank_in_order(ascending, order, places)], places, order


def rank_whole(values: Floats | Ints) -> tuple[Floats, Ints] | None:
    """What `rank` gives, with no sort. None unless they are all whole numbers of a narrow range."""
    lowest, highest = float(values.min()), float(values.max())
    if not -(2**53) < lowest <= highest < min(2**53, lowest + WIDEST_SPAN * len(values)):
        return None
    whole = values.astype(np.int64)
    if not (whole == values).all():
        return None
    whole -= int(lowest)
    is_present = np.bincount(whole) > 0
    return as_floats(np.flatnonzero(is_present) + lowest), (is_present.cumsum(dtype=np.int32) - 1).take(whole)


def _sort(values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """A stable order, and the values in it. numpy's `argsort` misses the cache at every step of a long array.

    So each value gives up its last bits to its row, and a plain sort of those keys all but orders the rows.
    """
    if len(values) < FEW:
        return (order := values.argsort(kind="stable")), values[order]
    doubles, mask = np.add(values, 0.0, dtype=np.float64), (1 << len(values).bit_length()) - 1
    # As integers, these are in the order of the numbers, with one zero, and NaN last.
    doubles[np.isnan(doubles)] = np.nan
    order = doubles.view(np.int64)
    order ^= (order >> 63) & np.iinfo(np.int64).max
    order &= ~mask
    order |= np.arange(len(order))
    order.sort()
    order &= mask
    ascending = values.take(order)
    if (ascending[1:] < ascending[:-1]).any():
        _finish_sorting(order, ascending)
    return order, ascending


def _finish_sorting(order: Ints, ascending: NDArray[Any]) -> None:
    """Of values that are in order but for their last bits. Only those on the wrong side of some other one move."""
    known = ascending[: len(ascending) - np.count_nonzero(ascending != ascending)]
    is_astray = known < np.maximum.accumulate(known)
    is_astray[::-1] |= known[::-1] > np.minimum.accumulate(known[::-1])
    astray = np.flatnonzero(is_astray)
    among = astray[known[astray].argsort(kind="stable")]
    order[astray], ascending[astray] = order[among], ascending[among]


def sort_with_weights(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    if are_equal(weights):
        return np.sort(values.astype(np.float64, copy=False)), weights
    order = order_of(values)
    return values[order], weights[order]


def weighted_median(values: Floats, weights: Floats) -> float:
    """The median that repeating each value by its weight would give."""
    return median_of_sorted(*sort_with_weights(values, weights))


def median_of_sorted(ascending: Floats, weights: Floats) -> float:
    # A running sum is slow, so it is taken of whole blocks first.
    starts = np.arange(0, len(weights), BLOCK_ROWS)
    before = np.append(0, np.add.reduceat(weights, starts).cumsum())
    short, past = before[-1] / 2 * (1 - ROUNDING), before[-1] / 2 * (1 + ROUNDING)
    first, last = max(before.searchsorted(short, "left") - 2, 0), before.searchsorted(past, "right") + 1
    start = first * BLOCK_ROWS
    running = before[first] + weights[start : last * BLOCK_ROWS].cumsum()
    lower, upper = start + running.searchsorted(short, "left"), start + running.searchsorted(past, "right")
    return float(ascending[lower] / 2 + ascending[upper] / 2)
