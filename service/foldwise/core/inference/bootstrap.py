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


@np.errstate(all="ignore")
def bootstrap_ends(
    replicates: Replicates, value: ArrayLike, size: float, confidence: float, is_maximum: bool = False
) -> tuple[Floats, Floats]:
    """Weibull's quantiles. NaN where there is too little to resample, or some replicate has no value.

    Each end takes the worse of the replicates with and without the made-up rows. If the replicates lie
    to one side of the value, the value itself lies that far to the same side of the truth, so the other
    end moves out by twice as much; by three times for a maximum.
    """
    tail, beyond = _tail(size, confidence, n_replicates := len(replicates.seen))
    seen = np.sort(replicates.seen, axis=0)
    with_unseen = seen if replicates.with_unseen is replicates.seen else np.sort(replicates.with_unseen, axis=0)
    shift = (seen[n_replicates // 2] - value) * (3 if is_maximum else 2)
    # A replicate with no value sorts last. There the other kind stands in for it, which upsets the order.
    has_gaps = np.isnan(seen[-1] + with_unseen[-1]).any()

    def end(level: float, worse: np.ufunc, moved_by: Floats) -> Floats:
        place = min(max(level * (n_replicates + 1) - 1, 0), n_replicates - 1)
        near = slice(math.floor(place), math.ceil(place) + 1)
        if has_gaps:
            every = np.sort(worse(seen - moved_by, with_unseen), axis=0)
            values = np.where(np.isnan(every[-1]), np.nan, every[near])
        else:
            values = worse(seen[near] - moved_by, with_unseen[near])
        return values[0] + (values[-1] - values[0]) * (place % 1)  # type: ignore[no-any-return]

    lower, upper = end(tail, np.fmin, np.fmax(shift, 0)), end(1 - tail, np.fmax, np.fmin(shift, 0))
    if not beyond:
        return lower, upper
    value = np.asarray(value)
    return lower + beyond * np.minimum(lower - value, 0), upper + beyond * np.maximum(upper - value, 0)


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
