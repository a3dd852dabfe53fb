"""From replicates to intervals and standard errors."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise.core.arrays import Floats
from foldwise.core.inference.resampler import Replicates
from foldwise.core.inference.spread import FEWEST_UNITS, TIE, Spread, spread_of_sum


def _stretch(size: float) -> tuple[float, float]:
    """A bootstrap of few units is too narrow, as a normal interval is beside Student's. These are the
    degrees of freedom and the factor that mend it (Hesterberg's expanded percentiles)."""
    freedom = max(size - 1, 1)
    return freedom, float(np.sqrt(1 + 2 / freedom))


def _tail_sets(replicates: Replicates, value: ArrayLike, is_maximum: bool = False) -> tuple[Floats, Floats]:
    """The replicates that give the lower end, and those that give the upper, each in ascending order.

    Each end takes the worse of the replicates with and without the made-up rows. If the replicates lie
    to one side of the value, the value itself lies that far to the same side of the truth, so the other
    end moves out by twice as much; by three times for a maximum.
    """
    seen = np.sort(replicates.seen, axis=0)
    shift = (seen[len(seen) // 2] - value) * (3 if is_maximum else 2)
    lows, highs = seen - np.fmax(shift, 0), seen - np.fmin(shift, 0)
    if replicates.with_unseen is replicates.seen:
        return lows, highs
    with_unseen = np.sort(replicates.with_unseen, axis=0)
    lows, highs = np.fmin(lows, with_unseen), np.fmax(highs, with_unseen)
    if np.isnan(seen[-1] + with_unseen[-1]).any():
        # A replicate with no value sorts last, and there the other kind has stood in for it.
        return np.sort(lows, axis=0), np.sort(highs, axis=0)
    return lows, highs


@np.errstate(all="ignore")
def bootstrap_ends(
    replicates: Replicates, value: ArrayLike, size: float, confidence: float, is_maximum: bool = False
) -> tuple[Floats, Floats]:
    """NaN where there is too little to resample."""
    tail, beyond = _tail(size, confidence, len(replicates.seen))
    lows, highs = _tail_sets(replicates, value, is_maximum)
    lower, upper = _quantile(lows, tail), _quantile(highs, 1 - tail)
    if not beyond:
        return lower, upper
    value = np.asarray(value)
    return lower + beyond * np.minimum(lower - value, 0), upper + beyond * np.maximum(upper - value, 0)


def _quantile(values: Floats, level: float) -> Floats:
    """Weibull's, along the first axis, which ascends. NaN if any replicate is."""
    place = min(max(level * (len(values) + 1) - 1, 0), len(values) - 1)
    low, high = values[math.floor(place)], values[math.ceil(place)]
    quantile: Floats = low + (high - low) * (place % 1)
    if values.ndim == 1 and not math.isnan(values[-1]):
        return quantile
    return np.where(np.isnan(values[-1]), np.nan, quantile)


@lru_cache(maxsize=16)
def _tail(size: float, confidence: float, n_replicates: int) -> tuple[float, float]:
    """The share of replicates outside each end, and the proportion in which an end goes on past the last one."""
    freedom, factor = _stretch(size)
    wanted = factor * float(special.stdtrit(freedom, (1 + confidence) / 2))
    # No farther than the last replicate would lie, were they normal.
    reach = min(wanted, float(-special.ndtri(1 / (n_replicates + 1))))
    return float(special.ndtr(-reach)), wanted / reach - 1 if size >= FEWEST_UNITS else math.nan


@np.errstate(all="ignore")
def spread_of_replicates(replicates: Floats, size: float, n_units: float) -> Spread:
    """Their standard deviation, which falls short where the units are few or, by their effective `size`, unequal."""
    if not size >= FEWEST_UNITS:
        return Spread(math.nan)
    error = spread_of_sum(replicates).error / math.sqrt(len(replicates) - 1) * _stretch(size)[1]
    return Spread(0.0 if error < TIE * np.abs(replicates).max() else error, max(n_units - 1, 1))
