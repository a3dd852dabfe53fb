"""Array types and the weighted reductions that the core shares.

Where `weights` may have leading axes, each of its rows is one weighting of the same data.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]

# Sums of weights that differ by less than this share are equal but for rounding.
ROUNDING = 1e-12


def as_ints(values: Ints) -> Ints:
    """As kernels take them."""
    return np.ascontiguousarray(values, dtype=np.int64)


def as_floats(values: ArrayLike) -> Floats:
    """As kernels take them."""
    return np.ascontiguousarray(values, dtype=np.float64)


@np.errstate(all="ignore")
def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """NaN where the denominator is zero."""
    return np.where(np.equal(denominator, 0), np.nan, np.divide(numerator, denominator))


def bin_sums(bins: Ints, weights: Floats, size: int) -> Floats:
    if weights.ndim == 1:
        return np.bincount(bins, weights, size).astype(np.float64, copy=False)
    leading = weights.shape[:-1]
    n_weightings = math.prod(leading)
    if n_weightings > 1:
        bins = (bins + size * np.arange(n_weightings)[:, None]).ravel()
    sums = np.bincount(bins, weights.ravel(), n_weightings * size)
    return sums.astype(np.float64, copy=False).reshape(*leading, size)


def by_lane(weights: Floats) -> Floats:
    """Bins × weightings, as kernels take them. The bootstrap's sums already lie that way in memory."""
    return np.ascontiguousarray(weights.reshape(-1, weights.shape[-1]).T)


def weighted_sum(values: Floats, weights: Floats) -> Floats:
    # Not BLAS, whose bits vary with its number of threads.
    return np.asarray(np.einsum("...i,i->...", weights, values))


def weighted_mean(values: Floats, weights: Floats) -> float:
    # Taken about one of the values, which keeps the digits of large, close numbers.
    origin = values[0]
    return float(origin + ((values - origin) * weights).sum() / weights.sum())


def are_equal(values: Floats) -> bool:
    return not len(values) or bool((values == values[0]).all())


def finite_or_none(value: ArrayLike) -> float | None:
    number = float(value)  # type: ignore[arg-type]
    return number if math.isfinite(number) else None
