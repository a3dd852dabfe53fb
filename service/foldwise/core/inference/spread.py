"""How far an estimate may lie from the truth, at any level of confidence.

An interval and a p-value are both read from one `Reach`, so that they cannot contradict each other.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats
from foldwise.core.inference.bounds import Bounds, Difference
from foldwise.core.roots import find_root
from foldwise.core.sums import power_sums

# From the chance that lies beyond each end, to how far the ends lie below and above the value.
Reach = Callable[[float], tuple[float, float]]

# One unit shows no spread at all. Two of unequal weight are worth a little under two.
FEWEST_UNITS = 1.5
# Johnson's term is the first of a series, and is not to be trusted where it rivals t itself.
MOST_SHIFT = 0.5
# Scores that differ by less than this share differ by rounding.
TIE = 1e-9
FEWEST_CONTRIBUTORS, SMALL_SHARE = 5, 1 / 50
# Beyond this many standard deviations, scipy's quantiles of Student's t overflow, and a p-value is given as 0.
FARTHEST = 25.0


def tail_of(confidence: float) -> float:
    return (1 - confidence) / 2


@dataclass(frozen=True)
class Spread:
    """A standard error with its degrees of freedom. `skew` is the units' skewness over the root of their number."""

    error: float
    freedom: float = math.inf
    skew: float = 0
    # How many units the variance rests on, by Kish's formula on their squared deviations.
    contributors: float = math.inf
    # How far a bootstrap's replicates lie from the value on average. The end on that side moves out as far.
    bias: float = 0

    @property
    def is_heavy_tailed(self) -> bool:
        """In a small sample few units carry any variance, so they must also be a small share of all."""
        return self.contributors < min(FEWEST_CONTRIBUTORS, SMALL_SHARE * self.freedom)

    def reach(self, tail: float, has_one_tail: bool = False) -> tuple[float, float]:
        """Student's t, shifted towards the long tail by Johnson's (1978) term for skewness.

        The other end follows halfway where no long tail can hide on its side, as below a loss that is never negative.
        Elsewhere it stays.
        """
        z = -float(special.ndtri(tail))
        t = z if math.isinf(self.freedom) else abs(float(special.stdtrit(self.freedom, tail)))
        shift = min(max(self.skew * (2 * z * z + 1) / 6, -MOST_SHIFT * t), MOST_SHIFT * t)
        below = t - shift / 2 if has_one_tail and shift > 0 else t - min(shift, 0)
        if not self.error:
            return 0.0, 0.0
        return self.error * below - min(self.bias, 0), self.error * (t + max(shift, 0)) + max(self.bias, 0)

    def crossed_with(self, by_time: "Spread", by_cell: "Spread") -> "Spread":
        """Two-way clustering (Cameron, Gelbach and Miller), with Satterthwaite's degrees of freedom.

        This spread is by groups. A cell holds one group's rows in one period, and both ways count its variance.
        """
        added = math.sqrt(max(by_time.error - by_cell.error, 0) * (by_time.error + by_cell.error))
        if not added > 0:
            return self
        error = math.hypot(self.error, added)
        freedom = 1 / ((self.error / error) ** 4 / self.freedom + (added / error) ** 4 / by_time.freedom)
        return replace(self, error=error, freedom=freedom, skew=self.skew * (self.error / error) ** 3)


def spread_of_sum(parts: Floats, counts: Floats | None = None) -> Spread:
    """Of a sum of independent parts about their mean, where each may stand for `counts` alike ones."""
    centre = float(parts.sum() / len(parts) if counts is None else np.average(parts, weights=counts))
    # Scaled first, since the fourth power of a large loss overflows.
    scale = max(float(parts.max()) - centre, centre - float(parts.min()))
    if not scale > 0 or math.isinf(scale):
        return Spread(scale)
    scale = max(scale, sys.float_info.min)
    _, second, third, fourth = power_sums(parts, centre, 1 / scale, counts)
    return Spread(scale * math.sqrt(second), skew=third / second**1.5, contributors=second**2 / fourth)


def fixed_reach(distance: float) -> Reach:
    return lambda _: (distance, distance)


def widest(*reaches: Reach) -> Reach:
    def reach(tail: float) -> tuple[float, float]:
        below, above = np.max([each(tail) for each in reaches], axis=0).tolist()
        return below, above

    return reach


def invert(difference: float, reach: Reach, error: float, confidence: float, method: str, test: str) -> Difference:
    """The p-value is one less the confidence at which the interval would just reach zero."""
    below, above = reach(tail_of(confidence))
    if not 0 < below + above < math.inf:
        return Difference(None, test, None, None)

    def gap(z: float) -> float:
        distance = reach(float(special.ndtr(-z)))[difference < 0]
        return min(distance / abs(difference), 2) - 1 if distance >= 0 else 1

    if not difference or gap(1e-9) >= 0:
        z = 0.0
    else:
        z = find_root(gap, 1e-9, FARTHEST) if gap(FARTHEST) > 0 else math.inf
    bounds = Bounds(difference - below, difference + above, method, error or None)
    return Difference(bounds, test, difference / error if error else None, float(2 * special.ndtr(-z)))
